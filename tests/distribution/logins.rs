//! Logins, proxies and certificates, as Docker and the kubelet read them.

use serde_json::json;
use usher_testkit::{Certificate, Registry};

use super::User;
use super::mock::{Mock, bare, ok};

#[test]
fn a_key_may_have_a_path_or_a_wildcard_and_each_that_fits_is_tried() {
    let Some(registry) = Registry::secured() else {
        return;
    };
    let (host, user) = (registry.host(), User::new());
    let [right, wrong] =
        [Registry::PASSWORD, "wrong"].map(|it| json!({"username": Registry::USER, "password": it}));
    for (auths, is_let_in) in [
        (json!({host.replacen("127", "*", 1): right}), true),
        (
            json!({format!("{host}/other"): wrong, format!("https://{host}/team"): right}),
            true,
        ),
        (
            json!({format!("{host}/team/rule"): wrong, &host: right}),
            true,
        ),
        (json!({"*.0.0.1": right, "*.example": right}), false),
    ] {
        user.0
            .write("config.json", json!({"auths": auths}).to_string());
        let push = user
            .command()
            .env("USHER_REGISTRY_CA", registry.ca_file())
            .args(["push", "policy.wasm", &registry.reference("team/rule:1")]);
        if is_let_in {
            push.run().success()
        } else {
            push.run().failure("has no credentials")
        };
    }
}

#[test]
fn an_identity_token_is_exchanged_at_the_token_service() {
    let tokens = Mock::start(|_, request| {
        if request.contains("refresh_token=mine") {
            ok(r#"{"access_token": "ticket"}"#)
        } else {
            bare("401 No")
        }
    });
    let realm = tokens.host.clone();
    let registry = Mock::start(move |_, head| match head.contains("Bearer ticket") {
        true => bare("404 No"),
        false => bare(&format!(
            "401 No\r\nwww-authenticate: Bearer realm=\"http://{realm}/t\""
        )),
    });
    let user = User::new();
    user.0.write(
        "config.json",
        json!({"auths": {&registry.host: {"identitytoken": "mine"}}}).to_string(),
    );
    user.run(&["pull", &format!("{}/rule:1", registry.host)])
        .failure("was not found");
}

#[test]
fn no_proxy_is_read_as_docker_reads_it() {
    let (proxy, user) = (Mock::start(|_, _| bare("502 No")), User::new());
    // This address is the machine's own, yet not loopback, which is never proxied.
    for (no_proxy, is_proxied) in [
        ("0.0.0.0:2", true),
        ("a.example, 0.0.0.0/8", false),
        ("0.0.0.0:PORT", false),
    ] {
        let (port, before) = (usher_testkit::Port::reserve(), proxy.heads().len());
        let port = port.address().port().to_string();
        let pull = user
            .command()
            .env("HTTPS_PROXY", format!("http://{}", proxy.host))
            .env("NO_PROXY", no_proxy.replace("PORT", &port));
        pull.args(["pull", &format!("0.0.0.0:{port}/rule:1")])
            .run()
            .failure("cannot reach");
        assert_eq!(proxy.heads().len() > before, is_proxied, "{no_proxy}");
    }
}

#[test]
fn a_self_signed_certificate_that_is_also_a_ca_is_trusted_once_it_is_named() {
    let certificate = Certificate::authority(2999);
    let Some(registry) = Registry::secured_with(&certificate.pem, &certificate.key_pem) else {
        return;
    };
    let user = User::new();
    let push = || {
        user.command()
            .env("DOCKER_CONFIG", registry.docker_config())
            .args(["push", "policy.wasm", &registry.reference("rule:1")])
    };
    push().run().failure("is not trusted");
    push()
        .env("USHER_REGISTRY_CA", registry.ca_file())
        .run()
        .success();
}
