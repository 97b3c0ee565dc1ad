//! Checks who is calling.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use arc_swap::ArcSwap;
use rustls::client::danger::HandshakeSignatureValid;
use rustls::pki_types::{CertificateDer, UnixTime};
use rustls::server::WebPkiClientVerifier;
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::{DigitallySignedStruct, DistinguishedName, Error, RootCertStore, SignatureScheme};
use x509_parser::prelude::{FromDer, X509Certificate};

use super::{TlsError, provider, read_chain, unreadable};

const WHAT: &str = "client CA";

/// rustls' own verifier, with a CA that can be reloaded and a list of names.
#[derive(Debug)]
pub(super) struct Clients {
    ca: PathBuf,
    names: Vec<String>,
    verifier: ArcSwap<Arc<dyn ClientCertVerifier>>,
}

impl Clients {
    pub(super) fn new(ca: &Path, names: &[String]) -> Result<Self, TlsError> {
        Ok(Self {
            ca: ca.to_owned(),
            names: names.to_vec(),
            verifier: ArcSwap::from_pointee(verifier(ca)?),
        })
    }

    pub(super) fn reload(&self) -> Result<(), TlsError> {
        self.verifier.store(verifier(&self.ca)?.into());
        Ok(())
    }

    fn is_named(&self, certificate: &CertificateDer<'_>) -> bool {
        X509Certificate::from_der(certificate).is_ok_and(|(_, fields)| {
            let names = fields.subject().iter_common_name();
            let mut names = names.filter_map(|name| name.as_str().ok());
            names.any(|name| self.names.iter().any(|allowed| allowed == name))
        })
    }
}

fn verifier(ca: &Path) -> Result<Arc<dyn ClientCertVerifier>, TlsError> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(read_chain(ca).map_err(unreadable(WHAT, ca))?);
    let builder = WebPkiClientVerifier::builder_with_provider(roots.into(), provider().into());
    builder.build().map_err(|_| TlsError::Read {
        what: WHAT,
        path: ca.to_owned(),
        cause: "it holds no usable certificate".to_owned(),
    })
}

impl ClientCertVerifier for Clients {
    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }

    fn verify_client_cert(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        now: UnixTime,
    ) -> Result<ClientCertVerified, Error> {
        let verified = (self.verifier.load()).verify_client_cert(leaf, intermediates, now)?;
        if self.names.is_empty() || self.is_named(leaf) {
            return Ok(verified);
        }
        Err(rustls::CertificateError::ApplicationVerificationFailure.into())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        (self.verifier.load()).verify_tls12_signature(message, leaf, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        (self.verifier.load()).verify_tls13_signature(message, leaf, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.verifier.load().supported_verify_schemes()
    }
}
