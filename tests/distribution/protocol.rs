//! What docker-registry does not do: tokens, redirects, referrers and misbehaviour.

use std::fs;
use std::net::TcpListener;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use usher_testkit::{Cosign, Registry};

use super::mock::{Mock, bare, ok};
use super::{User, digest, stored};

fn hash(bytes: impl AsRef<[u8]>) -> String {
    format!("sha256:{:x}", Sha256::digest(bytes))
}

fn manifest(module: &str) -> Value {
    let blob = |kind| json!({"mediaType": kind, "digest": hash(module), "size": module.len()});
    json!({"config": blob("application/vnd.wasm.config.v0+json"), "layers": [blob("application/wasm")]})
}

#[test]
fn a_token_is_fetched_with_the_login_and_neither_follows_a_redirect() {
    let tokens = Mock::start(|_, _| ok(r#"{"token": "ticket"}"#));
    let storage = Mock::start(|_, _| ok("module"));
    let (realm, blobs) = (tokens.host.clone(), storage.host.clone());
    let registry = Mock::start(move |path, head| match head.contains("Bearer ticket") {
        false => bare(&format!(
            "401 No\r\nwww-authenticate: Bearer realm=\"http://{realm}/t\",service=\"a,b\""
        )),
        true if path.contains("/manifests/") => ok(manifest("module").to_string()),
        true => bare(&format!("307 There\r\nlocation: http://{blobs}/blob")),
    });
    let user = User::new();
    user.0.write(
        "config.json",
        json!({"auths": {&registry.host: {"auth": "YTpi"}}}).to_string(),
    );
    user.run(&["pull", &format!("{}/rule:v1", registry.host)])
        .success();
    assert_eq!(
        fs::read(user.0.path().join("rule.wasm")).unwrap(),
        b"module"
    );
    assert!(
        tokens
            .heads()
            .contains("/t?service=a%2Cb&scope=repository%3Arule%3Apull ")
    );
    assert!(tokens.heads().contains("Basic YTpi"));
    assert!(!storage.heads().to_lowercase().contains("authorization"));
}

#[test]
fn a_registry_that_misbehaves_is_refused_with_the_reason() {
    let elsewhere = Mock::start(|_, _| ok("module"));
    let url = format!("http://{}/blob", elsewhere.host);
    let registry = Mock::start(move |path, _| {
        let mut manifest = manifest("module");
        match path.rsplit('/').next().unwrap() {
            _ if path.contains("/blobs/") => return bare("404 No"),
            "long" => return ok(vec![b' '; 5 << 20]),
            "loop" => return bare("302 Again\r\nlocation: loop"),
            "huge" => manifest["layers"][0]["size"] = json!(1 << 30),
            "image" => manifest["config"]["mediaType"] = json!("application/json"),
            "path" => manifest["layers"][0]["digest"] = json!("sha256:../a"),
            _ => manifest["layers"][0]["urls"] = json!([url]),
        }
        ok(manifest.to_string())
    });
    let user = User::new();
    for (name, reason) in [
        (":long", "the manifest is too large"),
        (":loop", "redirects too many times"),
        (":huge", "the module is too large"),
        (":image", "not a Wasm artifact"),
        (":path", "bad manifest"),
        (":urls", "was not found"),
        (&format!("@{}", hash("another")), "digest mismatch"),
    ] {
        user.run(&["pull", &format!("{}/rule{name}", registry.host)])
            .failure(reason);
    }
    assert_eq!(elsewhere.heads(), "");

    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let reference = format!("{}/rule:v1", silent.local_addr().unwrap());
    user.run(&["pull", &reference, "--registry-timeout=1"])
        .failure("timed out");
}

#[test]
fn a_signature_from_the_referrers_api_counts_only_for_its_own_digest() {
    let (Some(real), Some(cosign)) = (Registry::plain(), Cosign::generate()) else {
        return;
    };
    let user = User::new();
    let pinned = user.push(&real, "rule:v1");
    cosign.sign(&real, &pinned);
    cosign.sign_classic(&real, &pinned);
    let signed = digest(&pinned).to_owned();
    let mut other = stored(&real, &signed);
    other["annotations"] = json!({"is": "another"});
    let tag = signed.replace(':', "-");
    let (index, classic) = (
        real.tagged("rule", &tag),
        real.tagged("rule", &format!("{tag}.sig")),
    );
    // It offers the same signatures for every manifest, in one format for each repository.
    let blobs = real.blob_files();
    let registry = Mock::start(move |path, _| {
        let name = match path.split('/').collect::<Vec<_>>()[2..] {
            ["bundle", "referrers", _] => &index,
            ["classic", _, tag] if tag.ends_with(".sig") => &classic,
            [_, "manifests", "other"] => return ok(other.to_string()),
            [_, "manifests" | "blobs", name] if name.starts_with("sha256:") => name,
            _ => return bare("404 No"),
        };
        ok(fs::read(blobs(name)).unwrap())
    });
    let pull = |name: String| {
        let command = user
            .command()
            .args(["pull", &format!("{}/{name}", registry.host)]);
        command.arg("--key").arg(cosign.public_key_file()).run()
    };
    for format in ["bundle", "classic"] {
        pull(format!("{format}@{signed}")).success();
        pull(format!("{format}:other")).failure("not a signature of this digest");
    }
}
