//! Modules that cannot run are refused at load, and the rest load alike.

use serde_json::{Value, json};
use usher_sandbox::Module;
use usher_testkit::{Output, guest, review};

use super::{check_in, check_with, folder_with, mutator, pod, policy, server_with, with};

fn check_module(bytes: &[u8]) -> Output {
    let folder = folder_with(&[mutator("m", &[], json!({}))]);
    folder.write("rogue.wasm", bytes);
    check_in(&folder).run()
}

/// The least component that implements the contract, with more in its core module.
fn handwritten(extra: &str) -> Vec<u8> {
    assemble(&source(extra))
}

fn assemble(text: &str) -> Vec<u8> {
    wat::parse_str(text).expect("valid WebAssembly text")
}

fn source(extra: &str) -> String {
    let describe = r#"{"name":"tiny","version":"1","phase":"validate"}"#;
    let needs = r#"{"kinds":["*"]}"#;
    format!(
        r#"(component
          (core module $m
            (memory (export "memory") 1)
            (data (i32.const 0) "\00\01\00\00\{:02x}\00\00\00")
            (data (i32.const 16) "\00\00\00\00\00\02\00\00\{:02x}\00\00\00")
            (data (i32.const 256) {describe:?})
            (data (i32.const 512) {needs:?})
            (func (export "realloc") (param i32 i32 i32 i32) (result i32) i32.const 4096)
            (func (export "describe") (result i32) i32.const 0)
            (func (export "configure") (param i32 i32) (result i32) i32.const 16)
            (func (export "evaluate") (param i32 i32 i32 i32 i32 i32 i32 i32) (result i32) i32.const 64)
            {extra})
          (core instance $i (instantiate $m))
          (alias core export $i "memory" (core memory $memory))
          (alias core export $i "realloc" (core func $realloc))
          (type $request (record (field "context" string) (field "object" (option string)) (field "old-object" (option string))))
          (type $assignment (record (field "path" string) (field "value" string)))
          (type $edit (variant (case "set" $assignment) (case "append" $assignment) (case "remove" string)))
          (type $severity (enum "violation" "advice"))
          (type $finding (record (field "rule" string) (field "severity" $severity) (field "path" (option string)) (field "message" string)))
          (type $outcome (record (field "edits" (list $edit)) (field "findings" (list $finding)) (field "extensions" (option string))))
          (func $describe (result string) (canon lift (core func $i "describe") (memory $memory)))
          (func $configure (param "settings" string) (result (result string (error string)))
            (canon lift (core func $i "configure") (memory $memory) (realloc $realloc)))
          (func $evaluate (param "request" $request) (result (result $outcome (error string)))
            (canon lift (core func $i "evaluate") (memory $memory) (realloc $realloc)))
          (instance $admission
            (export "request" (type $request)) (export "assignment" (type $assignment)) (export "edit" (type $edit))
            (export "severity" (type $severity)) (export "finding" (type $finding)) (export "outcome" (type $outcome))
            (export "describe" (func $describe)) (export "configure" (func $configure)) (export "evaluate" (func $evaluate)))
          (export "usher:policy/admission@1.0.0" (instance $admission)))"#,
        describe.len(),
        needs.len(),
    )
}

/// The handwritten component is the released contract, spelled out apart from `wit/`.
#[test]
fn a_component_of_contract_1_0_with_a_start_function_runs() {
    let component = handwritten("(func $start (loop $once)) (start $start)");
    check_module(&component).success();
    let server =
        server_with(&[policy("m", "tiny", json!(null), json!({}))]).file("tiny.wasm", component);
    server
        .start()
        .validate(&review::create(&pod()))
        .expect_allowed();
}

#[test]
fn a_policy_that_cannot_be_snapshotted_still_runs() {
    let component =
        handwritten("(table 1 funcref) (func (table.set (i32.const 0) (ref.null func)))");
    let server =
        server_with(&[policy("m", "tiny", json!(null), json!({}))]).file("tiny.wasm", component);
    server
        .start()
        .validate(&review::create(&pod()))
        .expect_allowed();
}

