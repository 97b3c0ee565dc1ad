//! ConfigMaps, and what can be told of a Secret without its values.

use usher_sdk::prelude::*;

use super::keep;
use crate::pod::forms::DATA_KEY;
use crate::pod::rule::Rule;

const MAX_BYTES: usize = 1 << 20;

pub fn check_config_map(request: &Request, rule: &mut Rule) {
    let [plain, binary] = ["data", "binaryData"].map(|key| request.object().get(key));
    check_keys(plain, rule);
    check_keys(binary, rule);
    let taken = std::collections::BTreeSet::from_iter(plain.entries().map(|it| it.0));
    let mut bytes: usize = plain.entries().map(|(_, value)| value.text().len()).sum();
    for (key, value) in binary.entries() {
        bytes += value.text().trim_end_matches('=').len() * 3 / 4;
        if taken.contains(key) {
            rule.deny(value, "keep this key in only one of data and binaryData");
        }
    }
    if bytes > MAX_BYTES {
        rule.deny(
            plain,
            &format!("cut the values from {bytes} bytes to {MAX_BYTES}"),
        );
    }
    keep_if_immutable(request, &["immutable", "data", "binaryData"], rule);
}

pub fn check_secret(request: &Request, rule: &mut Rule) {
    let (secret, data) = (request.object(), request.object().get("data"));
    check_keys(data, rule);
    match secret.get("type").text() {
        "kubernetes.io/service-account-token" => {
            let account = secret
                .at("metadata/annotations")
                .get("kubernetes.io/service-account.name");
            if account.is_empty() {
                rule.deny(
                    account,
                    "name the token's ServiceAccount in this annotation",
                );
            }
        }
        "kubernetes.io/basic-auth"
            if !data.get("username").exists() && !data.get("password").exists() =>
        {
            rule.deny(data, "a Secret of this type needs a username or a password");
        }
        "kubernetes.io/tls" => {
            for key in ["tls.crt", "tls.key"]
                .into_iter()
                .filter(|it| !data.get(it).exists())
            {
                rule.deny(data.get(key), &format!("a Secret of this type needs {key}"));
            }
        }
        _ => {}
    }
    keep(request, "type", rule.reply);
    keep_if_immutable(request, &["immutable"], rule);
}

fn check_keys(data: Node, rule: &mut Rule) {
    for (key, value) in data
        .entries()
        .filter(|it| it.0.is_empty() || !(DATA_KEY.accepts)(it.0))
    {
        rule.deny(value, &DATA_KEY.complaint("key", key));
    }
}

fn keep_if_immutable(request: &Request, fields: &[&str], rule: &mut Rule) {
    if request
        .old_object()
        .is_some_and(|it| it.get("immutable").is_true())
    {
        fields
            .iter()
            .for_each(|field| keep(request, field, rule.reply));
    }
}
