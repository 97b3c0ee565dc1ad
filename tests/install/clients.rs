//! `--client-ca` and `--client-name`, with the API server as the client.

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

use super::*;

fn named(name: &str) -> (CertificateParams, KeyPair) {
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, name);
    (params, KeyPair::generate().expect("a key"))
}

fn authority(name: &str) -> CertifiedIssuer<'static, KeyPair> {
    let (mut params, key) = named(name);
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    CertifiedIssuer::self_signed(params, key).expect("a CA")
}

/// The API server's flag that makes it show a certificate to every webhook.
fn credentials(files: &Scratch, ca: &CertifiedIssuer<KeyPair>) -> String {
    let (params, key) = named("api-server");
    let certificate = params.signed_by(&key, ca).expect("a certificate");
    let user = json!({
        "client-certificate": files.write("client.crt", certificate.pem()),
        "client-key": files.write("client.key", key.serialize_pem()),
    });
    let users =
        json!({"apiVersion": "v1", "kind": "Config", "users": [{"name": "*", "user": user}]});
    let admission = json!({
        "apiVersion": "apiserver.config.k8s.io/v1", "kind": "AdmissionConfiguration",
        "plugins": [{"name": "ValidatingAdmissionWebhook", "configuration": {
            "apiVersion": "apiserver.config.k8s.io/v1", "kind": "WebhookAdmissionConfiguration",
            "kubeConfigFile": files.write("users.json", users.to_string()),
        }}],
    });
    let file = files.write("admission.json", admission.to_string());
    format!("--admission-control-config-file={}", file.display())
}

#[test]
fn only_a_client_with_the_right_ca_and_name_is_answered() {
    let (files, ca) = (Scratch::new(), authority("clients"));
    let builder = ControlPlane::private().api_server_arg(&credentials(&files, &ca));
    let Some(plane) = builder.start() else {
        return;
    };
    let account = json!({"name": "default", "namespace": "default"});
    plane.create(&json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": account}));
    let site = Site::new(&plane, "install-clients").with_urls();
    let file = files.write("ca.crt", authority("another").pem());
    let start = |name| {
        let file = file.to_str().expect("UTF-8");
        let checks = ["--client-ca", file, "--client-name", name];
        let arguments = [OWN_SECRET, checks].concat();
        site.replica(&site.port, &[images(&["Pod"])], &arguments)
    };
    let wait_for_refusal = |replica: &Replica, reason: &str| {
        eventually(reason, || {
            assert!(!site.denies_pod(), "the policy was reached");
            replica.process.log().contains(reason)
        });
    };

    let replica = start("api-server");
    wait_for_refusal(&replica, "UnknownIssuer");
    replica.wait_for_log("its rules stay empty");
    files.write("ca.crt", ca.pem());
    eventually("a denial", || site.denies_pod());
    assert!(!is_trusted(site.port.address(), &site.ca_bundle()));
    replica.wait_for_log("peer sent no certificates");

    drop(replica);
    wait_for_refusal(&start("someone-else"), "ApplicationVerificationFailure");
}