/// Each traps unless it finds what its start function left, and then spoils that.
#[test]
fn a_snapshot_of_any_shape_starts_every_call_alike() {
    let stateful = source(
        r#"(global $g (mut i32) (i32.const 0))
        (data $passive "\07")
        (func $start (global.set $g (i32.const 3)) (drop (memory.grow (i32.const 1))) (i32.store (i32.const 70000) (i32.const 5)))
        (start $start)
        (func $expect (param i32 i32) (if (i32.ne (local.get 0) (local.get 1)) (then unreachable)))
        (func $check
          (call $expect (global.get $g) (i32.const 3))
          (call $expect (i32.load (i32.const 70000)) (i32.const 5))
          (memory.init $passive (i32.const 70000) (i32.const 0) (i32.const 1))
          (call $expect (i32.load (i32.const 70000)) (i32.const 7))
          (global.set $g (i32.const 0)))"#,
    )
    .replace("i32.const 64)", "call $check i32.const 64)");
    let before =
        |extra: &str| stateful.replace("(core module $m", &format!("{extra} (core module $m"));
    // Enough data to be shared, of which the start function zeroes this much.
    let large = |zeroed: usize| {
        let data = format!("(data (i32.const 131072) {:?})", "x".repeat(400 << 10));
        let zero = format!("(memory.fill (i32.const 131073) (i32.const 0) (i32.const {zeroed}))");
        let bytes = [(0, b'x'), (1, 0), (zeroed, 0), (zeroed + 1, b'x')].map(|(at, byte)| {
            let at = format!("(i32.const {})", 131072 + at);
            format!("(call $expect (i32.load8_u {at}) (i32.const {byte})) (i32.store8 {at} (i32.const 9))")
        });
        (stateful.replace(r#""memory") 1)"#, r#""memory") 9)"#))
            .replace("(func $start", &format!("{data} (func $start {zero}"))
            .replace("(func $check", &format!("(func $check {}", bytes.concat()))
    };
    let shapes = [
        ("plain", stateful.clone()),
        ("little-changed", large(1000)),
        ("much-changed", large(100_000)),
        (
            "second",
            before("(core module $a) (core instance (instantiate $a))"),
        ),
        ("unused", before("(core module (memory 4000))")),
        ("typed", before("(core type (func))")),
        (
            "two-memories",
            stateful.replace("(global $g", "(memory 1) (global $g"),
        ),
    ];
    let policies = (shapes.each_ref()).map(|(name, _)| policy(name, name, json!(null), json!({})));
    let server = (shapes.iter()).fold(server_with(&policies), |server, (name, text)| {
        server.file(&format!("{name}.wasm"), assemble(text))
    });
    // With a cache, a second run would take no snapshots.
    let server = server.env("USHER_CACHE_DIR", "");
    let server = server.arg("--log-level=debug").start();
    for _ in 0..3 {
        server.validate(&review::create(&pod())).expect_allowed();
    }
    let log = server.log();
    assert!(!log.contains("no snapshot"), "{log}");
    assert_eq!(log.matches("cannot share its code").count(), 3, "{log}");
}

#[test]
fn a_wrapped_module_loads_as_the_core_module_does() {
    check_module(&Module::new(guest("rogue")).to_component().unwrap()).success();
}

#[test]
fn a_broken_module_is_named_with_its_fault() {
    let core = |imports: &str, version: &str| {
        let text = format!(
            r#"(module {imports} (func (export "usher:policy/admission@{version}#describe")))"#
        );
        wat::parse_str(text).unwrap()
    };
    let rogue = guest("rogue");
    for (bytes, cause) in [
        (b"#!/bin/sh".to_vec(), "it is not WebAssembly"),
        (Vec::new(), "it is truncated"),
        (rogue[..rogue.len() / 2].to_vec(), "it is truncated"),
        (wat::parse_str("(component)").unwrap(), "wrong world"),
        (core("", "1.0.0"), "wrong world"),
        (core("", "1.1.0"), "newer WIT version, usher:policy@1.1.0"),
        (
            core(r#"(import "env" "system" (func))"#, "1.0.0"),
            "forbidden import, \"env\"",
        ),
        (
            core(r#"(import "wasi:http/types@0.2.0" "f" (func))"#, "1.0.0"),
            "forbidden import",
        ),
        (
            handwritten("(func $start unreachable) (start $start)"),
            "its `start` failed: it trapped",
        ),
    ] {
        check_module(&bytes)
            .expect_code(2)
            .failure("rogue.wasm")
            .failure(cause);
    }
}

#[test]
fn a_bad_configure_is_refused_at_load() {
    let configuring = |path: &str, value: Value| {
        check_with(&[with(
            &mutator("m", &[], json!({})),
            &format!("/spec/{path}"),
            value,
        )])
        .expect_code(2)
    };
    configuring("settings/steps", json!([["fail", "too few"]])).failure("bad settings: too few");
    configuring("settings/steps", json!([["hog"]]))
        .failure("`configure` failed: it exceeded its memory");
    configuring("settings/steps", json!([["get", {}]])).failure("lookups work only in `evaluate`");
    configuring("settings/needs/reads", json!(["spec"])).failure("`spec` is not a path");
    configuring("settings/needs/network", json!(true)).failure("unknown field `network`");
    let writing = policy(
        "v",
        "rogue-validator",
        json!({"kinds": ["*"], "writes": ["/spec"]}),
        json!({}),
    );
    check_with(&[writing]).failure("declares writes, but its phase is validate");
}

#[cfg(target_os = "linux")]
#[test]
fn capped_address_space_falls_back_to_allocating_on_demand() {
    let folder = folder_with(&[mutator("m", &[], json!({}))]);
    let script = r#"ulimit -v 4000000 && exec "$0" check pod.json --config config.yaml"#;
    let shell = usher_testkit::Command::new("sh").current_dir(folder.path());
    let shell = shell
        .env("USHER_CACHE_DIR", "")
        .args(["-c", script, env!("CARGO_BIN_EXE_usher")]);
    shell.run().success();
}
