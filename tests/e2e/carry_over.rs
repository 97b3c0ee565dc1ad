//! Turning on a rule does not stop controllers from replacing Pods.

use std::fs;

use serde_json::{Value, json};
use usher_testkit::{ControlPlane, Namespace, corpus, eventually};

use super::fixtures::*;
use crate::host::with;
use crate::support::usher;

const CONFIG: &str = "
apiVersion: usher.dev/v1alpha1
kind: Policy
metadata: {name: security}
spec:
  module: builtin:pod-security
  limits: {timeout: 5s}
  exceptions:
  - {match: {names: [excepted]}, rules: [privileged], reason: needs the device}
";

fn privileged(kind: &str, name: &str) -> Value {
    let mut workload = with_selector(kind, name);
    workload["spec"]["template"]["spec"]["containers"][0]["securityContext"] =
        json!({"privileged": true});
    workload
}

fn replace_pod(namespace: &Namespace, workload: &Value) {
    let before = pod_of(namespace, workload);
    let path = namespace.path(&before);
    namespace.plane().api().delete(&path).success();
    eventually("another Pod", || {
        pod_of(namespace, workload)["metadata"]["uid"] != before["metadata"]["uid"]
    });
}

#[test]
fn pods_of_old_and_excepted_workloads_are_replaced_and_forgeries_are_not() {
    let Some(namespace) = namespace("carry-over") else {
        return;
    };
    let old = [
        privileged("Deployment", "old"),
        privileged("StatefulSet", "stateful"),
    ];
    for workload in &old {
        namespace.create(workload);
        pod_of(&namespace, workload);
    }
    let server = usher()
        .serve()
        .config(CONFIG)
        .kubeconfig(namespace.plane().kubeconfig())
        .start();
    let _webhook = namespace.webhook(&server).register();
    let is_refused = |object: &Value| {
        namespace
            .try_create(object)
            .body
            .contains("security/privileged")
    };

    assert!(is_refused(&privileged("Deployment", "new")));
    let excepted = privileged("Deployment", "excepted");
    namespace.create(&excepted);
    for workload in old.iter().chain([&excepted]) {
        replace_pod(&namespace, workload);
    }

    let real = pod_of(&namespace, &excepted);
    let metadata =
        json!({"name": "forged", "ownerReferences": real["metadata"]["ownerReferences"]});
    assert!(is_refused(
        &json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": real["spec"]})
    ));
}

/// Creates the workloads with no Pods, turns the rules on, and then lets each have its Pods.
fn get_their_pods(namespace: &Namespace, config: &str, workloads: &[Value]) {
    let hold = |workload: &Value, is_held: bool| match workload["kind"].as_str() {
        Some("Job") => json!({"spec": {"suspend": is_held}}),
        _ => json!({"spec": {"replicas": u8::from(!is_held)}}),
    };
    for workload in workloads {
        let mut held = workload.clone();
        json_patch::merge(&mut held, &hold(workload, true));
        namespace.create(&held);
    }
    let server = usher().serve().config(config);
    let server = server.kubeconfig(namespace.plane().kubeconfig()).start();
    let _webhook = namespace.webhook(&server).register();
    for workload in workloads {
        let again = with(workload, "/metadata/name", json!("again"));
        assert_eq!(namespace.dry_run(&again).status, 403, "{again}");
        namespace.patch(workload, &hold(workload, false)).success();
    }
    workloads.iter().for_each(|it| drop(pod_of(namespace, it)));
}

fn policy(name: &str, module: &str, settings: Value) -> String {
    let spec = json!({"module": module, "limits": {"timeout": "9s"}, "settings": settings});
    let document = json!({"apiVersion": "usher.dev/v1alpha1", "kind": "Policy", "metadata": {"name": name}, "spec": spec});
    format!("{document}\n")
}

#[test]
fn every_failing_pod_of_the_corpus_is_made_again_by_a_deployment_older_than_the_rule() {
    let Some(folder) = corpus().map(|it| it.join("pod-security")) else {
        return;
    };
    for level in ["baseline", "restricted"] {
        let Some(namespace) = namespace(level) else {
            return;
        };
        let files = fs::read_dir(folder.join(level).join("fail")).unwrap();
        let deployments = files.enumerate().map(|(at, file)| {
            let text = fs::read_to_string(file.unwrap().path()).unwrap();
            let pod = usher_manifest::parse(&text).unwrap().remove(0);
            let mut deployment = with_selector("Deployment", &format!("d{at}"));
            let template = &mut deployment["spec"]["template"];
            template["spec"] = pod["spec"].clone();
            template["metadata"]["annotations"] = pod["metadata"]["annotations"].clone();
            deployment
        });
        let deployments: Vec<_> = deployments.collect();
        assert!(deployments.len() > 30);
        let config = policy("security", "builtin:pod-security", json!({"level": level}));
        get_their_pods(&namespace, &config, &deployments);
    }
}

