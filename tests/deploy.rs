//! What is in `deploy/`, as far as that needs no cluster. `e2e::chart` installs it.

use std::fs;

use serde_json::{Value, json};
use usher_testkit::{Command, Output, Scratch, chart, program, repository};

use crate::support::usher;

/// Turns on everything that is off by default.
const EVERYTHING: &str = "tls.source=certManager,tls.client.caConfigMap=ca,tls.client.names={a},\
    monitoring.serviceMonitor=true,monitoring.prometheusRule=true,webhook.optIn=true";

#[track_caller]
fn template(values: &str) -> Option<Output> {
    let helm = Command::new(program("helm")?).args(["template", "usher"]);
    let helm = helm.arg(chart()).arg("--namespace=usher-system");
    Some(helm.args(["--set", values]).run())
}

#[track_caller]
fn render(values: &str) -> Option<Vec<Value>> {
    Some(parse(&template(values)?.success().stdout))
}

#[track_caller]
fn parse(yaml: &str) -> Vec<Value> {
    usher_manifest::parse(yaml).expect("valid YAML")
}

#[track_caller]
fn find<'a>(objects: &'a [Value], kind: &str) -> &'a Value {
    let found = objects.iter().find(|object| object["kind"] == kind);
    found.unwrap_or_else(|| panic!("the chart has no {kind}"))
}

fn policies(objects: &[Value]) -> Vec<Value> {
    let file = &find(objects, "ConfigMap")["data"]["policies.yaml"];
    parse(file.as_str().expect("a configuration"))
}

#[test]
fn the_plain_manifests_are_current() {
    let Some(_) = program("helm") else { return };
    let fresh = Scratch::new();
    let fresh = fresh.path().join("usher.yaml");
    let script = Command::new(repository().join("scripts/manifests"));
    script.arg(&fresh).run().success();
    let [fresh, committed] = [fresh, repository().join("deploy/manifests/usher.yaml")]
        .map(|path| parse(&fs::read_to_string(path).expect("manifests")));
    assert!(fresh == committed, "run `make manifests`");
}

#[test]
fn the_charts_version_is_ushers() {
    let metadata = parse(&fs::read_to_string(chart().join("Chart.yaml")).expect("Chart.yaml"));
    assert_eq!(metadata[0]["appVersion"], env!("CARGO_PKG_VERSION"));
}

#[test]
fn the_charts_policies_are_the_default_set_without_workload_spec() {
    let Some(objects) = render("") else { return };
    let mut expected = parse(&usher().run(["config", "default"]).success().stdout);
    expected.retain(|policy| policy["metadata"]["name"] != "workload-spec");
    expected.sort_by_key(|policy| policy["metadata"]["name"].as_str().map(str::to_owned));
    assert_eq!(policies(&objects), expected);
}

#[test]
fn values_change_add_and_remove_policies() {
    let values = "policies.pod-security.mode=enforce,policies.node-pin=null,\
        policies.mine.module=builtin:resources";
    let Some(objects) = render(values) else {
        return;
    };
    let policies = policies(&objects);
    let spec = |name: &str| {
        let mut all = policies.iter();
        all.find(|policy| policy["metadata"]["name"] == name)
            .map(|policy| &policy["spec"])
    };
    let merged = json!({
        "module": "builtin:pod-security", "mode": "enforce", "settings": {"level": "baseline"},
    });
    assert_eq!(spec("pod-security"), Some(&merged));
    assert_eq!(spec("mine"), Some(&json!({"module": "builtin:resources"})));
    assert_eq!(spec("node-pin"), None);
}

#[test]
fn the_ports_and_the_hosts_network_can_be_chosen() {
    let Some(objects) = render("port=10250,adminPort=10251,hostNetwork=true") else {
        return;
    };
    let deployment = &find(&objects, "Deployment")["spec"];
    let pod = &deployment["template"]["spec"];
    assert_eq!(pod["hostNetwork"], true);
    assert_eq!(pod["dnsPolicy"], "ClusterFirstWithHostNet");
    assert_eq!(deployment["strategy"]["rollingUpdate"]["maxSurge"], 0);
    let container = &pod["containers"][0];
    assert_eq!(container["args"][1], "--listen=:10250");
    assert_eq!(container["args"][2], "--admin-listen=:10251");
    let ports = json!([{"name": "https", "containerPort": 10250}, {"name": "admin", "containerPort": 10251}]);
    assert_eq!(container["ports"], ports);
}

