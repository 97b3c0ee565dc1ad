//! Chooses a proxy from the environment.

use std::net::IpAddr;

use http::Uri;
use hyper_util::client::proxy::matcher::Matcher;

/// The proxy for this server. The `fallback` variable counts if that of its scheme is not set.
pub fn proxy_for(server: &Uri, fallback: Option<&str>) -> Option<String> {
    let variable = |name: &str| {
        let values = [name.to_owned(), name.to_lowercase()].map(std::env::var);
        values.into_iter().flatten().find(|value| !value.is_empty())
    };
    let is_plain = server.scheme_str() == Some("http");
    let proxy = variable(if is_plain {
        "HTTP_PROXY"
    } else {
        "HTTPS_PROXY"
    })
    .or_else(|| variable(fallback?))?;
    (!is_exempt(server, &variable("NO_PROXY").unwrap_or_default())).then_some(proxy)
}

/// Go's rules: loopback is never proxied, and an entry may have a port or start with `*`.
fn is_exempt(server: &Uri, no_proxy: &str) -> bool {
    let host = server.host().unwrap_or_default().trim_matches(['[', ']']);
    let usual_port = if server.scheme_str() == Some("http") {
        80
    } else {
        443
    };
    let port = format!(":{}", server.port_u16().unwrap_or(usual_port));
    let entries = no_proxy.split(',').map(str::trim);
    let hosts = (entries.clone()).map(|entry| {
        entry
            .strip_suffix(&port)
            .unwrap_or(entry)
            .trim_start_matches('*')
    });
    let matcher = Matcher::builder()
        .all("http://any")
        .no(Vec::from_iter(hosts).join(","));
    host == "localhost"
        || host
            .parse()
            .is_ok_and(|address: IpAddr| address.is_loopback())
        || entries.clone().any(|entry| entry == "*")
        || matcher.build().intercept(server).is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_proxy_is_read_as_go_reads_it() {
        for (server, no_proxy, expected) in [
            ("https://api.corp.example:6443", "", false),
            ("https://api.corp.example:6443", ",corp.example,", true),
            ("https://api.corp.example:6443", "*.corp.example", true),
            (
                "https://api.corp.example:6443",
                "api.corp.example:6443",
                true,
            ),
            (
                "https://api.corp.example:6443",
                "api.corp.example:443, rp.example",
                false,
            ),
            ("https://10.1.2.3", "10.0.0.0/8", true),
            ("https://10.1.2.3", "*", true),
            ("https://127.0.0.1:6443", "", true),
        ] {
            assert_eq!(
                is_exempt(&Uri::from_static(server), no_proxy),
                expected,
                "{server} {no_proxy}"
            );
        }
    }
}
