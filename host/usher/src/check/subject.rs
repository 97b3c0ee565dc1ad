//! From an input to the request that the API server would make of it.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use usher_kubernetes::{defaults, server};
use usher_pipeline::{GroupVersionKind, Request, ReviewError, UserInfo};

use super::decoding::Decoding;
use super::input::{Input, Origin};
use super::old::Stored;
use super::report::{Level, Note};

/// One thing to check.
pub struct Subject {
    pub request: Request,
    /// The object as it was written. Null for a review with none.
    pub written: Value,
    /// The place of `written`.
    pub origin: Origin,
    /// A review's object has been through the API server already.
    pub is_review: bool,
    /// What the API server would say before it asked a webhook.
    pub decoding: Decoding,
}

impl Subject {
    /// Does to an object what the API server did before sending the request.
    pub fn prepare(&self, object: &mut Value) {
        if self.is_review {
            // Its server may know fields that the table does not.
            defaults::apply(object);
        } else {
            prepare(
                object,
                &self.request.namespace,
                self.request.old_object.as_ref(),
            );
        }
    }
}

/// Stands in for kubectl and the API server.
#[derive(Clone)]
pub struct Requester {
    namespace: String,
    user: UserInfo,
    strict: bool,
    stored: Arc<Stored>,
    /// The group and kind of each cluster-scoped CRD among the inputs.
    cluster_scoped: HashSet<(String, String)>,
    /// How often each uid has been made, so that identical objects differ.
    issued: HashMap<String, usize>,
}

impl Requester {
    pub fn new<'a>(
        namespace: &str,
        user: UserInfo,
        known: impl Iterator<Item = &'a Input>,
    ) -> Self {
        let cluster_scoped = known
            .filter(|input| input.kind.kind == "CustomResourceDefinition")
            .filter_map(|input| usher_objects::cluster_scoped_crd(&input.value.unpack()));
        let cluster_scoped = cluster_scoped
            .filter_map(|pattern| pattern.group.zip(pattern.kind))
            .collect();
        Self {
            namespace: namespace.to_owned(),
            user,
            strict: false,
            stored: Arc::default(),
            cluster_scoped,
            issued: HashMap::new(),
        }
    }

    /// Whether an unknown field is a denial.
    pub fn strict(self, strict: bool) -> Self {
        Self { strict, ..self }
    }

    /// Makes an UPDATE of each input that replaces one of these.
    pub fn updating(self, stored: Stored) -> Self {
        Self {
            stored: Arc::new(stored),
            ..self
        }
    }

    pub fn subject(&mut self, input: Input) -> Result<Subject, Note> {
        if is_review(&input.kind) {
            let start = input.origin.start();
            return review(input).map_err(|error| Note::new(Level::Error, start, error));
        }
        Ok(self.manifest(input))
    }

    pub fn manifest(&mut self, input: Input) -> Subject {
        let written = input.value.unpack();
        let uid = self.uid(&written);
        let namespace = self.namespace_of(&written);
        let mut object = written.clone();
        let old = self.stored.replaced_by(&object, namespace);
        prepare(&mut object, namespace, old.as_ref());
        let options = if old.is_some() {
            "UpdateOptions"
        } else {
            "CreateOptions"
        };
        let request = Request {
            user_info: self.user.clone(),
            options: json!({"apiVersion": "meta.k8s.io/v1", "kind": options}),
            ..Request::for_object(uid, namespace, object, old)
        };
        Subject {
            request,
            decoding: Decoding::of(&written, self.strict),
            written,
            origin: input.origin,
            is_review: false,
        }
    }

    pub fn namespace_of<'a>(&'a self, object: &'a Value) -> &'a str {
        let GroupVersionKind { group, kind, .. } = GroupVersionKind::of(object);
        if usher_kubernetes::kinds::is_cluster_scoped(&group, &kind)
            || self.cluster_scoped.contains(&(group, kind))
        {
            return "";
        }
        let own = object["metadata"]["namespace"].as_str();
        own.filter(|name| !name.is_empty())
            .unwrap_or(&self.namespace)
    }

    /// Depends on the object's content, not on its file or its neighbours.
    fn uid(&mut self, object: &Value) -> String {
        let first = uid_from(&format!("{}/{object}", self.namespace_of(object)));
        let count = self.issued.entry(first.clone()).or_default();
        *count += 1;
        if *count == 1 {
            first
        } else {
            uid_from(&format!("{first}/{count}"))
        }
    }
}

/// A UUID that is a hash of the text.
pub fn uid_from(text: &str) -> String {
    let hex: String = Sha256::digest(text)
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect();
    format!(
        "{}-{}-8{}-8{}-{}",
        &hex[..8],
        &hex[8..12],
        &hex[12..15],
        &hex[15..18],
        &hex[18..30]
    )
}

pub fn is_review(GroupVersionKind { group, kind, .. }: &GroupVersionKind) -> bool {
    group == "admission.k8s.io" && kind == "AdmissionReview"
}

fn review(mut input: Input) -> Result<Subject, ReviewError> {
    let mut review = input.value.unpack();
    let request = Request::from_review_value(&review)?;
    let written = review
        .pointer_mut("/request/object")
        .map(Value::take)
        .unwrap_or_default();
    input.origin.map = input.origin.map.below("/request/object");
    Ok(Subject {
        request,
        written,
        origin: input.origin,
        is_review: true,
        decoding: Decoding::default(),
    })
}

fn prepare(object: &mut Value, namespace: &str, old: Option<&Value>) {
    server::receive(object, namespace);
    if let Some(old) = old {
        server::inherit(object, old);
    }
}
