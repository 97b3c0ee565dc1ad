//! One test's share of a control plane.

use serde_json::{Value, json};

use super::{ControlPlane, Webhook, collection_path, unique};
use crate::{Command, Response, Server};

/// A namespace that no other test uses. Methods that take an object need only
/// its `apiVersion`, `kind` and name to find it.
pub struct Namespace<'a> {
    plane: &'a ControlPlane,
    name: String,
}

impl ControlPlane {
    /// Creates a namespace, ready for Pods, whose name starts with `prefix`.
    pub fn namespace(&self, prefix: &str) -> Namespace<'_> {
        self.labelled_namespace(prefix, &json!({}))
    }

    /// Creates a namespace with labels.
    pub fn labelled_namespace(&self, prefix: &str, labels: &Value) -> Namespace<'_> {
        let name = unique(prefix);
        let metadata = json!({"name": name, "labels": labels});
        self.create(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}));
        let namespace = Namespace { plane: self, name };
        let account =
            json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default"}});
        // A controller may get there first.
        let response = namespace.try_create(&account);
        assert!(
            response.is_success() || response.status == 409,
            "{response:?}"
        );
        namespace
    }
}

impl<'a> Namespace<'a> {
    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The control plane that it is in.
    pub fn plane(&self) -> &'a ControlPlane {
        self.plane
    }

    /// Prepares webhooks that send this namespace's workloads to `server`.
    pub fn webhook(&self, server: &Server) -> Webhook<'a> {
        self.plane.webhook(server).namespace(&self.name)
    }

    /// `kubectl` in this namespace.
    pub fn kubectl(&self) -> Command {
        self.plane.kubectl().args(["--namespace", &self.name])
    }

    /// `helm` in this namespace. Without it the test is skipped.
    #[track_caller]
    pub fn helm(&self) -> Option<Command> {
        Some(self.plane.helm()?.args(["--namespace", &self.name]))
    }

    /// The URL path of all objects of this object's kind.
    pub fn collection(&self, object: &Value) -> String {
        let group = object["apiVersion"]
            .as_str()
            .and_then(|it| it.split_once('/'))
            .map_or("", |it| it.0);
        let is_cluster_scoped = usher_kubernetes::kinds::is_cluster_scoped(
            group,
            object["kind"].as_str().unwrap_or_default(),
        );
        collection_path(object, (!is_cluster_scoped).then_some(&self.name))
    }

    /// The URL path of this object.
    pub fn path(&self, object: &Value) -> String {
        let name = object["metadata"]["name"].as_str().expect("a name");
        format!("{}/{name}", self.collection(object))
    }

    /// Creates an object, and returns it as stored.
    #[track_caller]
    pub fn create(&self, object: &Value) -> Value {
        self.try_create(object).success()
    }

    /// Asks to create an object.
    #[track_caller]
    pub fn try_create(&self, object: &Value) -> Response {
        self.plane.api.post(&self.collection(object), object)
    }

    /// Asks what would come of creating an object.
    #[track_caller]
    pub fn dry_run(&self, object: &Value) -> Response {
        let path = format!("{}?dryRun=All", self.collection(object));
        self.plane.api.post(&path, object)
    }

    /// The object as it is stored now.
    #[track_caller]
    pub fn get(&self, object: &Value) -> Value {
        self.plane.api.get(&self.path(object)).success()
    }

    /// Sends a merge patch.
    #[track_caller]
    pub fn patch(&self, object: &Value, patch: &Value) -> Response {
        self.plane.api.patch(&self.path(object), patch)
    }

    /// All objects of a kind.
    #[track_caller]
    pub fn list(&self, api_version: &str, kind: &str) -> Vec<Value> {
        let path = self.collection(&json!({"apiVersion": api_version, "kind": kind}));
        let mut list = self.plane.api.get(&path).success();
        let mut items: Vec<Value> = serde_json::from_value(list["items"].take()).expect("a list");
        for item in &mut items {
            item["apiVersion"] = json!(api_version);
            item["kind"] = json!(kind);
        }
        items
    }

    /// A bearer token for one of its ServiceAccounts.
    #[track_caller]
    pub fn token(&self, account: &str) -> String {
        let path = format!(
            "/api/v1/namespaces/{}/serviceaccounts/{account}/token",
            self.name
        );
        let issued = self.plane.api.post(&path, &json!({"spec": {}})).success();
        issued["status"]["token"]
            .as_str()
            .expect("a token")
            .to_owned()
    }
}
