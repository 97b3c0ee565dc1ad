use usher_sdk::RegistryNeed;
use usher_sdk::defaults::{self, Scope};
use usher_sdk::image::{self, Image, ImageAnswer, Prefix, Requested};
use usher_sdk::prelude::*;

/// Pins image tags to digests.
///
/// It turns `name:tag` into `name:tag@sha256:…`, in containers of every type and in
/// image volumes. An image for several platforms gets the digest of its index. The Policy
/// must grant each registry under `lookups.registries`.
///
/// An update that names the same tag gets the stored digest back, so a tag that has moved
/// rolls nothing. To take the new image, write its digest or another tag.
///
/// If a tag cannot be resolved, that is the policy's failure, and `onError` decides.
#[derive(Deserialize, JsonSchema)]
struct ImageDigests {
    /// The registries and repositories whose images are pinned, as in `builtin:images`.
    images: Vec<String>,
    /// `pods` leaves templates alone, so that each new Pod gets what the tag is then.
    #[serde(default)]
    scope: Scope,
    #[serde(skip)]
    prefixes: Vec<Prefix>,
}

impl Policy for ImageDigests {
    const PHASE: Phase = Phase::Mutate;

    fn configure(&mut self) -> Result<Needs, String> {
        if self.images.is_empty() {
            return Err("images is empty, so nothing would be pinned".to_owned());
        }
        self.prefixes = Prefix::parse_all("images", &self.images)?;
        let mut needs = image::declare(self.scope.needs()).writes(image::paths());
        let hosts = self
            .prefixes
            .iter()
            .map(|it| it.registry().to_owned())
            .collect();
        needs.registry = Some(RegistryNeed {
            hosts,
            ..RegistryNeed::default()
        });
        Ok(needs)
    }

    fn evaluate(&self, request: &Request, reply: &mut Reply) {
        if defaults::target(request).is_none() {
            return;
        }
        let mut unknown = Vec::new();
        for Requested { field, stored } in image::requested(request) {
            let Some(image) = Image::parse(field.text()).filter(|it| self.pins(it)) else {
                continue;
            };
            match stored.filter(|it| Image::parse(it).is_some_and(|it| is_same_tag(&it, &image))) {
                Some(stored) if stored.contains('@') => reply.set(field, stored),
                // The workload is older than this policy.
                Some(_) => {}
                None => unknown.push(field),
            }
        }
        for (field, answer) in unknown
            .iter()
            .zip(image::digests(unknown.iter().map(|it| it.text())))
        {
            match answer {
                ImageAnswer::Digest(digest) => {
                    reply.set(*field, [field.text(), "@", &digest].concat())
                }
                ImageAnswer::Absent(cause) | ImageAnswer::Unknown(cause) => {
                    reply.fail(format!("cannot pin {field}: {cause}"))
                }
                _ => reply.fail(format!("cannot pin {field}")),
            }
        }
    }
}

impl ImageDigests {
    fn pins(&self, image: &Image) -> bool {
        image.digest.is_none()
            && image.is_valid()
            && self.prefixes.iter().any(|it| it.covers(image))
    }
}

fn is_same_tag(one: &Image, other: &Image) -> bool {
    // A digest with no tag follows none.
    let tag = |it: &Image| {
        it.tag
            .or(it.digest.is_none().then_some("latest"))
            .map(str::to_owned)
    };
    one.name() == other.name() && (tag(one) == tag(other) || one.tag == other.tag)
}

export!(ImageDigests);
