//! Certificates for loopback servers.

use base64::prelude::{BASE64_STANDARD, Engine};
use rcgen::{BasicConstraints, CertificateParams, IsCa, KeyPair};

const NAMES: [&str; 2] = ["localhost", "127.0.0.1"];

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
        Self::for_names(&NAMES)
    }

    /// Makes one for other host names and addresses.
    pub fn for_names(names: &[&str]) -> Self {
        let names: Vec<_> = names.iter().map(|&name| name.to_owned()).collect();
        let made = rcgen::generate_simple_self_signed(names).expect("a certificate");
        Self {
            pem: made.cert.pem(),
            key_pem: made.signing_key.serialize_pem(),
        }
    }

    /// Makes one with `CA:TRUE`, as `openssl req -x509` does, that ends in this year.
    pub fn authority(last_year: i32) -> Self {
        let mut params = CertificateParams::new(NAMES.map(str::to_owned)).expect("names");
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.not_after = rcgen::date_time_ymd(last_year, 1, 1);
        let key = KeyPair::generate().expect("a key");
        Self {
            pem: params.self_signed(&key).expect("a certificate").pem(),
            key_pem: key.serialize_pem(),
        }
    }

    /// The certificate as a kubeconfig holds it.
    pub fn base64(&self) -> String {
        BASE64_STANDARD.encode(&self.pem)
    }
}
