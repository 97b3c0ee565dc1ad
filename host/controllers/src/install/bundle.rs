//! Certificates, and PEM files of them.

use base64::prelude::{BASE64_STANDARD, Engine};
use pem::{EncodeConfig, LineEnding, Pem};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use serde_json::Value;
use x509_parser::prelude::{FromDer, X509Certificate};

/// A certificate that is known to parse.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub(crate) struct Certificate(pub(crate) CertificateDer<'static>);

impl Certificate {
    pub(crate) fn fields(&self) -> X509Certificate<'_> {
        let parsed = X509Certificate::from_der(&self.0);
        parsed.expect("it parsed when it was read").1
    }

    /// In seconds since the epoch.
    pub(crate) fn expiry(&self) -> i64 {
        self.fields().validity().not_after.timestamp()
    }

    pub(crate) fn is_signed_by(&self, issuer: &Self) -> bool {
        let issuer = issuer.fields();
        (self.fields().verify_signature(Some(issuer.public_key()))).is_ok()
    }

    pub(crate) fn pem(&self) -> String {
        let config = EncodeConfig::new().set_line_ending(LineEnding::LF);
        pem::encode_config(&Pem::new("CERTIFICATE", self.0.to_vec()), config)
    }
}

/// Certificates in order, each once.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Bundle(pub(crate) Vec<Certificate>);

impl Bundle {
    /// The certificates in PEM text. Anything else in it is left out.
    pub(crate) fn parse(text: &[u8]) -> Self {
        let blocks = CertificateDer::pem_slice_iter(text).flatten();
        let sound = blocks.filter(|der| X509Certificate::from_der(der).is_ok());
        let mut bundle = Self::default();
        bundle.add(sound.map(Certificate));
        bundle
    }

    pub(crate) fn add(&mut self, certificates: impl IntoIterator<Item = Certificate>) {
        for certificate in certificates {
            if !self.0.contains(&certificate) {
                self.0.push(certificate);
            }
        }
    }

    pub(crate) fn pem(&self) -> String {
        self.0.iter().map(Certificate::pem).collect()
    }
}

/// The bytes of a base64 field, or none.
pub(crate) fn decode(field: &Value) -> Vec<u8> {
    (BASE64_STANDARD.decode(field.as_str().unwrap_or_default())).unwrap_or_default()
}

pub(crate) fn encode(text: &str) -> Value {
    BASE64_STANDARD.encode(text).into()
}
