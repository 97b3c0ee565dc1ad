//! Policies in Python. Those that compile one are ignored here, and run by `make test-python`.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use usher_testkit::{Command, PATIENCE, Scratch, repository, review};

use crate::support::usher;

fn new_project(scratch: &Scratch, flags: &[&str]) -> PathBuf {
    let command = usher().command().current_dir(scratch.path());
    let command = command.args(["new", "my-rule", "--lang", "python"]);
    command.args(flags).run().success();
    scratch.path().join("my-rule")
}

fn within(project: &Path, subcommand: &str) -> Command {
    usher().command().current_dir(project).arg(subcommand)
}

/// Compiling CPython takes a dev build of Usher a minute of CPU, and a busy machine far longer.
fn build(project: &Path) {
    within(project, "build").run_within(PATIENCE * 10).success();
}

/// Builds a copy of some files of a project in this repository.
fn build_copy(folder: &str, others: &[&str]) -> Scratch {
    let scratch = Scratch::new();
    fs::create_dir(scratch.path().join("tests")).expect("a folder");
    for file in ["policy.py", "pyproject.toml"].iter().chain(others) {
        let source = repository().join(folder).join(file);
        scratch.write(file, fs::read(source).expect("the project's file"));
    }
    build(scratch.path());
    scratch
}

fn config(module: &Path, settings: &Value) -> String {
    let spec = json!({"module": module, "settings": settings, "limits": {"timeout": "2s"}});
    json!({"apiVersion": "usher.dev/v1alpha1", "kind": "Policy", "metadata": {"name": "mine"}, "spec": spec})
        .to_string()
}

#[test]
fn new_writes_a_whole_project() {
    for (flags, call) in [(&[][..], "review.deny("), (&["--mutating"], "review.set(")] {
        let scratch = Scratch::new();
        let project = new_project(&scratch, flags);
        for (file, part) in [
            ("policy.py", call),
            ("policy.py", "name = \"my-rule\""),
            ("pyproject.toml", "name = \"my-rule\""),
            ("policy.yaml", "my-rule.wasm"),
            ("usher.py", "class Policy("),
            ("tests/cases.yaml", "expect:"),
            ("wit/policy.wit", "world policy"),
            (".gitignore", "__pycache__"),
        ] {
            let text = fs::read_to_string(project.join(file)).expect(file);
            assert!(text.contains(part), "{file} lacks {part}");
        }
    }
}

#[test]
fn build_says_to_install_the_version_that_is_tested() {
    let scratch = Scratch::new();
    let project = new_project(&scratch, &[]);
    let tools = fs::read_to_string(repository().join("scripts/tools.sh")).expect("the script");
    let mut words = tools.split(['(', ' ']);
    let pin = (words.find(|word| word.starts_with("componentize-py=="))).expect("a pin");

    let output = within(&project, "build").env("PATH", scratch.path()).run();
    (output.expect_code(2)).failure(&format!(".venv/bin/pip install {pin}"));
    let manifest = fs::read_to_string(project.join("pyproject.toml")).expect("the manifest");
    assert!(manifest.contains(pin), "{manifest}");
}

#[test]
fn build_refuses_a_manifest_with_no_usable_name() {
    let scratch = Scratch::new();
    scratch.write("policy.py", "");
    for (manifest, cause) in [
        ("[project]\n", "there is no `name`"),
        ("[project]\nname = '../up'\n", "a name has only letters"),
    ] {
        scratch.write("pyproject.toml", manifest);
        let output = within(scratch.path(), "build").run().expect_code(2);
        output.failure(&format!("pyproject.toml: {cause}"));
    }
}

#[test]
#[ignore = "slow: make test-python"]
fn each_template_builds_and_passes_its_cases() {
    for flags in [&[][..], &["--mutating"]] {
        let scratch = Scratch::new();
        let project = new_project(&scratch, flags);
        build(&project);
        let output = within(&project, "test").run().success();
        assert!(output.stdout.contains("3 passed"), "{output}");
    }
}

#[test]
#[ignore = "slow: make test-python"]
fn the_example_passes_its_cases_and_denies_through_the_server() {
    let others = ["policy.yaml", "tests/cases.yaml"];
    let project = build_copy("examples/python-policy", &others);
    let output = within(project.path(), "test").run().success();
    assert!(output.stdout.contains("6 passed"), "{output}");

    let module = project.path().join("python-policy.wasm");
    let state = "{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {environment: production}}}";
    let server = usher().serve().config(&config(&module, &json!({})));
    let pod = json!({
        "apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web", "namespace": "shop"},
        "spec": {"containers": [{"name": "app", "image": "nginx"}]},
    });
    let answer = server.state(state).start().validate(&review::create(&pod));
    answer.expect_denied("write `nginx@sha256:<digest>`");
}

#[test]
#[ignore = "slow: make test-python"]
fn the_helper_edits_lists_logs_and_reports_failures() {
    let project = build_copy("tests/python/probe", &[]);
    let module = project.path().join("probe.wasm");
    let named = |name: &str| {
        let metadata = json!({"name": name, "namespace": "shop"});
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"old": "x"}})
    };
    let state = "{apiVersion: v1, kind: Service, metadata: {name: web, namespace: shop}}";
    let server = usher().serve().config(&config(&module, &json!({})));
    let server = server.state(state).start();
    let send = |name| server.mutate(&review::create(&named(name)));

    send("raise").expect_denied("KeyError: 'absent' at policy.py:32");
    send("spin").expect_denied("2s");
    send("hoard").expect_denied("memory limit of 64Mi");
    for _ in 0..2 {
        let object = send("edit").expect_allowed().object;
        assert_eq!(object["data"], json!({"services": "web", "calls": "1"}));
        assert_eq!(object["metadata"]["finalizers"][0], "example.com/probe");
    }

    let check = |settings| {
        project.write("policy.yaml", config(&module, &settings));
        let command = within(project.path(), "check").args(["--config", "policy.yaml"]);
        (command.arg("--explain").stdin(named("edit").to_string())).run()
    };
    let output = check(json!({}));
    assert!(output.stdout.contains("logged info: editing"), "{output}");
    check(json!({"refuse": true}))
        .failure("ValueError: these settings will not do at policy.py:14");
}
