//! From an object to the request that the API server would make of it.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use usher_contract::{Operation, WorkloadKind};
use usher_kubernetes::custom::Definition;
use usher_kubernetes::workloads::built_in_kind;
use usher_kubernetes::{defaults, limit_range, server};
use usher_pipeline::{Request, ReviewError, UserInfo, controller_of};

/// Who policies are told is asking, unless someone else is named.
pub const DEFAULT_USER: &str = "usher-check";
/// The same for an object that exists, since who created it is not known.
const AUDIT_USER: &str = "usher-audit";
/// Every request for a stored object has this uid, so that two runs give the same answer.
const AUDIT_UID: &str = "00000000-0000-8000-8000-000000000000";

/// One request, as the mutating webhook would be sent it.
#[derive(Clone)]
pub struct Subject {
    pub request: Request,
    form: Form,
    additions: Additions,
}

/// What a cluster has that changes an object before any webhook sees it.
#[derive(Clone, Default)]
pub(crate) struct Additions {
    pub definition: Option<Arc<Definition>>,
    pub limit_ranges: Vec<Arc<Value>>,
}

/// How far an object had come when it was given.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// As someone wrote it.
    Manifest,
    /// It has been through an API server, which may know fields that Usher does not.
    Received,
}

impl Subject {
    /// The request of a recorded AdmissionReview, as it stands.
    pub fn of_review(review: &Value) -> Result<Self, ReviewError> {
        Request::from_review(review).map(Self::of_request)
    }

    /// A request that an API server has made.
    pub fn of_request(request: Request) -> Self {
        let form = Form::Received;
        Self {
            request,
            form,
            additions: Additions::default(),
        }
    }

    /// The request that would create an object that exists, sent by its controller if it has one.
    pub fn recreating(mut object: Value) -> Self {
        if built_in_kind(&object) == Some(WorkloadKind::Pod)
            && let Some(Value::Object(spec)) = object.get_mut("spec")
        {
            spec.remove("ephemeralContainers");
        }
        let namespace = object["metadata"]["namespace"]
            .as_str()
            .unwrap_or_default()
            .to_owned();
        // A dump may have been written by hand.
        let form = if is_stored(&object) {
            Form::Received
        } else {
            Form::Manifest
        };
        let user = creator(&object);
        Self::new(form, AUDIT_UID.into(), &namespace, user, object, None)
    }

    fn new(
        form: Form,
        uid: String,
        namespace: &str,
        user: UserInfo,
        mut object: Value,
        old: Option<Value>,
    ) -> Self {
        prepare(form, &mut object, namespace, old.as_ref());
        let options = if old.is_some() {
            "UpdateOptions"
        } else {
            "CreateOptions"
        };
        let mut request = Request::for_object(uid, namespace, object, old);
        request.user_info = user;
        request.options = json!({"apiVersion": "meta.k8s.io/v1", "kind": options});
        Self {
            request,
            form,
            additions: Additions::default(),
        }
    }

    /// The second request that a recreated Pod needs, if the `stored` one has debug containers.
    pub fn debugging(&self, stored: &Value) -> Option<Self> {
        let containers = &stored["spec"]["ephemeralContainers"];
        containers
            .get(0)
            .filter(|_| built_in_kind(stored) == Some(WorkloadKind::Pod))?;
        let created = self.after(None)?;
        let mut debugged = created.clone();
        debugged["spec"]["ephemeralContainers"] = containers.clone();
        let Request {
            uid,
            namespace,
            user_info,
            ..
        } = &self.request;
        let mut subject = Self::new(
            self.form,
            uid.clone(),
            namespace,
            user_info.clone(),
            debugged,
            Some(created),
        );
        subject.request.sub_resource = "ephemeralcontainers".to_owned();
        Some(subject)
    }

    /// The same, sent again with another uid and perhaps another object.
    pub fn resent(&self, object: Option<Value>) -> Self {
        let mut again = self.clone();
        if let Some(mut object) = object {
            self.prepare(&mut object);
            again.request = self.request.with_object(object);
        }
        again.request.uid = uid_from(&self.request.uid);
        again
    }

    /// Does to an object what the API server does before it calls a webhook.
    pub fn prepare(&self, object: &mut Value) {
        let Request {
            namespace,
            old_object,
            ..
        } = &self.request;
        prepare(self.form, object, namespace, old_object.as_ref());
        if let Some(definition) = &self.additions.definition {
            definition.decode(object);
        }
        for range in &self.additions.limit_ranges {
            limit_range::apply(range, object);
        }
    }

