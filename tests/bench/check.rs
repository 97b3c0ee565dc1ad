//! How `usher check` grows with its input.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use usher_testkit::{Scratch, program};

use crate::measure::Target::AtLeast;
use crate::measure::print_targets;
use crate::{Result, configs, process};

/// A Deployment that most of the default policies have something to say about.
const MANIFEST: &str = "\
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: NAME
spec:
  replicas: 2
  template:
    spec:
      containers:
      - name: web
        image: registry.example.com/NAME:1
        env:
        - {name: MODE, value: production}
        ports:
        - containerPort: 8080
        resources:
          requests: {cpu: 100m, memory: 128Mi}
        readinessProbe:
          httpGet: {path: /ready, port: 8080}
";

pub fn run() -> Result<()> {
    growth("`usher check -o json`", "Manifests", measure)?;
    growth(
        "`usher check -o json` of a Kustomize tree",
        "Objects",
        measure_tree,
    )?;
    beside_kyverno()
}

/// Both run one ValidatingAdmissionPolicy, and must refuse every Deployment.
fn beside_kyverno() -> Result<()> {
    let files = Scratch::new();
    let mut spec: Value = configs::cel_rules()
        .to_string()
        .replace("object.spec", "object.spec.template.spec")
        .parse()?;
    spec["matchConstraints"] = json!({"resourceRules": [{"apiGroups": ["apps"], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["deployments"]}]});
    let typed = |kind, spec| json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": "five"}, "spec": spec});
    let binding = typed(
        "ValidatingAdmissionPolicyBinding",
        json!({"policyName": "five", "validationActions": ["Deny"]}),
    );
    let policy = files.write(
        "policy.yaml",
        format!(
            "---\n{}\n---\n{binding}",
            typed("ValidatingAdmissionPolicy", spec)
        ),
    );
    let input = manifests(&files, 1000);
    let (mut own, mut other) = (
        Command::new(process::USHER),
        Command::new(program("kyverno").ok_or("this part needs kyverno")?),
    );
    own.env("USHER_CACHE_DIR", process::warm_cache())
        .args(["check", "--config"])
        .arg(&policy)
        .arg(&input);
    other
        .arg("apply")
        .arg(&policy)
        .arg("--resource")
        .arg(&input);
    let quickest = |command: &mut Command, expected: &str| -> Result<Duration> {
        let mut least = Duration::MAX;
        for _ in 0..2 {
            let (start, output) = (Instant::now(), command.output()?);
            least = least.min(start.elapsed());
            if !String::from_utf8_lossy(&output.stdout).contains(expected) {
                return Err(format!("{command:?} did not print {expected}").into());
            }
        }
        Ok(least)
    };
    let (own, other) = (
        quickest(&mut own, "1000 denied")?,
        quickest(&mut other, "fail: 1000")?,
    );
    println!(
        "\n1,000 Deployments and five CEL checks: `usher check` {own:.2?}, `kyverno apply` {other:.2?}"
    );
    print_targets(&[(
        "Speed, over Kyverno's",
        other.div_duration_f64(own),
        AtLeast(20.0),
    )]);
    Ok(())
}

fn manifests(files: &Scratch, count: u32) -> PathBuf {
    let manifests = (0..count).map(|index| MANIFEST.replace("NAME", &format!("web-{index}")));
    files.write("manifests.yaml", manifests.collect::<String>())
}

/// Prints a command's cost on 1,000 to 10,000 objects. Returns the last time and peak memory.
pub fn growth(
    command: &str,
    noun: &str,
    measure: fn(&Scratch, u32) -> Result<(Duration, f64)>,
) -> Result<(Duration, f64)> {
    let files = Scratch::new();
    // The first run fills the compile cache.
    let mut last = measure(&files, 1000)?;
    println!("\n{command} with the default set, on all cores\n");
    println!("| {noun} | Time | Each | Peak RSS |\n|--:|--:|--:|--:|");
    for count in [1000, 3000, 10_000] {
        last = measure(&files, count)?;
        let (seconds, peak_mib) = (last.0.as_secs_f64(), last.1);
        let each = seconds * 1e3 / f64::from(count);
        println!("| {count} | {seconds:.2} s | {each:.2} ms | {peak_mib:.1} MiB |");
    }
    Ok(last)
}

fn measure(files: &Scratch, count: u32) -> Result<(Duration, f64)> {
    timed(&["check", "-o", "json"], &manifests(files, count))
}

/// Bases of 25 Deployments, each with two overlays that patch them.
fn measure_tree(files: &Scratch, count: u32) -> Result<(Duration, f64)> {
    const OVERLAY: &str = "{namespace: NAME, resources: [../base], patches: [{target: {kind: Deployment}, patch: '- {op: add, path: /spec/replicas, value: 3}'}]}";
    for app in 0..count / 50 {
        let write = |name: &str, text: String| files.write(&format!("{count}/{app}/{name}"), text);
        let manifests =
            (0..25).map(|index| MANIFEST.replace("NAME", &format!("web-{app}-{index}")));
        write("base/all.yaml", manifests.collect());
        write(
            "base/kustomization.yaml",
            "resources: [all.yaml]".to_owned(),
        );
        for overlay in ["prod", "test"] {
            write(
                &format!("{overlay}/kustomization.yaml"),
                OVERLAY.replace("NAME", overlay),
            );
        }
    }
    timed(
        &["check", "-o", "json"],
        &files.path().join(count.to_string()),
    )
}

/// The time and peak memory of a command that prints much and denies nothing.
pub fn timed(arguments: &[&str], input: &Path) -> Result<(Duration, f64)> {
    let start = Instant::now();
    let mut child = Command::new(process::USHER)
        .env("USHER_CACHE_DIR", process::warm_cache())
        .args(arguments)
        .arg(input)
        .stdout(Stdio::piped())
        .spawn()?;
    let mut output = child.stdout.take().ok_or("no output")?;
    // It cannot exit until its output is read, so its memory is looked at meanwhile.
    let (mut chunk, mut peak_mib) = (vec![0; 1 << 16], None);
    while output.read(&mut chunk)? > 0 {
        peak_mib = process::memory(child.id()).map_or(peak_mib, |memory| Some(memory.peak_mib));
    }
    if !child.wait()?.success() {
        return Err("usher did not allow the input".into());
    }
    Ok((start.elapsed(), peak_mib.ok_or("no memory was measured")?))
}
