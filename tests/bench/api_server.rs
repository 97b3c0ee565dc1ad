//! What admission adds to a create through a real API server.

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use usher_testkit::{
    Command, ControlPlane, Namespace, Response, Server, ServerBuilder, eventually, metric,
};

use crate::load::Timings;
use crate::measure::milliseconds;
use crate::{Result, configs, process, scenarios};

const WARM_UP: usize = 100;
const CREATES: usize = 1000;

/// Each way of admitting has a namespace, and they take turns, so that all meet the same noise.
pub fn run() -> Result<()> {
    let plane = ControlPlane::private().start();
    let plane = plane.ok_or("this part needs etcd, kube-apiserver and kubectl")?;
    let [bare, built_in, validated, called, both] =
        ["bare", "built-in", "validated", "called", "both"].map(|name| plane.namespace(name));
    bind_five_checks(&built_in);
    let serve = || {
        ServerBuilder::new(Command::new(process::USHER).arg("serve"))
            .env("USHER_CACHE_DIR", process::warm_cache())
    };
    let cel = serve().config(&configs::five_checks_in_cel()).start();
    let _one = validated.webhook(&cel).only_validating().register();
    let idle = serve().config(&configs::idle()).start();
    let _floor = called.webhook(&idle).register();
    let defaults = serve().kubeconfig(plane.kubeconfig()).start();
    let _two = both.webhook(&defaults).register();

    check_verdicts(&bare, &[&built_in, &validated], &both)?;
    let mut rows = [
        ("None", &bare),
        ("A ValidatingAdmissionPolicy, five checks", &built_in),
        ("Usher, `/validate` with the five checks", &validated),
        ("The floor: both webhooks, with no policy for Pods", &called),
        ("Usher, both webhooks with the default set", &both),
    ]
    .map(|(name, namespace)| (name, namespace, Vec::new()));
    let pod = pod();
    for _ in 0..WARM_UP + CREATES {
        for (_, namespace, latencies) in &mut rows {
            let start = Instant::now();
            let response = namespace.try_create(&pod);
            latencies.push(start.elapsed());
            response.success();
        }
    }

    println!("\n{CREATES} Pods created through the API server, one at a time, on all cores\n");
    println!("| Admission | p50 | p99 | Added to p50 |\n|---|--:|--:|--:|");
    let (mut floor, mut costs) = (None, Vec::new());
    for (name, _, mut latencies) in rows {
        let latencies = latencies.split_off(WARM_UP);
        let timings = Timings::new(latencies.iter().sum::<Duration>(), latencies);
        let [p50, p99] = [50, 99].map(|percent| milliseconds(timings.percentile(percent)));
        let added = p50 - *floor.get_or_insert(p50);
        println!("| {name} | {p50:.2} ms | {p99:.2} ms | {added:.2} ms |");
        costs.push(added);
    }
    let own = own_milliseconds(&defaults).ok_or("the server did not time its requests")?;
    println!("\nOf the last row, {own:.2} ms on average are spent in Usher, by its own metrics.");
    let over_built_in = (
        "Added by both webhooks, over the ValidatingAdmissionPolicy",
        costs[4] / costs[1],
        crate::measure::Target::AtMost(3.0),
    );
    crate::measure::print_targets(&[over_built_in]);
    Ok(())
}

/// The mean time to answer `/mutate`, and that of `/validate`, added up.
fn own_milliseconds(server: &Server) -> Option<f64> {
    let value = |part: &str, webhook: &str| {
        metric(
            server,
            &format!(r#"usher_request_duration_seconds_{part}{{webhook="{webhook}"}}"#),
        )
    };
    let mean = |webhook| Some(1000.0 * value("sum", webhook)? / value("count", webhook)?);
    Some(mean("mutate")? + mean("validate")?)
}

fn check_verdicts(bare: &Namespace, refusing: &[&Namespace], defaulted: &Namespace) -> Result<()> {
    let mut bad = pod();
    bad["spec"]["hostPID"] = true.into();
    let is_refused = |response: Response| response.body.contains("shares a host namespace");
    for namespace in refusing {
        eventually("the checks to refuse a Pod", || {
            is_refused(namespace.dry_run(&bad))
        });
    }
    bare.dry_run(&bad).success();
    let created = defaulted.dry_run(&pod()).success();
    if created["spec"]["containers"][0]["ports"][0]["name"] != "tcp8080" {
        return Err("the default set did not name a port".into());
    }
    Ok(())
}

/// The benchmark's Pod, less the ConfigMap and Secret that this cluster lacks.
fn pod() -> Value {
    let mut spec = scenarios::good_pod()["request"]["object"]["spec"].take();
    spec["volumes"][0] = json!({"name": "config", "emptyDir": {}});
    spec["volumes"][1]["projected"]["sources"][1]["configMap"]["optional"] = true.into();
    spec["containers"][0]["env"][4] = json!({"name": "DB_PASSWORD", "value": ""});
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"generateName": "checkout-"}, "spec": spec})
}

fn bind_five_checks(namespace: &Namespace) {
    let create = |kind: &str, resource: &str, spec: Value| {
        let version = "admissionregistration.k8s.io/v1";
        let object = json!({"apiVersion": version, "kind": kind, "metadata": {"name": "five-checks"}, "spec": spec});
        let path = format!("/apis/{version}/{resource}");
        namespace.plane().api().post(&path, &object).success();
    };
    let mut policy = configs::cel_rules();
    policy["matchConstraints"] = json!({
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace.name()}},
        "resourceRules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}],
    });
    create(
        "ValidatingAdmissionPolicy",
        "validatingadmissionpolicies",
        policy,
    );
    create(
        "ValidatingAdmissionPolicyBinding",
        "validatingadmissionpolicybindings",
        json!({"policyName": "five-checks", "validationActions": ["Deny"]}),
    );
}
