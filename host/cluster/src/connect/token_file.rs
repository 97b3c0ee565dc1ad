//! A bearer token in a file, which the kubelet or a login tool replaces from time to time.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use http::HeaderValue;
use kube::config::AuthInfo;

use super::ConnectError;

const REREAD_AFTER: Duration = Duration::from_secs(30);

pub(crate) struct TokenFile {
    path: String,
    /// The header, and when the file was last read.
    last: Mutex<(HeaderValue, Instant)>,
}

impl TokenFile {
    /// Takes over the user's `tokenFile` from kube, unless a token is also given inline.
    pub(super) fn take_from(user: &mut AuthInfo) -> Result<Option<Self>, ConnectError> {
        let path = user.token_file.take();
        let Some(path) = path.filter(|path| !path.is_empty() && user.token.is_none()) else {
            return Ok(None);
        };
        let last = Mutex::new((read(&path)?, Instant::now()));
        user.exec = None;
        Ok(Some(Self { path, last }))
    }

    /// The `Authorization` header. If the file has become unreadable, the last token stays in use.
    pub fn authorization(&self) -> HeaderValue {
        let mut last = self.last.lock().unwrap_or_else(PoisonError::into_inner);
        if last.1.elapsed() > REREAD_AFTER {
            *last = (
                read(&self.path).unwrap_or_else(|_| last.0.clone()),
                Instant::now(),
            );
        }
        last.0.clone()
    }
}

fn read(path: &str) -> Result<HeaderValue, ConnectError> {
    let failed =
        |cause: String| ConnectError::Client(format!("cannot read the token file {path}: {cause}"));
    let token = std::fs::read_to_string(path).map_err(|error| failed(error.to_string()))?;
    let header = HeaderValue::try_from(format!("Bearer {}", token.trim()));
    let mut header = header.map_err(|_| failed("it does not hold one token".to_owned()))?;
    header.set_sensitive(true);
    Ok(header)
}
