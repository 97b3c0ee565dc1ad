//! The canary, and `usher status`.

use super::*;

#[track_caller]
fn await_problem(site: &Site, problem: &str) -> String {
    eventually_ok(problem, || {
        let output = site.status(&[]);
        match output.code == 1 && output.stdout.contains(problem) {
            true => Ok(output.stdout),
            false => Err(output),
        }
    })
}

#[test]
fn the_webhooks_stay_off_until_usher_can_be_reached_and_status_says_so() {
    let Some(site) = Site::install() else { return };
    await_problem(&site, "no replica is running");

    // It listens where the API server does not call, as if behind a firewall.
    let elsewhere = Port::reserve();
    let cut_off = site.spawn_at(elsewhere.address());
    let explanation = "the API server cannot reach Usher";
    cut_off.wait_until("the reason", || cut_off.log().contains(explanation));
    let status = await_problem(&site, explanation);
    assert!(
        status.contains("connection refused") && status.contains("Mutates       nothing"),
        "{status}"
    );
    assert!(
        site.release
            .webhooks(&site.plane)
            .iter()
            .all(|it| it["rules"].is_null())
    );
    site.try_deployment().success();
    stop(&cut_off);

    let replica = site.start();
    site.apply("ports", &no_node_ports()).success();
    site.status(&["--wait=150s"]).success();
    site.await_node_port_denial("no node ports");
    let screen = site.status(&["--wait=150s"]).success().stdout;
    let mut lines = Vec::from_iter(screen.lines());
    assert!(
        lines.remove(3).starts_with("Certificate   valid until 20"),
        "{screen}"
    );
    let expected = format!(
        "\
Usher         usher-system/usher
Replicas      1 of 1 ready, version {}
Reachable     yes, the API server has just called it
Mutates       cronjobs.batch, daemonsets.apps, deployments.apps, jobs.batch,
              pods, replicasets.apps, replicationcontrollers, statefulsets.apps
Validates     services
Namespaces    name notin (kube-system, usher-system)
When down     those requests are refused (Fail)

POLICY      FROM    MODE     STATE
port-names  config  enforce  in force
ports       object  enforce  in force

Usher is working.",
        env!("CARGO_PKG_VERSION")
    );
    assert_eq!(lines.join("\n"), expected);
    assert!(!metrics(&replica).contains("canary"));

    // Its Lease outlasts it, but the canary does not get through.
    drop(replica);
    await_problem(&site, explanation);
    site.apply("ports", &misspelt()).success();
    let _replica = site.start();
    await_problem(&site, "policy ports runs its last good version");
    let json = site.status(&["-ojson"]).expect_code(1).json();
    assert_eq!(
        (&json["working"], &json["policies"][1]["state"]),
        (&json!(false), &json!("stale"))
    );
    assert_eq!(json["reachability"]["state"], "reachable");

    site.kubectl("delete validatingwebhookconfiguration usher");
    await_problem(&site, "there is no ValidatingWebhookConfiguration usher");
    site.audit.expect_nothing_forbidden(Release::USER);
}
