//! The webhook for Policy objects.

use usher_testkit::{Client, Endpoint, Protocol, Scratch};

use super::*;

#[test]
fn a_bad_policy_is_refused_when_it_is_applied_and_can_always_be_mended() {
    let Some(site) = Site::install() else { return };
    let replica = site.start();
    // The first checks may run out of time while the module compiles.
    eventually("a refusal", || {
        let path = format!("{POLICIES}?dryRun=All");
        site.plane
            .api()
            .post(&path, &policy("p", &misspelt()))
            .status
            == 403
    });
    each_fault_is_named_with_its_fix(&site);
    a_misspelt_key_is_not_pruned(&site);
    warnings_are_carried(&site);
    only_the_api_server_knows_the_path(&site);

    stop(&replica);
    site.apply("broken", &misspelt()).success();
    site.apply("doomed", &misspelt()).success();
    site.kubectl("delete policy doomed");
    let pruned = json!({"module": "builtin:selector", "match": {"namespace": ["shop"]}});
    let refusal = site.plane.api().post(POLICIES, &policy("p", &pruned));
    assert!(
        refusal.status == 422 && refusal.body.contains("spec.match"),
        "{}",
        refusal.body
    );
    assert_eq!(site.plane.api().post(POLICIES, &misindented()).status, 422);

    let _replica = site.start();
    site.apply("p", &misspelt()).failure("variabels");
    a_broken_policy_can_be_turned_down_labelled_and_mended(&site);
    site.audit.expect_nothing_forbidden(Release::USER);
}

fn each_fault_is_named_with_its_fix(site: &Site) {
    site.set_module(b"nonsense");
    let mut syntax = no_node_ports();
    syntax["settings"]["validations"][0]["expression"] = "object.spec.type !=".into();
    #[rustfmt::skip]
    let faults = [
        (misspelt(), "unknown key variabels; expected one of"),
        (syntax, "validations[0]"),
        (json!({"module": "builtin:image"}), "no such bundled policy; there are cel, "),
        (json!({"module": "builtin:selector", "limits": {"timeout": "1h"}}), "spec.limits.timeout"),
        (json!({"module": "./policy.wasm"}), "may not name a file; use builtin:NAME"),
        (json!({"module": "oci://"}), "write oci://HOST/REPOSITORY:TAG"),
        (json!({"module": "configmap://modules"}), "write configmap://NAME/KEY"),
        (json!({"module": "configmap://modules/p.wasm"}), "it is not WebAssembly"),
    ];
    for (spec, reason) in &faults {
        site.apply("p", spec).failure(reason);
    }
    site.apply("ports", &no_node_ports()).success();
    site.apply("ports", &misspelt()).failure("variabels");
    site.await_stale("ports", "Current");
    assert_eq!(
        site.kubectl("get policies -oname"),
        "policy.usher.dev/ports\n"
    );
}

fn misindented() -> Value {
    let mut object = policy("p", &json!({"module": "builtin:selector"}));
    object["match"] = json!({"namespaces": ["shop"]});
    object
}

/// Helm 3 does not ask for strict validation, and nor does this client.
fn a_misspelt_key_is_not_pruned(site: &Site) {
    let refusal = site.plane.api().post(POLICIES, &misindented()).body;
    assert!(
        refusal.contains("`match`; indent it under `spec`"),
        "{refusal}"
    );
    let selector = json!({"matchLabel": {"a": "b"}});
    for (fields, reason) in [
        (
            json!({"match": {"namespace": ["shop"]}}),
            "unknown field `namespace`, expected one of",
        ),
        (json!({"mtach": {}}), "unknown field `mtach`"),
        (
            json!({"match": {"objectSelector": selector}}),
            "unknown field `matchLabel`",
        ),
        (
            json!({"exceptions": [{"reason": "r", "match": {"user": ["a"]}}]}),
            "unknown field `user`",
        ),
    ] {
        let mut spec = fields;
        spec["module"] = "builtin:selector".into();
        let response = site.plane.api().post(POLICIES, &policy("p", &spec));
        assert!(
            response.status == 403 && response.body.contains(reason),
            "{}",
            response.body
        );
    }
}

fn warnings_are_carried(site: &Site) {
    let mut idle = no_node_ports();
    idle["settings"]["kinds"] = json!(["Servise"]);
    let files = Scratch::new();
    let file = files.write("idle.json", policy("idle", &idle).to_string());
    let check = usher()
        .command()
        .args(["config", "check", "-ojson"])
        .arg(file)
        .run();
    let expected = check.expect_code(1).json()["problems"][0]["message"].take();
    let stderr = site.apply("idle", &idle).success().stderr;
    assert!(
        stderr.contains("did you mean") && stderr.contains(expected.as_str().expect("a message")),
        "{stderr}"
    );

    // Its ConfigMap may be the next thing to be applied.
    let early = site
        .apply("early", &from_module("configmap://later/p.wasm"))
        .success();
    assert!(
        early.stderr.contains("it was not checked") && early.stderr.contains("no ConfigMap later"),
        "{early}"
    );
    site.kubectl("delete policies idle early");

    let declare = |group, kind| {
        let spec = json!({"group": group, "kind": kind, "podTemplate": "spec.template"});
        let mut object = policy("kind", &spec);
        object["kind"] = "WorkloadKind".into();
        site.plane
            .kubectl()
            .args(["apply", "-f", "-"])
            .stdin(object.to_string())
            .run()
    };
    declare("apps", "Deployment").failure("is a workload kind already");
    let missing = declare("networking.k8s.io", "Ingress").success();
    assert!(
        missing.stderr.contains("no pod template is judged"),
        "{missing}"
    );
    site.kubectl("delete workloadkind kind");
}

fn only_the_api_server_knows_the_path(site: &Site) {
    let [webhook, _] = site.release.webhooks(&site.plane);
    let bundle = webhook["clientConfig"]["caBundle"]
        .as_str()
        .expect("a bundle");
    let ca = String::from_utf8(BASE64_STANDARD.decode(bundle).expect("base64")).expect("PEM");
    let client = Client::new(Endpoint::tls(site.port.address(), &ca, Protocol::Http1));
    for path in ["/policies", "/policies/", "/policies/guess"] {
        assert_eq!(client.post(path, &json!({})).status, 404, "{path}");
    }
}

fn a_broken_policy_can_be_turned_down_labelled_and_mended(site: &Site) {
    site.kubectl("label policy broken team=shop");
    let mut lowered = misspelt();
    lowered["mode"] = "audit".into();
    let applied = site.apply("broken", &lowered).success();
    assert!(
        applied.stderr.contains("it still does not load"),
        "{applied}"
    );
    lowered["module"] = "builtin:nope".into();
    site.apply("broken", &lowered)
        .failure("no such bundled policy");
    assert_eq!(site.apply("broken", &no_node_ports()).success().stderr, "");
    site.await_stale("broken", "Current");
}
