//! `usher test`, `usher inspect` and `usher bench`, as a policy's author uses them.

use std::fs;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use usher_testkit::{Output, Scratch, guest};

use crate::support::usher;

const JOB: &str = "object: {apiVersion: batch/v1, kind: Job, metadata: {name: j}, spec: {template: {spec: {containers: [{name: c, image: i}]}}}}";

fn pod(name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": {"containers": [{"name": "c", "image": "i"}]}})
}

fn run(folder: &Scratch, arguments: &str) -> Output {
    let command = usher().command().current_dir(folder.path());
    command.args(arguments.split(' ')).run()
}

#[track_caller]
fn shows(output: Output, code: i32, parts: &[&str]) {
    let output = output.expect_code(code);
    let all = format!("{}{}", output.stdout, output.stderr);
    for part in parts {
        assert!(all.contains(part), "no {part:?} in {output}");
    }
}

fn with_cases(cases: impl ToString) -> Scratch {
    let folder = Scratch::new();
    folder.write("tests/cases.yaml", cases.to_string());
    folder
}

fn project(module: &str, cases: impl ToString) -> Scratch {
    let folder = with_cases(cases);
    folder.write(&format!("{module}.wasm"), guest(module));
    folder
}

fn rogue(mut needs: Value, steps: Value) -> Scratch {
    needs["kinds"] = json!(["Pod"]);
    let settings = json!({"needs": needs, "always": steps});
    let case = json!({"name": "c", "settings": settings, "object": pod("p"), "expect": {}});
    project("rogue", case)
}

#[test]
fn each_promise_that_is_broken_fails_the_case() {
    let label = json!([["set", "/metadata/labels/a", "b"]]);
    let labels = json!({"writes": ["/metadata/labels"]});
    shows(run(&rogue(labels.clone(), label), "test"), 0, &["1 passed"]);
    for (needs, step, reason) in [
        (
            &labels,
            json!(["forbid", "/spec/containers"]),
            "differs on the whole object",
        ),
        (
            &labels,
            json!(["set", "/spec/hostname", "h"]),
            "outside its declared writes",
        ),
        (
            &labels,
            json!(["set", "/metadata/labels/a", "b c"]),
            "made a valid workload invalid",
        ),
        (
            &json!({"writes": ["/spec"]}),
            json!(["append", "/spec/containers/0/args", "x"]),
            "not idempotent",
        ),
    ] {
        let folder = rogue(needs.clone(), json!([step]));
        shows(run(&folder, "test"), 1, &[reason, "tests/cases.yaml:1"]);
        shows(run(&folder, "test --update"), 1, &[reason]);
    }
}

#[test]
fn unmet_expectations_are_shown_and_then_updated_in_place() {
    let folder = with_cases(format!(
        "# Kept.\nname: wrong <one>\n{JOB}\nexpect:\n  allowed: false # Also kept.\n  rules: [r]\n  messages: [m]\n  unchanged: true\n  object: {{spec: {{template: {{spec: {{restartPolicy: Never}}}}}}}}\n---\nname: new\n{JOB}\n"
    ));
    let test = |more| run(&folder, &format!("test -m builtin:restart-policy{more}"));
    let faults = [
        "expected denied, but it was allowed",
        "expected rules [r], but got []",
        "no message contains \"m\"",
        "expected no change",
        "-       restartPolicy: Never",
        "+       restartPolicy: OnFailure",
    ];
    shows(test(" --filter wrong --junit out.xml"), 1, &faults);
    let xml = fs::read_to_string(folder.path().join("out.xml")).unwrap();
    assert!(
        xml.contains("wrong &lt;one&gt;") && xml.contains("failures=\"1\""),
        "{xml}"
    );
    shows(test(" -o junit"), 2, &["<error", "it has no `expect`"]);
    shows(test(" --filter nothing"), 2, &["no case has a name"]);
    shows(test(" --update"), 0, &["2 updated"]);
    let text = fs::read_to_string(folder.path().join("tests/cases.yaml")).unwrap();
    assert!(
        text.starts_with("# Kept.") && text.contains("true # Also kept."),
        "{text}"
    );
    assert_eq!(
        text.matches("restartPolicy: OnFailure").count(),
        2,
        "{text}"
    );
    shows(test(""), 0, &["2 passed, 0 failed\n"]);
}

#[test]
fn cases_that_cannot_run_are_errors_with_a_place() {
    for (cases, reason) in [
        ("# Nothing.".to_owned(), "found no cases in tests"),
        (
            format!("name: a\n{JOB}\nexpect:\n  allowed: true\n  rule: []"),
            "cases.yaml:5: expect.rule: unknown field",
        ),
        (
            format!("name: a\n{JOB}\nuser: {{name: x}}"),
            "cases.yaml:3: user.name: unknown field",
        ),
        (
            format!("name: a\n{JOB}\noperation: UPDATE"),
            "cases.yaml:3: an UPDATE needs",
        ),
        (
            "name: a\nobject: 3".to_owned(),
            "cases.yaml:2: give the object",
        ),
        (
            format!("name: a\n{JOB}\nsettings: {{x: 1}}\nexpect: {{}}"),
            "bad settings",
        ),
    ] {
        shows(
            run(&with_cases(cases), "test -m builtin:restart-policy"),
            2,
            &[reason],
        );
    }
    let unbuilt = with_cases(format!("name: a\n{JOB}\nexpect: {{}}"));
    shows(run(&unbuilt, "test"), 2, &["run `usher build`"]);
}

