//! The proxy of a kubeconfig.

use http::Uri;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};

use super::ConnectError;

/// Splits a proxy's URL into its address and its login.
pub(super) fn parse(url: &Uri) -> Result<Intercept, ConnectError> {
    let matcher = Matcher::builder().all(url.to_string()).build();
    let proxy = matcher.intercept(&Uri::from_static("https://any"));
    let is_supported =
        |proxy: &Intercept| !matches!(proxy.uri().scheme_str(), Some("socks4" | "socks4a"));
    proxy.filter(is_supported).ok_or(ConnectError::Proxy)
}
