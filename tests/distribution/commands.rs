//! `push`, `pull` and `check`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;
use usher_testkit::{Cosign, Registry};

use super::{User, digest, stored};

#[test]
fn a_module_makes_the_round_trip_as_a_wasm_artifact() {
    let Some(registry) = Registry::plain() else {
        return;
    };
    let user = User::new();
    let pinned = user.push(&registry, "team/rule:v1");
    assert!(pinned.starts_with(&registry.reference("team/rule@sha256:")));
    assert_eq!(user.push(&registry, "team/rule:v2"), pinned);
    let manifest = stored(&registry, digest(&pinned));
    assert_eq!(
        manifest["config"]["mediaType"],
        "application/vnd.wasm.config.v0+json"
    );
    assert_eq!(manifest["layers"][0]["mediaType"], "application/wasm");

    let bare = format!("{}/team/rule:v1", registry.host());
    assert_eq!(user.run(&["pull", &bare]).success().stdout.trim(), pinned);
    user.expect_to_run("./rule.wasm", None);
    user.run(&["pull", &registry.reference("team/rule:v3")])
        .failure("the tag v3 was not found");
    user.run(&["pull", "team/rule"]).failure("registry's host");
    user.run(&["pull", &registry.reference("a/../b")])
        .failure("a repository's name");
    user.run(&["push", "map.yaml", &bare]).failure("map.yaml: ");
    user.run(&["push", "policy.wasm", &pinned])
        .failure("needs a tag");

    let layer = registry.blob_file(manifest["layers"][0]["digest"].as_str().unwrap());
    let mut bytes = fs::read(&layer).unwrap();
    bytes[100] ^= 1;
    fs::write(layer, bytes).unwrap();
    user.run(&["pull", &pinned, "-o", "bad.wasm"])
        .failure("digest mismatch");
    assert!(!user.0.path().join("bad.wasm").exists());
}

#[test]
fn a_private_registry_needs_its_ca_and_a_login() {
    let (Some(registry), Some(cosign)) = (Registry::secured(), Cosign::generate()) else {
        return;
    };
    let (user, reference) = (User::new(), registry.reference("rule:v1"));
    let trusting = || user.command().env("USHER_REGISTRY_CA", registry.ca_file());
    let push = || trusting().args(["push", "policy.wasm", &reference]);
    user.run(&["pull", &reference]).failure("--registry-ca");
    push().run().failure("has no credentials");
    let wrong = json!({"auths": {registry.host(): {"username": "a", "password": "b"}}});
    user.0.write("config.json", wrong.to_string());
    push().run().failure("are wrong");
    let pushed = push().env("DOCKER_CONFIG", registry.docker_config()).run();
    cosign.sign(&registry, &pushed.success().stdout);

    let login = json!({"Username": Registry::USER, "Secret": Registry::PASSWORD});
    let helper = user.0.write(
        "docker-credential-test",
        format!("#!/bin/sh\necho '{login}'\n"),
    );
    fs::set_permissions(helper, fs::Permissions::from_mode(0o755)).unwrap();
    user.0
        .write("config.json", json!({"credsStore": "test"}).to_string());
    let pull = user
        .command()
        .env("PATH", user.0.path())
        .args(["pull", &reference]);
    let pull = pull.arg("--registry-ca").arg(registry.ca_file());
    pull.arg("--key")
        .arg(cosign.public_key_file())
        .run()
        .success();
}

#[test]
fn only_a_signature_by_the_key_lets_a_module_run() {
    let (Some(registry), Some(ours), Some(theirs)) =
        (Registry::plain(), Cosign::generate(), Cosign::generate())
    else {
        return;
    };
    let (user, key) = (User::new(), ours.public_key());
    user.0.write("cosign.pub", &key);
    type Sign = fn(&Cosign, &Registry, &str);
    let formats: [(_, Sign); 2] = [
        ("bundle:v1", Cosign::sign),
        ("classic:v1", Cosign::sign_classic),
    ];
    for (name, sign) in formats {
        let module = user.push(&registry, name);
        // Being in the cache earns it nothing.
        user.expect_to_run(&module, None);
        user.check(&module, Some(&key)).failure("it is unsigned");
        sign(&theirs, &registry, &module);
        user.check(&module, Some(&key))
            .failure("not signed with this public key");
        sign(&ours, &registry, &module);
        user.expect_to_run(&module, Some(&key));
        user.expect_to_run(&registry.reference(name), Some("cosign.pub"));
    }
    user.check("./policy.wasm", Some(&key))
        .failure("spec.signature: ");
    let module = registry.reference("bundle:v1");
    user.check(&module, Some("absent.pub"))
        .failure("absent.pub");
    user.check(&module, Some("map.yaml")).failure("not a PEM");
}

#[test]
fn the_cache_outlasts_an_outage_and_is_not_trusted() {
    let (Some(registry), Some(cosign)) = (Registry::plain(), Cosign::generate()) else {
        return;
    };
    let (user, key) = (User::new(), cosign.public_key());
    let (pinned, tagged) = (
        user.push(&registry, "rule:v1"),
        registry.reference("rule:v1"),
    );
    cosign.sign(&registry, &pinned);
    user.expect_to_run(&tagged, Some(&key));
    registry.stop();
    user.expect_to_run(&pinned, Some(&key));
    user.expect_to_run(&tagged, Some(&key));
    let entries: Vec<_> = fs::read_dir(user.0.path().join("cache/oci"))
        .unwrap()
        .collect();
    assert_eq!(
        entries.len(),
        4,
        "the tag, the manifest, the signature and the module"
    );
    for entry in entries {
        let path = entry.unwrap().path();
        let good = fs::read(&path).unwrap();
        let mut bad = good.clone();
        bad[good.len() / 2] ^= 1;
        fs::write(&path, bad).unwrap();
        user.check(&tagged, Some(&key)).failure("cannot reach");
        fs::write(&path, good).unwrap();
    }
}
