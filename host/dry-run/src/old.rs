//! `--old`: the objects that the inputs replace.

use std::collections::HashMap;

use serde_json::Value;
use usher_objects::{Packed, State};
use usher_pipeline::{GroupVersionKind, Pipeline};

use crate::subject::is_stored;
use crate::{Input, Requester};

/// Objects as the API server would hold them, by group, kind, namespace and name.
#[derive(Default)]
pub struct Stored(HashMap<[String; 4], Packed>);

impl Stored {
    /// What came from a cluster has been through the mutators, or is older than
    /// they are. Anything else is taken to have been created under today's.
    pub async fn new(
        inputs: Vec<Input>,
        state: &State,
        mut requester: Requester,
        pipeline: &Pipeline,
    ) -> Self {
        let mut stored = HashMap::new();
        for input in inputs {
            let mut object = input.value.unpack();
            let namespace = state.namespace_of(&object).to_owned();
            let Some(key) = key(&object, &namespace) else {
                continue;
            };
            if !is_stored(&object) {
                let subject = requester.send(&object, &namespace, None);
                let mutated = subject.mutate(pipeline).await.object;
                object = subject.after(mutated.as_ref()).unwrap_or(object);
            }
            stored.insert(key, object.into());
        }
        Self(stored)
    }

    pub fn replaced_by(&self, object: &Value, namespace: &str) -> Option<Value> {
        self.0.get(&key(object, namespace)?).map(Packed::unpack)
    }
}

fn key(object: &Value, namespace: &str) -> Option<[String; 4]> {
    let GroupVersionKind { group, kind, .. } = GroupVersionKind::of(object);
    let name = object["metadata"]["name"]
        .as_str()
        .filter(|name| !name.is_empty())?;
    Some([group, kind, namespace.to_owned(), name.to_owned()])
}
