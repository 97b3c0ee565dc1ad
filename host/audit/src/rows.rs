//! Findings, rolled up to the top owner.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;
use usher_kubernetes::workloads::WorkloadTypes;
use usher_pipeline::{Action, Finding, controller_of};

use crate::objects::ObjectRef;
use crate::place;

/// One finding, however many objects of a family have it.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Row {
    /// The top owner.
    #[serde(flatten)]
    pub owner: Arc<ObjectRef>,
    pub policy: Arc<str>,
    pub rule: String,
    pub action: Action,
    /// A JSON Pointer into an object of the kind `found_in`.
    pub path: Option<String>,
    /// The owner's kind, unless the field does not come from the owner.
    pub found_in: String,
    /// How many objects have it, the owner included.
    pub count: usize,
    /// How many of those are Pods.
    pub pods: usize,
    pub message: String,
    /// The Exception object that lets it through, as `NAMESPACE/NAME`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exception: Option<String>,
}

impl Row {
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        (&self.policy, &self.rule, &self.found_in, &self.path)
            == (&other.policy, &other.rule, &other.found_in, &other.path)
    }
}

#[derive(Clone, Eq, Ord, PartialEq, PartialOrd)]
struct Key {
    policy: Arc<str>,
    rule: String,
    kind: String,
    path: Option<String>,
    /// Tells apart the findings that one rule makes at one place of one object.
    nth: usize,
}

/// Gathers a family's findings. Owners are added before what they own.
pub(crate) struct Rollup {
    top: Arc<ObjectRef>,
    types: WorkloadTypes,
    owners: Vec<Value>,
    rows: BTreeMap<Key, Row>,
}

fn kind_name(object: &Value) -> String {
    object["kind"].as_str().unwrap_or_default().to_owned()
}

impl Rollup {
    pub fn new(top: &Arc<ObjectRef>, types: &WorkloadTypes) -> Self {
        Self {
            top: Arc::clone(top),
            types: types.clone(),
            owners: Vec::new(),
            rows: BTreeMap::new(),
        }
    }

    pub fn add(&mut self, object: Value, findings: Vec<Finding>) {
        let is_pod = object["kind"] == "Pod";
        let mut seen = BTreeMap::<Key, usize>::new();
        for finding in findings {
            let mut key = Key {
                policy: Arc::clone(&finding.policy),
                rule: finding.rule.clone(),
                kind: kind_name(&object),
                path: finding.path.clone(),
                nth: 0,
            };
            key.nth = *seen.entry(key.clone()).and_modify(|n| *n += 1).or_default();
            let key = self.origin(&key, &object).unwrap_or(key);
            self.count(key, finding, is_pod);
        }
        if !is_pod {
            self.owners.push(object);
        }
    }

    fn count(&mut self, key: Key, finding: Finding, is_pod: bool) {
        let row = self.rows.entry(key).or_insert_with_key(|key| Row {
            owner: Arc::clone(&self.top),
            policy: finding.policy,
            rule: finding.rule,
            action: finding.action,
            path: key.path.clone(),
            found_in: key.kind.clone(),
            count: 0,
            pods: 0,
            message: finding.message.clone(),
            exception: finding.exception,
        });
        // The owner's verdict speaks for the row, but must not hide a denial.
        if finding.action == Action::Deny && row.action != Action::Deny {
            (row.action, row.message) = (Action::Deny, finding.message);
        }
        row.count += 1;
        row.pods += usize::from(is_pod);
    }

    /// The finding's place in an owner: one that has the same finding or, for
    /// a rule that owners are not put to, the same value.
    fn origin(&self, key: &Key, object: &Value) -> Option<Key> {
        let top = self.owners.first()?;
        let parent = controller_of(object).and_then(|reference| {
            self.owners[1..].iter().find(|owner| {
                owner["kind"] == reference["kind"] && owner["metadata"]["name"] == reference["name"]
            })
        });
        let at = |owner: &Value, path| Key {
            kind: kind_name(owner),
            path,
            ..key.clone()
        };
        let flagged = |owner| {
            let places = match &key.path {
                Some(path) => (place::sources(path, object, owner, &self.types).into_iter())
                    .map(Some)
                    .collect(),
                None => vec![None],
            };
            let mut keys = places.into_iter().map(|path| at(owner, path));
            keys.find(|key| self.rows.contains_key(key))
        };
        flagged(top).or_else(|| flagged(parent?)).or_else(|| {
            let path = key.path.as_ref()?;
            let place = place::in_template(path, object, top, &self.types)?;
            (object.pointer(path) == top.pointer(&place)).then(|| at(top, Some(place)))
        })
    }

    pub fn into_rows(self) -> Vec<Row> {
        self.rows.into_values().collect()
    }
}
