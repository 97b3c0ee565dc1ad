//! The API server's PodSecurity admission as the judge of `pod-security`.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};
use usher_testkit::ControlPlane;

use crate::in_process::{admit, request};
use crate::policy_cases::builtin;

const VERSIONS: [&str; 7] = [
    "v1.7", "v1.18", "v1.21", "v1.24", "v1.28", "v1.31", "latest",
];
const PODS_PER_STANDARD: usize = 60;

/// Our rules, and how the API server words each.
const REASONS: [(&str, &str); 15] = [
    ("apparmor", "forbidden AppArmor profile"),
    ("capabilities", " capabilities ("),
    ("host-namespaces", "host namespaces"),
    ("host-ports", "hostPort ("),
    ("host-probes", "probe or lifecycle host"),
    ("host-process", "hostProcess ("),
    ("privilege-escalation", "allowPrivilegeEscalation != false"),
    ("privileged", "privileged ("),
    ("proc-mount", "procMount ("),
    ("run-as-non-root", "runAsNonRoot != true"),
    ("run-as-user", "runAsUser=0"),
    ("seccomp", "seccompProfile ("),
    ("selinux", "seLinuxOptions ("),
    ("sysctls", "forbidden sysctls"),
    // It files a hostPath under either of two reasons, by level.
    ("volumes", "(volume"),
];

/// Merge patches for the Pod's `securityContext` or a container's.
fn shared_contexts() -> Value {
    json!([
        {"runAsNonRoot": true}, {"runAsNonRoot": false}, {"runAsNonRoot": null}, {"runAsUser": 0}, {"runAsUser": 7},
        {"seccompProfile": null}, {"seccompProfile": {"type": "Unconfined"}}, {"seccompProfile": {"type": "Localhost", "localhostProfile": "p"}},
        {"appArmorProfile": {"type": "Unconfined"}}, {"appArmorProfile": {"type": "RuntimeDefault"}},
        {"seLinuxOptions": {"type": "container_engine_t"}}, {"seLinuxOptions": {"type": "container_t", "level": "s0"}},
        {"seLinuxOptions": {"type": "spc_t"}}, {"seLinuxOptions": {"user": "u"}}, {"seLinuxOptions": {"role": "r"}},
    ])
}

/// Places in the Pod, each with a merge patch for it.
fn edits() -> Vec<(String, Value)> {
    let mut edits = Vec::new();
    let mut add = |place: &str, patches: Value| {
        let patches = patches.as_array().cloned().unwrap_or_default();
        edits.extend(patches.into_iter().map(|patch| (place.to_owned(), patch)));
    };
    add(
        "/metadata/annotations",
        json!([
            {"seccomp.security.alpha.kubernetes.io/pod": "docker/default"},
            {"container.seccomp.security.alpha.kubernetes.io/app": "unconfined"},
            {"container.apparmor.security.beta.kubernetes.io/app": "unconfined"},
            {"container.apparmor.security.beta.kubernetes.io/init": "localhost/p"},
        ]),
    );
    add(
        "/spec",
        json!([
            {"hostNetwork": true}, {"hostPID": true}, {"hostIPC": true}, {"hostUsers": false}, {"os": {"name": "linux"}},
            {"volumes": [{"name": "v", "hostPath": {"path": "/"}}]}, {"volumes": [{"name": "v", "nfs": {"server": "s", "path": "/"}}]},
            {"volumes": [{"name": "v", "csi": {"driver": "d"}}, {"name": "w"}]},
        ]),
    );
    add("/spec/securityContext", shared_contexts());
    for name in [
        "tcp_syncookies",
        "ip_local_reserved_ports",
        "tcp_fin_timeout",
        "tcp_wmem",
        "ip_forward",
    ] {
        add(
            "/spec/securityContext",
            json!([{"sysctls": [{"name": format!("net.ipv4.{name}"), "value": "1"}]}]),
        );
    }
    for container in ["/spec/containers/0", "/spec/initContainers/0"] {
        add(
            container,
            json!([
                {"ports": [{"containerPort": 80}]}, {"ports": [{"containerPort": 81, "hostPort": 81}]},
                {"startupProbe": {"tcpSocket": {"port": 80, "host": "db"}}}, {"lifecycle": {"preStop": {"httpGet": {"port": 80, "host": "db"}}}},
            ]),
        );
        let context = format!("{container}/securityContext");
        add(&context, shared_contexts());
        add(
            &context,
            json!([
                {"privileged": true, "allowPrivilegeEscalation": null}, {"privileged": false}, {"allowPrivilegeEscalation": true},
                {"capabilities": null}, {"capabilities": {"drop": ["all"]}}, {"capabilities": {"add": ["NET_BIND_SERVICE"]}},
                {"capabilities": {"add": ["CHOWN"]}}, {"capabilities": {"add": ["NET_RAW"]}}, {"procMount": "Default"},
            ]),
        );
    }
    edits
}

