use usher_sdk::image::{self, Image, Prefix, Requested};
use usher_sdk::prelude::*;

/// Limits where images come from, and how they are pinned.
///
/// It judges containers, init containers, ephemeral containers and image
/// volumes. When debug containers are added to a Pod, only they are judged.
///
/// An entry of `allow` or `deny` is a registry (`registry.example.com`), a
/// path in one (`ghcr.io/acme/`) or a repository (`nginx`). It is compared with
/// the full reference, in which `nginx` is `docker.io/library/nginx`, and only
/// whole path segments match: `ghcr.io/acme` does not cover `ghcr.io/acme-labs`.
/// A port is part of the registry's name. `deny` also covers other spellings of
/// a registry: with `:443`, zeros before its port or a final dot, other ways to
/// write its IP address, and Docker Hub's other names.
///
/// | Rule | Refuses |
/// |---|---|
/// | `not-allowed` | an image outside `allow` |
/// | `denied` | an image in `deny`, even if it is in `allow` |
/// | `latest` | with `denyLatest`, the tag `latest` or none, unless there is a digest |
/// | `digest` | with `requireDigest`, an image with no digest |
/// | `invalid` | a reference that no runtime could pull |
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Images {
    /// The only registries and repositories to allow. Without it, all are.
    allow: Option<Vec<String>>,
    /// Registries and repositories to refuse.
    #[serde(default)]
    deny: Vec<String>,
    /// Refuse the tag `latest`, written or implied.
    #[serde(default)]
    deny_latest: bool,
    /// Refuse an image that is not pinned by a digest.
    #[serde(default)]
    require_digest: bool,
    #[serde(skip)]
    allowed: Vec<Prefix>,
    #[serde(skip)]
    denied: Vec<Prefix>,
}

impl Policy for Images {
    fn configure(&mut self) -> Result<Needs, String> {
        if self.allow.as_ref().is_some_and(Vec::is_empty) {
            return Err("allow is empty: list a registry, or leave it out to allow all".to_owned());
        }
        self.allowed = Prefix::parse_all("allow", self.allow.as_deref().unwrap_or_default())?;
        self.denied = Prefix::parse_all("deny", &self.deny)?;
        Ok(image::declare(Needs::workloads()).rules([
            "not-allowed",
            "denied",
            "latest",
            "digest",
            "invalid",
        ]))
    }

    fn evaluate(&self, request: &Request, reply: &mut Reply) {
        for Requested { field, .. } in image::requested(request) {
            match Image::parse(field.text()).filter(Image::is_valid) {
                Some(image) => {
                    self.judge_source(&image, field, reply);
                    self.judge_pin(&image, field, reply);
                }
                None => {
                    let message = format!(
                        "{field} is not an image reference; write registry/repository:tag, with the repository in lower case"
                    );
                    reply.deny("invalid", field, message);
                }
            }
        }
    }
}

impl Images {
    fn judge_source(&self, image: &Image, field: Node, reply: &mut Reply) {
        let mut denied = self.deny.iter().zip(&self.denied);
        if let Some((entry, _)) = denied.find(|(_, prefix)| prefix.covers_any_spelling(image)) {
            let message = format!(
                "{} is refused, as is all of {entry}; use an image from elsewhere",
                image.name()
            );
            reply.deny("denied", field, message);
        } else if let Some(allow) = &self.allow
            && !self.allowed.iter().any(|prefix| prefix.covers(image))
        {
            let message = format!(
                "{} is not allowed; use an image from {}",
                image.name(),
                allow.join(" or ")
            );
            reply.deny("not-allowed", field, message);
        }
    }

    fn judge_pin(&self, image: &Image, field: Node, reply: &mut Reply) {
        if image.digest.is_some() {
            return;
        }
        if self.deny_latest && image.tag.is_none_or(|tag| tag == "latest") {
            reply.deny(
                "latest",
                field,
                format!("{field} follows the tag latest; name a version or a digest"),
            );
        }
        if self.require_digest {
            reply.deny(
                "digest",
                field,
                format!("{field} has no digest; add @sha256:<digest>"),
            );
        }
    }
}

export!(Images);
