//! The documents of `usher:registry`.

use serde::{Deserialize, Serialize};

/// Says that a policy asks registries about images.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct RegistryNeed {
    /// The registries that it is known to ask, so that a missing grant is reported.
    pub hosts: Vec<String>,
    /// The text of each `cosign.pub` whose signatures count.
    pub public_keys: Vec<String>,
}

/// The argument of `inspect`.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct ImageQuery {
    /// References, as a container has them.
    pub images: Vec<String>,
    /// Also look for a signature by one of the declared keys.
    pub signed: bool,
}

impl ImageQuery {
    /// The host refuses a question about more.
    pub const MOST_IMAGES: usize = 256;
}

/// What a registry says of one image.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ImageAnswer {
    /// Its digest, which for several platforms is that of the index. It is signed, if that was asked.
    Digest(String),
    /// Why it is not signed by any of the keys.
    Unsigned(String),
    /// What the registry does not have.
    Absent(String),
    /// Why the host cannot tell.
    Unknown(String),
}
