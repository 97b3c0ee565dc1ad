//! Inputs whose cost must grow in proportion.

use std::process::{Command, Stdio};
use std::time::Instant;

use serde_json::{Value, json};
use usher_testkit::Scratch;

use crate::load::deployment;
use crate::{under, usher};

pub fn run() -> bool {
    let with_containers = |containers: Value| {
        let mut object = deployment("");
        object["spec"]["template"]["spec"]["containers"] = containers;
        object.to_string()
    };
    let container = |at: usize, ports: usize| {
        let ports = Value::from_iter((0..ports).map(|at| json!({"containerPort": 80 + at})));
        json!({"name": format!("c{at}"), "image": "a", "ports": ports})
    };
    let pair = |at: usize| {
        let auths =
            json!({"auths": {format!("r{at}.example"): {"username": "a", "password": "b"}}});
        let secret = json!({
            "apiVersion": "v1", "kind": "Secret", "metadata": {"name": format!("s{at}"), "namespace": crate::load::NAMESPACE},
            "type": "kubernetes.io/dockerconfigjson", "stringData": {".dockerconfigjson": auths.to_string()},
        });
        format!("{secret}{}", deployment(&format!("r{at}.example/a:1")))
    };
    tenfold("ports in a container", "port-names", 800, |count| {
        with_containers(json!([container(0, count)]))
    }) & tenfold("containers with one port", "port-names", 300, |count| {
        with_containers((0..count).map(|at| container(at, 1)).collect())
    }) & tenfold("pull Secrets and workloads", "pull-secrets", 90, |count| {
        (0..count).map(pair).collect()
    }) & large_array()
}

fn large_array() -> bool {
    let files = Scratch::new();
    let object = json!({"apiVersion": "a.example/v1", "kind": "A", "metadata": {"name": "a"}, "spec": vec![0; 4 << 20]});
    let text = object.to_string();
    let check = Command::new(env!("CARGO_BIN_EXE_usher"))
        .arg("check")
        .arg(files.write("input.json", &text))
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .expect("usher starts");
    let mut peak_mib = f64::NAN;
    while let Some(memory) = usher_testkit::memory(check.id()) {
        peak_mib = memory.peak_mib;
    }
    let stderr = check.wait_with_output().expect("usher ends").stderr;
    assert!(String::from_utf8_lossy(&stderr).contains("more than the limit"));
    let file_mib = text.len() as f64 / f64::from(1 << 20);
    under(
        "peak memory to refuse an 8 MiB array, over its size",
        peak_mib / file_mib,
        25.0,
    )
}

fn tenfold(what: &str, module: &str, count: usize, input: impl Fn(usize) -> String) -> bool {
    let files = Scratch::new();
    let spec = json!({"module": format!("builtin:{module}")});
    let config = files.write("config.json", json!({"apiVersion": "usher.dev/v1alpha1", "kind": "Policy", "metadata": {"name": "a"}, "spec": spec}).to_string());
    let [small, large] = [count, 10 * count].map(|count| {
        let file = files.write("input.json", input(count));
        let time = |_| {
            let start = Instant::now();
            let output = usher()
                .args(["check", "--config"])
                .arg(&config)
                .arg(&file)
                .run()
                .success();
            assert!(
                !output.stdout.contains(": 0 changed"),
                "{module} did nothing"
            );
            start.elapsed()
        };
        (0..3).map(time).min().unwrap_or_default()
    });
    under(
        &format!("time for ten times the {what}, as a multiple"),
        large.div_duration_f64(small),
        13.0,
    )
}
