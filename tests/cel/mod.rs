//! CEL against a real API server: the same expressions must give the same values, or both fail.

mod authorizer;
mod generated;
mod oracle;

use serde_json::{Value, json};
use usher_pipeline::Pipeline;
use usher_testkit::ControlPlane;

use self::oracle::Oracle;
use crate::imported::stream;
use crate::in_process::{admit, load, load_text, with_state};

/// What an expression gave: its value as `%s` formats it, or an error.
type Answer = Result<String, String>;

/// Where `builtin:cel` has promised a value, though the API server fails.
const LENIENT: [&str; 7] = [
    "quantity(object.spec.keep)",
    "isQuantity(object.spec.keep)",
    "request.subResource",
    "__dash__",
    "'%d'.format([object.spec.ratio])",
    "'%f'.format([object.spec.keep])",
    ".asInteger()",
];

/// A validation that is always false, and whose message is the expression's value.
fn validation(expression: &str) -> Value {
    let formatted = format!("'=%s'.format([[dyn({expression})]])");
    json!({"expression": format!("{formatted} == ''"), "messageExpression": formatted})
}

/// What `builtin:cel` makes of each expression, on the request that the oracle sends.
fn of_builtin(oracle: &Oracle, expressions: &[&String]) -> Vec<Answer> {
    let mut validations = Vec::from_iter(expressions.iter().map(|it| validation(it)));
    // Failures are listed one by one only beside a denial.
    validations.push(json!({"expression": "false"}));
    let spec = json!({"module": "builtin:cel", "settings": {"validations": validations}});
    answers(
        oracle,
        load(&usher_loader::document("Policy", "p", spec)),
        expressions,
    )
}

fn answers(
    oracle: &Oracle,
    loaded: Result<Pipeline, String>,
    expressions: &[&String],
) -> Vec<Answer> {
    let pipeline = loaded.unwrap_or_else(|error| {
        let at = error
            .split(['[', ']'])
            .nth(1)
            .and_then(|at| at.parse::<usize>().ok());
        panic!(
            "the API server takes {:?}, but: {error}",
            at.map(|at| expressions[at])
        )
    });
    let findings = admit(
        &with_state(&pipeline, Some(oracle.state())),
        &oracle.request(),
    )
    .findings;
    let answer = |at| {
        let rule = format!("validation-{at}");
        let failure = findings
            .iter()
            .find(|it| it.message.starts_with(&format!("{rule} ")));
        match findings.iter().find(|it| it.rule == rule) {
            Some(finding) => Ok(finding.message.clone()),
            None => Err(failure
                .unwrap_or_else(|| panic!("{findings:?}"))
                .message
                .clone()),
        }
    };
    (0..expressions.len()).map(answer).collect()
}

/// The same as a ValidatingAdmissionPolicy, which has no leniency.
fn of_admission_policy(oracle: &Oracle, expressions: &[&String]) -> Vec<Answer> {
    let document = |kind: &str, spec| json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": "p"}, "spec": spec});
    let validations = Vec::from_iter(expressions.iter().map(|it| validation(it)));
    let rule = json!({"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["*"], "resources": ["backups"]});
    let documents = [
        document(
            "ValidatingAdmissionPolicy",
            json!({"matchConstraints": {"resourceRules": [rule]}, "validations": validations}),
        ),
        document(
            "ValidatingAdmissionPolicyBinding",
            json!({"policyName": "p", "validationActions": ["Deny"]}),
        ),
    ];
    answers(oracle, load_text(&stream(&documents)), expressions)
}

#[test]
fn expressions_give_what_the_api_server_gives() {
    let Some(plane) = ControlPlane::private().start() else {
        return;
    };
    let oracle = Oracle::new(&plane);
    let written = include_str!("written.txt").lines();
    let written = written.filter(|line| !line.is_empty() && !line.starts_with('#'));
    let written = written.map(|line| line.replace("spec.", "object.spec."));
    let all = Vec::from_iter(
        written
            .chain(generated::of_tricky_text())
            .chain(generated::random(600)),
    );

    let (mut compared, mut failed, mut disagreements) = (0, 0, Vec::new());
    for batch in all.chunks(60) {
        let (expressions, expected): (Vec<_>, Vec<_>) = oracle.evaluate(batch).into_iter().unzip();
        let own = of_builtin(&oracle, &expressions)
            .into_iter()
            .zip(of_admission_policy(&oracle, &expressions));
        for ((expression, expected), (builtin, imported)) in
            expressions.iter().zip(expected).zip(own)
        {
            let is_lenient = expected.is_err() && LENIENT.iter().any(|it| expression.contains(it));
            (compared, failed) = (compared + 1, failed + usize::from(expected.is_err()));
            let agrees = |own: &Answer| own.as_ref().ok() == expected.as_ref().ok();
            if !(agrees(&imported) && (agrees(&builtin) || is_lenient)) {
                disagreements.push(format!(
                    "{expression}\n  API server: {expected:?}\n  builtin:cel: {builtin:?}\n  imported: {imported:?}"
                ));
            }
        }
    }
    println!(
        "{compared} of {} were taken by the API server, and {failed} of those fail there",
        all.len()
    );
    assert!(
        disagreements.is_empty(),
        "{} disagree:\n{}",
        disagreements.len(),
        disagreements.join("\n")
    );
    assert!(compared > all.len() * 3 / 4 && failed < compared / 2);
}
