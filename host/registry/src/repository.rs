//! Reads from a repository, with every size capped and every digest checked.

use crate::artifact::{Descriptor, Manifest};
use crate::session::{Call, Session};
use crate::{Digest, Error};

pub(crate) const MAX_MANIFEST_BYTES: u64 = 4 << 20;

const MAX_PAGES: usize = 100;

const TYPES: &str = "application/vnd.oci.image.manifest.v1+json, application/vnd.oci.image.index.v1+json, \
    application/vnd.docker.distribution.manifest.v2+json, application/vnd.docker.distribution.manifest.list.v2+json";
const MANIFESTS: Call = Call::Get { accept: TYPES };

impl Session<'_> {
    /// The manifest that has this tag, if there is one.
    pub fn tagged(&mut self, tag: &str) -> Result<Option<Vec<u8>>, Error> {
        let reply = self.call(&format!("manifests/{tag}"), MANIFESTS)?;
        if reply.status() == 404 {
            return Ok(None);
        }
        let claimed = reply.digest();
        let bytes = reply.success()?.bytes("the manifest", MAX_MANIFEST_BYTES)?;
        if let Some(digest) = claimed {
            digest.check(&bytes)?;
        }
        Ok(Some(bytes))
    }

    /// The digest that a tag has. It asks for no body, since some registries count those as pulls.
    pub fn resolve(&mut self, tag: &str) -> Result<Digest, Error> {
        let reply = self.call(&format!("manifests/{tag}"), Call::Head { accept: TYPES })?;
        let found = match (reply.status(), reply.digest()) {
            (200, Some(digest)) => Some(digest),
            (404, _) => None,
            _ => self.tagged(tag)?.map(Digest::of),
        };
        found.ok_or_else(|| Error::NotFound(format!("the tag {tag}")))
    }

    pub fn manifest(&mut self, digest: &Digest) -> Result<Vec<u8>, Error> {
        let found = self.tagged(&digest.to_string())?;
        let bytes = found.ok_or_else(|| Error::NotFound(format!("the manifest {digest}")))?;
        digest.check(&bytes)?;
        Ok(bytes)
    }

    /// The manifests whose subject is this one. A registry without the API has them under a tag.
    pub fn referrers(&mut self, digest: &Digest) -> Result<Vec<Descriptor>, Error> {
        let mut reply = self.call(&format!("referrers/{digest}"), MANIFESTS)?;
        if matches!(reply.status(), 400 | 404..=406) {
            let index = self.tagged(&format!("sha256-{}", digest.hex()))?;
            return index.map_or(Ok(Vec::new()), |bytes| {
                Ok(Manifest::parse(&bytes)?.manifests)
            });
        }
        let (mut all, mut room) = (Vec::new(), MAX_MANIFEST_BYTES);
        for _ in 0..MAX_PAGES {
            let next = reply.next_page();
            let page = reply
                .success()?
                .bytes("the list of referrers", MAX_MANIFEST_BYTES)?;
            room = room
                .checked_sub(page.len() as u64)
                .ok_or(Error::TooLarge("the list of referrers", MAX_MANIFEST_BYTES))?;
            all.extend(Manifest::parse(&page)?.manifests);
            match next {
                Some(url) => reply = self.call_url(&url, MANIFESTS)?,
                None => return Ok(all),
            }
        }
        Err(Error::Protocol(format!(
            "its list of referrers has over {MAX_PAGES} pages"
        )))
    }

    pub fn blob(
        &mut self,
        blob: &Descriptor,
        what: &'static str,
        limit: u64,
    ) -> Result<Vec<u8>, Error> {
        if blob.size > limit {
            return Err(Error::TooLarge(what, limit));
        }
        let reply = self.call(
            &format!("blobs/{}", blob.digest),
            Call::Get { accept: "*/*" },
        )?;
        if reply.status() == 404 {
            return Err(Error::NotFound(format!("{what} {}", blob.digest)));
        }
        let bytes = reply.success()?.bytes(what, limit)?;
        blob.digest.check(&bytes)?;
        Ok(bytes)
    }
}
