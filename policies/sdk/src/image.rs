//! Image references, where a workload has them, and what registries say of them.

use std::collections::BTreeSet;

pub use usher_contract::ImageAnswer;
use usher_contract::ImageQuery;
pub use usher_contract::image::{Image, Prefix, RegistryKey};

use crate::{Needs, Node, Request, Workload};

/// Each list of a pod spec, and where its items have an image.
const PLACES: [(&str, &str); 4] = [
    ("initContainers", "image"),
    ("containers", "image"),
    ("ephemeralContainers", "image"),
    ("volumes", "image/reference"),
];

/// The paths of a workload's images, for a mutator's `writes`.
pub fn paths() -> [String; 4] {
    PLACES.map(|(list, field)| format!("template:/spec/{list}/*/{field}"))
}

/// Declares what [`requested`] reads, and asks for debug containers.
pub fn declare(needs: Needs) -> Needs {
    let names = PLACES.map(|(list, _)| format!("template:/spec/{list}/*/name"));
    needs
        .subresources(["ephemeralcontainers"])
        .reads(paths())
        .reads(names)
}

/// An image that a request names.
#[derive(Clone, Copy, Debug)]
pub struct Requested<'a> {
    /// The reference.
    pub field: Node<'a>,
    /// What the container or volume of that name has in the stored object.
    pub stored: Option<&'a str>,
}

/// The images of containers and volumes that the requester answers for: when
/// [debugging](Request::is_debugging), only those being added.
pub fn requested<'a>(request: &'a Request) -> Vec<Requested<'a>> {
    let (workload, old) = (request.workload(), request.old_workload());
    let mut all = Vec::new();
    for (list, path) in PLACES {
        let items = |workload: Option<Workload<'a>>| {
            (workload
                .and_then(|it| it.pod_spec().find([list]))
                .into_iter())
            .flat_map(Node::items)
        };
        let stored =
            std::collections::BTreeMap::from_iter(items(old).map(|it| (it.get("name").text(), it)));
        for item in items(workload) {
            let (field, stored) = (item.at(path), stored.get(item.get("name").text()));
            // A template may leave a reference for later.
            if !(field.text().is_empty() || request.is_debugging() && stored.is_some()) {
                all.push(Requested {
                    field,
                    stored: stored.and_then(|it| it.at(path).as_str()),
                });
            }
        }
    }
    all
}

/// The digest of each image. Declare `registry`; in a native test the answers are unknown.
pub fn digests<'a>(images: impl IntoIterator<Item = &'a str>) -> Vec<ImageAnswer> {
    inspect(images, false)
}

/// The same, for those that one of the declared keys has signed.
pub fn signed_digests<'a>(images: impl IntoIterator<Item = &'a str>) -> Vec<ImageAnswer> {
    inspect(images, true)
}

fn inspect<'a>(images: impl IntoIterator<Item = &'a str>, signed: bool) -> Vec<ImageAnswer> {
    let images = Vec::from_iter(images);
    let distinct = Vec::from_iter(BTreeSet::from_iter(images.iter().copied()));
    let ask = |images: &[&str]| match cfg!(target_arch = "wasm32") {
        true => crate::guest::inspect_images(&ImageQuery {
            images: images.iter().map(|it| it.to_string()).collect(),
            signed,
        }),
        false => vec![ImageAnswer::Unknown("there is no registry to ask".to_owned()); images.len()],
    };
    let answers = Vec::from_iter(distinct.chunks(ImageQuery::MOST_IMAGES).flat_map(ask));
    let answer = |image| answers[distinct.partition_point(|it| *it < image)].clone();
    images.into_iter().map(answer).collect()
}
