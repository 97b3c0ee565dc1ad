//! `usher new` and `usher build`, outside the repository.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use usher_testkit::{Command, Output, Scratch};

use super::{run, shell};
use crate::support::usher;

const POD: &str = "{apiVersion: v1, kind: Pod, metadata: {name: web}, \
                   spec: {containers: [{name: web, image: nginx}]}}";

fn usher_in(folder: &Scratch) -> Command {
    usher().command().current_dir(folder.path())
}

fn project(name: &str) -> Scratch {
    let folder = Scratch::new();
    usher_in(&folder).args(["new", name]).run().success();
    folder
}

fn script(folder: &Scratch, text: &str) -> Output {
    run(shell(folder.path(), &[]), text)
}

#[test]
fn a_mutating_project_works_inside_another_workspace() {
    let folder = Scratch::new();
    folder.write("Cargo.toml", "[workspace]\n");
    // To Rust this name is a keyword, and to YAML a boolean.
    let steps = "usher new true --mutating; usher build true; cd true; cargo test; usher test";
    let built = script(&folder, steps).success();
    assert!(
        built.stderr.contains("other_labels_are_kept ... ok"),
        "{built}"
    );

    let module = fs::read(folder.path().join("true/true.wasm")).unwrap();
    assert_eq!(module[..8], *b"\0asm\x0d\0\x01\0", "a component's header");
    let check = ["check", "--config", "true/policy.yaml", "-o", "json", "-"];
    let report = usher_in(&folder).args(check).stdin(POD).run().success();
    let labels = &report.json()["results"][0]["object"]["metadata"]["labels"];
    assert_eq!(labels["team"], "unassigned");
}

#[test]
fn the_same_source_gives_the_same_bytes_in_any_folder() {
    let build = |place: &str| {
        let folder = Scratch::new();
        let steps = format!(
            "mkdir -p {place}; cd {place}; export USHER_CACHE_DIR=$PWD/cache
             usher new same; touch same/src/lib.rs; usher build same"
        );
        script(&folder, &steps).success();
        let module = fs::read(folder.path().join(place).join("same/same.wasm")).unwrap();
        let text = String::from_utf8_lossy(&module);
        for path in [
            folder.path().to_str().unwrap(),
            "/registry/src/",
            "/rustlib/",
        ] {
            assert!(!text.contains(path), "the module holds {path}");
        }
        module
    };
    assert!(build("here") == build("somewhere/else"));
}

#[test]
fn a_failed_build_says_why_and_keeps_the_last_module() {
    let folder = project("broken");
    let module = folder.write("broken/broken.wasm", "the last module");
    for (source, reason) in [
        ("compile_error!(\"a slip\");", "a slip"),
        ("", "broken.wasm was not written: it has the wrong world"),
    ] {
        folder.write("broken/src/lib.rs", source);
        script(&folder, "usher build broken")
            .expect_code(2)
            .failure(reason);
        assert_eq!(fs::read_to_string(&module).unwrap(), "the last module");
    }
}

#[test]
fn a_missing_cargo_or_target_comes_with_the_commands_that_install_it() {
    let folder = project("tools");
    let build = || usher_in(&folder).args(["build", "tools"]);
    let no_cargo = build()
        .env_remove("USHER_GUEST_CARGO")
        .env("PATH", folder.path());
    (no_cargo.run().expect_code(2))
        .failure("cannot run cargo")
        .failure("rustup toolchain install stable --target wasm32-unknown-unknown")
        .failure("conda-forge rust rust-std-wasm32-unknown-unknown");

    // Without the target, rustc names a folder that is not there.
    let rustc = folder.write("bin/rustc", "#!/bin/sh\necho absent/lib\n");
    fs::set_permissions(&rustc, fs::Permissions::from_mode(0o755)).unwrap();
    symlink(env!("CARGO"), rustc.with_file_name("cargo")).unwrap();
    let no_target = build().env("USHER_GUEST_CARGO", "bin/cargo");
    (no_target.run().expect_code(2)).failure("rustup target add wasm32-unknown-unknown");
}

#[test]
fn a_folder_that_is_no_project_is_named() {
    let folder = Scratch::new();
    let build = |dir| usher_in(&folder).args(["build", dir]).run().expect_code(2);
    build("absent").failure("cannot open absent");
    build(".").failure("is not a policy project");
}

#[test]
fn bad_names_write_nothing() {
    let folder = Scratch::new();
    let new = |name| usher_in(&folder).args(["new", name]).run().expect_code(2);
    let long = "a".repeat(64);
    for name in ["", "Web", "1st", "a_b", "a/b", "a b", "a-", "é", &long] {
        new(name).failure("lower-case letters, digits and hyphens");
    }
    new("usher-sdk").failure("the SDK has that name");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}

#[test]
fn only_an_absent_or_empty_folder_is_written() {
    let folder = Scratch::new();
    let new = |name| usher_in(&folder).args(["new", name]).run();
    for (name, path) in [("file", "file"), ("used", "used/policy.yaml")] {
        let mine = folder.write(path, "mine");
        new(name).expect_code(2).failure("already exists");
        assert_eq!(fs::read_to_string(mine).unwrap(), "mine");
    }
    fs::create_dir(folder.path().join("empty")).unwrap();
    assert!(new("empty").success().stdout.contains("cd empty"));
}
