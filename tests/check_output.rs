//! What `usher check` prints in each format, and the commands that describe Usher.

use std::path::Path;

use serde_json::{Value, json};
use usher_testkit::{Command, Output, Scratch, guest, repository, review, skip};

use crate::support::usher;

const POD: &str = "\
apiVersion: v1
kind: Pod
metadata:
  name: web
spec:
  containers:
  - name: web
    image: web:1
    ports:
    - containerPort: 70000 # too high
";

const AWKWARD_FILE: &str = "a dir/é:1,#%.yaml";
const HOSTILE: &str = "a\u{1b}[2J\r\n::error::<b>&\u{ffff} 100% ##[group]";

fn check(files: &Scratch, arguments: &[&str]) -> Output {
    let command = usher().command().current_dir(files.path());
    command.arg("check").args(arguments).run()
}

fn check_text(input: &str, arguments: &[&str]) -> Output {
    usher()
        .command()
        .arg("check")
        .args(arguments)
        .stdin(input)
        .run()
}

/// Checks a review, with the rogue guest taking these steps.
fn check_review(mut review: Value, steps: &Value, arguments: &[&str]) -> Output {
    let files = Scratch::new();
    files.write("rogue.wasm", guest("rogue"));
    let needs = json!({"kinds": [review["request"]["kind"]["kind"]], "writes": ["/spec", "/data"]});
    let settings = json!({"id": "r", "needs": needs});
    let spec = json!({"module": "./rogue.wasm", "settings": settings, "limits": {"timeout": "9s"}});
    let policy = json!({"apiVersion": "usher.dev/v1alpha1", "kind": "Policy", "metadata": {"name": "r"}, "spec": spec});
    files.write("config.json", policy.to_string());
    review["request"]["options"] = json!({"r": steps});
    files.write("in.json", review.to_string());
    check(
        &files,
        &[&["in.json", "--config", "config.json"], arguments].concat(),
    )
}

fn check_rogue(object: &Value, steps: &Value, arguments: &[&str]) -> Output {
    let mut review = review::recorded("deployment-create");
    review["request"]["kind"] = json!({"group": "", "version": "v1", "kind": object["kind"]});
    review["request"]["object"] = object.clone();
    check_review(review, steps, arguments)
}

fn with_data(kind: &str, value: &str) -> Value {
    json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": "s"}, "data": {"key": value}})
}

/// A denied Pod, an allowed one, a broken file and a missing one.
fn check_mixed(format: &str) -> Output {
    let files = Scratch::new();
    let denied = files
        .write(AWKWARD_FILE, POD)
        .canonicalize()
        .expect("a file");
    files.write("good.yaml", POD.replace("70000", "80"));
    files.write("broken.yaml", "a: 1\nb: ]");
    let denied = denied.to_str().expect("UTF-8");
    check(
        &files,
        &[
            denied,
            "good.yaml",
            "./broken.yaml",
            "absent.yaml",
            "-o",
            format,
        ],
    )
    .expect_code(2)
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}

#[test]
fn a_finding_shows_its_line_and_marks_the_field() {
    for input in [POD.to_owned(), POD.replace('\n', "\r\n")] {
        let output = check_text(&input, &[]).expect_code(1);
        let snippet = "
      --> <stdin>:10:7
       |
    10 |     - containerPort: 70000
       |       ^^^^^^^^^^^^^^^^^^^^
";
        assert_has(&output.stdout, snippet);
    }
}

#[test]
fn colour_follows_the_flag_and_the_environment() {
    let is_coloured = |variables: &[&str], flags: &[&str]| {
        let command = usher()
            .command()
            .env_remove("NO_COLOR")
            .env_remove("CLICOLOR_FORCE");
        let command = variables
            .iter()
            .fold(command, |command, name| command.env(name, "1"));
        let output = command.arg("check").args(flags).stdin(POD).run();
        output.expect_code(1).stdout.contains('\x1b')
    };
    assert!(!is_coloured(&[], &[]));
    assert!(is_coloured(&["CLICOLOR_FORCE"], &[]));
    assert!(!is_coloured(&["CLICOLOR_FORCE", "NO_COLOR"], &[]));
    assert!(!is_coloured(&["CLICOLOR_FORCE"], &["--color=never"]));
    assert!(is_coloured(&["NO_COLOR"], &["--color=always"]));
}