#[test]
fn nothing_that_the_control_plane_adds_to_a_pod_costs_a_workload_its_pods() {
    let Some(namespace) = namespace("additions") else {
        return;
    };
    let defaults = json!({"type": "Container", "default": {"cpu": "3"}});
    namespace.create(&json!({"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "a"}, "spec": {"limits": [defaults]}}));
    let account =
        json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default"}});
    namespace
        .patch(
            &account,
            &json!({"imagePullSecrets": [{"name": "registry"}]}),
        )
        .success();

    let term = json!({"topologyKey": "zone", "labelSelector": {"matchLabels": {"a": "b"}}, "matchLabelKeys": ["app"]});
    let mut spread = term.clone();
    json_patch::merge(
        &mut spread,
        &json!({"maxSkew": 1, "whenUnsatisfiable": "ScheduleAnyway"}),
    );
    let template = json!({
        "metadata": {"annotations": {"container.apparmor.security.beta.kubernetes.io/app": "unconfined"}},
        "spec": {
            "hostNetwork": true,
            "containers": [{"name": "app", "image": "app", "ports": [{"containerPort": 80}], "resources": {"limits": {"memory": "2Gi"}}}],
            "volumes": [{"name": "own", "emptyDir": {}}],
            "tolerations": [{"operator": "Exists", "key": "a"}],
            "affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}},
            "topologySpreadConstraints": [spread],
        },
    });
    let workload = |kind: &str, spec: Value| {
        let mut workload = with_selector(kind, &kind.to_lowercase());
        json_patch::merge(&mut workload["spec"]["template"], &template);
        json_patch::merge(&mut workload["spec"], &spec);
        workload
    };
    let storage =
        json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    let workloads = [
        workload("Deployment", json!({})),
        workload(
            "StatefulSet",
            json!({"volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": storage}]}),
        ),
        workload(
            "Job",
            json!({"selector": null, "completionMode": "Indexed", "completions": 1, "template": {"spec": {"restartPolicy": "Never"}}}),
        ),
    ];
    // The first reads the whole pod spec. Each of the others would be broken by an added item alone.
    let validations = [
        "podSpec == {}",
        "podSpec.volumes.all(v, has(v.secret))",
        "podSpec.tolerations.all(t, t.key == 'b')",
        "!has(podSpec.hostNetwork) && podSpec.containers.all(c, !has(c.volumeMounts) && !has(c.env))",
        "podSpec.?serviceAccountName.orValue('default') != 'default'",
    ];
    let validations = validations.map(|expression| json!({"expression": expression}));
    let config = policy("security", "builtin:pod-security", json!({}))
        + &policy(
            "sized",
            "builtin:resources",
            json!({"max": {"memory": "1Gi", "cpu": "1"}}),
        )
        + &policy("rules", "builtin:cel", json!({"validations": validations}));
    get_their_pods(&namespace, &config, &workloads);
}

#[test]
fn a_daemon_set_and_a_partitioned_stateful_set_replace_their_pods() {
    // A Node would give every other test's DaemonSets a Pod.
    let Some(plane) = ControlPlane::private().controllers().start() else {
        return;
    };
    let node = json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "a"}});
    plane.create(&node);
    plane
        .api()
        .patch("/api/v1/nodes/a", &json!({"spec": {"taints": null}}))
        .success();
    let namespace = plane.namespace("revisions");
    let (daemons, set) = (
        privileged("DaemonSet", "daemons"),
        privileged("StatefulSet", "set"),
    );
    for workload in [&daemons, &set] {
        namespace.create(workload);
        pod_of(&namespace, workload);
    }
    let whole = json!({"validations": [{"expression": "podSpec == {} || !has(podSpec.containers[0].securityContext)"}]});
    let config = policy("security", "builtin:pod-security", json!({}))
        + &policy("whole", "builtin:cel", whole);
    let server = usher()
        .serve()
        .config(&config)
        .kubeconfig(plane.kubeconfig())
        .start();
    let _webhook = namespace.webhook(&server).register();
    replace_pod(&namespace, &daemons);

    let mut fixed = with_selector("StatefulSet", "set");
    fixed["spec"]["updateStrategy"] = json!({"rollingUpdate": {"partition": 1}});
    namespace.patch(&set, &fixed).success();
    eventually("a second revision", || {
        let status = &namespace.get(&set)["status"];
        status["currentRevision"] != status["updateRevision"]
    });
    replace_pod(&namespace, &set);
    assert_eq!(
        pod_of(&namespace, &set)["spec"]["containers"][0]["securityContext"]["privileged"],
        true
    );
}
