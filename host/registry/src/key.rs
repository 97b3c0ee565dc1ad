//! The public half of a cosign key pair.

use aws_lc_rs::signature::{self, UnparsedPublicKey, VerificationAlgorithm};
use x509_parser::prelude::{FromDer, SubjectPublicKeyInfo};
use x509_parser::public_key::PublicKey as Parsed;

use crate::Error;

type Algorithms = &'static [&'static dyn VerificationAlgorithm];

static P256: Algorithms = &[&signature::ECDSA_P256_SHA256_ASN1];
/// Versions of cosign differ in the hash that they pair with this curve.
static P384: Algorithms = &[
    &signature::ECDSA_P384_SHA384_ASN1,
    &signature::ECDSA_P384_SHA256_ASN1,
];
static RSA: Algorithms = &[&signature::RSA_PKCS1_2048_8192_SHA256];

/// An ECDSA (P-256, P-384) or RSA public key.
pub struct PublicKey {
    algorithms: Algorithms,
    pub(crate) bytes: Vec<u8>,
}

impl PublicKey {
    /// Reads the text of a `cosign.pub`.
    pub fn from_pem(text: &str) -> Result<Self, Error> {
        let block = match pem::parse_many(text).unwrap_or_default().as_slice() {
            [block] if block.tag() == "PUBLIC KEY" => block.clone(),
            [_, _, ..] => return Err(Error::Key("it holds several keys; give one")),
            _ => {
                return Err(Error::Key(
                    "it is not a PEM `PUBLIC KEY`, such as cosign.pub",
                ));
            }
        };
        let (_, info) = SubjectPublicKeyInfo::from_der(block.contents())
            .map_err(|_| Error::Key("it is damaged"))?;
        let algorithms = match info.parsed() {
            Ok(Parsed::EC(point)) if point.key_size() == 256 => P256,
            Ok(Parsed::EC(point)) if point.key_size() == 384 => P384,
            Ok(Parsed::RSA(_)) => RSA,
            _ => return Err(Error::Key("it is not ECDSA P-256, ECDSA P-384 or RSA")),
        };
        let bytes = info.subject_public_key.data.to_vec();
        Ok(Self { algorithms, bytes })
    }

    pub(crate) fn signed(&self, message: &[u8], signature: &[u8]) -> bool {
        (self.algorithms.iter())
            .map(|algorithm| UnparsedPublicKey::new(*algorithm, &self.bytes))
            .any(|key| key.verify(message, signature).is_ok())
    }
}
