//! Uploads modules and images.

use serde_json::json;

use crate::artifact::{CONFIG, LAYER, MANIFEST, MAX_MODULE_BYTES};
use crate::session::{Call, Session};
use crate::{Artifact, Blob, Error, Options, Reference};

/// A component, and the interfaces that the artifact's config lists for it.
pub struct Component<'a> {
    pub bytes: &'a [u8],
    pub imports: &'a [String],
    pub exports: &'a [&'a str],
}

/// Uploads a component under a tag, and gives its reference by digest.
pub fn push(component: &Component, to: &Reference, options: &Options) -> Result<Reference, Error> {
    if component.bytes.len() as u64 > MAX_MODULE_BYTES {
        return Err(Error::TooLarge("the module", MAX_MODULE_BYTES));
    }
    let mut layer = Blob::new(LAYER, component.bytes);
    layer.descriptor["annotations"] =
        json!({"org.opencontainers.image.title": format!("{}.wasm", to.name())});
    let config = json!({
        // Fixed, so that pushing a module again keeps its digest and its signatures.
        "created": "1970-01-01T00:00:00Z",
        "architecture": "wasm",
        "os": "wasip2",
        "layerDigests": [layer.digest],
        "component": {"imports": component.imports, "exports": component.exports},
    });
    let config = Blob::new(CONFIG, config.to_string());
    push_artifact(&Artifact { config, layer }, to, options)
}

/// Uploads any artifact under a tag, and gives its reference by digest.
pub fn push_artifact(
    artifact: &Artifact,
    to: &Reference,
    options: &Options,
) -> Result<Reference, Error> {
    if to.digest.is_some() {
        return Err(Error::Reference("a push needs a tag and no digest"));
    }
    let mut session = Session::new(to, "pull,push", options)?;
    upload(&mut session, &artifact.layer)?;
    upload(&mut session, &artifact.config)?;
    let manifest = artifact.manifest();
    let put = Call::Put {
        media_type: MANIFEST,
        body: &manifest.bytes,
    };
    session
        .call(&format!("manifests/{}", to.tag), put)?
        .success()?;
    Ok(to.pinned(manifest.digest))
}

fn upload(session: &mut Session, blob: &Blob) -> Result<(), Error> {
    let mut url = session
        .call("blobs/uploads/", Call::Post)?
        .success()?
        .location()?;
    url.query_pairs_mut()
        .append_pair("digest", &blob.digest.to_string());
    let put = Call::Put {
        media_type: "application/octet-stream",
        body: &blob.bytes,
    };
    session.call_url(&url, put)?.success()?;
    Ok(())
}
