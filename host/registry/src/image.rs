//! A workload's container image.

use crate::session::Session;
use crate::{Digest, Error, Login, Options, PublicKey, Reference, signature};

const MOST_ATTEMPTS: usize = 4;

/// A registry may hide a repository from one login and show it to a later one.
fn ask<T>(
    image: &Reference,
    logins: &[Login],
    options: &Options,
    question: impl Fn(&mut Session) -> Result<T, Error>,
) -> Result<T, Error> {
    let mut first_error = None;
    for skipped in 0..logins.len().clamp(1, MOST_ATTEMPTS) {
        let mut session = Session::new(image, "pull", options)?;
        session.given = Some(&logins[skipped..]);
        let error = match question(&mut session) {
            Ok(answer) => return Ok(answer),
            Err(error) => error,
        };
        let may_be_hidden =
            session.has_logged_in() && matches!(error, Error::NotFound(_) | Error::Unsigned(_));
        first_error.get_or_insert(error);
        if !may_be_hidden {
            break;
        }
    }
    Err(first_error.expect("there is at least one attempt"))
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
