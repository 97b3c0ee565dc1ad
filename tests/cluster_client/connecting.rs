//! Kubeconfigs, credentials, certificates and proxies that kubectl accepts.

use serde_json::json;
use usher_testkit::{Certificate, ControlPlane, FaultProxy, Tunnel};

use super::{Fixture, names};

#[test]
fn a_proxy_is_used_with_its_login_and_its_password_is_never_shown() {
    let Some(plane) = ControlPlane::shared() else {
        return;
    };
    let cluster = Fixture::new(plane);
    let tunnel = Tunnel::start(cluster.proxy.address(), "me:hunter@2");
    let url = |scheme, password| format!("{scheme}://me:{password}@{}", tunnel.address());

    // `proxy-url` holds although `NO_PROXY` names the server.
    let with_proxy_url = |url: String| {
        let mut kubeconfig = cluster.proxy.kubeconfig();
        kubeconfig["clusters"][0]["cluster"]["proxy-url"] = url.into();
        cluster.command("workloads", &kubeconfig).run()
    };
    assert_eq!(names(with_proxy_url(url("http", "hunter%402"))), ["web"]);
    for (url, cause) in [
        (url("http", "hunter3"), "proxy authorization required"),
        (url("gopher", "hunter3"), "cannot use the proxy"),
        (url("http", "hunter 3"), "failed to parse proxy url"),
    ] {
        let output = with_proxy_url(url).expect_code(2).failure(cause);
        assert!(!output.to_string().contains("hunter"), "{output}");
    }

    let mut named = cluster.proxy.kubeconfig();
    named["clusters"][0]["cluster"]["server"] = "https://api.localhost:1".into();
    named["clusters"][0]["cluster"]["tls-server-name"] = "localhost".into();
    let command = cluster
        .command("workloads", &named)
        .env("NO_PROXY", ",other.example,");
    assert_eq!(
        names(command.env("HTTPS_PROXY", url("http", "hunter%402")).run()),
        ["web"]
    );

    let direct = cluster.command("workloads", &cluster.proxy.kubeconfig());
    assert_eq!(
        names(direct.env("HTTPS_PROXY", url("http", "wrong")).run()),
        ["web"]
    );
}

#[test]
fn a_certificate_that_is_its_own_ca_is_accepted_only_if_it_is_the_trusted_one() {
    let Some(plane) = ControlPlane::shared() else {
        return;
    };
    let cluster = Fixture::new(plane);
    let kubeconfig = |proxy: &FaultProxy, field: &str, value: String| {
        let mut kubeconfig = proxy.kubeconfig();
        kubeconfig["clusters"][0]["cluster"][field] = value.into();
        cluster.command("workloads", &kubeconfig).run()
    };
    let proxy = FaultProxy::start(plane, &Certificate::authority(4000));
    assert_eq!(
        names(cluster.command("workloads", &proxy.kubeconfig()).run()),
        ["web"]
    );
    let other = Certificate::authority(4000).base64();
    kubeconfig(&proxy, "certificate-authority-data", other).failure("invalid peer certificate");
    kubeconfig(&proxy, "tls-server-name", "other.example".into()).failure("not valid for name");
    let expired = FaultProxy::start(plane, &Certificate::authority(2001));
    kubeconfig(&expired, "tls-server-name", "localhost".into()).failure("Expired");
}

#[test]
fn kubeconfigs_merge_past_a_missing_file_and_an_empty_context() {
    let Some(plane) = ControlPlane::shared() else {
        return;
    };
    let cluster = Fixture::new(plane);
    cluster.files.write("empty", r#"{"current-context": ""}"#);
    let run = |paths| {
        let command = cluster.command("workloads", &cluster.proxy.kubeconfig());
        command
            .current_dir(cluster.files.path())
            .env("KUBECONFIG", paths)
            .run()
    };
    assert_eq!(names(run("missing:empty::kubeconfig")), ["web"]);
    run("missing").expect_code(2).failure("missing");
}

#[test]
fn a_token_file_is_trimmed_and_a_plugin_runs_once() {
    let Some(plane) = ControlPlane::shared() else {
        return;
    };
    let cluster = Fixture::new(plane);
    let mut kubeconfig = cluster.proxy.kubeconfig();
    let token = kubeconfig["users"][0]["user"]["token"]
        .as_str()
        .unwrap()
        .to_owned();
    let mut run_as = |user| {
        kubeconfig["users"][0]["user"] = user;
        cluster
            .command("workloads", &kubeconfig)
            .current_dir(cluster.files.path())
            .run()
    };
    cluster.files.write("token", format!("{token}\n"));
    assert_eq!(names(run_as(json!({"tokenFile": "token"}))), ["web"]);

    let version = "client.authentication.k8s.io/v1";
    let plugin = |script: &str| json!({"exec": {"apiVersion": version, "command": "sh", "args": ["-c", script]}});
    let credential =
        json!({"apiVersion": version, "kind": "ExecCredential", "status": {"token": token}});
    cluster.files.write("credential", credential.to_string());
    assert_eq!(
        names(run_as(plugin("echo run >> runs; cat credential"))),
        ["web"]
    );
    let runs = std::fs::read_to_string(cluster.files.path().join("runs"));
    assert_eq!(runs.unwrap(), "run\n");

    for script in ["cat credential; exit 1", "cat credential; echo ']'"] {
        let output = run_as(plugin(script)).failure("exec plugin");
        assert!(!output.stderr.contains(&token));
    }
}
