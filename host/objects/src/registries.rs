//! The registries that a pull Secret has credentials for.
//!
//! One malformed Secret fails a Pod's whole pull, so this accepts exactly what
//! the kubelet's Go decoder does: field names in any case, and null anywhere.

use std::collections::BTreeSet;

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use serde_json::Value;
use usher_pipeline::PullSecret;

/// The keys of a Secret's credentials. None unless it is a well-formed pull Secret.
pub(crate) fn registries(secret: &Value) -> Option<BTreeSet<String>> {
    match secret["type"].as_str()? {
        "kubernetes.io/dockercfg" => credential_keys(&document(secret, ".dockercfg")?),
        "kubernetes.io/dockerconfigjson" => config_keys(&document(secret, ".dockerconfigjson")?),
        _ => None,
    }
}

/// The credentials themselves, for the host alone.
pub fn pull_secret(secret: &Value) -> Option<PullSecret> {
    registries(secret)?;
    let auths = match secret["type"] == "kubernetes.io/dockercfg" {
        true => document(secret, ".dockercfg")?,
        false => entries(&document(secret, ".dockerconfigjson")?)?
            .find(|it| it.0.eq_ignore_ascii_case("auths"))?
            .1
            .clone(),
    };
    Some(auths.as_object()?.clone().into())
}

fn document(secret: &Value, key: &str) -> Option<Value> {
    if let Some(text) = secret["stringData"][key].as_str() {
        return serde_json::from_str(text).ok();
    }
    let encoded = secret["data"][key].as_str()?;
    let bytes = decode(encoded, DecodePaddingMode::RequireCanonical)?;
    serde_json::from_str(&String::from_utf8_lossy(&bytes)).ok()
}

fn config_keys(config: &Value) -> Option<BTreeSet<String>> {
    let mut keys = BTreeSet::new();
    for (field, value) in entries(config)? {
        if field.eq_ignore_ascii_case("auths") {
            keys.append(&mut credential_keys(value)?);
        } else if field.eq_ignore_ascii_case("HttpHeaders")
            && !entries(value)?.all(|(_, header)| text(header).is_some())
        {
            return None;
        }
    }
    Some(keys)
}

fn credential_keys(credentials: &Value) -> Option<BTreeSet<String>> {
    entries(credentials)?
        .map(|(registry, credential)| is_credential(credential).then(|| registry.clone()))
        .collect()
}

fn is_credential(credential: &Value) -> bool {
    let is_valid = |(field, value): (&String, &Value)| match field.to_ascii_lowercase().as_str() {
        "username" | "password" | "email" => text(value).is_some(),
        "auth" => text(value).is_some_and(|auth| auth.is_empty() || is_user_and_password(auth)),
        _ => true,
    };
    entries(credential).is_some_and(|mut fields| fields.all(is_valid))
}

fn is_user_and_password(auth: &str) -> bool {
    let padding = if auth.trim_end().ends_with('=') {
        DecodePaddingMode::RequireCanonical
    } else {
        DecodePaddingMode::RequireNone
    };
    decode(auth, padding).is_some_and(|decoded| decoded.contains(&b':'))
}

/// Go's base64 skips line breaks and does not mind stray trailing bits.
fn decode(encoded: &str, padding: DecodePaddingMode) -> Option<Vec<u8>> {
    let config = GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(padding);
    let engine = GeneralPurpose::new(&STANDARD, config);
    engine.decode(encoded.replace(['\r', '\n'], "")).ok()
}

fn entries(value: &Value) -> Option<impl Iterator<Item = (&String, &Value)>> {
    (value.is_object() || value.is_null()).then(|| value.as_object().into_iter().flatten())
}

fn text(value: &Value) -> Option<&str> {
    value.as_str().or(value.is_null().then_some(""))
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn keys(config: &str) -> Option<Vec<String>> {
        let encoded = base64::engine::general_purpose::STANDARD.encode(config);
        let [stored, written] = [("data", encoded.as_str()), ("stringData", config)].map(|(field, value)| {
            registries(&json!({"type": "kubernetes.io/dockerconfigjson", field: {".dockerconfigjson": value}}))
        });
        assert_eq!(stored, written);
        stored.map(Vec::from_iter)
    }

    #[test]
    fn what_the_kubelet_accepts_is_accepted() {
        for config in [
            r#"{"auths": {"r.example": {"auth": "dTpwdw=="}}}"#,
            r#"{"auths": {"r.example": {"auth": "dTpwdw"}}}"#,
            r#"{"auths": {"r.example": {"auth": "dTpw\ndw==\n"}}}"#,
            r#"{"Auths": {"r.example": {"Username": "u", "password": null, "other": 1}}}"#,
            r#"{"auths": {"r.example": null}, "credsStore": "desktop"}"#,
        ] {
            assert_eq!(keys(config).unwrap(), ["r.example"], "{config}");
        }
    }

    #[test]
    fn one_bad_part_spoils_the_secret() {
        for config in [
            r#"{"auths": {"good": {}, "bad": {"auth": "bm9jb2xvbg=="}}}"#,
            r#"{"auths": {"bad": {"auth": "u:pw"}}}"#,
            r#"{"auths": {"bad": {"password": 1234}}}"#,
            r#"{"auths": {"bad": "u:pw"}}"#,
            r#"{"auths": {"good": {}}, "HttpHeaders": {"a": 1}}"#,
            r#"{"auths": []}"#,
            "{",
        ] {
            assert_eq!(keys(config), None, "{config}");
        }
    }

    #[test]
    fn the_type_says_where_the_credentials_are() {
        let secret =
            |kind| json!({"type": kind, "stringData": {".dockercfg": r#"{"r.example": {}}"#}});
        let old_format = registries(&secret("kubernetes.io/dockercfg")).unwrap();
        assert_eq!(Vec::from_iter(old_format), ["r.example"]);
        assert_eq!(registries(&secret("kubernetes.io/dockerconfigjson")), None);
        assert_eq!(registries(&secret("Opaque")), None);
    }
}
