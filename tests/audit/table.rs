//! The table at a terminal's width, and the summary under it.

use serde_json::{Value, json};
use usher_testkit::{Command, Scratch};

use super::{policy, privileged};
use crate::support::usher;

const LONG_NAME: &str = "a-deployment-with-a-name-as-long-as-helm-charts-make-them";
const MESSAGE: &str = "ask 平台团队 in their channel ::error::before you run this, which is \
                       a message far wider than any of the terminals here";

fn audit(files: &Scratch) -> Command {
    let objects = [("shop", "web"), ("shop", LONG_NAME), ("lab", "probe")].map(|(at, name)| {
        let mut workload = privileged(name, 1);
        workload["metadata"]["namespace"] = at.into();
        workload
    });
    let rule = format!("{{expression: 'false', message: '{MESSAGE}'}}");
    let cel = format!(
        "mode: warn, match: {{namespaces: [shop]}}, \
         settings: {{validations: [{rule}]}}"
    );
    let config = policy("pod-security", "") + &policy("cel", &cel);
    let dump: String = objects.iter().map(Value::to_string).collect();
    (usher().command().env_remove("COLUMNS"))
        .args(["audit", "--state", "-", "--config"])
        .arg(files.write("policies.yaml", config))
        .stdin(dump)
}

#[test]
fn it_fits_the_width_and_loses_nothing() {
    let files = Scratch::new();
    let findings = audit(&files).arg("-ojson").run().json()["findings"].take();
    let findings = findings.as_array().expect("findings");
    assert_eq!(findings.len(), 5);
    for width in [40, 80, 120, 200] {
        let output = audit(&files).env("COLUMNS", width.to_string()).run();
        let table = output.expect_code(1).stdout;
        for line in table.lines() {
            assert!(textwrap::core::display_width(line) <= width, "{table}");
            assert!(!line.trim_start().starts_with("::"), "{table}");
        }
        let letters = |text: &str| text.replace([' ', '\n', '\\'], "");
        let field = json!("spec.template.spec.containers[0].securityContext.privileged");
        let cells = findings.iter().flat_map(|it| [&it["id"], &it["message"]]);
        for cell in cells.chain([&field]).filter_map(Value::as_str) {
            assert!(letters(&table).contains(&letters(cell)), "{cell}\n{table}");
        }
    }

    let piped = audit(&files).run().expect_code(1).stdout;
    let is_whole = |line: &str| line.contains(LONG_NAME) && line.contains(MESSAGE);
    assert!(piped.lines().any(is_whole), "{piped}");
}

#[test]
fn the_summary_counts_rows_by_policy_and_namespace() {
    let files = Scratch::new();
    let table = audit(&files).run().expect_code(1).stdout;
    let summary = "\nPOLICY        NAMESPACE  DENY  WARN  AUDIT\n\
                   cel           shop       0     2     0\n\
                   pod-security  lab        1     0     0\n\
                   pod-security  shop       2     0     0\n\n";
    assert!(table.contains(summary), "{table}");
    assert_eq!(
        audit(&files).arg("-ojson").run().json()["summary"][0],
        json!({"policy": "cel", "namespace": "shop", "deny": 0, "warn": 2, "audit": 0})
    );

    let baseline = files.write("old.yaml", policy("pod-security", ""));
    let preview = audit(&files).args(["-ojson", "--baseline"]).arg(baseline);
    assert_eq!(
        preview.run().success().json()["summary"],
        json!([{"policy": "cel", "namespace": "shop", "warned": 2}])
    );
}
