//! `usher check`, run as a user runs it.

use std::process::Stdio;

use serde_json::{Value, json};
use usher_testkit::{ControlPlane, Output, Scratch, corpus, review};

use crate::support::usher;

const WEB: &str = "\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  template:
    spec:
      containers:
      - name: web
        image: registry.example.com/web:1
        env: [{name: DEBUG, value: 'on'}]
        ports:
        - containerPort: 80
";

const PULL_SECRET: &str = r#"
apiVersion: v1
kind: Secret
metadata: {name: registry}
type: kubernetes.io/dockerconfigjson
stringData:
  .dockerconfigjson: '{"auths": {"registry.example.com": {"auth": "dTpw"}}}'
"#;

const ACCOUNT: &str = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: default}}";
const PULL_SECRETS: &str = "/object/spec/template/spec/imagePullSecrets";

fn check(input: &str, arguments: &[&str]) -> Output {
    usher()
        .command()
        .arg("check")
        .args(arguments)
        .stdin(input)
        .run()
}

fn check_in(files: &Scratch, arguments: &[&str]) -> Output {
    usher()
        .command()
        .current_dir(files.path())
        .arg("check")
        .args(arguments)
        .run()
}

fn results(output: &Output) -> Vec<Value> {
    output.json()["results"]
        .as_array()
        .expect("results")
        .clone()
}

fn column(output: &Output, path: &str) -> Value {
    results(output)
        .iter()
        .map(|result| result.pointer(path).cloned())
        .collect()
}

fn parse(text: &str) -> Value {
    usher_manifest::parse(text).expect("a manifest").remove(0)
}

fn assert_patch_applies(mut written: Value, result: &Value) {
    let patch: json_patch::Patch =
        serde_json::from_value(result["patch"].clone()).expect("a JSON Patch");
    json_patch::patch(&mut written, &patch).expect("the patch applies");
    assert_eq!(written, result["object"]);
}

fn bad_port() -> String {
    WEB.replace("containerPort: 80", "containerPort: 70000")
}

#[test]
fn the_patch_applies_to_the_input_as_written() {
    let output = check(WEB, &["-o", "json"]).success();
    let result = &results(&output)[0];
    assert_patch_applies(parse(WEB), result);
    assert_eq!(result["source"], json!({"file": "-", "line": 1}));
    assert_eq!(
        [&result["kind"], &result["namespace"], &result["name"]],
        ["Deployment", "default", "web"]
    );
    let change = json!({"policy": "selector", "path": "/spec/selector"});
    assert!(
        result["changes"].as_array().unwrap().contains(&change),
        "{output}"
    );
}

#[test]
fn text_says_which_policy_set_which_field() {
    let output = check(WEB, &[]).success();
    let labels = "workload-labels set metadata.labels = {\"run\":\"web\"}\n";
    assert!(output.stdout.contains(labels), "{output}");
    let line = "port-names set spec.template.spec.containers[0].ports[0].name = \"tcp80\"";
    assert!(output.stdout.contains(line), "{output}");
    assert!(
        output
            .stdout
            .contains("1 object checked: 1 changed, 0 denied"),
        "{output}"
    );
}

#[test]
fn yaml_has_no_server_defaults_and_needs_no_second_pass() {
    let output = check(WEB, &["-o", "yaml"]).success();
    for absent in ["protocol", "replicas", "namespace:", "status", "resources"] {
        assert!(!output.stdout.contains(absent), "{absent} in {output}");
    }
    assert!(
        output.stdout.contains("value: \"on\"") && output.stdout.contains("name: tcp80"),
        "{output}"
    );
    assert_eq!(check(&output.stdout, &["-o", "diff"]).success().stdout, "");
}

