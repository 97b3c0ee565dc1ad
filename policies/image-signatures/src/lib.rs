use usher_sdk::image::{self, Image, ImageAnswer, Prefix, Requested};
use usher_sdk::prelude::*;
use usher_sdk::{RegistryNeed, Rule};

const UNVERIFIED: &str = "unverified";

/// Admits only images that a trusted key has signed.
///
/// It reads both of cosign's formats, and judges containers of every type and image
/// volumes. Of an image for several platforms, the index must be signed. The Policy must
/// grant each registry under `lookups.registries`. Images outside `images` are not
/// judged, so limit those with `builtin:images`.
///
/// A signature is of a digest. For a tag, it proves only what the tag was at admission,
/// and a node may later pull something else: run `builtin:image-digests` too.
///
/// | Rule | Refuses |
/// |---|---|
/// | `unsigned` | an image that none of the keys has signed |
/// | `not-found` | an image that the registry does not have |
/// | `invalid` | a malformed reference, or another spelling of the registry |
///
/// If the registry cannot tell, that is the policy's failure, and `onError` decides. For an
/// image that an update leaves as it was, it is only the advice `unchanged`.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ImageSignatures {
    /// The registries and repositories whose images must be signed, as in `builtin:images`.
    images: Vec<String>,
    /// The text of each `cosign.pub`. A signature by any one is enough.
    public_keys: Vec<String>,
    #[serde(skip)]
    prefixes: Vec<Prefix>,
}

impl Policy for ImageSignatures {
    fn configure(&mut self) -> Result<Needs, String> {
        if self.images.is_empty() || self.public_keys.is_empty() {
            return Err("images and publicKeys each need an entry".to_owned());
        }
        self.prefixes = Prefix::parse_all("images", &self.images)?;
        let mut failure = Rule::new(UNVERIFIED);
        failure.failure = true;
        let mut needs = image::declare(Needs::workloads())
            .rules(["unsigned", "not-found", "invalid", "unchanged"])
            .rules([failure]);
        needs.registry = Some(RegistryNeed {
            hosts: self
                .prefixes
                .iter()
                .map(|it| it.registry().to_owned())
                .collect(),
            public_keys: std::mem::take(&mut self.public_keys),
        });
        Ok(needs)
    }

    fn evaluate(&self, request: &Request, reply: &mut Reply) {
        let mut judged = image::requested(request);
        judged.retain(|it| self.must_be_signed(it.field, reply));
        let answers = image::signed_digests(judged.iter().map(|it| it.field.text()));
        for (Requested { field, stored }, answer) in judged.into_iter().zip(answers) {
            let cause = match answer {
                ImageAnswer::Digest(_) => continue,
                ImageAnswer::Unsigned(why) => {
                    reply.deny(
                        "unsigned",
                        field,
                        format!("{field} is not signed by a trusted key: {why}"),
                    );
                    continue;
                }
                ImageAnswer::Absent(what) => {
                    reply.deny(
                        "not-found",
                        field,
                        format!("{field} has no signature to check: {what}"),
                    );
                    continue;
                }
                ImageAnswer::Unknown(cause) => cause,
                _ => "the answer is newer than this policy".to_owned(),
            };
            let message = format!("cannot check the signature of {field}: {cause}");
            // An outage must not keep a workload from being scaled or labelled.
            match stored == Some(field.text()) {
                true => reply.advise("unchanged", field, message),
                false => reply.deny(UNVERIFIED, field, message),
            }
        }
    }
}

impl ImageSignatures {
    /// It refuses a reference that could reach one of `images` without being seen to.
    fn must_be_signed(&self, field: Node, reply: &mut Reply) -> bool {
        // A runtime may trim what the API server lets through.
        let Some(image) = Image::parse(field.text().trim()) else {
            reply.deny(
                "invalid",
                field,
                format!("{field} is not an image reference"),
            );
            return false;
        };
        let is_valid = image.is_valid() && field.text().trim() == field.text();
        if is_valid && self.prefixes.iter().any(|it| it.covers(&image)) {
            return true;
        }
        let may_cover = |it: &&Prefix| {
            it.covers_any_spelling(&image) || !is_valid && it.has_registry_of(&image)
        };
        if let Some(prefix) = self.prefixes.iter().find(may_cover) {
            reply.deny(
                "invalid",
                field,
                format!(
                    "{field} cannot be checked; write it as {}/repository:tag",
                    prefix.registry()
                ),
            );
        }
        false
    }
}

export!(ImageSignatures);
