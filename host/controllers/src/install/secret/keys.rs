//! What the Secret holds. Nothing here is `Debug`, so no key can be logged.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::time::Duration;

use rcgen::{
    BasicConstraints, CertificateParams, DnType, Error, ExtendedKeyUsagePurpose, IsCa, Issuer,
    KeyPair, KeyUsagePurpose, PublicKeyData,
};
use serde_json::Value;
use x509_parser::extensions::GeneralName;

use crate::install::bundle::{Bundle, Certificate, decode, encode};

/// Certificates start this many seconds early, for clocks that are behind.
const BACKDATE: i64 = 3600;

/// A certificate and its private key.
#[derive(Clone, PartialEq)]
pub(super) struct Pair {
    pub(super) certificate: Certificate,
    pub(super) key_pem: String,
}

impl Pair {
    /// The key in a field, with whichever certificate is its own.
    fn find(key: &Value, among: &[Certificate]) -> Option<Self> {
        let key_pem = String::from_utf8(decode(key)).ok()?;
        let public = KeyPair::from_pem(&key_pem).ok()?.subject_public_key_info();
        let own = among.iter().find(|c| c.fields().public_key().raw == public);
        Some(Self {
            certificate: own?.clone(),
            key_pem,
        })
    }

    fn new(certificate: &rcgen::Certificate, key: &KeyPair) -> Self {
        Self {
            certificate: Certificate(certificate.der().clone()),
            key_pem: key.serialize_pem(),
        }
    }

    pub(super) fn authority(now: i64, lifetime: Duration) -> Result<Self, Error> {
        let key = KeyPair::generate()?;
        let expiry = now + lifetime.as_secs() as i64;
        // CAs that share a bundle need different names.
        let tail = key.public_key_raw().iter().rev().take(4);
        let id: String = tail.map(|byte| format!("{byte:02x}")).collect();
        let mut params = params(&format!("Usher CA {id}"), Vec::new(), now, expiry)?;
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        Ok(Self::new(&params.self_signed(&key)?, &key))
    }

    /// A server certificate that ends when this CA does.
    pub(super) fn issue(&self, names: &BTreeSet<String>, now: i64) -> Result<Self, Error> {
        let signer = KeyPair::from_pem(&self.key_pem)?;
        let issuer = Issuer::from_ca_cert_der(&self.certificate.0, signer)?;
        let names = names.iter().cloned().collect();
        let mut params = params("Usher", names, now, self.certificate.expiry())?;
        params.is_ca = IsCa::ExplicitNoCa;
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        params.use_authority_key_identifier_extension = true;
        let key = KeyPair::generate()?;
        Ok(Self::new(&params.signed_by(&key, &issuer)?, &key))
    }

    pub(super) fn names(&self) -> BTreeSet<String> {
        let text = |name: &GeneralName| match *name {
            GeneralName::DNSName(name) => Some(name.to_owned()),
            GeneralName::IPAddress(bytes) => (<[u8; 4]>::try_from(bytes).map(IpAddr::from))
                .or_else(|_| <[u8; 16]>::try_from(bytes).map(IpAddr::from))
                .map(|address| address.to_string())
                .ok(),
            _ => None,
        };
        let fields = self.certificate.fields();
        let extension = fields.subject_alternative_name().ok().flatten();
        let names = extension.iter().flat_map(|e| &e.value.general_names);
        names.filter_map(text).collect()
    }
}

fn params(name: &str, hosts: Vec<String>, now: i64, end: i64) -> Result<CertificateParams, Error> {
    let at = |time: i64| rcgen::date_time_ymd(1970, 1, 1) + Duration::from_secs(time.max(0) as u64);
    let mut params = CertificateParams::new(hosts)?;
    params.distinguished_name.push(DnType::CommonName, name);
    (params.not_before, params.not_after) = (at(now - BACKDATE), at(end));
    Ok(params)
}

/// The usable parts of the Secret.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Keys {
    /// Every CA that the API server should trust.
    pub(super) bundle: Bundle,
    /// The CA that signs.
    pub(super) ca: Option<Pair>,
    /// The CA that will sign once it is trusted.
    pub(super) next: Option<Pair>,
    pub(super) leaf: Option<Pair>,
}

impl Keys {
    /// Leaves out whatever is corrupt, expired or not from a CA in the bundle.
    pub(super) fn read(secret: &Value, now: i64) -> Self {
        let data = &secret["data"];
        let current = |key: &str| {
            let mut bundle = Bundle::parse(&decode(&data[key]));
            bundle.0.retain(|certificate| certificate.expiry() > now);
            bundle
        };
        let bundle = current("ca.crt");
        let trusted = |leaf: &Pair| bundle.0.iter().any(|ca| leaf.certificate.is_signed_by(ca));
        Self {
            ca: Pair::find(&data["ca.key"], &bundle.0),
            next: Pair::find(&data["next-ca.key"], &bundle.0),
            leaf: Pair::find(&data["tls.key"], &current("tls.crt").0).filter(trusted),
            bundle,
        }
    }

    /// Other entries of the Secret are kept.
    pub(super) fn write(&self, secret: &mut Value) {
        let key = |pair: &Option<Pair>| pair.as_ref().map(|pair| pair.key_pem.clone());
        let mut data = secret["data"].as_object().cloned().unwrap_or_default();
        for (name, text) in [
            ("ca.crt", Some(self.bundle.pem())),
            ("ca.key", key(&self.ca)),
            ("next-ca.key", key(&self.next)),
            ("tls.crt", self.leaf.as_ref().map(|l| l.certificate.pem())),
            ("tls.key", key(&self.leaf)),
        ] {
            match text {
                Some(text) => data.insert(name.to_owned(), encode(&text)),
                None => data.remove(name),
            };
        }
        secret["data"] = data.into();
    }

    /// The CA in the bundle that signed the leaf.
    pub(super) fn issuer(&self) -> Option<&Certificate> {
        let leaf = &self.leaf.as_ref()?.certificate;
        self.bundle.0.iter().find(|ca| leaf.is_signed_by(ca))
    }
}
