//! A workload's container image.

use crate::session::Session;
use crate::{Digest, Error, Login, Options, PublicKey, Reference, signature};

fn session<'a>(
    image: &'a Reference,
    logins: &'a [Login],
    options: &'a Options,
) -> Result<Session<'a>, Error> {
    let mut session = Session::new(image, "pull", options)?;
    session.given = Some(logins);
    Ok(session)
}

/// The digest of an image's tag. These `logins` are tried before this process's own.
pub fn resolve(image: &Reference, logins: &[Login], options: &Options) -> Result<Digest, Error> {
    session(image, logins, options)?.resolve(&image.tag)
}

/// Whether one of the keys signed a digest in the image's repository.
pub fn verify(
    image: &Reference,
    digest: &Digest,
    keys: &[PublicKey],
    logins: &[Login],
    options: &Options,
) -> Result<(), Error> {
    signature::find(
        &mut session(image, logins, options)?,
        &Vec::from_iter(keys),
        digest,
    )
    .map(drop)
}
