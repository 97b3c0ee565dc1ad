//! Certificates for loopback servers.

/// A self-signed certificate for `localhost` and `127.0.0.1`. It is its own CA.
#[derive(Clone)]
pub struct Certificate {
    /// The certificate, as PEM.
    pub pem: String,
    /// Its private key, as PEM.
    pub key_pem: String,
}

impl Certificate {
    /// Makes one with a new key.
    pub fn generate() -> Self {
        let names = ["localhost", "127.0.0.1"].map(str::to_owned);
        let made = rcgen::generate_simple_self_signed(names).expect("a certificate");
        Self {
            pem: made.cert.pem(),
            key_pem: made.signing_key.serialize_pem(),
        }
    }
}
