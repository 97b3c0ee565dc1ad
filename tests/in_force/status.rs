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

    // This refuses the canary after the mutating webhooks, and before the validating ones.
    let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["configmaps"]});
    let api_version = "admissionregistration.k8s.io/v1";
    let path = |plural| format!("/apis/{api_version}/{plural}");
    let never = json!([{"expression": "object.metadata.name != 'canary.usher.dev'"}]);
    for (plural, spec) in [
        (
            "validatingadmissionpolicies",
            json!({"matchConstraints": {"resourceRules": [rule]}, "validations": never}),
        ),
        (
            "validatingadmissionpolicybindings",
            json!({"policyName": "strict", "validationActions": ["Deny"]}),
        ),
    ] {
        let object = json!({"metadata": {"name": "strict"}, "spec": spec});
        site.plane.api().post(&path(plural), &object).success();
    }
    site.apply("ports", &no_node_ports()).success();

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

    a_reader_is_told_what_was_not_tested(&site);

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

    site.audit.expect_nothing_forbidden(Release::USER);
    let mut nosy = from_module("configmap://modules/p.wasm");
    nosy["settings"]["needs"]["lookups"] = json!([{"kind": "Ingress"}]);
    site.set_module(usher_testkit::guest("rogue-validator"));
    site.apply("nosy", &nosy).success();
    await_problem(&site, "problem: policy nosy: spec.module");

    site.kubectl("delete validatingwebhookconfiguration usher");
    await_problem(&site, "there is no ValidatingWebhookConfiguration usher");
}

fn a_reader_is_told_what_was_not_tested(site: &Site) {
    site.kubectl("create serviceaccount reader");
    site.kubectl("create clusterrole reader --verb=get,list --resource=*.*");
    site.kubectl(
        "create clusterrolebinding reader --clusterrole=reader --serviceaccount=default:reader",
    );
    let kubeconfig = (site.plane).kubeconfig_with_token(site.kubectl("create token reader").trim());
    let status = usher()
        .command()
        .args(["status", "-ojson", "--kubeconfig"])
        .arg(kubeconfig);
    let json = status.run().expect_code(2).json();
    assert!(
        json["working"].is_null() && json["reachability"]["state"] == "not-tested",
        "{json}"
    );
}

#[test]
fn status_waits_for_every_replica_and_names_objects_that_are_ignored() {
    let Some(site) = Site::install() else { return };
    let replica = site.start();
    site.apply("ports", &no_node_ports()).success();
    site.status(&["--wait=150s"]).success();

    // A second replica's report, which stays as it is now.
    let (api, leases) = (
        site.plane.api(),
        "/apis/coordination.k8s.io/v1/namespaces/usher-system/leases",
    );
    let own = api
        .get(&format!("{leases}?labelSelector=usher.dev/replica"))
        .success()["items"][0]["metadata"]
        .take();
    let metadata =
        json!({"name": "slow", "labels": own["labels"], "annotations": own["annotations"]});
    api.post(
        leases,
        &json!({"metadata": metadata, "spec": {"renewTime": "2999-01-01T00:00:00.000000Z"}}),
    )
    .success();
    site.status(&[]).success();
    let mut warning = no_node_ports();
    warning["mode"] = json!("warn");
    site.apply("ports", &warning).success();
    site.await_stale("ports", "Current");
    let status = site.status(&["--wait=3s"]).expect_code(1).stdout;
    assert!(status.contains("policy ports has yet to load"), "{status}");
    api.delete(&format!("{leases}/slow")).success();
    site.status(&["--wait=150s"]).success();

    // Nothing brings these values to the running replica's files.
    let values = [
        ONE_POLICY,
        "policies.port-names.mode=warn,watchPolicies=false",
    ];
    site.release.upgrade(&site.plane, &values);
    await_problem(&site, "has yet to load the policies of the ConfigMap");
    let _replica = site.restart(replica);
    let status = site.status(&["--wait=150s"]).success().stdout;
    assert!(
        status.contains("the Policy object ports is not in force"),
        "{status}"
    );
}
