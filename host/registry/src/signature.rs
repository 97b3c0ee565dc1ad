//! Finds and checks cosign's signatures, in both of its formats.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::artifact::{Descriptor, Manifest};
use crate::repository::MAX_MANIFEST_BYTES;
use crate::session::Session;
use crate::{Digest, Error, PublicKey};

const BUNDLE: &str = "application/vnd.dev.sigstore.bundle";
const STATEMENT: &str = "application/vnd.in-toto+json";
/// Tells a signature from an attestation, such as a scan's result, by the same key.
const SIGN_PREDICATE: &str = "https://sigstore.dev/cosign/sign/v1";
const CLASSIC_ANNOTATION: &str = "dev.cosignproject.cosign/signature";
const CLASSIC_TYPE: &str = "cosign container image signature";

const OTHER_KEY: &str = "it was not signed with this public key";
const OTHER_SUBJECT: &str = "what the key signed is not a signature of this digest";

/// One signature, with all that it takes to check it again. The text is base64.
#[derive(Deserialize, Serialize)]
pub(crate) struct Signature {
    format: Format,
    payload: String,
    signature: String,
}

#[derive(Clone, Copy, Deserialize, Serialize)]
enum Format {
    /// An in-toto statement in a DSSE envelope.
    Bundle,
    /// A "simple signing" payload, signed as it is.
    Classic,
}

impl Signature {
    /// Whether this key signed this manifest, and if not, why.
    pub fn check(&self, key: &PublicKey, manifest: &Digest) -> Result<(), &'static str> {
        let decode = |text| BASE64_STANDARD.decode(text).map_err(|_| "it is damaged");
        let payload = decode(&self.payload)?;
        let mut message = match self.format {
            Format::Bundle => {
                format!("DSSEv1 {} {STATEMENT} {} ", STATEMENT.len(), payload.len()).into_bytes()
            }
            Format::Classic => Vec::new(),
        };
        message.extend(&payload);
        if !key.signed(&message, &decode(&self.signature)?) {
            return Err(OTHER_KEY);
        }
        let claim = serde_json::from_slice(&payload).unwrap_or_default();
        self.names(&claim, manifest)
            .then_some(())
            .ok_or(OTHER_SUBJECT)
    }

    fn names(&self, claim: &Value, manifest: &Digest) -> bool {
        match self.format {
            Format::Bundle => {
                claim["predicateType"] == SIGN_PREDICATE
                    && items(&claim["subject"]).any(|it| it["digest"]["sha256"] == manifest.hex())
            }
            Format::Classic => {
                claim["critical"]["type"] == CLASSIC_TYPE
                    && claim["critical"]["image"]["docker-manifest-digest"] == manifest.to_string()
            }
        }
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// The first signature of this manifest by one of these keys.
pub(crate) fn find(
    session: &mut Session,
    keys: &[&PublicKey],
    manifest: &Digest,
) -> Result<Signature, Error> {
    let mut search = Search {
        session,
        keys,
        manifest,
        fault: None,
    };
    match search.referrers().or_else(|| search.classic_tag()) {
        Some(signature) => Ok(signature),
        None => Err((search.fault).unwrap_or_else(|| Error::Unsigned(manifest.clone()))),
    }
}

/// A search for a signature. It skips broken ones and those of other keys, which must not hide
/// a good one.
struct Search<'a, 'b> {
    session: &'a mut Session<'b>,
    keys: &'a [&'a PublicKey],
    manifest: &'a Digest,
    /// What to report if none is found.
    fault: Option<Error>,
}

impl Search<'_, '_> {
    fn attempt<T>(&mut self, step: impl FnOnce(&mut Session) -> Result<T, Error>) -> Option<T> {
        // After an outage, report that and stop: further requests would time out too.
        if self.fault.as_ref().is_some_and(Error::is_outage) {
            return None;
        }
        step(self.session)
            .map_err(|error| self.fault = Some(error))
            .ok()
    }

    fn referrers(&mut self) -> Option<Signature> {
        let manifest = self.manifest;
        let referrers = self.attempt(|session| session.referrers(manifest))?;
        referrers.iter().find_map(|referrer| {
            let bytes = self.attempt(|session| session.manifest(&referrer.digest))?;
            self.layers(&bytes)
        })
    }

    fn classic_tag(&mut self) -> Option<Signature> {
        let tag = format!("sha256-{}.sig", self.manifest.hex());
        let bytes = self.attempt(|session| session.tagged(&tag))??;
        self.layers(&bytes)
    }

    fn layers(&mut self, manifest: &[u8]) -> Option<Signature> {
        let layers = self.attempt(|_| Manifest::parse(manifest))?.layers;
        layers.iter().find_map(|layer| {
            let signatures = self.attempt(|session| read(session, layer))?;
            signatures.into_iter().find(|it| self.accepts(it))
        })
    }

    fn accepts(&mut self, signature: &Signature) -> bool {
        let mut verdicts = self
            .keys
            .iter()
            .map(|key| signature.check(key, self.manifest));
        let verdict = verdicts
            .find(|it| *it != Err(OTHER_KEY))
            .unwrap_or(Err(OTHER_KEY));
        // A signature that could not be read may be the good one.
        if let Err(why) = verdict
            && self.fault.as_ref().is_none_or(Error::is_about_the_artifact)
        {
            self.fault = Some(Error::BadSignature(self.manifest.clone(), why));
        }
        verdict.is_ok()
    }
}

/// The signatures in a layer, which may be of some other kind.
fn read(session: &mut Session, layer: &Descriptor) -> Result<Vec<Signature>, Error> {
    let mut fetch = || session.blob(layer, "the signature", MAX_MANIFEST_BYTES);
    if let Some(signature) = layer.annotations.get(CLASSIC_ANNOTATION) {
        return Ok(vec![Signature {
            format: Format::Classic,
            payload: BASE64_STANDARD.encode(fetch()?),
            signature: signature.clone(),
        }]);
    }
    if !layer.media_type.starts_with(BUNDLE) {
        return Ok(Vec::new());
    }
    let bundle: Value = serde_json::from_slice(&fetch()?).unwrap_or_default();
    let envelope = &bundle["dsseEnvelope"];
    // Their number is capped because each gets a copy of the payload. cosign writes only one.
    let signatures = items(&envelope["signatures"]).take(8).filter_map(|entry| {
        Some(Signature {
            format: Format::Bundle,
            payload: envelope["payload"].as_str()?.to_owned(),
            signature: entry["sig"].as_str()?.to_owned(),
        })
    });
    Ok(signatures.collect())
}