#[test]
fn the_diff_shows_only_the_policies_changes() {
    let job = "{apiVersion: batch/v1, kind: Job, metadata: {name: j, labels: {a: b}}, spec: {template: {spec: {containers: [{name: c, image: i}]}}}}";
    let output = check(job, &["-o", "diff"]).success();
    let changed: Vec<_> = output
        .stdout
        .lines()
        .skip(2)
        .filter(|line| line.starts_with(['+', '-']))
        .collect();
    assert_eq!(changed, ["+      restartPolicy: OnFailure"], "{output}");
}

#[test]
fn generated_names_get_distinct_repeatable_selectors_that_yaml_leaves_out() {
    let one = WEB.replacen("name: web", "generateName: web-", 1);
    let two = format!("{one}---\n{one}");
    let output = check(&two, &["-o", "json"]).success();
    assert_eq!(output.stdout, check(&two, &["-o", "json"]).stdout);
    let selectors = column(&output, "/object/spec/selector/matchLabels");
    assert!(
        selectors[0].is_object() && selectors[0] != selectors[1],
        "{selectors}"
    );

    let yaml = check(&one, &["-o", "yaml"]).success();
    assert!(
        !yaml.stdout.contains("selector") && yaml.stdout.contains("tcp80"),
        "{yaml}"
    );
    assert!(
        yaml.stderr
            .contains("note: <stdin>:1:1: Deployment default/web-*"),
        "{yaml}"
    );
    check(&yaml.stdout, &[]).success();
}

#[test]
fn a_denial_exits_with_1_and_gives_the_line() {
    let output = check(&bad_port(), &["-o", "json"]).expect_code(1);
    let result = &results(&output)[0];
    let findings = result["findings"].as_array().unwrap();
    let denial = findings
        .iter()
        .find(|finding| finding["action"] == "deny")
        .unwrap();
    assert_eq!(denial["policy"], "workload-spec");
    assert_eq!(
        denial["path"],
        "/spec/template/spec/containers/0/ports/0/containerPort"
    );
    assert_eq!(
        (&denial["line"], &result["allowed"]),
        (&json!(13), &json!(false))
    );
    check(&bad_port(), &["-o", "yaml"])
        .expect_code(1)
        .failure("deny workload-spec/");
}

#[test]
fn an_unreadable_file_is_reported_and_the_others_are_checked() {
    let files = Scratch::new();
    files.write("broken.yaml", "a: 1\nb: ]");
    files.write("kindless.yaml", WEB.replace("kind: Deployment\n", ""));
    files.write("denied.yaml", bad_port());
    let output = check_in(
        &files,
        &[
            "absent.yaml",
            "broken.yaml",
            "kindless.yaml",
            "denied.yaml",
            "-o",
            "json",
        ],
    )
    .expect_code(2)
    .failure("absent.yaml: No such file")
    .failure("broken.yaml:2:4: not valid YAML")
    .failure("kindless.yaml:1:1: not a Kubernetes object: `kind` is not set");
    assert_eq!(column(&output, "/source/file"), json!(["denied.yaml"]));
}

#[test]
fn a_folder_is_read_in_order_and_other_yaml_is_skipped() {
    let files = Scratch::new();
    files.write("d/z.yml", WEB);
    files.write("d/b/list.json", "{\"kind\": \"List\", \"items\": [\n{\"apiVersion\": \"v1\", \"kind\": \"Node\", \"metadata\": {\"name\": \"a\"}},\n{\"apiVersion\": \"v1\", \"kind\": \"Service\", \"metadata\": {\"name\": \"a\"}, \"spec\": {\"ports\": [{\"port\": 80}]}}]}");
    files.write("d/site.yaml", "apiVersion: v2\nname: site\n");
    files.write("d/.git/x.yaml", "]");
    files.write("d/README.md", "]");
    std::os::unix::fs::symlink("..", files.path().join("d/b/loop")).unwrap();
    let output = check_in(&files, &["d", "-n", "shop", "-o", "json"]).success();
    assert_eq!(
        column(&output, "/kind"),
        json!(["Node", "Service", "Deployment"])
    );
    assert_eq!(column(&output, "/namespace"), json!(["", "shop", "shop"]));
    assert_eq!(column(&output, "/source/line"), json!([2, 3, 1]));
    assert!(
        output.stderr.contains("d/site.yaml:1:1: skipped"),
        "{output}"
    );
}

