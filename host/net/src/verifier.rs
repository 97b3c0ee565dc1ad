//! Verifies a server's certificate as Go does. rustls refuses a server
//! whose certificate is a CA, but Go accepts one that is itself a trusted root,
//! which is what `openssl req -x509` makes.

use std::path::PathBuf;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use x509_parser::prelude::{FromDer, X509Certificate};

#[derive(Debug)]
pub struct Verifier {
    roots: Vec<CertificateDer<'static>>,
    /// A Pod's CA bundle, which is read for each connection because it is rotated.
    file: Option<PathBuf>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    /// What a `file` holds takes the place of the `roots`.
    pub fn new(roots: Vec<CertificateDer<'static>>, file: Option<PathBuf>) -> Self {
        let algorithms = crypto::aws_lc_rs::default_provider().signature_verification_algorithms;
        Self {
            roots,
            file,
            algorithms,
        }
    }

    fn roots(&self) -> Vec<CertificateDer<'static>> {
        let read = |file| {
            CertificateDer::pem_file_iter(file)
                .ok()?
                .collect::<Result<_, _>>()
                .ok()
        };
        (self.file.as_ref().and_then(read)).unwrap_or_else(|| self.roots.clone())
    }
}

/// What is left to check of a certificate that is trusted as it stands.
fn check_root(certificate: &CertificateDer, now: UnixTime) -> Result<(), CertificateError> {
    let (_, fields) =
        X509Certificate::from_der(certificate).map_err(|_| CertificateError::BadEncoding)?;
    let usage = fields
        .extended_key_usage()
        .map_err(|_| CertificateError::BadEncoding)?;
    let (now, validity) = (now.as_secs() as i64, fields.validity());
    if now < validity.not_before.timestamp() {
        Err(CertificateError::NotValidYet)
    } else if now > validity.not_after.timestamp() {
        Err(CertificateError::Expired)
    } else if usage.is_some_and(|usage| !usage.value.server_auth && !usage.value.any) {
        Err(CertificateError::InvalidPurpose)
    } else {
        Ok(())
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let (parsed, roots) = (ParsedCertificate::try_from(certificate)?, self.roots());
        if roots.iter().any(|root| root == certificate) {
            check_root(certificate, now)?;
        } else {
            let mut store = RootCertStore::empty();
            store.add_parsable_certificates(roots);
            verify_server_cert_signed_by_trust_anchor(
                &parsed,
                &store,
                intermediates,
                now,
                self.algorithms.all,
            )?;
        }
        verify_server_name(&parsed, name)?;
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
