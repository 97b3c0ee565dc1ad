//! Proxies and TLS trust as Go programs have them, so that Usher reaches whatever kubectl and Docker do.

mod proxy;
mod verifier;

pub use proxy::proxy_for;
pub use verifier::Verifier;
