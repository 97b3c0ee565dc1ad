//! The Helm chart's whole life on one control plane, with replicas run from its
//! rendered arguments and its ServiceAccount's token.

use std::fs;

use serde_json::{Value, json};
use usher_testkit::{
    AuditLog, Certificate, ControlPlane, Namespace, Port, Release, Replica, Response, Signal,
    chart, collection_path, eventually, eventually_ok, repository,
};

use super::fixtures::{REGISTRY, bare, pull_secret};
use crate::support::usher;

#[test]
fn the_chart_installs_upgrades_and_leaves() {
    let audit = AuditLog::default();
    let Some(plane) = audit.attach(ControlPlane::private()).start() else {
        return;
    };
    let port = Port::reserve();
    let Some(release) = Release::install(&plane, port.address(), &[]) else {
        return;
    };
    let start = || release.start(&plane, &usher(), port.address());
    let shop = plane.namespace("shop");
    shop.create(&pull_secret("registry", REGISTRY));
    assert!(
        !is_defaulted(&shop),
        "nothing applies before a replica runs"
    );

    let replica = start();
    defaults_workloads(&shop);
    loads_policy_objects(&shop);
    the_alerts_name_real_metrics(&replica);
    // Paused, so that it cannot repair what the upgrade drops.
    replica.signal(Signal::STOP);
    an_upgrade_keeps_what_usher_wrote(&release, &plane);
    replica.signal(Signal::CONT);
    only_namespaces_that_opt_in_are_defaulted(&shop);
    drop(replica);
    an_outage_spares_the_system(&release, &shop);
    the_emergency_command_ends_an_outage(&shop);

    use_a_mounted_certificate_and_no_secrets(&release, &plane);
    let calls_before = audit.calls(Release::USER).len();
    let replica = start();
    works_without_secrets(&plane, &replica);
    let calls = audit.calls(Release::USER).split_off(calls_before);
    let mut about_secrets = calls.iter().filter(|(_, call)| call.contains("/secrets"));
    assert_eq!(about_secrets.next(), None);
    audit.expect_nothing_forbidden(Release::USER);

    release.uninstall(&plane);
    nothing_is_left(&plane);
    the_plain_manifests_apply(&plane);
}

fn try_pod(namespace: &Namespace) -> Response {
    namespace.dry_run(&bare("Pod", "probe"))
}

fn is_defaulted(namespace: &Namespace) -> bool {
    let response = try_pod(namespace);
    let name = "/spec/containers/0/ports/0/name";
    response.is_success() && response.json().pointer(name).is_some()
}

fn defaults_workloads(shop: &Namespace) {
    let deployment = eventually_ok("a Deployment with a pull secret", || {
        let response = shop.dry_run(&bare("Deployment", "web"));
        match response.is_success() && response.body.contains("imagePullSecrets") {
            true => Ok(response.json()),
            false => Err(response.body),
        }
    });
    let annotations = deployment["metadata"]["annotations"].to_string();
    assert!(annotations.contains("selector"), "{annotations}");

    // A miss is confirmed with the API server, which takes `get` on each kind.
    let mut pod = bare("Pod", "web");
    pod["spec"]["volumes"] = json!([
        {"name": "a", "configMap": {"name": "absent"}},
        {"name": "b", "secret": {"secretName": "absent"}},
        {"name": "c", "persistentVolumeClaim": {"claimName": "absent"}},
    ]);
    eventually("a warning for each missing object", || {
        let warnings = warnings(&shop.dry_run(&pod));
        warnings
            .iter()
            .filter(|it| it.contains("there is no"))
            .count()
            == 3
    });
}

fn warnings(response: &Response) -> Vec<String> {
    let headers = response.headers.get_all("warning").iter();
    headers.map(|header| format!("{header:?}")).collect()
}

fn loads_policy_objects(shop: &Namespace) {
    let kubectl = || shop.plane().kubectl();
    let crd = ["apply", "--server-side", "--force-conflicts", "-f"];
    kubectl()
        .args(crd)
        .arg(chart().join("crds"))
        .run()
        .success();
    let example = repository().join("deploy/examples/trusted-images.yaml");
    kubectl().args(["apply", "-f"]).arg(example).run().success();
    let mut pod = bare("Pod", "stranger");
    pod["spec"]["containers"][0]["image"] = json!("elsewhere.example/app:1");
    eventually("the Policy to deny", || {
        let response = shop.dry_run(&pod);
        !response.is_success() && response.body.contains("trusted-images/not-allowed")
    });
    let wait = ["wait", "--for=condition=Ready", "--timeout=150s"];
    let wait = kubectl()
        .args(wait)
        .arg("policies.usher.dev/trusted-images");
    wait.run().success();
}

