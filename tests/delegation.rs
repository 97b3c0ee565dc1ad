//! Exception objects: what a team can except, and what it cannot.

use serde_json::{Value, json};
use usher_testkit::{ControlPlane, Output, Port, Release, Scratch, eventually, eventually_ok};

use crate::imported::{items, stream, text};
use crate::support::usher;

/// The date that many days from now.
pub fn in_days(days: i64) -> String {
    (jiff::Timestamp::now() + jiff::SignedDuration::from_hours(24 * days))
        .strftime("%F")
        .to_string()
}

fn policy() -> Value {
    json!({"apiVersion": "usher.dev/v1alpha1", "kind": "Policy", "metadata": {"name": "baseline"}, "spec": {
        "module": "builtin:pod-security", "settings": {"level": "baseline"}, "limits": {"timeout": "9s"},
        "delegation": {"rules": ["host-p*"], "maxDuration": "30d"},
    }})
}

fn exception(namespace: &str, changes: &Value) -> Value {
    let mut spec = json!({"policy": "baseline", "reason": "legacy", "expires": in_days(3)});
    json_patch::merge(&mut spec, changes);
    json!({"apiVersion": "usher.dev/v1alpha1", "kind": "Exception", "metadata": {"name": "e", "namespace": namespace}, "spec": spec})
}

fn pod(namespace: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web", "namespace": namespace},
        "spec": {"containers": [{"name": "a", "image": "a", "ports": [{"containerPort": 80, "hostPort": 80}]}]}})
}

fn run(policy: &Value, line: &str, objects: &[Value]) -> Output {
    let files = Scratch::new();
    files.write("policy.json", policy.to_string());
    files.write("objects.yaml", stream(objects));
    usher()
        .command()
        .current_dir(files.path())
        .args(line.split(' '))
        .args(["objects.yaml", "--config=policy.json"])
        .run()
}

#[test]
fn an_exception_holds_only_where_and_as_far_as_the_policy_allows() {
    let said = |policy: &Value, pod: Value, exception: Value| {
        let report = run(policy, "check -ojson", &[pod, exception]).json();
        let all = items(&report["results"][0]["findings"]).iter();
        Vec::from_iter(all.map(|it| {
            format!(
                "{} {}: {}",
                text(&it["action"]),
                text(&it["rule"]),
                text(&it["message"])
            )
        }))
    };
    for (namespace, changes, action, part) in [
        ("shop", json!({}), "audit", "(excepted by shop/e: legacy)"),
        (
            "shop",
            json!({"rules": ["host-ports"], "match": {"names": ["web"]}}),
            "audit",
            "excepted by",
        ),
        (
            "shop",
            json!({"match": {"names": ["db"]}}),
            "deny",
            "hostPort",
        ),
        (
            "other",
            json!({"match": {"namespaces": ["shop"]}}),
            "deny",
            "hostPort",
        ),
        ("", json!({}), "deny", "hostPort"),
        ("shop", json!({"policy": "another"}), "deny", "hostPort"),
        (
            "shop",
            json!({"rules": ["*"]}),
            "deny",
            "does not delegate `*`",
        ),
        (
            "shop",
            json!({"expires": in_days(31)}),
            "deny",
            "more than 30d from now",
        ),
        ("shop", json!({"expires": in_days(-1)}), "deny", "expired"),
        (
            "shop",
            json!({"expires": null}),
            "deny",
            "missing field `expires`",
        ),
        (
            "shop",
            json!({"macth": {}}),
            "deny",
            "unknown field `macth`",
        ),
    ] {
        let found = said(&policy(), pod("shop"), exception(namespace, &changes)).concat();
        assert!(
            found.starts_with(action) && found.contains(part),
            "{changes} in {namespace}: {found}"
        );
    }
    let mut privileged = pod("shop");
    privileged["spec"]["containers"][0]["securityContext"] = json!({"privileged": true});
    assert!(
        said(&policy(), privileged, exception("shop", &json!({})))
            .iter()
            .any(|it| it.starts_with("deny privileged"))
    );

    let mut closed = policy();
    closed["spec"]["delegation"].take();
    let output = run(
        &closed,
        "check",
        &[pod("shop"), exception("shop", &json!({}))],
    )
    .expect_code(1);
    assert!(
        output
            .to_string()
            .contains("does not count: the Policy baseline has no `delegation`"),
        "{output}"
    );
}

