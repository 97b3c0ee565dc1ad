//! `--register`.

use super::*;

impl Site<'_> {
    /// Each registered `group/resource`, in order.
    fn resources(&self, kind: &str) -> Vec<String> {
        let mut found = Vec::new();
        for rule in self.webhook(kind)["rules"].as_array().into_iter().flatten() {
            for resource in rule["resources"].as_array().expect("resources") {
                found.push(format!("{}/{resource}", rule["apiGroups"][0]).replace('"', ""));
            }
        }
        found.sort();
        found
    }
}

/// A policy that cannot load denies whatever it matches.
fn deny(kinds: &[&str]) -> Value {
    json!({"module": "./absent.wasm", "match": {"kinds": kinds}})
}

fn crd(group: &str) -> Value {
    json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("octopodes.{group}")},
        "spec": {
            "group": group, "scope": "Cluster", "names": {"kind": "Octopus", "plural": "octopodes"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}}],
        },
    })
}

#[test]
fn a_workload_kind_object_is_registered_and_judged_until_it_is_deleted() {
    let Some(plane) = ControlPlane::private().start() else {
        return;
    };
    let apply = |text: String| plane.kubectl().args(["apply", "-f", "-"]).stdin(text).run();
    let mut octopodes = crd("sea.usher.test");
    octopodes["spec"]["scope"] = "Namespaced".into();
    octopodes["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["x-kubernetes-preserve-unknown-fields"] =
        true.into();
    plane.create(&octopodes);
    apply(usher().run(["config", "crd"]).stdout).success();
    let site = Site::new(&plane, "install-workloads");
    let specs = [json!({"module": "builtin:pod-security"})];
    let arguments = [&OWN_SECRET[..], &["--watch-policies"]].concat();
    let replica = site.replica(&site.port, &specs, &arguments);
    let site = site.with_urls();
    replica.wait_until_registered();

    let octopus = json!({
        "apiVersion": "sea.usher.test/v1", "kind": "Octopus",
        "metadata": {"name": "inky", "labels": {LABEL: site.name}},
        "spec": {"arm": {"spec": {"hostPID": true}}},
    });
    let path = "/apis/sea.usher.test/v1/namespaces/default/octopodes?dryRun=All";
    let send = || plane.api().post(path, &octopus);
    eventually("an undeclared kind to pass", || send().status == 201);
    let declare = |template: &str| {
        let spec = json!({"group": "sea.usher.test", "kind": "Octopus", "podTemplate": template});
        let metadata = json!({"name": "octopodes"});
        apply(json!({"apiVersion": "usher.dev/v1alpha1", "kind": "WorkloadKind", "metadata": metadata, "spec": spec}).to_string())
    };
    declare("spec.arm").success();
    eventually("the denial", || send().body.contains("p0/host-namespaces"));
    declare("spec.arms[0]").failure("spec.podTemplate");

    let delete = plane
        .kubectl()
        .args(["delete", "workloadkind", "octopodes"]);
    delete.run().success();
    let custom = "sea.usher.test/octopodes".to_owned();
    eventually("the rule to go", || {
        !site.resources("Validating").contains(&custom)
    });
    assert_eq!(send().status, 201);
}

#[test]
fn rules_are_narrow_follow_crds_and_are_repaired() {
    let Some(plane) = ControlPlane::shared() else {
        return;
    };
    let site = Site::new(plane, "install-rules");
    let specs = [
        images(&["Pod", "Service"]),
        json!({"module": "builtin:restart-policy"}),
        deny(&["sea.usher.test/Octopus"]),
    ];
    let replica = site.replica(&site.port, &specs, &OWN_SECRET);
    replica.wait_for_log("never creates it");
    assert!(KINDS.iter().all(|k| !plane.api().is_ok(&site.path(k))));
    assert_eq!(replica.metric("usher_webhook_registered"), Some(0));

    let site = site.with_urls();
    replica.wait_until_registered();
    assert_eq!(site.resources("Mutating"), ["batch/cronjobs", "batch/jobs"]);
    let pods = ["/pods", "/pods/ephemeralcontainers"];
    assert_eq!(site.resources("Validating"), pods);
    let operations = &site.webhook("Mutating")["rules"][0]["operations"];
    assert_eq!(*operations, json!(["CREATE", "UPDATE"]));

    let mut edited = site.stored("Mutating");
    let good = edited["webhooks"].clone();
    edited["webhooks"][0]["rules"][0]["resources"] = json!(["other"]);
    edited["webhooks"][0]["namespaceSelector"] = json!({});
    edited["webhooks"][0]["clientConfig"]["caBundle"] = json!(null);
    plane.api().put(&site.path("Mutating"), &edited).success();
    eventually("the repair", || site.stored("Mutating")["webhooks"] == good);

    let untouched = site.stored("Mutating");
    plane.create(&crd("sea.usher.test"));
    let custom = "sea.usher.test/octopodes".to_owned();
    eventually("the CRD's rule", || {
        site.resources("Validating").contains(&custom)
    });
    assert_eq!(site.stored("Mutating"), untouched);
}

#[test]
fn a_wildcard_spares_the_system_and_usher_itself() {
    let Some(plane) = ControlPlane::shared() else {
        return;
    };
    let site = Site::new(plane, "install-wildcard").with_urls();
    let replica = site.replica(&site.port, &[deny(&["*"])], &OWN_SECRET);
    replica.wait_until_registered();
    eventually("a denial", || site.denies_pod());
    replica.process.kill();

    let create = |mut object: Value, namespace: Option<&str>| {
        object["metadata"]["labels"] = json!({LABEL: site.name});
        let path = collection_path(&object, namespace) + "?dryRun=All";
        plane.api().post(&path, &object)
    };
    let map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"generateName": "a"}});
    create(map.clone(), Some("kube-system")).success();
    create(map.clone(), Some(site.name)).success();
    create(crd("usher.dev"), None).success();
    for refused in [create(map, Some("default")), create(crd("x.test"), None)] {
        assert!(refused.body.contains("failed calling"), "{}", refused.body);
    }
    plane.create(&crd("usher.dev"));
    let labels = json!({LABEL: site.name});
    let own = json!({"apiVersion": "usher.dev/v1", "kind": "Octopus", "metadata": {"name": "a", "labels": labels}});
    eventually("an object of Usher's own group", || {
        (plane.api().post("/apis/usher.dev/v1/octopodes", &own)).is_success()
    });
}