fn the_alerts_name_real_metrics(replica: &Replica) {
    let alerts = fs::read_to_string(chart().join("alerts.yaml")).expect("the alerts");
    let selectors = alerts.split("usher_").skip(1);
    // That one has no series until a policy fails.
    for selector in selectors.filter(|it| !it.starts_with("policy_errors_total")) {
        let (name, rest) = selector.split_once("{job=\"usher\"").expect("a job");
        let (label, _) = rest.trim_start_matches(',').split_once('}').expect("a }");
        let name = format!("usher_{name}");
        eventually(&format!("a series of {name} {label}"), || {
            let page = replica.admin().get("/metrics").body;
            let is_it = |line: &str| line.split(['{', ' ']).next() == Some(&name);
            page.lines().any(|line| is_it(line) && line.contains(label))
        });
    }
}

fn an_upgrade_keeps_what_usher_wrote(release: &Release, plane: &ControlPlane) {
    let written = || {
        let secret = format!(
            "/api/v1/namespaces/{}/secrets/usher-tls",
            Release::NAMESPACE
        );
        let mut written = vec![plane.api().get(&secret).success()["data"].take()];
        for mut webhook in release.webhooks(plane) {
            written.push(webhook["rules"].take());
            written.push(webhook["clientConfig"]["caBundle"].take());
        }
        written
    };
    let before = written();
    assert!(!before.contains(&Value::Null));
    release.upgrade(plane, &["webhook.optIn=true", "webhook.timeoutSeconds=20"]);
    assert!(written() == before, "the upgrade changed what Usher wrote");
}

fn only_namespaces_that_opt_in_are_defaulted(shop: &Namespace) {
    let labels = json!({"usher.dev/admission": "enabled"});
    let keen = shop.plane().labelled_namespace("keen", &labels);
    eventually("only the labelled namespace to be defaulted", || {
        is_defaulted(&keen) && try_pod(shop).is_success() && !is_defaulted(shop)
    });
}

fn an_outage_spares_the_system(release: &Release, shop: &Namespace) {
    let plane = shop.plane();
    release.upgrade(plane, &[]);
    eventually("a tenant's Pod to be refused", || {
        try_pod(shop).body.contains("failed calling webhook")
    });
    let mut own = release.template(plane);
    own["apiVersion"] = json!("v1");
    own["kind"] = json!("Pod");
    own["metadata"]["name"] = json!("usher-0");
    let pods = |namespace| collection_path(&own, Some(namespace));
    plane.api().post(&pods(Release::NAMESPACE), &own).success();

    let metadata = json!({"name": "default", "namespace": "kube-system"});
    plane.create(&json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata}));
    let dns = bare("Pod", "dns");
    plane.api().post(&pods("kube-system"), &dns).success();
}

/// The next upgrade brings the webhooks back.
fn the_emergency_command_ends_an_outage(shop: &Namespace) {
    let kinds = "mutatingwebhookconfiguration,validatingwebhookconfiguration";
    let delete = shop.plane().kubectl().args(["delete", kinds, "usher"]);
    delete.run().success();
    eventually("a tenant's Pod to be let in", || try_pod(shop).is_success());
}

fn use_a_mounted_certificate_and_no_secrets(release: &Release, plane: &ControlPlane) {
    let Certificate { pem, key_pem } = Certificate::generate();
    plane.create(&json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": "mine", "namespace": Release::NAMESPACE},
        "stringData": {"tls.crt": pem, "tls.key": key_pem, "ca.crt": pem},
    }));
    let values = "tls.source=secret,tls.secretName=mine,rbac.readSecrets=false";
    release.upgrade(plane, &[values]);
}

fn works_without_secrets(plane: &ControlPlane, replica: &Replica) {
    let namespace = plane.namespace("private");
    eventually("defaults over the mounted certificate", || {
        is_defaulted(&namespace)
    });
    let mut pod = bare("Pod", "web");
    pod["spec"]["volumes"] = json!([{"name": "a", "secret": {"secretName": "absent"}}]);
    let response = namespace.dry_run(&pod);
    response.success();
    assert_eq!(warnings(&response), [""; 0], "{}", replica.log());
    let may = ["auth", "can-i", "get", "secrets", "--as", Release::USER];
    let answer = namespace.kubectl().args(may).run();
    assert_eq!(answer.stdout.trim(), "no");
}

fn nothing_is_left(plane: &ControlPlane) {
    let kinds = "mutatingwebhookconfigurations,validatingwebhookconfigurations,clusterroles,\
        clusterrolebindings,roles,rolebindings,secrets,configmaps,deployments,services";
    let get = [
        "get",
        kinds,
        "-A",
        "-oname",
        "-lapp.kubernetes.io/name=usher",
    ];
    assert_eq!(plane.kubectl().args(get).run().success().stdout, "");
    let namespace = plane.namespace("after");
    eventually("Pods to be left alone", || {
        try_pod(&namespace).is_success() && !is_defaulted(&namespace)
    });
}

fn the_plain_manifests_apply(plane: &ControlPlane) {
    let apply = plane.kubectl().args(["apply", "-f"]);
    let applied = apply.arg(repository().join("deploy/manifests")).run();
    // The namespace enforces `restricted`, so the API server judges the template too.
    assert!(!applied.stderr.contains("PodSecurity"), "{applied}");
    applied.success();
}