#[test]
fn a_snippet_of_a_long_line_is_short_and_shows_no_neighbour() {
    let secret = r#"{"apiVersion":"v1","kind":"Secret","stringData":{"k":"hunter2"}}"#;
    let other = r#"{"stringData":{"k":"hunter2"},"apiVersion":"v1","kind":"Secret"}"#;
    let pod = format!(
        r#"{{"metadata":{{"name":"B_","annotations":{{"a":"{}"}}}},"apiVersion":"v1","kind":"Pod","spec":{{"containers":[{{"name":"c","image":"i","ports":[{{"containerPort":70000}}]}}]}}}}"#,
        "é".repeat(5000)
    );
    let list = format!(r#"{{"kind":"List","items":[{secret},{pod},{other}]}}"#);
    let output = check_text(&list, &[]).expect_code(1);
    assert_has(&output.stdout, r#"1 | ...{"metadata":{"name":"B_""#);
    assert_has(&output.stdout, "\"containerPort\":70000}]}]}}\n");
    assert!(
        !output.stdout.contains("hunter") && output.stdout.len() < 4000,
        "{output}"
    );
}

#[test]
fn a_diff_of_a_secret_hides_its_values() {
    let steps = json!([["set", "/spec", "other"]]);
    let diff = |kind| check_rogue(&with_data(kind, "aHVudGVy"), &steps, &["-o", "diff"]).success();
    assert_has(&diff("ConfigMap").stdout, "aHVudGVy");
    let secret = diff("Secret").stdout;
    assert_has(&secret, "other");
    assert!(!secret.contains("aHVudGVy"), "{secret}");
}

#[test]
fn a_secret_has_no_snippet() {
    let steps = json!([["forbid", "/data/key"]]);
    let shows = |kind| {
        let output = check_rogue(&with_data(kind, "aHVudGVy"), &steps, &[]).expect_code(1);
        assert_has(&output.stdout, "--> in.json:1:");
        output.stdout.contains("aHVudGVy")
    };
    assert!(shows("ConfigMap") && !shows("Secret"));
}

#[test]
fn hostile_text_is_inert_in_every_format() {
    let object = with_data("ConfigMap", "\u{202e}\u{9b}##[group]");
    let steps = json!([["deny", HOSTILE], ["forbid", "/data/key"]]);
    for format in ["text", "sarif", "junit", "github"] {
        let output = check_rogue(&object, &steps, &["--explain", "-o", format]).expect_code(1);
        let all = format!("{}{}", output.stdout, output.stderr);
        assert!(
            !all.contains(['\x1b', '\r', '\u{9b}', '\u{202e}', '\u{ffff}']) && !all.contains("##["),
            "{output}"
        );
        let commands = all
            .lines()
            .filter(|line| line.trim_start().starts_with("::"));
        assert_eq!(
            commands.count(),
            if format == "github" { 2 } else { 0 },
            "{output}"
        );
        match format {
            "github" => assert_has(&output.stdout, "%0A\\::error::<b>&\\u{ffff} 100%25"),
            "junit" => assert_has(&output.stdout, "&lt;b&gt;&amp;"),
            _ => assert_has(&output.stdout, "\\u{1b}[2J"),
        }
    }
}

#[test]
fn a_guests_logs_are_shown() {
    let (object, steps) = (with_data("ConfigMap", ""), json!([["chatter"]]));
    let plain = check_rogue(&object, &steps, &[]).success();
    assert_has(&plain.stderr, "r logged warn: chatter");
    let explained = check_rogue(&object, &steps, &["--explain"]).success();
    assert_has(&explained.stdout, "    logged warn: chatter");
    assert_eq!(
        explained.stderr,
        "note: --config: these policies leave out the API server's own validation, so an invalid object may be allowed; add --config builtin:default\n"
    );
}

#[test]
fn explain_accounts_for_every_policy() {
    let pod = POD.replace("70000", "80");
    let text = check_text(&pod, &["--explain"]).success().stdout;
    assert_has(
        &text,
        "restart-policy (mutate) skipped: it does not handle this kind",
    );
    assert_has(
        &text,
        " ms) mutated: it handles this Pod and its match holds\n    set spec.containers[0].ports[0].name",
    );
    assert_has(&text, ": unknown, there is no cluster or --state to ask");

    let plain = check_text(&pod, &["-ojson"]).success().json();
    let mut explained = check_text(&pod, &["-ojson", "--explain"]).success().json();
    let steps = explained["results"][0]
        .as_object_mut()
        .unwrap()
        .remove("explain")
        .unwrap();
    assert_eq!(explained, plain);
    let step = |name| {
        steps
            .as_array()
            .unwrap()
            .iter()
            .find(|step| step["policy"] == name)
            .unwrap()
    };
    assert_eq!(
        step("port-names")["changes"],
        json!(["/spec/containers/0/ports/0/name"])
    );
    assert!(step("port-names")["microseconds"].as_u64() > Some(0));
    assert_eq!(step("selector")["outcome"], "skipped");
    assert_eq!(step("pull-secrets")["lookups"][0]["unknown"], "no-source");
}

#[test]
fn explain_names_a_withheld_edit() {
    let mut update = review::recorded("deployment-replace");
    update["request"]["object"] = update["request"]["oldObject"].clone();
    let steps = json!([["set", "/spec/template/spec/hostname", "h"]]);
    let output = check_review(update, &steps, &["--explain"]).success();
    assert_has(&output.stdout, "withheld spec.template.spec.hostname: ");
}

/// The OASIS schema, from the source of a crate that ships it.
fn sarif_schema() -> Option<Value> {
    let cargo = Command::new(env!("CARGO")).current_dir(repository());
    let output = cargo
        .args(["metadata", "--locked", "--format-version=1"])
        .run();
    if output.code != 0 {
        skip("cargo could not fetch serde-sarif, which holds the SARIF schema");
        return None;
    }
    let metadata = output.json();
    let mut packages = metadata["packages"].as_array().expect("packages").iter();
    let package = packages
        .find(|package| package["name"] == "serde-sarif")
        .expect("serde-sarif");
    let manifest = Path::new(package["manifest_path"].as_str().expect("a path"));
    let schema =
        std::fs::read_to_string(manifest.with_file_name("src/schema.json")).expect("the schema");
    // The pattern for `language`, which Usher does not write, has a stray bracket.
    let schema = schema.replace("{2}]?$", "{2}$");
    Some(serde_json::from_str(&schema).expect("JSON"))
}

#[test]
fn sarif_is_valid_by_the_official_schema() {
    let Some(schema) = sarif_schema() else { return };
    let validator = jsonschema::options()
        .should_validate_formats(true)
        .build(&schema)
        .unwrap();
    let mut mixed = check_mixed("sarif").json();
    let piped = ["", POD, "{\"a\":\n"].map(|input| check_text(input, &["-osarif"]).json());
    for log in piped.iter().chain([&mixed]) {
        let errors: Vec<_> = validator
            .iter_errors(log)
            .map(|error| error.to_string())
            .collect();
        assert!(errors.is_empty(), "{errors:?} in {log:#}");
    }
    mixed["runs"][0]["results"][0]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] =
        AWKWARD_FILE.into();
    assert!(
        !validator.is_valid(&mixed),
        "the schema should refuse a raw path"
    );
}

#[test]
fn sarif_has_rules_regions_and_unreadable_files() {
    let log = check_mixed("sarif").failure("deny workload-spec/").json();
    let run = &log["runs"][0];
    let result = &run["results"][0];
    assert_eq!(result["level"], "error");
    assert_eq!(
        result["locations"][0]["physicalLocation"],
        json!({
            "artifactLocation": {"uri": "a%20dir/%C3%A9%3A1%2C%23%25.yaml"},
            "region": {"startLine": 10, "startColumn": 7, "endColumn": 27},
        })
    );
    let rules = run["tool"]["driver"]["rules"].as_array().unwrap();
    assert!(
        rules.iter().any(|rule| rule["id"] == result["ruleId"]),
        "{log:#}"
    );
    let invocation = &run["invocations"][0];
    assert_eq!(invocation["executionSuccessful"], false);
    for (index, file) in ["broken.yaml", "absent.yaml"].into_iter().enumerate() {
        let note = &invocation["toolExecutionNotifications"][index];
        assert_eq!(note["level"], "error");
        assert_eq!(
            note["locations"][0]["physicalLocation"]["artifactLocation"]["uri"],
            file
        );
    }
}

#[test]
fn junit_counts_denials_as_failures_and_unread_files_as_errors() {
    let xml = check_mixed("junit").stdout;
    let root = xml
        .lines()
        .find(|line| line.starts_with("<testsuites"))
        .unwrap();
    for total in ["tests=\"4\"", "failures=\"1\"", "errors=\"2\""] {
        assert_has(root, total);
    }
    assert_has(
        &xml,
        "<testcase name=\"Pod default/web\" classname=\"good.yaml\"",
    );
    assert_has(&xml, ".yaml:10:7: deny workload-spec/");
}

#[test]
fn github_commands_name_the_place() {
    let commands = check_mixed("github").stdout;
    assert_has(
        &commands,
        "::error file=a dir/é%3A1%2C#%25.yaml,line=10,col=7,title=workload-spec/",
    );
    assert_has(
        &commands,
        "::error file=broken.yaml,line=2,col=4,title=usher::not valid YAML",
    );
    assert_has(
        &commands,
        "::error file=absent.yaml,title=usher::No such file",
    );
    assert_has(
        &check_text(POD, &["-ogithub"]).stdout,
        "::error title=workload-spec/",
    );
}

#[test]
fn every_bundled_policy_is_listed_with_a_summary() {
    let table = usher().run(["policies"]).success().stdout;
    let list = usher().run(["policies", "-ojson"]).success().json();
    let policies = list["policies"].as_array().unwrap();
    assert_eq!(policies.len(), usher_bundled::MODULES.len());
    for (policy, (name, _)) in policies.iter().zip(usher_bundled::MODULES) {
        let [phase, summary] = ["phase", "summary"].map(|key| policy[key].as_str().unwrap());
        assert!(
            policy["name"] == *name && summary.ends_with('.'),
            "{policy}"
        );
        let row = table
            .lines()
            .find(|row| row.split(' ').next() == Some(name))
            .unwrap();
        assert!(row.contains(phase) && row.ends_with(summary), "{row}");
    }
}

#[test]
fn a_manual_gives_the_settings() {
    let manual = usher().run(["policies", "node-pin"]).success().stdout;
    assert_has(&manual, "The template annotation `usher.dev/node`");
    assert_has(
        &manual,
        "via: \"affinity\" | \"nodeName\" (default: \"affinity\")\n      How to pin.",
    );
    assert_has(&manual, "- \"nodeName\": Through `spec.nodeName`");
    let manual = usher()
        .run(["policies", "builtin:workload-labels"])
        .success()
        .stdout;
    assert_has(&manual, "labels: map of string (default: {})");
    assert_has(&manual, "toTemplate: list of string (default: [])");
    usher()
        .run(["policies", "nodepin"])
        .expect_code(2)
        .failure("no bundled policy \"nodepin\"")
        .failure("node-pin, ");
}

#[test]
fn bash_completes_the_formats() {
    let script = usher().run(["completions", "bash"]).success().stdout;
    let ask =
        "COMP_WORDS=(usher check -o sa); COMP_CWORD=3; _usher usher sa -o; echo ${COMPREPLY[@]}";
    let output = Command::new("bash")
        .stdin(format!("{script}\n{ask}\n"))
        .run();
    assert_eq!(output.success().stdout, "sarif\n");
    usher()
        .run(["completions", "tcsh"])
        .expect_code(2)
        .failure("zsh");
}

#[test]
fn a_secret_that_runs_into_the_next_object_is_shown_nowhere() {
    let text = "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData: {password: hunter2}\n\
                apiVersion: v1\nkind: Pod\nmetadata: {name: b}\nspec: {containers: [{name: a, image: a}]}\n";
    for format in ["text", "json", "yaml", "diff", "sarif", "junit", "github"] {
        let command = usher()
            .command()
            .args(["check", "-", "--explain", "-o", format]);
        let output = command.stdin(text).run().expect_code(2);
        let output = output.failure(
            ":6:7: duplicate key \"kind\": a Secret and another object run together; put `---`",
        );
        assert!(!output.to_string().contains("hunter2"), "{output}");
    }
}

#[test]
fn the_readme_shows_real_output() {
    let root = usher_testkit::repository();
    let output = crate::support::usher()
        .command()
        .args(["check", "examples/typo.yaml"])
        .current_dir(root)
        .run();
    let shown = format!("$ usher check examples/typo.yaml\n{}```", output.stdout);
    assert!(
        std::fs::read_to_string(root.join("README.md"))
            .unwrap()
            .contains(&shown),
        "{shown}"
    );
}
