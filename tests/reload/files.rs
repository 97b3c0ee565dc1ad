//! Changes to the configuration, to modules and to the state.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};
use usher_testkit::{Command, Scratch, Server, eventually, guest, review};

use super::{await_denial, await_metric, denying, document, judge, metrics};
use crate::lookups::pull_secret;
use crate::support::usher;

const MODULE: &str = "./policy.wasm";

fn config(policies: &[(&str, Value)]) -> String {
    let line = |(name, spec): &(&str, Value)| format!("{}\n", document(name, spec.clone()));
    policies.iter().map(line).collect()
}

fn start(policies: &[(&str, Value)]) -> Server {
    let server = usher().serve().config(&config(policies));
    server.file(MODULE, guest("rogue-validator")).start()
}

fn rewrite(server: &Server, policies: &[(&str, Value)]) {
    server.files().write("config.yaml", config(policies));
}

#[test]
fn a_renamed_policy_leaves_no_gap_and_the_others_are_not_loaded_again() {
    let steady = ("steady", json!({"module": "builtin:port-names"}));
    let server = start(&[steady.clone(), ("old", denying(MODULE, "rule one"))]);
    rewrite(&server, &[steady, ("new", denying(MODULE, "rule two"))]);
    eventually("the new name alone", || {
        !judge(&server)
            .expect_denied("rule ")
            .message
            .contains("one")
    });
    judge(&server).expect_denied("rule two");
    await_metric(
        &server,
        r#"usher_policy_reloads_total{outcome="success"} 2"#,
    );
    assert!(!metrics(&server).contains(r#"usher_policy_loaded{policy="old"}"#));
    assert_eq!(server.log().matches("builtin:port-names").count(), 1);
}

#[test]
fn a_bad_change_keeps_the_last_good_version_until_it_is_mended() {
    let server = start(&[("p", denying(MODULE, "rule one"))]);
    let good = config(&[("p", denying(MODULE, "rule one"))]).into_bytes();
    let files = [
        ("config.yaml", &good[..], "bad configuration"),
        (MODULE, guest("rogue-validator"), "it is not WebAssembly"),
    ];
    for (file, contents, complaint) in files {
        server.files().write(file, "{ nonsense");
        await_metric(&server, r#"usher_policy_stale{policy="p"} 1"#);
        judge(&server).expect_denied("rule one");
        server.wait_until(complaint, || server.log().contains(complaint));
        server.files().write(file, contents);
        await_metric(&server, r#"usher_policy_stale{policy="p"} 0"#);
        assert_eq!(server.log().matches(complaint).count(), 1);
    }
    await_metric(
        &server,
        r#"usher_policy_reloads_total{outcome="failure"} 2"#,
    );
}

#[test]
fn a_module_is_followed_from_missing_to_present_to_replaced() {
    let mut spec = denying("./later.wasm", "rule one");
    spec["match"] = json!({"kinds": ["Deployment"]});
    let server = start(&[("p", spec)]);
    judge(&server).expect_denied("it is not loaded");
    await_metric(&server, r#"usher_policy_loaded{policy="p"} 0"#);
    server.files().write("later.wasm", guest("rogue-validator"));
    await_denial(&server, &["rule one"], &[]);
    // This guest is a mutator.
    server.files().write("later.wasm", guest("rogue"));
    await_denial(&server, &[], &["rule one"]);
    (server.mutate(&review::recorded("deployment-create"))).expect_denied("rule one");
}

#[test]
fn a_load_that_hangs_holds_up_no_other_change() {
    let server = start(&[("p", denying(MODULE, "rule one"))]);
    let pipe = server.files().path().join("pipe.wasm");
    Command::new("mkfifo").arg(&pipe).run().success();
    let hanging = ("hanging", denying("./pipe.wasm", "at last"));
    for rule in ["rule two", "rule three"] {
        rewrite(&server, &[hanging.clone(), ("p", denying(MODULE, rule))]);
        await_denial(&server, &[rule], &["hanging"]);
    }
    fs::write(pipe, guest("rogue-validator")).unwrap();
    await_denial(&server, &["rule three", "at last"], &[]);
}

#[test]
fn a_volume_that_the_kubelet_swaps_is_followed() {
    let volume = Scratch::new();
    let path = |name| volume.path().join(name);
    let project = |version: &str| {
        let policies = config(&[("p", denying(MODULE, version))]);
        volume.write(&format!("{version}/config.yaml"), policies);
        volume.write(&format!("{version}/policy.wasm"), guest("rogue-validator"));
        symlink(version, path("..data_tmp")).unwrap();
        fs::rename(path("..data_tmp"), path("..data")).unwrap();
    };
    project("..one");
    for name in ["config.yaml", "policy.wasm"] {
        symlink(format!("..data/{name}"), path(name)).unwrap();
    }
    let server = (usher().serve().arg("--config").arg(path("config.yaml"))).start();
    judge(&server).expect_denied("..one");
    project("..two");
    await_denial(&server, &["..two"], &["..one"]);
}

#[test]
fn the_state_is_followed_and_a_bad_one_ignored() {
    let state = |name| {
        let mut secret = pull_secret(name);
        secret["metadata"]["namespace"] = "shop".into();
        secret.to_string()
    };
    let mut spec = denying(MODULE, "");
    spec["settings"] = json!({
        "needs": {"kinds": ["*"], "lookups": [{"kind": "Secret"}]},
        "always": [["list", {"kind": "Secret"}]],
    });
    let server = (usher().serve().config(&config(&[("p", spec)])))
        .file(MODULE, guest("rogue-validator"))
        .state(&state("first"))
        .start();
    let sees = |name| judge(&server).warnings.concat().contains(name);
    assert!(sees("first"), "{:?}", judge(&server));
    server.files().write("state.yaml", "kind: Secret");
    server.wait_until("a complaint", || {
        server.log().contains("not a Kubernetes object")
    });
    assert!(sees("first"));
    (server.files()).write("state.yaml", state("second"));
    eventually("the new state", || sees("second") && !sees("first"));
}

#[test]
fn files_folders_and_the_default_set_join_and_are_followed() {
    let folder = usher_testkit::Scratch::new();
    folder.write("rules/policy.wasm", guest("rogue-validator"));
    let write = |name: &str| {
        let policy = document(name, denying("./policy.wasm", &format!("rule {name}")));
        folder.write(&format!("rules/{name}.json"), policy.to_string())
    };
    let first = write("one");
    let server = usher()
        .serve()
        .arg("--config=builtin:default")
        .arg("--config");
    let server = server.arg(folder.path()).start();
    await_metric(&server, r#"usher_policy_loaded{policy="selector"} 1"#);
    write("two");
    await_denial(&server, &["rule one", "rule two"], &[]);
    std::fs::remove_file(first).expect("the file");
    await_denial(&server, &["rule two"], &["rule one"]);
}
