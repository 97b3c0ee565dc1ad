//! `builtin:fill`, with a real API server as the judge of what is valid.

use serde_json::{Value, json};
use usher_testkit::{ControlPlane, Scratch};

use crate::e2e::fixtures::{send, with_selector};
use crate::imported::loading::check;
use crate::imported::{documents, stream};
use crate::in_process::{load, mutate, request};
use crate::support::usher;

fn policy(settings: &Value) -> Value {
    json!({"apiVersion": "usher.dev/v1alpha1", "kind": "Policy", "metadata": {"name": "fill"}, "spec": {"module": "builtin:fill", "limits": {"timeout": "9s"}, "settings": settings}})
}

/// Each serves both as an example and as what is written. Many pairs clash.
const PARTS: &str = "
- podSpec: {securityContext: {runAsNonRoot: true, runAsUser: 7, seccompProfile: {type: RuntimeDefault}}}
- podSpec: {securityContext: {seccompProfile: {type: Localhost, localhostProfile: p}}}
- podSpec: {securityContext: {windowsOptions: {runAsUserName: u}}}
- podSpec: {os: {name: windows}}
- podSpec: {os: {name: linux}}
- podSpec: {hostPID: true}
- podSpec: {hostNetwork: true}
- podSpec: {hostUsers: false}
- podSpec: {shareProcessNamespace: true}
- podSpec: {nodeName: a}
- podSpec: {schedulingGates: [{name: a}]}
- podSpec: {resources: {limits: {cpu: 100m}}}
- podSpec: {resources: {requests: {cpu: 200m}}}
- {podSpec: {volumes: [{name: tmp, emptyDir: {}}]}, containers: {volumeMounts: [{name: tmp, mountPath: /tmp}]}}
- containers: {resources: {requests: {cpu: 500m}}}
- containers: {resources: {limits: {cpu: 20m, example.com/gpu: 1}}}
- containers: {resources: {requests: {example.com/gpu: 2}, limits: {example.com/gpu: 2}}}
- containers: {securityContext: {allowPrivilegeEscalation: false}}
- containers: {securityContext: {privileged: true}}
- containers: {securityContext: {capabilities: {add: [CAP_SYS_ADMIN]}}}
- containers: {env: [{name: A, value: a}]}
- containers: {env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]}
- containers: {livenessProbe: {tcpSocket: {port: 80}}}
- containers: {livenessProbe: {exec: {command: [a]}}}
- containers: {lifecycle: {preStop: {sleep: {seconds: 1}}}}
- containers: {lifecycle: {preStop: {sleep: {seconds: 15}}}}
- podSpec: {terminationGracePeriodSeconds: 5}
- containers: {securityContext: {procMount: Unmasked}}
- {podSpec: {hostUsers: false}, containers: {securityContext: {procMount: Unmasked}}}
- {podSpec: {volumes: [{name: b, emptyDir: {}}]}, containers: {volumeMounts: [{name: b, mountPath: /b, mountPropagation: Bidirectional}]}}
- containers: {resources: {limits: {hugepages-2Mi: 4Mi}}}
- containers: {lifecycle: {preStop: {exec: {command: [a]}}}}
";

#[test]
fn what_was_valid_stays_valid_and_a_second_pass_changes_nothing() {
    let Some(plane) = ControlPlane::shared() else {
        return;
    };
    let namespace = plane.namespace("fill");
    let parts = Vec::from_iter(
        PARTS
            .lines()
            .filter_map(|it| documents(it.strip_prefix("- ")?).pop()),
    );
    let manifest = |part: &Value| {
        let mut spec = json!({"initContainers": [{"name": "i", "image": "a"}], "containers": [{"name": "a", "image": "a"}]});
        json_patch::merge(&mut spec, part.get("podSpec").unwrap_or(&json!({})));
        json_patch::merge(
            &mut spec["containers"][0],
            part.get("containers").unwrap_or(&json!({})),
        );
        let mut deployment = with_selector("Deployment", "web");
        deployment["spec"]["template"]["spec"] = spec;
        deployment
    };
    let valid = Vec::from_iter(
        parts
            .iter()
            .map(manifest)
            .filter(|it| namespace.dry_run(it).status == 201),
    );
    let (mut filled, mut faults) = (0, Vec::new());
    for example in &parts {
        let pipeline = load(&policy(example)).unwrap();
        for written in &valid {
            let verdict = mutate(&pipeline, &request("a", written, None));
            assert!(
                verdict.findings.is_empty(),
                "{example}: {:?}",
                verdict.findings
            );
            let Some(object) = verdict.object else {
                continue;
            };
            let answer = namespace.dry_run(&object);
            faults.extend((answer.status != 201).then(|| format!("{example}: {}", answer.body)));
            assert!(
                mutate(&pipeline, &request("b", &object, None))
                    .patch
                    .is_empty(),
                "{example} on {written}"
            );
            filled += 1;
        }
    }
    assert!(
        valid.len() > 22 && filled > 500 && faults.is_empty(),
        "{} {filled}\n{}",
        valid.len(),
        faults.join("\n")
    );
}

