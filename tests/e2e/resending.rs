//! Sending the original manifest again succeeds and changes nothing.

use serde_json::{Value, json};
use usher_testkit::{Namespace, Scratch};

use super::fixtures::*;

/// What defaulting touches, and what would start a rollout.
fn snapshot(namespace: &Namespace, manifests: &[Value]) -> Vec<Value> {
    let parts = |stored: Value| json!([stored["metadata"]["labels"], stored["spec"]]);
    (manifests
        .iter()
        .map(|manifest| parts(namespace.get(manifest))))
    .collect()
}

fn assert_unchanged(namespace: &Namespace, manifests: &[Value], before: &[Value], step: &str) {
    let after = snapshot(namespace, manifests);
    for ((manifest, before), after) in manifests.iter().zip(before).zip(&after) {
        let kind = &manifest["kind"];
        assert!(
            before == after,
            "{step} changed the {kind} from\n{before}\nto\n{after}"
        );
    }
    assert_eq!(
        replica_sets(namespace, &bare("Deployment", "deployment")).len(),
        1
    );
}

fn resend(first: &str, later: &[&str]) {
    let Some(namespace) = namespace("resend") else {
        return;
    };
    let _usher = install(&namespace);
    let manifests = all_bare();
    send(&namespace, first, &manifests).success();
    let before = snapshot(&namespace, &manifests);
    // Were defaults worked out again, this Secret would now be added.
    namespace.create(&pull_secret("newer", REGISTRY));
    usher_testkit::eventually("Usher to see the newer Secret", || {
        pull_secrets(&namespace.dry_run(&bare("Pod", "probe")).success()).len() == 2
    });

    for &command in later {
        let mut sent = manifests.clone();
        if command == "replace" {
            // Kubernetes refuses to replace these, whatever a webhook does.
            sent.retain(|manifest| manifest["kind"] != "Pod" && manifest["kind"] != "Job");
        }
        // `replace` reads a resource version first, and a controller may then write.
        let output = usher_testkit::eventually_ok("a write that meets no other", || {
            let output = send(&namespace, command, &sent);
            match output.stderr.contains("the object has been modified") {
                true => Err(output),
                false => Ok(output),
            }
        });
        output.success();
        assert_unchanged(&namespace, &manifests, &before, command);
    }
}

#[test]
fn after_apply() {
    resend(
        "apply",
        &[
            "apply",
            "apply --server-side",
            "apply --server-side",
            "replace",
            "apply",
        ],
    );
}

#[test]
fn after_server_side_apply() {
    resend(
        "apply --server-side",
        &[
            "apply --server-side",
            "apply",
            "replace",
            "apply --server-side",
        ],
    );
}

#[test]
fn helm_upgrade_of_an_unchanged_chart() {
    let Some(namespace) = namespace("helm") else {
        return;
    };
    let (Some(install_chart), Some(upgrade_chart)) = (namespace.helm(), namespace.helm()) else {
        return;
    };
    let _usher = install(&namespace);
    let (chart, manifests) = (Scratch::new(), all_bare());
    chart.write("Chart.yaml", "apiVersion: v2\nname: bare\nversion: 1.0.0\n");
    for (index, manifest) in manifests.iter().enumerate() {
        chart.write(&format!("templates/{index}.yaml"), format!("{manifest:#}"));
    }

    install_chart
        .args(["install", "shop"])
        .arg(chart.path())
        .run()
        .success();
    let before = snapshot(&namespace, &manifests);
    assert_eq!(pull_secrets(&namespace.get(&manifests[1])), ["registry"]);

    upgrade_chart
        .args(["upgrade", "shop"])
        .arg(chart.path())
        .run()
        .success();
    assert_unchanged(&namespace, &manifests, &before, "helm upgrade");
}