#[test]
fn a_duplicate_key_is_a_warning() {
    let output = check(
        &WEB.replacen("  name: web", "  name: old\n  name: web", 1),
        &["-o", "json"],
    )
    .success();
    assert_eq!(column(&output, "/name"), json!(["web"]));
    assert!(
        output
            .stderr
            .contains("<stdin>:5:3: duplicate key \"name\""),
        "{output}"
    );
}

#[test]
fn lookups_see_later_inputs_and_the_state() {
    let files = Scratch::new();
    files.write("web.yaml", WEB);
    files.write("state/secret.yaml", PULL_SECRET);
    files.write("state/account.yaml", ACCOUNT);
    for arguments in [
        &["web.yaml", "state", "-ojson"][..],
        &["web.yaml", "--state", "state", "-ojson"],
    ] {
        let output = check_in(&files, arguments).success();
        assert_eq!(
            column(&output, PULL_SECRETS)[0],
            json!([{"name": "registry"}]),
            "{output}"
        );
    }
    assert_eq!(
        column(&check_in(&files, &["web.yaml", "-ojson"]), PULL_SECRETS),
        json!([null])
    );
    check_in(&files, &["web.yaml", "--state", "absent"])
        .expect_code(2)
        .failure("absent: No such file");
}

#[test]
fn a_miss_is_absent_only_when_there_is_a_state() {
    let files = Scratch::new();
    files.write(
        "web.yaml",
        WEB.replace(
            "  template:\n",
            "  template:\n    metadata: {annotations: {usher.dev/node: gone}}\n",
        ),
    );
    files.write("state.yaml", ACCOUNT);
    check_in(&files, &["web.yaml"]).success();
    let output = check_in(&files, &["web.yaml", "--state", "state.yaml"]).expect_code(1);
    assert!(output.stdout.contains("deny node-pin/"), "{output}");
}

#[test]
fn a_config_replaces_the_default_policies() {
    let files = Scratch::new();
    files.write("web.yaml", WEB);
    let policy = "{apiVersion: usher.dev/v1alpha1, kind: Policy, metadata: {name: ports}, spec: {module: 'builtin:port-names', match: {users: [ann]}}}";
    files.write("config.yaml", policy);
    files.write("typo.yaml", policy.replace("match", "mtach"));
    let changes = |user| {
        column(
            &check_in(
                &files,
                &[
                    "web.yaml",
                    "--config",
                    "config.yaml",
                    "--as",
                    user,
                    "-ojson",
                ],
            )
            .success(),
            "/changes",
        )
    };
    assert_eq!(
        changes("ann"),
        json!([[{"policy": "ports", "path": "/spec/template/spec/containers/0/ports/0/name"}]])
    );
    assert_eq!(changes("bob"), json!([[]]));
    check_in(&files, &["web.yaml", "--config", "typo.yaml"])
        .expect_code(2)
        .failure("mtach");
}

#[test]
fn reviews_are_checked_as_they_were_recorded() {
    let reviews = [
        "deployment-create",
        "deployment-replace",
        "deployment-delete",
    ]
    .map(review::recorded);
    let stream = reviews.iter().map(Value::to_string).collect::<String>();
    let output = check(&stream, &["-o", "json"]).success();
    assert_eq!(
        column(&output, "/namespace"),
        json!(["shop", "shop", "shop"])
    );
    let results = results(&output);
    for (review, result) in reviews.iter().zip(&results) {
        assert_patch_applies(review["request"]["object"].clone(), result);
    }
    assert_eq!(
        results[1]["object"]["spec"]["selector"],
        reviews[1]["request"]["oldObject"]["spec"]["selector"]
    );
    check(
        "{apiVersion: admission.k8s.io/v1, kind: AdmissionReview}",
        &[],
    )
    .expect_code(2)
    .failure("has no request");
}

