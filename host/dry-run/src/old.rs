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

struct Version {
    object: Packed,
    /// The overlay, chart or file that it came from.
    home: Arc<str>,
    /// The greatest likeness of an input's home to that.
    best: usize,
}

/// How many parts at the ends of two paths are the same.
fn likeness(one: &str, other: &str) -> usize {
    let [one, other] = [one, other].map(|it| Path::new(it).components().rev());
    one.zip(other)
        .take_while(|(one, other)| one == other)
        .count()
}

impl Stored {
    /// What came from a cluster has been through the mutators, or is older than
    /// they are. Anything else is taken to have been created under today's.
    pub async fn new(
        old: Vec<Input>,
        inputs: &[Input],
        state: &State,
        mut requester: Requester,
        pipeline: &Pipeline,
    ) -> Self {
        let mut stored = HashMap::<_, Vec<Version>>::new();
        for input in old {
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
            stored.entry(key).or_default().push(Version {
                object: object.into(),
                home: input.origin.home().clone(),
                best: 0,
            });
        }
        for input in inputs {
            let object = input.value.unpack();
            let versions =
                key(&object, state.namespace_of(&object)).and_then(|it| stored.get_mut(&it));
            for version in versions.into_iter().flatten() {
                version.best = version
                    .best
                    .max(likeness(&version.home, input.origin.home()));
            }
        }
        Self(stored)
    }

    /// Of several with one name, it is the one whose home's path ends most like this one's,
    /// unless another input's is more like that.
    pub fn replaced_by(&self, object: &Value, namespace: &str, home: &str) -> Option<Value> {
        let versions = self.0.get(&key(object, namespace)?)?.iter();
        let free = versions.filter(|it| likeness(&it.home, home) >= it.best);
        Some(free.max_by_key(|it| it.best)?.object.unpack())
    }
}

fn key(object: &Value, namespace: &str) -> Option<[String; 4]> {
    let GroupVersionKind { group, kind, .. } = GroupVersionKind::of(object);
    let name = object["metadata"]["name"]
        .as_str()
        .filter(|name| !name.is_empty())?;
    Some([group, kind, namespace.to_owned(), name.to_owned()])
}
