//! `x509.decode`, with the fields of a certificate that policies judge.

use num_bigint::BigUint;
use serde_json::{Value, json};
use usher_cel::Outcome;
use usher_cel::library::Time;
use usher_sdk::pointer;
use x509_parser::prelude::*;
use x509_parser::public_key::PublicKey;

const FIELDS: [&str; 10] = [
    "BasicConstraintsValid",
    "DNSNames",
    "EmailAddresses",
    "IPAddresses",
    "IsCA",
    "Issuer",
    "NotAfter",
    "NotBefore",
    "PublicKey",
    "Subject",
];
const NAME_FIELDS: [&str; 6] = [
    "CommonName",
    "Country",
    "Locality",
    "Organization",
    "OrganizationalUnit",
    "Province",
];

/// Refuses a policy that reads any other field, since it would find none.
pub fn check(paths: &[String]) -> Result<(), String> {
    let is_known = |path: &&String| {
        let keys = Vec::from_iter(pointer::segments(path));
        match &Vec::from_iter(keys.iter().map(|it| &**it))[..] {
            ["-"] | ["Issuer" | "Subject", "-"] => true,
            ["Issuer" | "Subject", rest @ ..] => {
                rest.first().is_some_and(|it| NAME_FIELDS.contains(it))
            }
            all => all.first().is_some_and(|it| FIELDS.contains(it)),
        }
    };
    match paths.iter().find(|path| !is_known(path)) {
        None => Ok(()),
        Some(_) => Err(format!(
            "Usher gives only {}, and of a name only {}",
            FIELDS.join(", "),
            NAME_FIELDS.join(", ")
        )),
    }
}

/// Go writes an empty list as null.
fn list(items: impl Iterator<Item = String>) -> Value {
    Some(Vec::from_iter(items))
        .filter(|all| !all.is_empty())
        .into()
}

fn name(name: &X509Name) -> Value {
    let texts = |all: &mut dyn Iterator<Item = &AttributeTypeAndValue>| {
        list(all.filter_map(|it| Some(it.as_str().ok()?.to_owned())))
    };
    json!({
        "CommonName": name.iter_common_name().last().and_then(|it| it.as_str().ok()).unwrap_or_default(),
        "Country": texts(&mut name.iter_country()),
        "Locality": texts(&mut name.iter_locality()),
        "Organization": texts(&mut name.iter_organization()),
        "OrganizationalUnit": texts(&mut name.iter_organizational_unit()),
        "Province": texts(&mut name.iter_state_or_province()),
    })
}

fn address(bytes: &[u8]) -> Option<String> {
    let v4 = <[u8; 4]>::try_from(bytes).map(std::net::IpAddr::from);
    Some(
        v4.or_else(|_| <[u8; 16]>::try_from(bytes).map(Into::into))
            .ok()?
            .to_string(),
    )
}

pub fn decode(text: &str) -> Outcome {
    let (_, pem) = parse_x509_pem(text.as_bytes()).or(Err("it is not PEM"))?;
    let certificate = pem.parse_x509().or(Err("it is not a certificate"))?;
    let PublicKey::RSA(key) = certificate.public_key().parsed()? else {
        return Err("the certificate's key is not RSA".into());
    };
    let time = |it: ASN1Time| {
        Ok::<_, usher_cel::Error>(format!(
            "{}Z",
            Time::at(i128::from(it.timestamp()) * 1_000_000_000, 0)?.civil(0)?
        ))
    };
    let (constraints, names) = (
        certificate.basic_constraints()?,
        certificate.subject_alternative_name()?,
    );
    let names = |text: fn(&GeneralName) -> Option<String>| {
        list(
            names
                .iter()
                .flat_map(|it| &it.value.general_names)
                .filter_map(text),
        )
    };
    Ok(super::text::of_document(&json!({
        "BasicConstraintsValid": constraints.is_some(),
        "IsCA": constraints.is_some_and(|it| it.value.ca),
        "DNSNames": names(|it| match it { GeneralName::DNSName(name) => Some(name.to_string()), _ => None }),
        "EmailAddresses": names(|it| match it { GeneralName::RFC822Name(name) => Some(name.to_string()), _ => None }),
        "IPAddresses": names(|it| match it { GeneralName::IPAddress(bytes) => address(bytes), _ => None }),
        "Issuer": name(certificate.issuer()),
        "Subject": name(certificate.subject()),
        "NotBefore": time(certificate.validity().not_before)?,
        "NotAfter": time(certificate.validity().not_after)?,
        "PublicKey": {"N": BigUint::from_bytes_be(key.modulus).to_string(), "E": key.try_exponent()?},
    })))
}
