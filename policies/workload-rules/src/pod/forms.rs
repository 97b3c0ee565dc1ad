//! The forms of text that only a pod spec uses.

use std::net::Ipv6Addr;

use usher_sdk::label;

use crate::syntax::{DNS_SUBDOMAIN, Syntax};

pub const ENV_NAME: Syntax = Syntax {
    accepts: |text| (text.bytes()).all(|byte| matches!(byte, b' '..=b'~') && byte != b'='),
    wanted: "use printable ASCII characters other than '='",
};

/// The API server checks an `envFrom` name as if it were a `generateName`.
pub const ENV_SOURCE_NAME: Syntax = Syntax {
    accepts: |text| match text.strip_suffix('-').filter(|stem| !stem.is_empty()) {
        Some(stem) => (stem.get(..stem.len() - 1))
            .is_some_and(|stem| label::is_subdomain(&[stem, "a"].concat())),
        None => label::is_subdomain(text),
    },
    ..DNS_SUBDOMAIN
};

pub const DATA_KEY: Syntax = Syntax {
    accepts: |text| {
        text.len() <= 253 && is_made_of(text, b"-_.") && text != "." && !text.starts_with("..")
    },
    wanted: "use at most 253 letters, digits, '-', '_' and '.', not starting with '..'",
};

pub const HEADER_NAME: Syntax = Syntax {
    accepts: |text| is_made_of(text, b"-"),
    wanted: "use letters, digits and '-'",
};

pub const DIRECT_PATH: Syntax = Syntax {
    accepts: |text| !text.split('/').any(|part| part == ".."),
    wanted: "write the path without '..'",
};

pub const RELATIVE_PATH: Syntax = Syntax {
    accepts: |text| !text.starts_with('/') && (DIRECT_PATH.accepts)(text),
    wanted: "use a relative path without '..'",
};

/// The kubelet keeps names that start with `..` for its own links.
pub const PROJECTED_PATH: Syntax = Syntax {
    accepts: |text| !text.starts_with("..") && (RELATIVE_PATH.accepts)(text),
    ..RELATIVE_PATH
};

pub const IP_ADDRESS: Syntax = Syntax {
    accepts: |text| match text.rsplit_once(':') {
        None => is_ipv4(text),
        Some((head, tail)) if is_ipv4(tail) => is_ipv6(&[head, ":0:0"].concat()),
        Some(_) => is_ipv6(text),
    },
    wanted: "use an IP address, such as 10.9.8.7 or 2001:db8::1",
};

pub const SEARCH_DOMAIN: Syntax = Syntax {
    accepts: |text| {
        let name = text.strip_suffix('.').unwrap_or(text);
        let is_part = |part: &str| {
            label::is_subdomain(&part.strip_prefix('_').unwrap_or(part).replace('_', "-"))
        };
        text == "." || (name.len() <= 253 && name.split('.').all(is_part))
    },
    wanted: "use a domain name in lower case, such as example.com",
};

pub const SYSCTL_NAME: Syntax = Syntax {
    accepts: |text| {
        let is_part = |part: &str| label::is_subdomain(&part.replace('_', "-"));
        text.len() <= 253 && text.split(['.', '/']).all(is_part)
    },
    wanted: "use lower-case words joined by '.' or '/', such as net.core.somaxconn",
};

fn is_made_of(text: &str, marks: &[u8]) -> bool {
    (text.bytes()).all(|byte| byte.is_ascii_alphanumeric() || marks.contains(&byte))
}

/// Unlike Rust, Kubernetes accepts leading zeros.
fn is_ipv4(text: &str) -> bool {
    let is_byte = |part: &str| !part.starts_with('+') && part.parse::<u8>().is_ok();
    text.split('.').count() == 4 && text.split('.').all(is_byte)
}

fn is_ipv6(text: &str) -> bool {
    let groups = text.split(':').map(|mut group| {
        while group.len() > 4
            && let Some(shorter) = group.strip_prefix('0')
        {
            group = shorter;
        }
        group
    });
    (groups.collect::<Vec<_>>().join(":").parse::<Ipv6Addr>()).is_ok()
}
