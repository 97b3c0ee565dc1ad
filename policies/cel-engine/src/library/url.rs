//! URLs, as Go reads them. A browser's rules, which the `url` crate follows, give other answers.

use std::collections::BTreeMap;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};

use super::Library;
use super::convert::is_not;
use crate::Map;
use crate::Value::{self, Str};

/// What is escaped in a path that has to be written anew.
const IN_A_PATH: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'~')
    .remove(b'$')
    .remove(b'&')
    .remove(b'+')
    .remove(b',')
    .remove(b'/')
    .remove(b':')
    .remove(b';')
    .remove(b'=')
    .remove(b'@');
const ANYWHERE: &str = "-_.~!$&'()*+,;=:";

pub(super) const LIBRARY: Library = {
    use Value::Url as Address;
    overloads! {
        fn "isURL" (Str(text)) => is_url(text),
        fn "url" (Str(text)) => Address(parse(text).ok_or_else(|| is_not(text, "a URL or an absolute path"))?.into()),
        . "getScheme" (Address(url)) => &*url.scheme,
        . "getHost" (Address(url)) => &*url.host,
        . "getHostname" (Address(url)) => url.host_and_port().0,
        . "getPort" (Address(url)) => url.host_and_port().1,
        . "getEscapedPath" (Address(url)) => &*url.path,
        . "getQuery" (Address(url)) => url.parameters(),
    }
};

#[derive(Default, PartialEq)]
pub struct Url {
    scheme: String,
    /// What follows the scheme if that is not a path, as in `mailto:a@b`.
    opaque: String,
    user: Option<String>,
    host: String,
    /// With its escapes.
    path: String,
    query: Option<String>,
    fragment: String,
}

/// Whether it could be the target of an HTTP request, which has no fragment.
pub(super) fn is_url(text: &str) -> bool {
    read(text, true).is_some()
}

fn parse(text: &str) -> Option<Url> {
    let (rest, fragment) = text.split_once('#').unwrap_or((text, ""));
    let fragment = decode(fragment).filter(|_| is_url(text))?;
    Some(Url {
        fragment,
        ..read(rest, false)?
    })
}

fn read(text: &str, is_request: bool) -> Option<Url> {
    if text.contains(|c: char| c.is_ascii_control()) || text.starts_with(':') {
        return None;
    }
    let is_scheme = |it: &str| it.starts_with(|c: char| c.is_ascii_alphabetic()) && only(it, "+-.");
    let (scheme, rest) = text
        .split_once(':')
        .filter(|(it, _)| is_scheme(it))
        .unwrap_or(("", text));
    let (mut rest, query) = rest
        .split_once('?')
        .map_or((rest, None), |(rest, it)| (rest, Some(it.to_owned())));
    let mut url = Url {
        scheme: scheme.to_ascii_lowercase(),
        query,
        ..Url::default()
    };
    if text == "*" {
        return Some(Url {
            path: text.to_owned(),
            ..url
        });
    }
    if !rest.starts_with('/') {
        return (!scheme.is_empty()).then(|| Url {
            opaque: rest.to_owned(),
            ..url
        });
    }
    if let Some(after) = rest
        .strip_prefix("//")
        .filter(|it| !scheme.is_empty() || !(is_request || it.starts_with('/')))
    {
        let authority;
        (authority, rest) = after.split_at(after.find('/').unwrap_or(after.len()));
        let (user, host) = authority
            .rsplit_once('@')
            .map_or((None, authority), |(user, host)| (Some(user), host));
        if let Some(user) = user {
            url.user = Some(decode(user).filter(|_| only(user, &format!("{ANYWHERE}%@")))?);
        }
        url.host = read_host(host)?;
    }
    decode(rest)?;
    url.path = match only(rest, &format!("{ANYWHERE}%@/[]")) {
        true => rest.to_owned(),
        false => percent_encode(&Vec::from_iter(percent_decode_str(rest)), IN_A_PATH).to_string(),
    };
    Some(url)
}

fn read_host(host: &str) -> Option<String> {
    let port = match host.strip_prefix('[') {
        Some(rest) => rest.rsplit_once(']')?.1,
        None => host.rfind(':').map_or("", |at| &host[at..]),
    };
    let is_port = port.is_empty() || port.strip_prefix(':').is_some_and(is_digits);
    // Only what is not ASCII may be escaped, and the `%` of an IPv6 zone.
    let is_needed = |after: &str| after.starts_with("25") || after.starts_with(|c: char| c >= '8');
    let ascii = host.replace(|c: char| !c.is_ascii(), "");
    let is_sound = is_port
        && only(&ascii, &format!("{ANYWHERE}%[]<>\""))
        && host.split('%').skip(1).all(is_needed);
    decode(host).filter(|_| is_sound)
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether it has only letters, digits and these.
fn only(text: &str, others: &str) -> bool {
    text.chars()
        .all(|c| c.is_ascii_alphanumeric() || others.contains(c))
}

/// None if a `%` starts no escape.
fn decode(text: &str) -> Option<String> {
    let is_escape = |after: &str| {
        after
            .get(..2)
            .is_some_and(|it| it.bytes().all(|byte| byte.is_ascii_hexdigit()))
    };
    let is_sound = text.split('%').skip(1).all(is_escape);
    is_sound.then(|| percent_decode_str(text).decode_utf8_lossy().into_owned())
}

impl Url {
    fn host_and_port(&self) -> (&str, &str) {
        let split = self
            .host
            .rsplit_once(':')
            .filter(|(_, port)| is_digits(port));
        let (name, port) = split.unwrap_or((&self.host, ""));
        let bare = name.strip_prefix('[').and_then(|it| it.strip_suffix(']'));
        (bare.unwrap_or(name), port)
    }

    /// A pair that cannot be read is left out.
    fn parameters(&self) -> Map {
        let mut all = BTreeMap::<_, Vec<Value>>::new();
        let query = self.query.as_deref().unwrap_or_default().replace('+', " ");
        for pair in query
            .split('&')
            .filter(|pair| !pair.is_empty() && !pair.contains(';'))
        {
            let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
            if let Some((key, value)) = decode(key).zip(decode(value)) {
                all.entry(key).or_default().push(value.into());
            }
        }
        all.iter()
            .map(|(key, values)| (key.as_str(), values.clone().into()))
            .collect()
    }
}
