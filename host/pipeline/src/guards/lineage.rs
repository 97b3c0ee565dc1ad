//! Whether what a controller makes is only what its owner asked for.

use serde_json::Value;
use usher_contract::{Finding, WorkloadKind, pointer};

/// Whether a built-in controller makes objects of one kind for the other.
pub fn makes(owner: WorkloadKind, child: WorkloadKind) -> bool {
    use WorkloadKind::{CronJob, Deployment, Job, Pod, ReplicaSet};
    match owner {
        Pod => false,
        Deployment => child == ReplicaSet,
        CronJob => child == Job,
        _ => child == Pod,
    }
}

/// A workload of a known kind.
#[derive(Clone, Copy)]
pub struct Member<'a> {
    pub kind: WorkloadKind,
    pub object: &'a Value,
}

impl<'a> Member<'a> {
    fn at(self, path: &str) -> &'a Value {
        self.object.pointer(path).unwrap_or(&Value::Null)
    }

    /// Whether the two would make the same Pods, labels aside: controllers add some.
    pub fn has_template_of(self, owner: Member<'_>) -> bool {
        let [own, other] = [
            self.at(self.kind.template_path()),
            owner.at(owner.kind.template_path()),
        ];
        own["spec"] == other["spec"]
            && own["metadata"]["annotations"] == other["metadata"]["annotations"]
    }

    /// Whether this object's violation is one that it got from its owner's.
    pub fn inherits(self, violation: &Finding, owner: Member<'_>, from: &Finding) -> bool {
        let (path, source) = match (&violation.path, &from.path) {
            _ if violation.rule != from.rule => return false,
            (Some(path), Some(source)) => (path, source),
            (path, source) => return path == source,
        };
        let roots = [
            (self.kind.template_path(), owner.kind.template_path()),
            ("", "/spec/jobTemplate"),
            ("", ""),
        ];
        let same_place = |(own, other): (&str, &str)| {
            self.place(path, own)
                .is_some_and(|place| Some(place) == owner.place(source, other))
        };
        roots.into_iter().any(same_place) && grew_from(self.at(path), owner.at(source), true)
    }

    /// The steps from a root to a path, with a list's item known by its name
    /// where it has one: injected sidecars and volumes shift the indexes.
    fn place(self, path: &str, root: &str) -> Option<Vec<String>> {
        let below = path
            .strip_prefix(root)
            .filter(|_| pointer::is_within(path, root))?;
        let mut value = self.at(root);
        let step = |segment: std::borrow::Cow<'_, str>| {
            let index = pointer::index(&segment).filter(|_| value.is_array());
            value = index.map_or(&value[segment.as_ref()], |index| &value[index]);
            let name = index.and(value["name"].as_str());
            name.map_or_else(|| segment.into_owned(), |name| format!("name={name}"))
        };
        Some(pointer::segments(below).map(step).collect())
    }
}

/// Whether a value is the owner's, plus what defaults and admission add to a
/// Pod. The value that a finding points at cannot gain list items itself.
fn grew_from(value: &Value, source: &Value, is_subject: bool) -> bool {
    match (value, source) {
        (Value::Object(_), Value::Null) => true,
        (Value::Object(_), Value::Object(members)) => members
            .iter()
            .all(|(key, member)| grew_from(&value[key], member, false)),
        (Value::Array(items), Value::Array(sources)) => {
            (!is_subject || items.len() == sources.len())
                && sources
                    .iter()
                    .all(|source| items.iter().any(|item| grew_from(item, source, false)))
        }
        _ => value == source,
    }
}
