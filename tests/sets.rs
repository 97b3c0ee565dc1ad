//! `--config`: what makes a set, and how each command says what it ran.

use serde_json::{Value, json};
use usher_testkit::{Output, Scratch};

use crate::e2e::fixtures::with_selector;
use crate::support::usher;

const SET: &str = "--config rules --config builtin:default --config one.yaml";
const SOURCES: &str = "2 from rules, 9 from builtin:default, 1 from one.yaml";

fn files() -> Scratch {
    let files = Scratch::new();
    let rules = [
        ("rules/a.yaml", "a"),
        ("rules/more/b.json", "b"),
        ("one.yaml", "one"),
    ];
    for (file, name) in rules {
        let settings = json!({"validations": [{"expression": "container.image != ''"}]});
        let spec =
            json!({"module": "builtin:cel", "settings": settings, "limits": {"timeout": "9s"}});
        let policy = json!({
            "apiVersion": "usher.dev/v1alpha1", "kind": "Policy", "metadata": {"name": name}, "spec": spec,
        });
        files.write(file, policy.to_string());
    }
    let web = with_selector("Deployment", "web");
    files.write("web.json", web.to_string());
    let case = json!({"name": "web", "object": web, "expect": {"allowed": true}});
    files.write("cases.yaml", case.to_string());
    files
}

fn run(files: &Scratch, line: &str) -> Output {
    let command = usher().command().current_dir(files.path());
    command.env_remove("COLUMNS").args(line.split(' ')).run()
}

/// Each command that runs a set, how it says so, and how many of the set's policies it runs.
const COMMANDS: [(&str, &str, usize); 4] = [
    ("check web.json", "12 policies ran: SOURCES\n", 12),
    (
        "audit --state web.json",
        "12 policies: SOURCES; 6 validators ran\n",
        6,
    ),
    (
        "workloads deploy:default:web --state web.json",
        "12 policies: SOURCES; 6 validators ran\n",
        6,
    ),
    (
        "drift web.json --state web.json",
        "12 policies: SOURCES; 6 mutators ran\n",
        6,
    ),
];

#[test]
fn each_command_says_how_many_policies_ran_and_from_where() {
    let files = files();
    for (command, sentence, ran) in COMMANDS {
        let text = run(&files, &format!("{command} {SET}")).success();
        assert!(
            text.stdout.contains(&sentence.replace("SOURCES", SOURCES)),
            "{text}"
        );

        let listed = run(&files, &format!("{command} {SET} -ojson")).json()["policies"].take();
        let listed = listed.as_array().expect("policies");
        let count = |key: &str, value: Value| listed.iter().filter(|it| it[key] == value).count();
        assert_eq!(
            (listed.len(), count("ran", true.into())),
            (12, ran),
            "{command}"
        );
        assert_eq!(count("source", "builtin:default".into()), 9);
        assert_eq!(
            [
                &listed[1]["name"],
                &listed[1]["source"],
                &listed[1]["module"]
            ],
            ["b", "rules/more/b.json", "builtin:cel"]
        );
    }
    let plain = run(&files, "check web.json").success();
    assert!(
        plain
            .stdout
            .contains("9 policies ran, from builtin:default\n"),
        "{plain}"
    );

    let tested = run(&files, &format!("test cases.yaml {SET} --timeout 9s")).success();
    assert_eq!(
        tested.stdout,
        format!("12 policies ran: {SOURCES}\n1 passed, 0 failed\n")
    );
    let checked = run(&files, "config check rules one.yaml -ojson")
        .success()
        .json();
    assert_eq!(checked["policies"][2]["source"], "one.yaml");
    let list = run(&files, &format!("workloads --state web.json {SET}")).success();
    assert!(
        list.stderr.contains(&format!("{SOURCES}; none ran")),
        "{list}"
    );
}

#[test]
fn a_format_for_machines_says_it_on_stderr() {
    let files = files();
    for format in ["yaml", "diff", "sarif", "junit", "github"] {
        let output = run(&files, &format!("check web.json {SET} -o{format}")).success();
        assert!(!output.stdout.contains("policies ran"), "{output}");
        assert!(
            output.stderr.contains("note: 12 policies ran: "),
            "{output}"
        );
    }
}

#[test]
fn a_name_stands_once_in_a_set() {
    let files = files();
    files.write("again.yaml", usher_loader::DEFAULT_CONFIG);
    for (command, ..) in COMMANDS {
        for (more, first) in [
            ("again.yaml", "builtin:default:3"),
            ("rules/a.yaml", "rules/a.yaml:1"),
        ] {
            let output = run(&files, &format!("{command} {SET} --config {more}")).expect_code(2);
            output.failure(&format!("an earlier policy has the same name, at {first}"));
        }
    }
}

#[test]
fn cluster_policies_need_a_cluster() {
    let files = files();
    for (command, ..) in COMMANDS {
        let reason = if command.starts_with("check") {
            "--live"
        } else {
            "cannot be used with"
        };
        let output = run(&files, &format!("{command} --cluster-policies"));
        output.expect_code(2).failure(reason);
    }
    let bare = run(&files, "audit --state web.json --baseline").expect_code(2);
    bare.failure("--baseline needs a file or a folder, or else --cluster-policies");
}