#[test]
fn a_service_is_not_registered_without_a_ready_endpoint_or_a_way_to_it() {
    let Some(plane) = ControlPlane::shared() else {
        return;
    };
    let site = Site::new(plane, "install-service");
    site.create_configurations(
        |path| json!({"service": {"namespace": site.name, "name": "usher", "path": path}}),
    );
    let endpoints = |ready| json!([{"addresses": ["192.0.2.1"], "conditions": {"ready": ready}}]);
    let slice = json!({
        "apiVersion": "discovery.k8s.io/v1", "kind": "EndpointSlice", "addressType": "IPv4",
        "metadata": {"name": "usher", "namespace": site.name, "labels": {"kubernetes.io/service-name": "usher"}},
        "endpoints": endpoints(false),
    });
    plane.create(&slice);
    let replica = site.replica(&site.port, &[deny(&["Pod"])], &OWN_SECRET);
    replica.wait_for_log("no ready endpoint");
    assert_eq!(site.resources("Validating"), [""; 0]);

    let path = collection_path(&slice, Some(site.name)) + "/usher";
    (plane
        .api()
        .patch(&path, &json!({"endpoints": endpoints(true)})))
    .success();
    // There is no such Service, so the API server fails without connecting to anything.
    replica.wait_for_log("the API server cannot reach Usher");
    assert_eq!(site.resources("Validating"), [""; 0]);
    assert_eq!(replica.metric("usher_webhook_registered"), Some(0));
}

#[test]
fn replicas_that_differ_get_the_union_until_one_is_gone() {
    let Some(plane) = ControlPlane::shared() else {
        return;
    };
    let site = Site::new(plane, "install-rollout").with_urls();
    let old = site.replica(&site.port, &[deny(&["Pod"])], &OWN_SECRET);
    old.wait_until_registered();
    let port = Port::reserve();
    let new = site.replica(&port, &[deny(&["Service"])], &OWN_SECRET);
    new.wait_until_registered();
    eventually("each to uphold its claim", || {
        assert_eq!(site.resources("Validating"), ["/pods", "/services"]);
        let claims = &site.stored("Validating")["metadata"]["annotations"]["usher.dev/claims"];
        let claims: Vec<Value> =
            serde_json::from_str(claims.as_str().expect("text")).expect("JSON");
        claims.iter().all(|claim| claim["turn"].as_u64() >= Some(2))
    });
    old.process.kill();
    eventually("narrower rules", || {
        site.resources("Validating") == ["/services"]
    });
}

