//! Audits and previews of dumps and recorded reviews.

use serde_json::{Value, json};
use usher_testkit::{Output, Scratch, review};

use super::{PRIVILEGED, lines, policy, privileged};
use crate::e2e::fixtures::{bare, with_selector};
use crate::support::usher;

fn owned(mut object: Value, name: &str, owner: &Value) -> Value {
    object["metadata"] = json!({"name": name, "uid": name, "ownerReferences": [{
        "apiVersion": owner["apiVersion"], "kind": owner["kind"], "controller": true,
        "name": owner["metadata"]["name"], "uid": owner["metadata"]["uid"],
    }]});
    object
}

/// A Deployment, its ReplicaSet and its Pods.
fn running(mut deployment: Value, pods: usize) -> Vec<Value> {
    let name = deployment["metadata"]["name"].as_str().expect("a name");
    let name = name.to_owned();
    deployment["metadata"]["uid"] = name.as_str().into();
    let mut set = owned(deployment.clone(), &format!("{name}-1"), &deployment);
    set["kind"] = "ReplicaSet".into();
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "spec": set["spec"]["template"]["spec"]});
    let pods = (0..pods).map(|n| owned(pod.clone(), &format!("{name}-1-{n}"), &set));
    [deployment, set.clone()].into_iter().chain(pods).collect()
}

fn inject(pod: &mut Value) {
    let sidecar =
        json!({"name": "mesh", "image": "mesh:1", "securityContext": {"privileged": true}});
    let containers = pod["spec"]["containers"].as_array_mut();
    containers.expect("containers").insert(0, sidecar);
}

fn audit(objects: &[Value], config: &str, baseline: Option<&str>, format: &str) -> Output {
    let files = Scratch::new();
    let list = json!({"apiVersion": "v1", "kind": "List", "items": objects});
    files.write("dump.json", list.to_string());
    files.write("new.yaml", config);
    let mut command = usher().command().current_dir(files.path());
    command = command.args("audit --state dump.json --config new.yaml -o".split(' '));
    command = command.arg(format);
    if let Some(baseline) = baseline {
        command = (command.arg("--baseline")).arg(files.write("old.yaml", baseline));
    }
    command.run()
}

const ROW: [&str; 5] = ["/name", "/action", "/foundIn", "/path", "/pods"];
const CHANGE: [&str; 3] = ["/name", "/change", "/findings/0/rule"];

#[test]
fn pods_fold_into_their_owner_and_a_sidecar_does_not() {
    let mut objects = running(privileged("web", 200), 200);
    objects[2..5].iter_mut().for_each(inject);
    let config = policy("pod-security", "");
    let result = audit(&objects, &config, None, "json").expect_code(1).json();
    assert_eq!(
        lines(&result["findings"], &ROW),
        [
            format!("web deny Deployment {PRIVILEGED} 200"),
            "web deny Pod /spec/containers/0/securityContext/privileged 3".to_owned(),
        ]
    );
    assert_eq!(result["findings"][0]["count"], 202);
    assert_eq!(result["partial"], false);

    let table = audit(&objects[..3], &config, None, "table").stdout;
    for part in [
        "deployment:default:web",
        "(Pod) spec.containers[0]",
        "3 objects read: 2 deny",
    ] {
        assert!(table.contains(part), "{table}");
    }
}

#[test]
fn an_exception_covers_the_pods_and_history_is_not_judged() {
    let mut objects = running(privileged("agent", 2), 2);
    inject(&mut objects[2]);
    let mended = running(with_selector("Deployment", "mended"), 1);
    let mut earlier = owned(privileged("mended", 0), "mended-0", &mended[0]);
    earlier["kind"] = "ReplicaSet".into();
    objects.extend(mended.into_iter().chain([earlier]));
    let exception = "exceptions: [{match: {names: [agent]}, reason: needs the device}]";
    let output = audit(&objects, &policy("pod-security", exception), None, "json");
    let rows = lines(&output.success().json()["findings"], &["/name", "/action"]);
    assert_eq!(rows, ["agent audit", "agent audit"]);
}

