//! How `usher check` grows with its input.

use std::io::Read;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use usher_testkit::Scratch;

use crate::{Result, process};

pub const NAME: &str = "check";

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
    let files = Scratch::new();
    // The first run fills the compile cache.
    measure(&files, 1000)?;
    println!(
        "`usher check -o json` with the default policies, on {}",
        process::cpu_model()
    );
    println!("\n| Manifests | Time | Time/manifest | Peak RSS |\n|--:|--:|--:|--:|");
    for count in [1000, 3000, 10_000] {
        let (time, peak_mib) = measure(&files, count)?;
        let seconds = time.as_secs_f64();
        let each = seconds * 1e3 / f64::from(count);
        println!("| {count} | {seconds:.2} s | {each:.2} ms | {peak_mib:.1} MiB |");
    }
    println!();
    Ok(())
}

fn measure(files: &Scratch, count: u32) -> Result<(Duration, f64)> {
    let manifests = (0..count).map(|index| MANIFEST.replace("NAME", &format!("web-{index}")));
    let input = files.write("manifests.yaml", manifests.collect::<String>());
    timed(&["check", "-o", "json"], &input)
}

/// The time and peak memory of a command that prints much and denies nothing.
pub fn timed(arguments: &[&str], input: &Path) -> Result<(Duration, f64)> {
    let start = Instant::now();
    let mut child = Command::new(env!("CARGO_BIN_EXE_usher"))
        .env(
            "USHER_CACHE_DIR",
            Path::new(env!("CARGO_TARGET_TMPDIR")).join("usher-cache"),
        )
        .args(arguments)
        .arg(input)
        .stdout(Stdio::piped())
        .spawn()?;
    let mut output = child.stdout.take().ok_or("no output")?;
    // It cannot exit until its output is read, so its memory is looked at meanwhile.
    let (mut chunk, mut peak_mib) = (vec![0; 1 << 16], 0.0);
    while output.read(&mut chunk)? > 0 {
        peak_mib = process::memory(child.id()).map_or(peak_mib, |memory| memory.peak_mib);
    }
    if !child.wait()?.success() {
        return Err("usher did not allow the input".into());
    }
    Ok((start.elapsed(), peak_mib))
}