#[test]
fn users_text_cannot_command_the_terminal() {
    let input = WEB.replacen("name: web", r#"name: "a\e[2J\n::error::b""#, 1);
    for format in ["text", "yaml", "diff"] {
        let output = check(&input, &["-o", format]).expect_code(1);
        let all = format!("{}{}", output.stdout, output.stderr);
        assert!(
            !all.contains('\x1b') && !all.lines().any(|line| line.trim_start().starts_with("::")),
            "{output}"
        );
    }
}

#[test]
fn a_closed_pipe_leaves_the_exit_code_alone() {
    let files = Scratch::new();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = std::process::Command::new(env!("CARGO_BIN_EXE_usher"))
        .env(
            "USHER_CACHE_DIR",
            concat!(env!("CARGO_TARGET_TMPDIR"), "/usher-cache"),
        )
        .arg("check")
        .arg(files.write("denied.yaml", bad_port()))
        .stdout(writer)
        .stderr(Stdio::piped())
        .output()
        .unwrap();
    assert_eq!(
        (
            output.status.code(),
            String::from_utf8_lossy(&output.stderr)
        ),
        (Some(1), "".into())
    );
}

#[test]
fn live_lookups_reach_the_cluster_only_when_asked() {
    let Some(plane) = ControlPlane::shared() else {
        return;
    };
    let namespace = plane.namespace("check-live");
    namespace.create(&parse(PULL_SECRET));
    let run = |flags: &[&str]| {
        let command = usher()
            .command()
            .env("KUBECONFIG", plane.kubeconfig())
            .stdin(WEB);
        command
            .args(["check", "-ojson", "-n", namespace.name()])
            .args(flags)
            .run()
    };
    assert_eq!(
        column(&run(&["--live"]).success(), PULL_SECRETS),
        json!([[{"name": "registry"}]])
    );
    assert_eq!(column(&run(&[]).success(), PULL_SECRETS), json!([null]));
    run(&["--live", "--context", "absent"])
        .expect_code(2)
        .failure("absent");
    run(&["--live", "--kubeconfig", "absent.yaml"])
        .expect_code(2)
        .failure("absent.yaml");
}

#[test]
fn the_corpus_runs_through_and_every_patch_applies() {
    let Some(corpus) = corpus() else { return };
    let output = usher()
        .command()
        .args(["check", "-ojson"])
        .arg(corpus.join("manifests"))
        .run();
    assert!(
        (0..=2).contains(&output.code) && !output.stderr.contains("panicked"),
        "{}",
        output.stderr
    );
    let results = results(&output);
    assert!(results.len() > 100, "only {} results", results.len());
    for result in &results {
        let file = std::fs::File::open(result["source"]["file"].as_str().unwrap()).unwrap();
        let (documents, _) = usher_manifest::read(&usher_manifest::load(file).unwrap());
        let written = documents
            .into_iter()
            .find(|document| result["source"]["line"] == document.source.span().line);
        assert_patch_applies(written.unwrap().value, result);
        let findings = result["findings"].as_array().unwrap();
        assert!(
            findings
                .iter()
                .all(|finding| finding["rule"] != usher_pipeline::ERROR_RULE),
            "{result}"
        );
    }
}

#[test]
fn writing_a_value_made_from_an_assumed_namespace_is_pointed_out() {
    let warns = |text: &str, arguments: &[&str]| {
        let files = Scratch::new();
        let command = usher().command().args(["check", "--write"]).args(arguments);
        let output = command.arg(files.write("web.yaml", text)).run().success();
        output
            .to_string()
            .contains("its defaults were made for \"default\"")
    };
    assert!(warns(WEB, &[]) && !warns(WEB, &["-n", "default"]));
    let mut placed = parse(WEB);
    placed["metadata"]["namespace"] = json!("default");
    assert!(!warns(&placed.to_string(), &[]));
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web"}, "spec": placed["spec"]["template"]["spec"]});
    assert!(!warns(&pod.to_string(), &[]));
}
