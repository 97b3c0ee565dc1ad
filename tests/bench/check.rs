//! How `usher check` grows with its input.

use std::io::Read;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use usher_testkit::Scratch;

use crate::{Result, process};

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
    growth("`usher check -o json`", "Manifests", measure).map(drop)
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
    let manifests = (0..count).map(|index| MANIFEST.replace("NAME", &format!("web-{index}")));
    let input = files.write("manifests.yaml", manifests.collect::<String>());
    timed(&["check", "-o", "json"], &input)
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
