//! A workload's container image.

use crate::session::Session;
use crate::{Digest, Error, Login, Options, PublicKey, Reference, signature};

/// How often a question is asked again.
const MOST_RETRIES: usize = 7;

/// A registry may hide a repository from one login and show it to a later one.
fn ask<T>(
    image: &Reference,
    logins: &[Login],
    options: &Options,
    question: impl Fn(&mut Session) -> Result<T, Error>,
) -> Result<T, Error> {
    let from = |first: usize| {
        let mut session = Session::new(image, "pull", options)?;
        session.given = Some(&logins[first..]);
        question(&mut session)
    };
    from(0).or_else(|error| match error {
        Error::NotFound(_) | Error::Unsigned(_) => (1..logins.len())
            .take(MOST_RETRIES)
            .find_map(|it| from(it).ok())
            .ok_or(error),
        _ => Err(error),
    })
}

/// The digest of an image's tag. These `logins` are tried before this process's own.
pub fn resolve(image: &Reference, logins: &[Login], options: &Options) -> Result<Digest, Error> {
    ask(image, logins, options, |session| {
        session.resolve(&image.tag)
    })
}

/// Whether one of the keys signed a digest in the image's repository.
pub fn verify(
    image: &Reference,
    digest: &Digest,
    keys: &[PublicKey],
    logins: &[Login],
    options: &Options,
) -> Result<(), Error> {
    let keys = Vec::from_iter(keys);
    ask(image, logins, options, |session| {
        signature::find(session, &keys, digest).map(drop)
    })
}
