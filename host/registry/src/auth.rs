//! The `WWW-Authenticate` header.

use url::Url;

/// How a registry wants a client to log in.
pub(crate) enum Challenge {
    Basic,
    /// Where to ask for a token.
    Bearer(Url),
}

impl Challenge {
    pub fn parse(header: &str) -> Option<Self> {
        let (scheme, parameters) = header.split_once(' ').unwrap_or((header, ""));
        if scheme.eq_ignore_ascii_case("basic") {
            return Some(Self::Basic);
        }
        if !scheme.eq_ignore_ascii_case("bearer") {
            return None;
        }
        let mut realm = Url::parse(parameter(parameters, "realm")?).ok()?;
        if let Some(service) = parameter(parameters, "service") {
            realm.query_pairs_mut().append_pair("service", service);
        }
        Some(Self::Bearer(realm))
    }
}

fn parameter<'a>(parameters: &'a str, name: &str) -> Option<&'a str> {
    let mut quoted = false;
    let pairs = parameters.split(|c| {
        quoted ^= c == '"';
        c == ',' && !quoted
    });
    let (_, value) = (pairs.filter_map(|pair| pair.split_once('=')))
        .find(|(key, _)| key.trim().eq_ignore_ascii_case(name))?;
    Some(value.trim().trim_matches('"'))
}
