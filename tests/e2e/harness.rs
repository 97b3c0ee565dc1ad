//! The parts of the kit that other tests take on trust.

use std::{env, fs};

use serde_json::json;
use usher_testkit::{Command, ControlPlane, Scratch};

#[test]
fn a_restarted_api_server_keeps_its_objects_and_users() {
    let builder = ControlPlane::private().user("token-of-a-tenant", "tenant", &["tenants"]);
    let Some(mut plane) = builder.start() else {
        return;
    };
    let kept = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "kept"}});
    let namespace = plane.namespace("restart");
    let (stored, path) = (namespace.create(&kept), namespace.path(&kept));

    plane.stop_api_server();
    assert!(!plane.api().is_ok("/readyz"));
    plane.restart_api_server();

    assert_eq!(plane.api().get(&path).success(), stored);
    let refused = plane.api_with_token("token-of-a-tenant").get(&path);
    assert_eq!(refused.status, 403);
    assert!(refused.body.contains(r#"User \"tenant\""#), "{refused:?}");
}

/// Runs the calling test again in a process of its own, where `INNER` is set.
fn rerun(test: &str) -> Command {
    Command::new(env::current_exe().expect("the test binary"))
        .args(["--exact", &format!("e2e::harness::{test}")])
        .env(INNER, "1")
}

const INNER: &str = "USHER_INNER_TEST";

#[test]
fn a_missing_program_is_recorded_or_fails() {
    if env::var_os(INNER).is_some() {
        return assert_eq!(usher_testkit::program("no-such-program"), None);
    }
    let files = Scratch::new();
    let log = files.write("skipped", "");
    let inner = || rerun("a_missing_program_is_recorded_or_fails").env("USHER_SKIP_LOG", &log);

    inner().env_remove("USHER_REQUIRE_ALL").run().success();
    let record = fs::read_to_string(&log).unwrap();
    assert!(
        record.contains("harness") && record.contains("no no-such-program"),
        "{record}"
    );

    let required = inner().env("USHER_REQUIRE_ALL", "1").run().expect_code(101);
    assert!(
        required.to_string().contains("USHER_REQUIRE_ALL is set"),
        "{required}"
    );
}

#[cfg(target_os = "linux")]
#[test]
fn children_die_with_a_killed_test_process() {
    if let Some(log) = env::var_os(INNER) {
        let child = Command::new("sh").args(["-c", "echo $$; exec sleep 600"]);
        child.spawn(log.as_ref()).wait();
        return;
    }
    let files = Scratch::new();
    let id_file = files.write("id", "");
    let inner = rerun("children_die_with_a_killed_test_process").env(INNER, &id_file);
    let inner = inner.spawn(&files.write("log", ""));
    let id = || fs::read_to_string(&id_file).unwrap();
    inner.wait_until("its child", || id().ends_with('\n'));
    let is_running = || {
        let stat = fs::read_to_string(format!("/proc/{}/stat", id().trim()));
        stat.is_ok_and(|stat| !stat.contains(") Z "))
    };
    assert!(is_running());

    inner.kill();

    usher_testkit::eventually("the orphan to die", || !is_running());
}