#[test]
fn an_audit_lists_their_uses_and_those_that_end_soon() {
    let objects = [
        pod("shop"),
        exception("shop", &json!({})),
        exception("idle", &json!({"expires": in_days(20)})),
    ];
    let report = run(&policy(), "audit -ojson --state", &objects)
        .success()
        .json();
    let listed = Vec::from_iter(
        items(&report["exceptions"])
            .iter()
            .map(|it| json!([it["id"], it["uses"], it["expiresSoon"]])),
    );
    assert_eq!(
        listed,
        [json!(["shop/e", 1, true]), json!(["idle/e", 0, false])]
    );
    let table = run(&policy(), "audit --state", &objects).success().stdout;
    assert!(table.contains(&format!("{} (soon)", in_days(3))), "{table}");
}

#[test]
fn in_a_cluster_an_exception_lets_a_workload_and_its_pods_in() {
    let Some(plane) = ControlPlane::private().controllers().start() else {
        return;
    };
    let (port, shop) = (Port::reserve(), plane.namespace("shop"));
    let Some(release) = Release::install(&plane, port.address(), &["webhook.optIn=false"]) else {
        return;
    };
    let _replica = release.start(&plane, &usher(), port.address());
    let apply = |object: &Value| {
        plane
            .kubectl()
            .args(["apply", "-f", "-"])
            .stdin(object.to_string())
            .run()
    };
    apply(&policy()).success();
    let template = json!({"metadata": {"labels": {"app": "web"}}, "spec": pod("")["spec"]});
    let web = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": {"selector": {"matchLabels": {"app": "web"}}, "template": template}});
    eventually("the rule", || {
        shop.dry_run(&web)
            .body
            .contains("denied the request: baseline/host-ports")
    });

    eventually_ok("a warning", || {
        let output = plane
            .kubectl()
            .args(["apply", "--dry-run=server", "-f", "-"])
            .stdin(exception(shop.name(), &json!({"rules": ["privileged"]})).to_string())
            .run();
        output
            .stderr
            .contains("does not delegate `privileged`")
            .then_some(())
            .ok_or(output.to_string())
    });
    apply(&exception(shop.name(), &json!({"expires": "soon"}))).failure("is not a date");
    apply(&exception(
        shop.name(),
        &json!({"match": {"kinds": ["Deployment"], "names": ["web"]}}),
    ))
    .success();
    eventually("the exception", || shop.try_create(&web).status == 201);
    eventually("its Pod", || !shop.list("v1", "Pod").is_empty());
    assert!(
        shop.dry_run(&pod(shop.name()))
            .body
            .contains("baseline/host-ports")
    );
}

#[test]
fn an_exception_from_one_rule_lets_no_other_through_in_the_pods() {
    let web = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web", "namespace": "shop"},
    "spec": {"template": {"spec": {"hostNetwork": true, "containers": [
        {"name": "a", "image": "a", "ports": [{"containerPort": 80}], "resources": {"limits": {"cpu": "64"}}},
    ]}}}});
    let mut delegating = policy();
    delegating["spec"]["delegation"]["rules"] = json!(["host-namespaces"]);
    let objects = [
        web,
        exception("shop", &json!({"rules": ["host-namespaces"]})),
    ];
    let denied = run(&delegating, "check", &objects).expect_code(1).stdout;
    assert!(denied.contains("deny baseline/host-ports"), "{denied}");

    let mut own = policy();
    own["spec"]["exceptions"] =
        json!([{"match": {}, "rules": ["host-namespaces"], "reason": "agent"}]);
    run(&own, "check", &objects[..1]).success();
    own["spec"]["module"] = json!("builtin:cel");
    own["spec"]["settings"] = json!({"validations": [
        {"name": "host-namespaces", "expression": "!has(podSpec.hostNetwork)", "fieldPath": "podSpec.hostNetwork"},
        {"name": "modest", "expression": "container.resources.?requests.?cpu.orValue('1') == '1'"},
    ]});
    let denied = run(&own, "check", &objects[..1]).expect_code(1).stdout;
    assert!(denied.contains("deny baseline/modest"), "{denied}");
}
