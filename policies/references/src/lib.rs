mod named;

use std::collections::{BTreeMap, BTreeSet};

use usher_sdk::Object;
use usher_sdk::prelude::*;

use crate::named::{Kind, Reference};

/// Checks that the objects which a workload names exist in its namespace.
///
/// It follows `env`, `envFrom`, volumes (projected ones too), `imagePullSecrets`
/// and the ServiceAccount. A miss in the cache is confirmed with the API
/// server, so an object created a moment earlier is found.
///
/// | Rule | Refuses a missing |
/// |---|---|
/// | `config-map`, `config-map-key` | ConfigMap, or key of one |
/// | `secret`, `secret-key` | Secret, or key of one |
/// | `pull-secret` | Secret in `imagePullSecrets` |
/// | `persistent-volume-claim` | PersistentVolumeClaim |
/// | `service-account` | ServiceAccount |
///
/// It leaves alone what is `optional`, what the stored object already named,
/// and what Kubernetes creates: the ServiceAccount `default`, the ConfigMap
/// `kube-root-ca.crt`, and the claims of claim templates and ephemeral volumes.
///
/// With no cluster or `--state` to ask, it says nothing. If a lookup fails, it
/// gives the advice `unchecked`.
#[derive(Deserialize, JsonSchema)]
#[serde(default)]
struct References {
    /// `false` leaves Secrets unchecked, so that Usher need not read them.
    secrets: bool,
}

impl Default for References {
    fn default() -> Self {
        Self { secrets: true }
    }
}

const RULES: [&str; 8] = [
    "config-map",
    "config-map-key",
    "secret",
    "secret-key",
    "pull-secret",
    "persistent-volume-claim",
    "service-account",
    "unchecked",
];

impl Policy for References {
    fn configure(&mut self) -> Result<Needs, String> {
        let needs = Needs::workloads()
            .rules(RULES)
            .subresources(["ephemeralcontainers"]);
        Ok(named::declare(needs, self.secrets))
    }

    fn evaluate(&self, request: &Request, reply: &mut Reply) {
        let stored = request.old_workload().map(named::by).unwrap_or_default();
        let stored: BTreeSet<_> = stored.iter().map(Reference::target).collect();
        let mut by_object: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for reference in request.workload().map(named::by).unwrap_or_default() {
            let target @ (kind, name, _) = reference.target();
            if !stored.contains(&target) && (self.secrets || kind != Kind::Secret) {
                by_object.entry((kind, name)).or_default().push(reference);
            }
        }
        for ((kind, name), references) in by_object {
            judge(request, kind, name, &references, reply);
        }
    }
}

/// Judges every reference to one object, asking the API server at most once.
fn judge(request: &Request, kind: Kind, name: &str, references: &[Reference], reply: &mut Reply) {
    let keys = || references.iter().filter_map(|reference| reference.key);
    let lookups = request.lookup(kind.qualified());
    let answer = match lookups.get(name) {
        Lookup::Found(object) if keys().all(|key| has_key(&object, key)) => return,
        Lookup::Unknown(Unknown::NoSource) => return,
        _ => lookups.get_fresh(name),
    };
    let (noun, namespace) = (kind.name(), request.namespace());
    match answer {
        Lookup::Found(object) => {
            for key in keys().filter(|key| !has_key(&object, *key)) {
                let message = format!(
                    "{noun} {name:?} has no key {key}; add it, correct the key or set optional: true"
                );
                reply.deny(&[kind.rule(), "-key"].concat(), key, message);
            }
        }
        Lookup::Absent => {
            for reference in references
                .iter()
                .filter(|reference| reference.key.is_none())
            {
                let message = format!(
                    "there is no {noun} {name:?} in namespace {namespace:?}; create it first or correct the name"
                );
                reply.deny(reference.rule, reference.name, message);
            }
        }
        Lookup::Unknown(Unknown::NoSource) => {}
        Lookup::Unknown(reason) => {
            let message = format!("could not check {noun} {name:?}: {reason}");
            reply.advise("unchecked", references[0].name, message);
        }
    }
}

fn has_key(object: &Object, key: Node) -> bool {
    object.node().get("keys").items().any(|known| known == key)
}

export!(References);
