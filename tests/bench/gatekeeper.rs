//! Gatekeeper's library: five templates beside OPA on the same Rego, and what all of them take to load.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use usher_testkit::Server;

use crate::comparison::speed;
use crate::measure::Target::{AtLeast, AtMost};
use crate::measure::{Row, print_targets, table};
use crate::peers::{self, Opa};
use crate::process::{self, Cores};
use crate::{Options, Result, scenarios};

fn five() -> [(&'static str, Value); 5] {
    [
        ("pod-security-policy/privileged-containers", json!({})),
        ("pod-security-policy/host-namespaces", json!({})),
        ("pod-security-policy/allow-privilege-escalation", json!({})),
        (
            "pod-security-policy/capabilities",
            json!({"requiredDropCapabilities": ["ALL"]}),
        ),
        (
            "general/allowedrepos",
            json!({"repos": ["registry.example.com/"]}),
        ),
    ]
}

/// Answers an AdmissionReview with the results in `deny`.
const WEBHOOK: &str = r#"package system
main = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": {
    "uid": input.request.uid, "allowed": count(deny) == 0, "status": {"message": concat("; ", deny)},
}}
"#;

fn read(file: &Path) -> Result<Value> {
    let text = fs::read_to_string(file).map_err(|error| format!("{}: {error}", file.display()))?;
    Ok(usher_manifest::read_value(&text)?)
}

/// Leaves a template only its Rego, since its CEL would run otherwise. Gives that source.
fn keep_rego(template: &mut Value) -> Value {
    let target = &mut template["spec"]["targets"][0];
    let Some(code) = target.get_mut("code").and_then(Value::as_array_mut) else {
        return target.clone();
    };
    code.retain(|it| it["engine"] == "Rego");
    code[0]["source"].clone()
}

pub fn run(cores: &Cores, options: &Options) -> Result<()> {
    let Some(library) = options
        .gatekeeper_library
        .as_ref()
        .map(|it| it.join("library"))
    else {
        println!("\nGatekeeper's library was NOT MEASURED: give --gatekeeper-library.");
        return Ok(());
    };
    let (mut set, mut modules, mut webhook) = (String::new(), BTreeSet::new(), WEBHOOK.to_owned());
    for (folder, parameters) in five() {
        let mut template = read(&library.join(folder).join("template.yaml"))?;
        let source = keep_rego(&mut template);
        let texts = source["libs"]
            .as_array()
            .into_iter()
            .flatten()
            .chain([&source["rego"]]);
        modules.extend(texts.filter_map(Value::as_str).map(str::to_owned));
        let package = source["rego"]
            .as_str()
            .and_then(|it| it.split_whitespace().nth(1))
            .ok_or("a template has no package")?;
        webhook += &format!(
            "deny[msg] {{ review := input.request; msg := data.{package}.violation[_].msg with input as {{\"review\": review, \"parameters\": {parameters}}} }}\n"
        );
        let constraint = json!({
            "apiVersion": "constraints.gatekeeper.sh/v1beta1", "kind": template["spec"]["crd"]["spec"]["names"]["kind"],
            "metadata": {"name": package},
            "spec": {"match": {"kinds": [{"apiGroups": [""], "kinds": ["Pod"]}]}, "parameters": parameters},
        });
        set += &format!("{template}\n{constraint}\n");
    }
    let modules = Vec::from_iter(modules.iter().chain([&webhook]).map(String::as_str));
    let rows = [
        Row::new(
            "OPA, five templates",
            Opa::with(cores, &["--v0-compatible"], &modules)?,
            scenarios::five_checks("/"),
        ),
        Row::new(
            "`/validate`, the same Rego",
            peers::usher(cores, Some(&set)),
            scenarios::five_checks("/validate"),
        ),
    ];
    let measured = table("Gatekeeper's library", &rows, cores, options)?;
    drop(rows);
    let (count, all) = whole(&library)?;
    let memory = |server: Server| process::memory(server.id()).map(|it| it.resident_mib);
    print_targets(&[
        (
            "Requests/s over OPA's",
            speed(&measured[1], &measured[0]),
            AtLeast(1.0),
        ),
        (
            &format!("RSS with all {count} templates, MiB"),
            memory(peers::usher(cores, Some(&all)))?,
            AtMost(150.0),
        ),
        (
            "The same after a cold start",
            memory(peers::cold_usher(cores).config(&all).start())?,
            AtMost(150.0),
        ),
    ]);
    Ok(())
}

fn folders(parent: &Path) -> Result<Vec<PathBuf>> {
    let mut all = Vec::from_iter(
        fs::read_dir(parent)?
            .flatten()
            .map(|it| it.path())
            .filter(|it| it.is_dir()),
    );
    all.sort();
    Ok(all)
}

/// Every template as it is published, with the constraint of its suite's first test.
fn whole(library: &Path) -> Result<(usize, String)> {
    let mut all = Vec::new();
    for section in folders(library)? {
        for folder in folders(&section)? {
            let (template, suite) = (
                read(&folder.join("template.yaml"))?,
                read(&folder.join("suite.yaml"))?,
            );
            let mut constraint = read(
                &folder.join(
                    suite["tests"][0]["constraint"]
                        .as_str()
                        .ok_or("a suite has no constraint")?,
                ),
            )?;
            constraint["metadata"]["name"] = template["metadata"]["name"].clone();
            all.push(format!("{template}\n{constraint}\n"));
        }
    }
    Ok((all.len(), all.concat()))
}
