//! From a reference to a verified module, by way of the cache.

use crate::artifact::{MAX_MODULE_BYTES, Manifest};
use crate::cache::Cache;
use crate::session::Session;
use crate::signature::{self, Signature};
use crate::{Digest, Error, Options, PublicKey, Reference};

/// A module that matches its digest, and its key if one was given.
pub struct Pulled {
    pub bytes: Vec<u8>,
    /// The reference, by its manifest's digest.
    pub pinned: Reference,
    /// Set if the registry could not resolve the tag, so that its last known digest was used.
    pub outage: Option<Error>,
}

/// Gets a module. With a key, its signature is checked before it is fetched.
pub fn pull(
    reference: &Reference,
    key: Option<&PublicKey>,
    options: &Options,
) -> Result<Pulled, Error> {
    let mut pull = Pull {
        session: Session::new(reference, "pull", options)?,
        cache: Cache::new(options.cache_dir.as_deref()),
        reference,
        key,
    };
    match &reference.digest {
        Some(digest) => pull.by_digest(digest),
        None => pull.by_tag(),
    }
}

struct Pull<'a> {
    session: Session<'a>,
    cache: Cache,
    reference: &'a Reference,
    key: Option<&'a PublicKey>,
}

impl Pull<'_> {
    fn by_tag(&mut self) -> Result<Pulled, Error> {
        let (tag, note) = (
            &self.reference.tag,
            Digest::of(format!("tag {}", self.reference)),
        );
        match self.session.tagged(tag) {
            Ok(Some(manifest)) => {
                let digest = Digest::of(&manifest);
                self.cache.write(&digest, &manifest);
                let pulled = self.by_manifest(&digest, &manifest)?;
                self.cache.write(&note, digest.to_string().as_bytes());
                Ok(pulled)
            }
            Ok(None) => Err(Error::NotFound(format!("the tag {tag}"))),
            Err(error) if error.is_outage() => match self.last_known(&note) {
                Some(pulled) => Ok(Pulled {
                    outage: Some(error),
                    ..pulled
                }),
                None => Err(error),
            },
            Err(error) => Err(error),
        }
    }

    fn last_known(&mut self, note: &Digest) -> Option<Pulled> {
        let text = String::from_utf8(self.cache.read(note)?).ok()?;
        self.by_digest(&text.try_into().ok()?).ok()
    }

    fn by_digest(&mut self, digest: &Digest) -> Result<Pulled, Error> {
        let manifest = self.content(digest, |session| session.manifest(digest))?;
        self.by_manifest(digest, &manifest)
    }

    fn by_manifest(&mut self, digest: &Digest, manifest: &[u8]) -> Result<Pulled, Error> {
        let manifest = Manifest::parse(manifest)?;
        let layer = manifest.module()?;
        if let Some(key) = self.key {
            self.verify(key, digest)?;
        }
        let fetch = |session: &mut Session| session.blob(layer, "the module", MAX_MODULE_BYTES);
        Ok(Pulled {
            bytes: self.content(&layer.digest, fetch)?,
            pinned: self.reference.pinned(digest.clone()),
            outage: None,
        })
    }

    fn content(
        &mut self,
        digest: &Digest,
        fetch: impl FnOnce(&mut Session) -> Result<Vec<u8>, Error>,
    ) -> Result<Vec<u8>, Error> {
        if let Some(bytes) = self.cache.content(digest) {
            return Ok(bytes);
        }
        fetch(&mut self.session).inspect(|bytes| self.cache.write(digest, bytes))
    }

    /// Checks the signature. The cache holds the signature itself, so it is verified on every pull.
    fn verify(&mut self, key: &PublicKey, digest: &Digest) -> Result<(), Error> {
        let note = Digest::of(format!("signature {digest} {}", Digest::of(&key.bytes)));
        let kept =
            (self.cache.read(&note)).and_then(|it| serde_json::from_slice::<Signature>(&it).ok());
        if kept.is_some_and(|signature| signature.check(key, digest).is_ok()) {
            return Ok(());
        }
        let signature = signature::find(&mut self.session, &[key], digest)?;
        if let Ok(bytes) = serde_json::to_vec(&signature) {
            self.cache.write(&note, &bytes);
        }
        Ok(())
    }
}