#[test]
fn rules_follow_a_reload() {
    let Some(plane) = ControlPlane::shared() else {
        return;
    };
    let site = Site::new(plane, "install-reload").with_urls();
    let replica = site.replica(&site.port, &[images(&["Job"])], &OWN_SECRET);
    replica.wait_until_registered();
    let name = format!("{}.yaml", site.port.address().port());
    let config = std::fs::read_to_string(site.files.path().join(&name)).expect("the config");
    site.files.write(&name, config.replace("Job", "CronJob"));
    eventually("the new rules alone", || {
        site.resources("Validating") == ["batch/cronjobs"]
    });
}

#[test]
fn a_resource_is_registered_in_the_version_that_its_rule_was_written_for() {
    let Some(plane) = ControlPlane::shared() else {
        return;
    };
    let site = Site::new(plane, "install-versions").with_urls();
    let cel = |settings: Value| json!({"module": "builtin:cel", "settings": settings});
    let on_pods = "object.spec.metrics.all(m, m.type != 'Pods')";
    let specs = [
        cel(
            json!({"kinds": ["autoscaling/v2/HorizontalPodAutoscaler"], "validations": [{"name": "metric", "expression": on_pods}]}),
        ),
        // A wildcard beside it must not take the other version as it is.
        cel(
            json!({"validations": [{"name": "named", "expression": "object.metadata.name != 'bad'"}]}),
        ),
    ];
    let replica = site.replica(&site.port, &specs, &OWN_SECRET);
    replica.wait_until_registered();
    let create = |name: &str, metrics: &str| {
        let annotations = json!({"autoscaling.alpha.kubernetes.io/metrics": metrics});
        let autoscaler = json!({
            "metadata": {"name": name, "labels": {LABEL: site.name}, "annotations": annotations},
            "spec": {"maxReplicas": 2, "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "a"}},
        });
        let path = "/apis/autoscaling/v1/namespaces/default/horizontalpodautoscalers?dryRun=All";
        plane.api().post(path, &autoscaler)
    };
    let per_pod = r#"[{"type": "Pods", "pods": {"metricName": "m", "targetAverageValue": "1"}}]"#;
    eventually("the denial", || {
        create("a", per_pod).body.contains("p0/metric")
    });
    create("a", "[]").success();
    assert!(create("bad", "[]").body.contains("p1/named"));
    assert!(site.resources("Validating").contains(&"apps/*".to_owned()));
}

#[test]
fn an_admission_policy_is_registered_for_the_resources_that_it_names() {
    let Some(plane) = ControlPlane::shared() else {
        return;
    };
    plane.create(&crd("reef.usher.test"));
    let rule = json!({
        "apiGroups": ["", "reef.usher.test"], "apiVersions": ["v1"], "operations": ["CREATE"],
        "resources": ["octopodes", "pods", "pods/eviction"],
    });
    let spec = json!({"matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": "false"}]});
    let binding = json!({"spec": {"policyName": "p0", "validationActions": ["Deny"]}});
    let documents = json!([{"kind": "ValidatingAdmissionPolicy", "spec": spec}, binding]);
    let specs =
        [json!({"module": "builtin:imported-validator", "settings": {"documents": documents}})];
    let site = Site::new(plane, "install-resources");
    let _replica = site.replica(&site.port, &specs, &OWN_SECRET);
    let site = site.with_urls();
    let expected = ["/pods", "/pods/eviction", "reef.usher.test/octopodes"];
    eventually("the rules", || site.resources("Validating") == expected);

    let octopus = json!({
        "apiVersion": "reef.usher.test/v1", "kind": "Octopus", "metadata": {"name": "inky", "labels": {LABEL: site.name}},
    });
    let send = || {
        plane
            .api()
            .post("/apis/reef.usher.test/v1/octopodes?dryRun=All", &octopus)
    };
    eventually("the denial", || {
        send()
            .body
            .contains("p0/validation-0: failed expression: false")
    });
}
