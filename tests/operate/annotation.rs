//! `--annotate`.

use serde_json::{Value, json};
use usher_testkit::{Scratch, eventually_ok, review};

use crate::e2e::fixtures::{all_bare, bare, namespace, replica_sets, send};
use crate::host::{mutator, pod, scripted, server_with};
use crate::support::usher;

const KEY: &str = "usher.dev/defaulted-by";

fn named(object: &Value) -> &Value {
    &object["metadata"]["annotations"][KEY]
}

#[test]
fn it_gains_only_the_policies_that_change_what_is_stored() {
    let policies = ["a", "b"].map(|name| mutator(name, &["/metadata/labels"], json!({})));
    let server = server_with(&policies).arg("--annotate").start();
    let labelling = |review, name: &str| {
        let steps = json!({name: [["set", format!("/metadata/labels/{name}"), "x"]]});
        server.mutate(&scripted(review, steps)).expect_allowed()
    };
    assert!(server.mutate(&review::create(&pod())).patch.is_empty());
    let mut stored = labelling(review::create(&pod()), "b").object;
    assert_eq!(named(&stored), "b");
    assert!(labelling(review::create(&stored), "b").patch.is_empty());
    assert_eq!(
        labelling(review::update(&stored, &pod()), "b").object,
        stored
    );
    assert_eq!(
        named(&labelling(review::update(&stored, &stored), "a").object),
        "a,b"
    );

    // An object from before the flag was set is not changed by sending it again.
    stored["metadata"]
        .as_object_mut()
        .unwrap()
        .remove("annotations");
    assert_eq!(
        labelling(review::update(&stored, &pod()), "b").object,
        stored
    );
}

#[test]
fn it_matches_check_and_stays_put_through_resending_and_controllers() {
    let Some(namespace) = namespace("annotate") else {
        return;
    };
    let kubeconfig = namespace.plane().kubeconfig();
    let server = usher()
        .serve()
        .kubeconfig(kubeconfig)
        .arg("--annotate")
        .start();
    let _webhooks = namespace.webhook(&server).register();
    let mut manifests = all_bare();
    send(&namespace, "create", &manifests).success();
    manifests.retain(|manifest| manifest["kind"] != "Pod" && manifest["kind"] != "Job");
    let snapshot = || -> Vec<_> {
        let stored = manifests.iter().map(|manifest| namespace.get(manifest));
        stored
            .map(|o| (named(&o).clone(), o["spec"].clone()))
            .collect()
    };
    let before = snapshot();
    for (policies, spec) in &before {
        assert!(policies.as_str().unwrap().contains("port-names"));
        assert!(!spec.to_string().contains(KEY), "{spec}");
    }
    for command in [
        "apply",
        "replace",
        "apply --server-side",
        "replace",
        "apply",
    ] {
        // A controller's write can come between `replace`'s read and its own.
        let sent = eventually_ok(command, || match send(&namespace, command, &manifests) {
            output if output.stderr.contains("has been modified") => Err(output),
            output => Ok(output),
        });
        sent.success();
        assert_eq!(snapshot(), before, "{command}");
    }
    let deployment = bare("Deployment", "deployment");
    let (stored, sets) = (
        namespace.get(&deployment),
        replica_sets(&namespace, &deployment),
    );
    assert_eq!((sets.len(), named(&sets[0])), (1, named(&stored)));

    let files = Scratch::new();
    let check = (usher().command().args([
        "check",
        "--annotate",
        "-ojson",
        "--live",
        "-n",
        namespace.name(),
    ]))
    .arg("--kubeconfig")
    .arg(kubeconfig)
    .arg(files.write("web.json", deployment.to_string()));
    let report: Value = serde_json::from_str(&check.run().stdout).unwrap();
    assert_eq!(named(&report["results"][0]["object"]), named(&stored));
}
