//! `--old`: the objects that the inputs replace.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use serde_json::Value;
use usher_objects::{Packed, State};
use usher_pipeline::{GroupVersionKind, Pipeline};

use crate::subject::is_stored;
use crate::{Input, Requester};

/// Objects as the API server would hold them, by group, kind, namespace and name.
#[derive(Default)]
pub struct Stored(HashMap<[String; 4], Vec<Version>>);

/// An object, and the overlay or chart that it came from.
type Version = (Option<Arc<str>>, Packed);

impl Stored {
    /// What came from a cluster has been through the mutators, or is older than
    /// they are. Anything else is taken to have been created under today's.
    pub async fn new(
        inputs: Vec<Input>,
        state: &State,
        mut requester: Requester,
        pipeline: &Pipeline,
    ) -> Self {
        let mut stored = HashMap::<_, Vec<_>>::new();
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
            stored
                .entry(key)
                .or_default()
                .push((input.origin.rendered_by().cloned(), object.into()));
        }
        Self(stored)
    }

    /// Of several with one name, it is the one whose overlay's path ends most like this one's.
    pub fn replaced_by(
        &self,
        object: &Value,
        namespace: &str,
        overlay: Option<&str>,
    ) -> Option<Value> {
        let likeness = |(other, _): &&Version| {
            let [own, other] = [overlay, other.as_deref()]
                .map(|it| Path::new(it.unwrap_or_default()).components().rev());
            own.zip(other)
                .take_while(|(own, other)| own == other)
                .count()
        };
        Some(
            self.0
                .get(&key(object, namespace)?)?
                .iter()
                .max_by_key(likeness)?
                .1
                .unpack(),
        )
    }
}

fn key(object: &Value, namespace: &str) -> Option<[String; 4]> {
    let GroupVersionKind { group, kind, .. } = GroupVersionKind::of(object);
    let name = object["metadata"]["name"]
        .as_str()
        .filter(|name| !name.is_empty())?;
    Some([group, kind, namespace.to_owned(), name.to_owned()])
}