#[test]
fn a_case_can_delete_use_a_subresource_or_expect_an_error() {
    let needs = json!({"kinds": ["apps/Deployment", "Pod"], "operations": ["DELETE", "UPDATE"], "subresources": ["scale"]});
    let deny = json!({"needs": needs, "always": [["deny", "no"]]});
    let scale = json!({"apiVersion": "autoscaling/v1", "kind": "Scale"});
    let denied = json!({"allowed": false, "rules": ["rule"]});
    let cases = [
        json!({"name": "delete", "settings": deny, "operation": "DELETE", "oldObject": pod("p"), "expect": denied}),
        json!({"name": "scale", "settings": deny, "resource": "deployments.apps", "subresource": "scale", "object": scale, "oldObject": scale, "expect": denied}),
        json!({"name": "refused", "settings": {"steps": [["fail", "no good"]]}, "object": pod("p"), "expect": {"error": "no good"}}),
    ];
    let folder = project("rogue-validator", cases.map(|c| c.to_string()).join("\n"));
    shows(run(&folder, "test"), 0, &["3 passed"]);
}

#[test]
fn a_whole_configuration_is_tested() {
    let expect = "expect: {object: {metadata: {labels: {run: j}}, spec: {template: {spec: {restartPolicy: OnFailure}}}}}";
    let folder = with_cases(format!("name: a\n{JOB}\n{expect}"));
    folder.write("tests/config.yaml", usher_loader::DEFAULT_CONFIG);
    let output = run(&folder, "test --config tests/config.yaml --timeout 10s");
    shows(output, 0, &["1 passed"]);
}

#[test]
fn panics_and_logs_show_in_test_and_check() {
    let case = |name, expect| json!({"name": name, "object": pod(name), "expect": expect});
    let panic = ["the fuse was lit", "src/lib.rs:16", "looking at boom"];
    let folder = project("panicky", case("boom", json!({"allowed": false})));
    shows(run(&folder, "test"), 1, &panic);

    let spec = json!({"module": "./panicky.wasm", "limits": {"timeout": "8s"}});
    let policy = json!({"apiVersion": "usher.dev/v1alpha1", "kind": "Policy", "metadata": {"name": "p"}, "spec": spec});
    folder.write("config.yaml", policy.to_string());
    folder.write("pod.json", pod("boom").to_string());
    shows(
        run(&folder, "check pod.json --config config.yaml"),
        1,
        &panic,
    );

    let expect = json!({"error": "the fuse"});
    shows(
        run(&project("panicky", case("boom", expect.clone())), "test"),
        0,
        &["1 passed"],
    );
    shows(
        run(&project("panicky", case("calm", expect)), "test"),
        1,
        &["expected a policy to fail"],
    );
    let calm = project("panicky", case("calm", json!({})));
    assert_eq!(run(&calm, "test").stdout, "1 passed, 0 failed\n");
    shows(run(&calm, "test --verbose"), 0, &["looking at calm"]);
}

#[test]
fn a_module_older_than_its_sources_gets_a_warning() {
    let folder = project(
        "panicky",
        json!({"name": "a", "object": pod("p"), "expect": {}}),
    );
    assert_eq!(run(&folder, "test").success().stderr, "");
    let source = fs::File::open(folder.write("src/lib.rs", "")).unwrap();
    source
        .set_modified(SystemTime::now() + Duration::from_secs(60))
        .unwrap();
    shows(
        run(&folder, "test"),
        0,
        &["src/lib.rs is newer than ./panicky.wasm"],
    );
}

#[test]
fn inspect_describes_a_module_or_says_what_is_wrong_with_it() {
    let (folder, bytes) = (project("panicky", ""), guest("panicky"));
    let digest = usher_sandbox::Module::new(bytes).digest().to_owned();
    let parts = ["Logs each Pod's name", "usher:policy/log", &digest];
    shows(run(&folder, "inspect panicky.wasm"), 0, &parts);
    let report = run(&folder, "inspect panicky.wasm -o json").json();
    assert_eq!(report["size"], bytes.len());
    assert_eq!(report["descriptor"]["phase"], "validate");

    let module = |import, version| {
        let export = format!("usher:policy/admission@{version}#describe");
        wat::parse_str(format!("(module {import} (func (export {export:?})))")).unwrap()
    };
    for (bytes, reason) in [
        (wat::parse_str("(component)").unwrap(), "wrong world"),
        (module("", "1.9.0"), "newer WIT version"),
        (
            module(r#"(import "env" "f" (func))"#, "1.0.0"),
            "forbidden import",
        ),
        (bytes[..bytes.len() / 2].to_vec(), "truncated"),
    ] {
        folder.write("bad.wasm", bytes);
        for command in ["inspect bad.wasm", "bench bad.wasm"] {
            folder.write("tests/cases.yaml", format!("name: a\n{JOB}"));
            shows(run(&folder, command), 2, &["bad.wasm", reason]);
        }
    }
}

#[test]
fn bench_measures_a_projects_cases_or_the_samples() {
    let folder = project("panicky", json!({"name": "mine", "object": pod("p")}));
    let report = run(&folder, "bench -n 3 -o json").success().json();
    let row = &report["cases"][0];
    assert_eq!(row["name"], "mine");
    assert!(row["p50Us"].as_f64() > Some(0.0) && row["p99Us"].as_f64() >= row["p50Us"].as_f64());
    assert!(row["memoryBytes"].as_u64() >= Some(65536) && report["loadMs"].as_f64() > Some(0.0));
    let samples = run(&folder, "bench builtin:restart-policy -n 3");
    shows(samples, 0, &["mutated   a Job", "skipped   a Pod"]);
}
