//! `--old`: the objects that the inputs replace.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};

use serde_json::Value;
use usher_objects::{Packed, State};
use usher_pipeline::{GroupVersionKind, Pipeline};

use crate::subject::is_stored;
use crate::{Input, Origin, Requester};

/// Objects as the API server would hold them, by group, kind, namespace and name.
#[derive(Default)]
pub struct Stored(HashMap<[String; 4], Vec<Version>>);

struct Version {
    object: Packed,
    home: Home,
    /// The greatest likeness of an input's folder to that.
    best: usize,
}

/// Where an object came from: its overlay, chart or folder, and its file's name.
struct Home(PathBuf, Option<OsString>);

impl Home {
    fn of(origin: &Origin) -> Self {
        let file = Path::new(&*origin.file);
        let folder = origin
            .rendered_by()
            .map(|it| Path::new(&**it))
            .or(file.parent());
        Self(
            folder.unwrap_or(file).to_owned(),
            file.file_name().map(Into::into),
        )
    }

    /// How many parts at the ends of the two folders' paths are the same.
    fn likeness(&self, other: &Self) -> usize {
        let [one, other] = [self, other].map(|it| {
            it.0.components()
                .rev()
                .filter(|it| *it != Component::CurDir)
        });
        // A dump that lies beside an input is no earlier copy of its folder.
        if one.clone().eq(other.clone()) {
            return 0;
        }
        one.zip(other)
            .take_while(|(one, other)| one == other)
            .count()
    }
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
            let Some(key) = key(&object, &namespace).filter(|_| crate::obstacle(&object).is_none())
            else {
                continue;
            };
            if !is_stored(&object) {
                let subject = requester.send(&object, &namespace, None);
                let mutated = subject.mutate(pipeline).await.object;
                object = subject.after(mutated.as_ref()).unwrap_or(object);
            }
            stored.entry(key).or_default().push(Version {
                object: object.into(),
                home: Home::of(&input.origin),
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
                    .max(version.home.likeness(&Home::of(&input.origin)));
            }
        }
        Self(stored)
    }

    /// Of several with one name, it is the one whose folder's path ends most like this one's,
    /// unless another input's is more like that.
    pub fn replaced_by(&self, object: &Value, namespace: &str, origin: &Origin) -> Option<Value> {
        let (versions, home) = (self.0.get(&key(object, namespace)?)?, Home::of(origin));
        let free = versions
            .iter()
            .filter(|it| it.home.likeness(&home) >= it.best);
        Some(
            free.max_by_key(|it| (it.best, it.home.1 == home.1))?
                .object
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
