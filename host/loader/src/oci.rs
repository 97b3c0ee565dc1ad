//! Modules in registries, and the keys that must have signed them.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::OnceLock;

use usher_pipeline::Signature;
use usher_registry::{Options, PublicKey};
use usher_sandbox::Module;

use crate::SourceError;

const MAX_KEY_BYTES: u64 = 64 << 10;

/// Set once for the whole process, like proxy settings and Docker's logins.
static OPTIONS: OnceLock<Options> = OnceLock::new();

/// Says how to reach registries. It has no effect after the first call or pull.
pub fn set_registry_options(options: Options) {
    OPTIONS.get_or_init(|| options);
}

/// How this process reaches registries.
pub fn registry_options() -> &'static Options {
    OPTIONS.get_or_init(Options::default)
}

/// The text of a public key's file.
pub fn read_key(file: &Path) -> Result<String, SourceError> {
    File::open(file)
        .and_then(|file| io::read_to_string(file.take(MAX_KEY_BYTES)))
        .map_err(|error| SourceError::Key(file.to_owned(), error))
}

pub(crate) fn public_key(signature: &Signature, folder: &Path) -> Result<PublicKey, SourceError> {
    Ok(match signature.key_file() {
        Some(file) => PublicKey::from_pem(&read_key(&folder.join(file))?)?,
        None => PublicKey::from_pem(&signature.public_key)?,
    })
}

pub(crate) fn pull(reference: &str, key: Option<&PublicKey>) -> Result<Module, SourceError> {
    let pulled = usher_registry::pull(&reference.parse()?, key, registry_options())?;
    if let Some(error) = &pulled.outage {
        let using = &pulled.pinned;
        tracing::warn!(module = reference, %using, %error, "tag not resolved, so its cached module is used");
    }
    Ok(Module::new(pulled.bytes))
}