#[test]
fn bad_values_are_refused_with_the_reason() {
    for (values, reason) in [
        ("webhook.optin=true", "optin"),
        ("webhook.timeoutSeconds=31", "timeoutSeconds"),
        ("webhook.url=http://127.0.0.1", "url"),
        ("policies.mine.mode=warn", "module"),
        ("policies=null", "at least one"),
        ("tls.source=secret", "needs tls.secretName"),
        ("tls.secretName=mine", "needs tls.source=secret"),
        ("port=8080", "port and adminPort must differ"),
        ("tls.client.names={a}", "needs tls.client.caConfigMap"),
    ] {
        let Some(output) = template(values) else {
            return;
        };
        output.failure(reason);
    }
}

#[test]
fn the_webhooks_call_the_service_by_a_name_in_the_certificate() {
    let Some(objects) = render("") else { return };
    let service = find(&objects, "Service");
    for (kind, path) in [("Mutating", "/mutate"), ("Validating", "/validate")] {
        let webhook = &find(&objects, &format!("{kind}WebhookConfiguration"))["webhooks"][0];
        let expected = json!({"service": {
            "name": service["metadata"]["name"],
            "namespace": service["metadata"]["namespace"],
            "port": service["spec"]["ports"][0]["port"],
            "path": path,
        }});
        assert_eq!(webhook["clientConfig"], expected);
        assert_eq!(webhook.get("rules"), None);
    }
    let container = &find(&objects, "Deployment")["spec"]["template"]["spec"]["containers"][0];
    let arguments = container["args"].as_array().expect("arguments");
    assert!(arguments.contains(&json!("--tls-name=usher.usher-system.svc")));
}

#[test]
fn cert_manager_injects_from_the_certificate_that_is_mounted() {
    let Some(objects) = render(EVERYTHING) else {
        return;
    };
    let certificate = find(&objects, "Certificate");
    assert_eq!(certificate["metadata"]["name"], "usher");
    for kind in ["Mutating", "Validating"] {
        let metadata = &find(&objects, &format!("{kind}WebhookConfiguration"))["metadata"];
        let source = &metadata["annotations"]["cert-manager.io/inject-ca-from"];
        assert_eq!(source, "usher-system/usher");
    }
    let volumes = &find(&objects, "Deployment")["spec"]["template"]["spec"]["volumes"];
    let secret = json!({"secretName": certificate["spec"]["secretName"]});
    let mounted = json!({"name": "tls", "secret": secret});
    assert!(volumes.as_array().expect("volumes").contains(&mounted));
}

#[test]
fn the_charts_pods_pass_restricted() {
    let config = repository().join("deploy/examples/restricted.yaml");
    for values in ["", EVERYTHING, "tls.source=secret,tls.secretName=mine"] {
        let Some(objects) = render(values) else {
            return;
        };
        let check = usher().command().args(["check", "-", "-o", "json"]);
        let check = check.arg("--config").arg(&config);
        let deployment = find(&objects, "Deployment").to_string();
        let report = check.stdin(deployment).run().success().json();
        assert_eq!(report["results"][0]["findings"], json!([]), "{values}");
    }
}

#[test]
fn workload_kinds_join_the_configuration() {
    let values = "workloadKinds.a.group=a.io,workloadKinds.a.kind=Rollout,\
        workloadKinds.a.podTemplate=spec.template,policies.pod-security.mode=enforce";
    let Some(objects) = render(values) else {
        return;
    };
    let files = Scratch::new();
    let config = find(&objects, "ConfigMap")["data"]["policies.yaml"].as_str();
    let config = files.write("set.yaml", config.expect("a configuration"));
    let rollout = "{apiVersion: a.io/v1, kind: Rollout, metadata: {name: web}, \
        spec: {template: {spec: {hostPID: true}}}}";
    let check = usher().command().args(["check", "-", "--config"]);
    let report = check.arg(config).stdin(rollout).run().expect_code(1);
    assert!(report.stdout.contains("host-namespaces"), "{report}");
}

#[test]
fn each_example_set_loads_and_finds_what_it_is_for() {
    let folder = repository().join("deploy/examples");
    let examples = [
        ("house-rules.yaml", "host-network"),
        ("restricted.yaml", "host-namespaces"),
        ("trusted-images.yaml", "not-allowed"),
    ];
    let files = fs::read_dir(&folder).expect("the examples");
    assert_eq!(files.count(), examples.len(), "list each example here");
    let pod = json!({
        "apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web"},
        "spec": {"hostNetwork": true, "containers": [{"name": "app", "image": "nginx"}]},
    });
    for (file, rule) in examples {
        let check = usher().command().args(["check", "-", "-o", "json"]);
        let check = check.arg("--config").arg(folder.join(file));
        let report = check.stdin(pod.to_string()).run().expect_code(1).json();
        let findings = report["results"][0]["findings"].as_array();
        let mut rules = findings.expect("findings").iter().map(|it| &it["rule"]);
        assert!(rules.clone().all(|it| it != "policy-error"), "{report}");
        assert!(rules.any(|it| it == rule), "{file}: {report}");
    }
}
