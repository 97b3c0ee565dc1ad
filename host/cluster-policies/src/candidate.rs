//! One of the documents that may be in force under a policy's name.

use serde_json::Value;
use usher_controllers::reload::{object_spec, salvage_spec};
use usher_controllers::replicas::{PolicyReport, ReplicaReport};
use usher_loader::{DocumentSource, PolicyDocument};
use usher_pipeline::{PolicySpec, Signature};

use crate::{items, metadata};

/// A Policy object, or a policy of the configured set.
pub(crate) struct Candidate<'a> {
    pub name: &'a str,
    /// None for a configured policy.
    pub uid: Option<&'a str>,
    pub source: DocumentSource,
    /// Its spec, or what is wrong with it.
    pub spec: Result<PolicySpec, String>,
    /// Its spec, or as much of a malformed one as says what it matches.
    pub salvaged: Option<PolicySpec>,
    pub reported: Reported<'a>,
    /// The digest of the module that the server runs under this name, if it says that it runs one.
    pub digest_in_force: Option<&'a str>,
}

/// What the server says of a policy as it is written.
#[derive(Clone, Copy)]
pub(crate) enum Reported<'a> {
    Nothing,
    Loaded,
    Failed(&'a str),
}

impl<'a> Candidate<'a> {
    pub fn configured(document: &'a PolicyDocument, replicas: &'a [ReplicaReport]) -> Self {
        let is_it = |it: &&PolicyReport| it.name == document.name && it.uid.is_none();
        let error =
            |replica: &'a ReplicaReport| replica.policies.iter().find(is_it)?.error.as_deref();
        let errors: Option<Vec<_>> = replicas.iter().map(error).collect();
        Self {
            name: &document.name,
            uid: None,
            source: document.source.clone(),
            spec: Ok(document.spec.clone()),
            salvaged: Some(document.spec.clone()),
            // A replica that has no error may not have seen the latest ConfigMap yet.
            reported: match errors.as_deref() {
                Some([error, ..]) => Reported::Failed(error),
                _ => Reported::Nothing,
            },
            digest_in_force: None,
        }
    }

    pub fn object(object: &'a Value) -> Self {
        let spec = object_spec(object).map_err(|failure| failure.message);
        let is_current = object["status"]["observedGeneration"] == object["metadata"]["generation"];
        let status = if is_current {
            &object["status"]
        } else {
            &Value::Null
        };
        let ready = items(&status["conditions"]).find(|it| it["type"] == "Ready");
        Self {
            name: metadata(object, "name"),
            uid: Some(metadata(object, "uid")),
            source: DocumentSource::named("Policy object"),
            salvaged: spec.clone().ok().or_else(|| salvage_spec(object)),
            spec,
            reported: match ready.map(|it| (it["status"].as_str(), it["message"].as_str())) {
                Some((Some("True"), _)) => Reported::Loaded,
                Some((Some("False"), Some(message))) => Reported::Failed(message),
                _ => Reported::Nothing,
            },
            digest_in_force: status["moduleDigest"].as_str(),
        }
    }

    /// The same policy with one of its specs.
    pub fn document(&self, spec: PolicySpec) -> PolicyDocument {
        PolicyDocument {
            name: self.name.to_owned(),
            spec,
            source: self.source.clone(),
        }
    }

    /// Whether its public key is a file in Usher's Pods. The server stores the key's text in its place.
    pub fn has_key_file(&self) -> bool {
        let signature = self.spec.as_ref().ok().and_then(|it| it.signature.as_ref());
        signature.and_then(Signature::key_file).is_some()
    }

    /// Whether a version that the server stored is the one that is written.
    pub fn is_written(&self, stored: &PolicySpec) -> bool {
        self.spec.clone().is_ok_and(|mut spec| {
            if self.has_key_file() && stored.signature.is_some() {
                spec.signature.clone_from(&stored.signature);
            }
            spec == *stored
        })
    }
}
