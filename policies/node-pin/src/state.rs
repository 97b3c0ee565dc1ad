//! The annotation that records which id a pin was made from.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE;
use usher_sdk::prelude::*;

pub const STATE: &str = "workload.cattle.io/state";

/// Ids by the URL-safe base64 of a Node's name. Other tools write here too.
#[derive(Clone, Default, PartialEq)]
pub struct State(BTreeMap<String, Value>);

fn node_of(key: &str) -> Option<String> {
    String::from_utf8(URL_SAFE.decode(key).ok()?).ok()
}

impl State {
    /// None if the annotation is not a JSON map.
    pub fn of(workload: Workload) -> Option<Self> {
        match workload.template_annotation(STATE).text() {
            "" => Some(Self::default()),
            text => serde_json::from_str(text).ok().map(Self),
        }
    }

    /// The names of the Nodes that are recorded with this id.
    pub fn nodes(&self, id: &str) -> impl Iterator<Item = String> {
        (self.0.iter().filter(move |(_, value)| *value == id)).filter_map(|(key, _)| node_of(key))
    }

    pub fn all_nodes(&self) -> impl Iterator<Item = String> {
        self.0.keys().filter_map(|key| node_of(key))
    }

    pub fn insert(&mut self, node: &str, id: &str) {
        self.0.insert(URL_SAFE.encode(node), id.into());
    }

    pub fn remove(&mut self, node: &str) {
        self.0.remove(&URL_SAFE.encode(node));
    }

    /// Keeps the written or stored text where it says the same, since other
    /// spacing alone would roll the Pods.
    pub fn write(self, workload: Workload, old: Option<Workload>, reply: &mut Reply) {
        let annotation = workload.template_annotation(STATE);
        let says_this = |workload: &Workload| Self::of(*workload).as_ref() == Some(&self);
        if says_this(&workload) {
            return;
        }
        match old.filter(says_this) {
            _ if self.0.is_empty() => reply.remove(annotation),
            Some(old) => reply.set(annotation, old.template_annotation(STATE)),
            None => reply.set(annotation, json!(self.0).to_string()),
        }
    }
}
