//! A restart keeps the last good version.

use usher_testkit::guest;

use super::*;

#[test]
fn a_new_replica_runs_the_last_good_version() {
    let Some(site) = Site::install() else { return };
    let replica = of_an_object(&site, site.start());
    let replica = of_a_module(&site, replica);
    let replica = of_the_configuration(&site, replica);
    let replica = a_policy_that_never_loaded_keeps_to_its_kinds(&site, replica);
    site.audit.expect_nothing_forbidden(Release::USER);

    // Killed, so that its Lease is left behind too.
    drop(replica);
    let Site { plane, release, .. } = site;
    release.uninstall(&plane);
    eventually_ok("what the replicas made to go", || {
        let get = [
            "get",
            "configmaps,leases",
            "-oname",
            "-n",
            Release::NAMESPACE,
        ];
        let left = plane.kubectl().args(get).run().success().stdout;
        (!left.contains("/usher-")).then_some(()).ok_or(left)
    });
}

#[test]
fn a_replica_undoes_an_earlier_ones_writes_and_spares_objects_that_it_does_not_watch() {
    let Some(site) = Site::install() else { return };
    let replica = site.start();
    site.apply("ports", &no_node_ports()).success();
    site.await_stale("ports", "Current");
    site.release
        .upgrade(&site.plane, &[ONE_POLICY, "watchPolicies=false"]);
    let _replica = site.restart(replica);
    let kept = stored_versions(&site);

    let path = "/api/v1/namespaces/usher-system/configmaps";
    let own = format!("{path}/usher-last-good-config");
    let stored = site.plane.api().get(&own).success();
    let metadata =
        json!({"name": "usher-last-good-removed", "labels": stored["metadata"]["labels"]});
    site.plane
        .api()
        .post(path, &json!({"metadata": metadata}))
        .success();
    site.plane
        .api()
        .patch(&own, &json!({"data": {"config.json": ""}}))
        .success();
    eventually("its own configuration", || {
        site.plane.api().get(&own).success()["data"] == stored["data"]
    });
    // By the time that this is a minute old, so is the object's.
    eventually("the leftover to go", || {
        !site
            .plane
            .api()
            .is_ok(&format!("{path}/usher-last-good-removed"))
    });
    assert_eq!(stored_versions(&site), kept);
}

fn stored_versions(site: &Site) -> usize {
    let names = site.kubectl("get configmaps -n usher-system -oname -l usher.dev/last-good");
    names.lines().count()
}

fn of_an_object(site: &Site, replica: Replica) -> Replica {
    site.apply("ports", &no_node_ports()).success();
    site.await_stale("ports", "Current");
    // The configuration, its one policy and the object.
    eventually("the versions to be stored", || stored_versions(site) == 3);
    stop(&replica);
    site.apply("ports", &misspelt()).success();

    let replica = site.start();
    site.expect_node_port_denial("no node ports");
    site.try_service("ClusterIP").success();
    site.try_deployment().success();
    site.await_stale("ports", "LastGoodVersion");
    assert!(metrics(&replica).contains(r#"usher_policy_stale{policy="ports"} 1"#));

    site.kubectl("delete policy ports");
    eventually("its version to go", || stored_versions(site) == 2);
    replica
}

fn of_a_module(site: &Site, replica: Replica) -> Replica {
    site.set_module(guest("rogue-validator"));
    site.apply("own", &from_module("configmap://modules/p.wasm"))
        .success();
    site.await_node_port_denial("from the module");
    site.set_module(b"nonsense");
    site.await_stale("own", "LastGoodVersion");
    site.kubectl("delete configmaps -n usher-system -l usher.dev/last-good");
    eventually("the versions to be put back", || stored_versions(site) == 3);
    let replica = site.restart(replica);
    site.expect_node_port_denial("from the module");
    site.kubectl("delete policy own");
    replica
}

fn of_the_configuration(site: &Site, mut replica: Replica) -> Replica {
    let rule = "policies.ports.module=builtin:cel,policies.ports.settings.kinds={Service},\
        policies.ports.limits.timeout=9s,policies.ports.settings.validations[0].name=never,\
        policies.ports.settings.validations[0].expression=1 > 2";
    for fault in [
        "annotate=true",
        "policies.ports.settings.variabels=1",
        "policies.ports.mdoe=audit",
    ] {
        site.release
            .upgrade(&site.plane, &[ONE_POLICY, rule, fault]);
        replica = site.restart(replica);
        site.await_node_port_denial("ports/never");
        site.try_deployment().success();
    }
    let status = site.status(&[]).expect_code(1).stdout;
    assert!(
        status.contains("the last good configuration runs") && status.contains("mdoe"),
        "{status}"
    );
    site.release.upgrade(&site.plane, &[ONE_POLICY]);
    replica
}

fn a_policy_that_never_loaded_keeps_to_its_kinds(site: &Site, replica: Replica) -> Replica {
    stop(&replica);
    // It has the name of an object that once loaded, but is another.
    site.apply("ports", &misspelt()).success();
    let kindless = json!({"module": "builtin:images", "settings": {"alow": ["registry.example/"]}});
    site.apply("images", &kindless).success();
    let replica = site.start();
    site.await_node_port_denial("policy ports failed: it is not loaded");
    site.try_deployment().success();
    site.await_stale("images", "NeverLoaded");
    replica
}
