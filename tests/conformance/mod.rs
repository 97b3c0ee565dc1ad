//! `make conformance`: the cases of public policy libraries, which are not in this repository.

mod kubescape;
mod suites;

use std::path::Path;

/// What came of a library's cases.
#[derive(Default)]
struct Tally {
    passed: usize,
    /// Cases that the library's own tool does not judge either, since their policy is for other objects.
    unjudged: usize,
    /// Each case whose policy was refused at load, with the reason.
    refused: Vec<String>,
    /// Each case that got another verdict than its library expects.
    wrong: Vec<String>,
}

fn run(folder: &Path) -> Vec<(&'static str, Tally)> {
    let kyverno = |ending| suites::run(&suites::folders(folder, ending));
    match () {
        () if folder.join("controls").is_dir() => {
            vec![("kubescape/cel-admission-library", kubescape::run(folder))]
        }
        () if folder.join("other-vpol").is_dir() => vec![
            ("kyverno/policies, ValidatingPolicy", kyverno("-vpol")),
            ("kyverno/policies, MutatingPolicy", kyverno("-mpol")),
        ],
        () if folder.join("library").is_dir() => vec![(
            "open-policy-agent/gatekeeper-library",
            suites::run(&[folder.join("library")]),
        )],
        () => panic!("{} is not a known library", folder.display()),
    }
}

#[test]
#[ignore = "it needs the libraries: make conformance LIBRARIES=…"]
fn public_libraries_get_their_own_verdicts() {
    let folders = std::env::var("USHER_LIBRARIES").expect("USHER_LIBRARIES names the folders");
    let rows = Vec::from_iter(folders.split_whitespace().flat_map(|it| run(Path::new(it))));
    for (_, tally) in &rows {
        tally
            .refused
            .iter()
            .for_each(|case| println!("refused: {case}"));
        tally
            .wrong
            .iter()
            .for_each(|case| println!("WRONG: {case}"));
    }
    println!(
        "\n| Library | Cases | Passed | Refused at load | Wrong | Not judged by its own tool |\n|---|---|---|---|---|---|"
    );
    for (
        name,
        Tally {
            passed,
            unjudged,
            refused,
            wrong,
        },
    ) in &rows
    {
        let cases = passed + refused.len() + wrong.len();
        let share = 100.0 * *passed as f64 / cases as f64;
        println!(
            "| {name} | {cases} | {passed} ({share:.1}%) | {} | {} | {unjudged} |",
            refused.len(),
            wrong.len()
        );
    }
    assert!(
        !rows.is_empty()
            && rows
                .iter()
                .all(|(_, it)| it.passed > 0 && it.wrong.is_empty())
    );
}