    /// The same, in a cluster that has these.
    pub(crate) fn with(mut self, additions: Additions) -> Self {
        if additions.definition.is_none() && additions.limit_ranges.is_empty() {
            return self;
        }
        self.additions = additions;
        if let Some(definition) = self
            .additions
            .definition
            .as_ref()
            .filter(|it| !it.plural.is_empty())
        {
            self.request
                .resource
                .resource
                .clone_from(&definition.plural);
        }
        let mut old = self.request.old_object.clone();
        if let Some((definition, old)) = self.additions.definition.as_ref().zip(old.as_mut()) {
            definition.decode(old);
        }
        let object = self.after(self.request.object().as_deref());
        self.request = self.request.with_objects(object, old);
        self
    }

    /// Adds what the API server generates for an object between the two webhooks.
    pub(crate) fn generate(&self, object: &mut Value) {
        if let Some(definition) = self
            .additions
            .definition
            .as_ref()
            .filter(|_| self.request.sub_resource.is_empty())
        {
            definition.keep_status(object, self.request.old_object.as_ref());
        }
        match (self.form, self.request.operation) {
            (Form::Manifest, Operation::Create) => {
                server::generate(object, &uid_from(&self.request.uid))
            }
            (Form::Manifest, Operation::Update) => {
                server::count_generation(object, self.request.old_object.as_ref())
            }
            _ => {}
        }
    }
}

fn prepare(form: Form, object: &mut Value, namespace: &str, old: Option<&Value>) {
    if form == Form::Received {
        return defaults::apply(object);
    }
    server::receive(object, namespace);
    if let Some(old) = old {
        server::inherit(object, old);
    }
}

/// Whether an object came from a cluster, as against a manifest.
pub(crate) fn is_stored(object: &Value) -> bool {
    let written_by_server = [
        "uid",
        "resourceVersion",
        "creationTimestamp",
        "deletionTimestamp",
    ];
    written_by_server
        .iter()
        .any(|key| object["metadata"][key].is_string())
}

/// Stands in for kubectl: one user, who sends manifests.
#[derive(Clone)]
pub struct Requester {
    user: UserInfo,
    /// How often each uid has been made, so that identical objects differ.
    issued: HashMap<String, usize>,
}

impl Requester {
    pub fn new(user: UserInfo) -> Self {
        let issued = HashMap::new();
        Self { user, issued }
    }

    /// Creates the manifest's object in a namespace or, given the stored one, updates it.
    pub fn send(&mut self, manifest: &Value, namespace: &str, mut old: Option<Value>) -> Subject {
        if let Some(old) = &mut old {
            server::decode(old, namespace);
            if old["metadata"]["generation"].is_null() {
                server::count_generation(old, None);
            }
        }
        let (uid, user) = (self.uid(manifest, namespace), self.user.clone());
        Subject::new(Form::Manifest, uid, namespace, user, manifest.clone(), old)
    }

    /// Depends on the object's content, not on its file or its neighbours.
    fn uid(&mut self, object: &Value, namespace: &str) -> String {
        let first = uid_from(&format!("{namespace}/{object}"));
        let count = self.issued.entry(first.clone()).or_default();
        *count += 1;
        match *count {
            1 => first,
            _ => uid_from(&format!("{first}/{count}")),
        }
    }
}

/// A UUID that is a hash of the text.
fn uid_from(text: &str) -> String {
    let hex = format!("{:x}", Sha256::digest(text));
    format!(
        "{}-{}-8{}-8{}-{}",
        &hex[..8],
        &hex[8..12],
        &hex[12..15],
        &hex[15..18],
        &hex[18..30]
    )
}

/// An authenticated user.
pub fn user(name: &str, groups: &[impl AsRef<str>]) -> UserInfo {
    let groups = groups
        .iter()
        .map(AsRef::as_ref)
        .chain(["system:authenticated"]);
    UserInfo {
        username: name.to_owned(),
        groups: groups.map(str::to_owned).collect(),
        ..UserInfo::default()
    }
}

fn creator(object: &Value) -> UserInfo {
    let controller = match controller_of(object).and_then(built_in_kind) {
        None | Some(WorkloadKind::Pod) => return user(AUDIT_USER, &[""; 0]),
        Some(WorkloadKind::DaemonSet) => "daemon-set".to_owned(),
        Some(WorkloadKind::ReplicationController) => "replication".to_owned(),
        Some(kind) => kind.name().to_ascii_lowercase(),
    };
    user(
        &format!("system:serviceaccount:kube-system:{controller}-controller"),
        &[
            "system:serviceaccounts",
            "system:serviceaccounts:kube-system",
        ],
    )
}