#[test]
fn sending_the_manifest_again_rolls_nothing_and_a_pod_gets_its_priority() {
    let Some(plane) = ControlPlane::shared() else {
        return;
    };
    let namespace = plane.namespace("refill");
    plane.create(&json!({"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": namespace.name()}, "value": 7, "preemptionPolicy": "Never"}));
    let settings = |cpu| {
        json!({
            "podSpec": {"priorityClassName": namespace.name(), "tolerations": [{"key": "spot", "operator": "Exists"}]},
            "containers": {"resources": {"requests": {"cpu": cpu}}, "env": [{"name": "TZ", "value": "UTC"}]},
        })
    };
    let mut web = with_selector("Deployment", "web");
    web["spec"]["template"]["spec"]["tolerations"] = json!([{"key": "own", "operator": "Exists"}]);
    for (cpu, commands) in [
        ("50m", &["apply"][..]),
        (
            "70m",
            &["apply", "replace", "apply --server-side --force-conflicts"],
        ),
    ] {
        let server = usher()
            .serve()
            .config(&policy(&settings(cpu)).to_string())
            .start();
        let webhooks = namespace.webhook(&server).register();
        for command in commands {
            send(&namespace, command, std::slice::from_ref(&web)).success();
            let spec = &namespace.get(&web)["spec"]["template"]["spec"];
            let got = json!([
                spec["tolerations"][1]["key"],
                spec["containers"][0]["resources"]["requests"]["cpu"],
                spec["containers"][0]["env"][0]["name"]
            ]);
            assert_eq!(got, json!(["spot", "50m", "TZ"]), "{command}");
        }
        let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "bare"}, "spec": {"containers": [{"name": "a", "image": "a"}]}});
        assert_eq!(namespace.dry_run(&pod).success()["spec"]["priority"], 7);
        webhooks.remove();
    }
}

#[test]
fn write_puts_the_fields_in_the_file_and_what_can_never_be_filled_is_warned_of() {
    let files = Scratch::new();
    files.write("policy.json", policy(&json!({"containers": {"imagePullPolicy": "Always", "env": [{"name": "TZ", "value": "UTC"}]}})).to_string());
    let file = files.write("pod.yaml", "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec:\n  containers:\n  - name: a # mine\n    image: a\n");
    let check = || {
        usher()
            .command()
            .current_dir(files.path())
            .args([
                "check",
                "--config=policy.json",
                "--write",
                "-ojson",
                "pod.yaml",
            ])
            .run()
            .success()
    };
    let output = check();
    assert!(
        output
            .stderr
            .contains("the API server fills this in before any webhook"),
        "{}",
        output.stderr
    );
    assert_eq!(
        output.json()["results"][0]["changes"],
        json!([{"policy": "fill", "path": "/spec/containers/0/env"}])
    );
    let written = std::fs::read_to_string(file).unwrap();
    assert!(
        written.contains("# mine") && written.contains("name: TZ"),
        "{written}"
    );
    assert_eq!(check().json()["results"][0]["patch"], json!([]));
}

#[test]
fn scope_pods_spares_a_named_kinds_template_and_a_mount_waits_for_its_volume() {
    let web = with_selector("Deployment", "web");
    let filled = |policies: &[Value]| {
        let (set, web) = (stream(policies), web.to_string());
        check(&[("set.yaml", &set)], &web).success().json()["results"][0]["changes"].to_string()
    };
    let mut for_pods = policy(
        &json!({"scope": "pods", "metadata": {"labels": {"a": "b"}}, "podSpec": {"priorityClassName": "a"}}),
    );
    for_pods["spec"]["match"] = json!({"kinds": ["Pod", "Deployment"]});
    let changes = filled(&[for_pods]);
    assert!(
        changes.contains("/metadata/labels") && !changes.contains("/spec"),
        "{changes}"
    );

    let mount =
        policy(&json!({"containers": {"volumeMounts": [{"name": "tmp", "mountPath": "/tmp"}]}}));
    let mut volume = policy(&json!({"podSpec": {"volumes": [{"name": "tmp", "emptyDir": {}}]}}));
    volume["metadata"]["name"] = json!("later");
    let changes = filled(&[mount, volume]);
    assert!(changes.contains("/volumeMounts"), "{changes}");
}
