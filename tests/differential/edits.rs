//! Seeded edits that know JSON and the seeds, and nothing of any rule.

use std::collections::BTreeMap;
use std::mem::discriminant;

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use serde_json::{Value, json};

use super::seeds::pod_spec_path;

const NUMBERS: [i64; 12] = [
    -1,
    0,
    0,
    1,
    2,
    101,
    512,
    65_536,
    100_001,
    2_147_483_647,
    2_147_483_648,
    -2_147_483_648,
];

const STRINGS: [&str; 20] = [
    "Bogus",
    "other",
    "two words",
    " padded ",
    "-dash",
    "dash-",
    "under_score",
    "dot.ted",
    "a/b",
    "a/b/c",
    "/root",
    "../up",
    "é",
    "0",
    "-1",
    "1.5",
    "0%",
    "150%",
    "*",
    "a=b:c",
];

/// What routes a request, or belongs to the server.
const UNTOUCHED: [&str; 8] = [
    "/apiVersion",
    "/kind",
    "/status",
    "/metadata/namespace",
    "/metadata/uid",
    "/metadata/resourceVersion",
    "/metadata/creationTimestamp",
    "/metadata/managedFields",
];

/// A value in an object.
struct Place<'a> {
    path: String,
    /// The last key on the way to it, with `[]` for an item of a list.
    field: String,
    value: &'a Value,
}

pub struct Editor {
    random: TestRng,
    /// The different values that each field has in the seeds.
    known: BTreeMap<String, Vec<Value>>,
}

impl Editor {
    pub fn new(seed: u64, seeds: &[Value]) -> Self {
        let mut known = BTreeMap::<_, Vec<_>>::new();
        for place in seeds.iter().flat_map(places) {
            let values = known.entry(place.field).or_default();
            if !values.contains(place.value) {
                values.push(place.value.clone());
            }
        }
        let random = TestRng::from_seed(RngAlgorithm::ChaCha, &seed.to_le_bytes().repeat(4));
        Self { random, known }
    }

    pub fn below(&mut self, bound: usize) -> usize {
        self.random.next_u32() as usize % bound
    }

    pub fn pick<'a, T>(&mut self, choices: &'a [T]) -> &'a T {
        &choices[self.below(choices.len())]
    }

    /// Makes one change, and says what it was.
    pub fn edit(&mut self, object: &mut Value, may_change_types: bool) -> String {
        let before = object.clone();
        let all = places(&before);
        // Pod specs are so much the larger part that the rest needs a share of its own.
        let outside = self.below(3) == 0;
        let pod_spec = pod_spec_path(object);
        let is_candidate = |place: &&Place| !(outside && place.path.starts_with(pod_spec));
        let candidates: Vec<_> = all.iter().filter(is_candidate).collect();
        loop {
            let place = match candidates.is_empty() {
                true => self.pick(&all),
                false => *self.pick(&candidates),
            };
            let path = &place.path;
            if self.below(7) == 0 {
                let removal = serde_json::from_value(json!({"op": "remove", "path": path}));
                json_patch::patch(object, &[removal.expect("an operation")]).expect("a place");
                return format!("{path} removed");
            }
            let new = self.replacement(place, &all, may_change_types);
            if let Some(new) = new.filter(|new| new != place.value) {
                let description = format!("{path} = {new}");
                *object.pointer_mut(path).expect("a place") = new;
                return description;
            }
        }
    }

    fn replacement(&mut self, place: &Place, all: &[Place], any_type: bool) -> Option<Value> {
        let same_type = |other: &Value| discriminant(other) == discriminant(place.value);
        match self.below(20) {
            0 if any_type => {
                let others = [
                    json!("text"),
                    json!(7),
                    json!(1.5),
                    json!(true),
                    json!([]),
                    json!({}),
                ];
                Some(self.pick(&others).clone())
            }
            1 => Some(Value::Null),
            2..=4 => Some(blank(place.value)),
            5..=7 => self.known_value(&place.field).filter(same_type),
            8..=10 if !place.value.is_object() && !place.value.is_array() => {
                Some(self.pick(all).value.clone()).filter(same_type)
            }
            _ => self.distort(place),
        }
    }

    fn known_value(&mut self, field: &str) -> Option<Value> {
        let index = self.below(self.known.get(field)?.len());
        Some(self.known[field][index].clone())
    }

    fn distort(&mut self, place: &Place) -> Option<Value> {
        Some(match place.value {
            Value::Null => return None,
            Value::Bool(flag) => json!(!flag),
            Value::Number(_) => json!(self.pick(&NUMBERS)),
            Value::String(text) => json!(self.distort_text(text)),
            Value::Array(items) => {
                let extra = match self.below(2) {
                    0 if !items.is_empty() => self.pick(items).clone(),
                    _ => self.known_value(&format!("{}[]", place.field))?,
                };
                items.iter().cloned().chain([extra]).collect()
            }
            Value::Object(fields) => {
                let mut fields = fields.clone();
                if self.below(4) == 0 && !fields.is_empty() {
                    let key = fields.keys().nth(self.below(fields.len()))?.clone();
                    let value = fields.remove(&key)?;
                    fields.insert(self.distort_text(&key), value);
                } else {
                    let donor = self.known_value(&place.field)?;
                    let siblings: Vec<_> = donor.as_object()?.iter().collect();
                    let (key, value) = siblings.get(self.below(siblings.len().max(1)))?;
                    fields.entry(*key).or_insert_with(|| (*value).clone());
                }
                fields.into()
            }
        })
    }

    fn distort_text(&mut self, text: &str) -> String {
        match self.below(10) {
            0 => text.to_uppercase(),
            1 => "x".repeat(*self.pick(&[16, 53, 63, 64, 254])),
            2 => format!("{text}{}", self.pick(&STRINGS)),
            3 => text.chars().skip(1).collect(),
            _ => (*self.pick(&STRINGS)).to_owned(),
        }
    }
}

fn blank(value: &Value) -> Value {
    match value {
        Value::Null | Value::Bool(_) => json!(false),
        Value::Number(_) => json!(0),
        Value::String(_) => json!(""),
        Value::Array(_) => json!([]),
        Value::Object(_) => json!({}),
    }
}

fn places(object: &Value) -> Vec<Place<'_>> {
    let mut found = Vec::new();
    descend("", "", object, &mut found);
    found
}

fn descend<'a>(path: &str, field: &str, parent: &'a Value, found: &mut Vec<Place<'a>>) {
    let entries = parent.as_object().into_iter().flatten();
    let entries = entries.map(|(key, value)| {
        (
            key.replace('~', "~0").replace('/', "~1"),
            key.clone(),
            value,
        )
    });
    let items = parent.as_array().into_iter().flatten().enumerate();
    let items = items.map(|(index, value)| (index.to_string(), format!("{field}[]"), value));
    for (step, field, value) in entries.chain(items) {
        let path = format!("{path}/{step}");
        if !UNTOUCHED.contains(&path.as_str()) {
            descend(&path, &field, value, found);
            found.push(Place { path, field, value });
        }
    }
}
