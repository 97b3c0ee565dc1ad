//! Publishes a component as a Wasm artifact.

use serde_json::{Value, json};

use crate::artifact::{CONFIG, LAYER, MANIFEST, MAX_MODULE_BYTES};
use crate::session::{Call, Session};
use crate::{Digest, Error, Options, Reference};

/// A component, and the interfaces that the artifact's config lists for it.
pub struct Component<'a> {
    pub bytes: &'a [u8],
    pub imports: &'a [String],
    pub exports: &'a [&'a str],
}

/// Uploads a component under a tag, and gives its reference by digest.
pub fn push(component: &Component, to: &Reference, options: &Options) -> Result<Reference, Error> {
    if to.digest.is_some() {
        return Err(Error::Reference("a push needs a tag and no digest"));
    }
    if component.bytes.len() as u64 > MAX_MODULE_BYTES {
        return Err(Error::TooLarge("the module", MAX_MODULE_BYTES));
    }
    let mut session = Session::new(to, "pull,push", options)?;
    let mut layer = upload(&mut session, LAYER, component.bytes)?;
    layer["annotations"] = json!({"org.opencontainers.image.title": format!("{}.wasm", to.name())});
    let config = json!({
        // Fixed, so that pushing a module again keeps its digest and its signatures.
        "created": "1970-01-01T00:00:00Z",
        "architecture": "wasm",
        "os": "wasip2",
        "layerDigests": [layer["digest"]],
        "component": {"imports": component.imports, "exports": component.exports},
    });
    let config = upload(&mut session, CONFIG, config.to_string().as_bytes())?;
    let manifest =
        json!({"schemaVersion": 2, "mediaType": MANIFEST, "config": config, "layers": [layer]});
    let manifest = manifest.to_string();
    let put = Call::Put {
        media_type: MANIFEST,
        body: manifest.as_bytes(),
    };
    session
        .call(&format!("manifests/{}", to.tag), put)?
        .success()?;
    Ok(to.pinned(Digest::of(manifest)))
}

/// Gives the blob's descriptor.
fn upload(session: &mut Session, media_type: &str, body: &[u8]) -> Result<Value, Error> {
    let digest = Digest::of(body);
    let mut url = session
        .call("blobs/uploads/", Call::Post)?
        .success()?
        .location()?;
    url.query_pairs_mut()
        .append_pair("digest", &digest.to_string());
    let put = Call::Put {
        media_type: "application/octet-stream",
        body,
    };
    session.call_url(&url, put)?.success()?;
    Ok(json!({"mediaType": media_type, "digest": digest, "size": body.len()}))
}