/// Pods to start from: restricted Linux, the same with an unmasked `/proc`,
/// Windows, and a Windows host process.
fn bases() -> Vec<Value> {
    let pod = |mut spec: Value, context: Value| {
        spec["containers"] = json!([{"name": "app", "image": "app", "securityContext": context}]);
        spec["initContainers"] = json!([{"name": "init", "image": "app", "restartPolicy": "Always", "securityContext": context}]);
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web", "annotations": {}}, "spec": spec})
    };
    let linux = pod(
        json!({"securityContext": {"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}}}),
        json!({"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}}),
    );
    let mut unmasked = linux.clone();
    unmasked["spec"]["hostUsers"] = json!(false);
    unmasked["spec"]["containers"][0]["securityContext"]["procMount"] = json!("Unmasked");
    let windows = pod(
        json!({"os": {"name": "windows"}, "securityContext": {"runAsNonRoot": true}}),
        json!({}),
    );
    let process = pod(
        json!({"hostNetwork": true, "securityContext": {"windowsOptions": {"hostProcess": true}}}),
        json!({}),
    );
    [vec![linux; 10], vec![windows; 2], vec![unmasked, process]].concat()
}

fn pods() -> impl Strategy<Value = Value> {
    (
        select(bases()),
        prop::collection::vec(select(edits()), 0..4),
    )
        .prop_map(|(mut pod, edits)| {
            for (place, patch) in edits {
                json_patch::merge(pod.pointer_mut(&place).expect("a place"), &patch);
            }
            pod
        })
}

#[test]
fn generated_pods_get_the_api_servers_verdict() {
    let Some(plane) = ControlPlane::shared() else {
        return;
    };
    let (pods, mut runner) = (pods(), TestRunner::deterministic());
    let (mut compared, mut refused, mut seen, mut faults) = (0, 0, BTreeSet::new(), Vec::new());
    for (level, version) in ["baseline", "restricted"]
        .into_iter()
        .flat_map(|l| VERSIONS.map(|v| (l, v)))
    {
        let labels = json!({"pod-security.kubernetes.io/enforce": level, "pod-security.kubernetes.io/enforce-version": version});
        let namespace = plane.labelled_namespace("standard", &labels);
        let policy = builtin(
            "pod-security",
            Some(&json!({"level": level, "version": version})),
        )
        .unwrap();
        for _ in 0..PODS_PER_STANDARD {
            let pod = pods.new_tree(&mut runner).unwrap().current();
            let response = namespace.dry_run(&pod);
            let refusal = match response.status {
                // An invalid Pod never reaches PodSecurity.
                422 => continue,
                201 => "",
                _ => {
                    response
                        .body
                        .split_once("violates PodSecurity")
                        .expect(&response.body)
                        .1
                }
            };
            let theirs: BTreeSet<_> = (REASONS.iter())
                .filter_map(|(rule, words)| refusal.contains(words).then_some(*rule))
                .collect();
            let verdict = admit(&policy, &request("uid", &pod, None));
            let ours: BTreeSet<_> = (verdict.findings.iter())
                .map(|f| {
                    if f.rule.contains("volume") {
                        "volumes"
                    } else {
                        &f.rule
                    }
                })
                .collect();
            if verdict.allowed() != refusal.is_empty() || ours != theirs {
                faults.push(format!("{level} {version}: {ours:?}, not {refusal}: {pod}"));
            }
            compared += 1;
            refused += usize::from(!refusal.is_empty());
            seen.extend(theirs);
        }
    }
    println!(
        "{compared} valid Pods, {refused} refused, {} disagreements",
        faults.len()
    );
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert_eq!(seen.len(), REASONS.len(), "only {seen:?} came up");
    assert!(refused > 200 && compared - refused > 200);
}