#[test]
fn a_debug_container_is_judged() {
    let mut pod = bare("Pod", "debugged");
    pod["spec"]["ephemeralContainers"] =
        json!([{"name": "shell", "image": "shell:1", "securityContext": {"privileged": true}}]);
    let config = policy("pod-security", "") + &policy("workload-spec", "");
    let result = audit(&[pod], &config, None, "json").json();
    assert_eq!(
        lines(&result["findings"], &ROW),
        ["debugged deny Pod /spec/ephemeralContainers/0/securityContext/privileged 1"]
    );
}

#[test]
fn other_kinds_are_read_when_a_policy_names_them() {
    let objects = [json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop"}})];
    let rule = "settings: {validations: [{name: never, expression: 'false'}]}";
    let named = policy("cel", &format!("match: {{kinds: [Namespace]}}, {rule}"));
    let result = audit(&objects, &named, None, "json").expect_code(1).json();
    let rows = lines(&result["findings"], &["/id", "/rule"]);
    assert_eq!(rows, ["namespace::shop never"]);

    let any = audit(&objects, &policy("cel", rule), None, "table").success();
    assert!(any.stderr.contains("covers the workload kinds"), "{any}");
}

#[test]
fn a_preview_tells_denials_from_failed_restarts() {
    let mut objects = running(privileged("old", 1), 1);
    objects.extend(running(with_selector("Deployment", "meshed"), 1));
    inject(&mut objects[5]);
    let mut nightly = bare("CronJob", "nightly");
    nightly["spec"]["jobTemplate"]["spec"]["template"]["spec"]["hostPID"] = true.into();
    objects.extend([nightly, with_selector("Deployment", "sound")]);
    let preview = |new: &str, old: &str, code| {
        let (new, old) = (policy("pod-security", new), policy("pod-security", old));
        let output = audit(&objects, &new, Some(&old), "json").expect_code(code);
        lines(&output.json()["changes"], &CHANGE)
    };

    // What a template already has carries over to its Pods. A sidecar does not.
    assert_eq!(
        preview("", "mode: warn", 1),
        [
            "nightly denied host-namespaces",
            "meshed restart-fails privileged",
            "old denied privileged"
        ]
    );
    assert_eq!(
        preview("match: {kinds: [Pod]}", "mode: warn", 1),
        [
            "nightly restart-fails host-namespaces",
            "meshed restart-fails privileged",
            "old restart-fails privileged"
        ]
    );
    assert_eq!(
        preview("mode: audit", "", 0),
        [
            "nightly allowed host-namespaces",
            "meshed restart-works privileged",
            "old allowed privileged"
        ]
    );
    assert_eq!(preview("", "", 0), [""; 0]);
}

#[test]
fn a_preview_shows_new_defaults_of_workloads_and_of_their_next_pods() {
    let (objects, old) = ([with_selector("Deployment", "web")], policy("selector", ""));
    let defaulted = |settings| {
        let output = audit(
            &objects,
            &policy("port-names", settings),
            Some(&old),
            "json",
        );
        let result = output.success().json();
        assert_eq!(result["changes"][0]["change"], "defaulted");
        lines(
            &result["changes"][0]["fields"],
            &["/foundIn", "/path", "/after"],
        )
    };
    assert_eq!(
        defaulted(""),
        ["Deployment /spec/template/spec/containers/0/ports/0/name tcp8080"]
    );
    assert_eq!(
        defaulted("settings: {scope: pods}"),
        ["Pod /spec/containers/0/ports/0/name tcp8080"]
    );
}

#[test]
fn reviews_are_compared_and_a_bad_one_is_reported() {
    let files = Scratch::new();
    files.write("new.yaml", policy("pod-security", ""));
    files.write("old.yaml", policy("pod-security", "mode: audit"));
    let (new, old) = (privileged("new", 1), privileged("old", 1));
    files.write("reviews/a.json", review::create(&new).to_string());
    files.write("reviews/b.json", review::update(&old, &old).to_string());
    let compare = |code| {
        let arguments = "audit --config new.yaml --baseline old.yaml --reviews reviews -o json";
        let command = usher().command().current_dir(files.path());
        let output = command.args(arguments.split(' ')).run().expect_code(code);
        let changes = lines(&output.json()["changes"], &CHANGE);
        assert_eq!(changes, ["new denied privileged", "old warned privileged"]);
        output.stderr
    };
    compare(1);
    files.write("reviews/c.json", new.to_string());
    assert!(compare(2).contains("c.json"));
}
