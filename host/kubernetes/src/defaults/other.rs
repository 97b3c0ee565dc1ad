//! Defaults of the common kinds that are not workloads.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::{Fields, volume};

const RBAC: &str = "rbac.authorization.k8s.io";

pub(super) fn apply(object: &mut Value) {
    let text = |key: &str| object[key].as_str().unwrap_or_default();
    match (text("apiVersion"), text("kind")) {
        ("v1", "LimitRange") => object.each("spec/limits/*", &mut limits),
        ("v1", "Namespace") => namespace(object),
        ("v1", "PersistentVolumeClaim") => volume::stored_claim(object),
        ("v1", "Secret") => secret(object),
        ("v1", "Service") => service(object),
        ("autoscaling/v1", "HorizontalPodAutoscaler") => {
            object.each("spec", &mut |spec| spec.fill("minReplicas", 1))
        }
        ("autoscaling/v2", "HorizontalPodAutoscaler") => object.each("spec", &mut autoscaler),
        ("networking.k8s.io/v1", "NetworkPolicy") => object.each("spec", &mut network_policy),
        ("rbac.authorization.k8s.io/v1", "RoleBinding" | "ClusterRoleBinding") => binding(object),
        _ => {}
    }
}

fn limits(item: &mut Value) {
    if item["type"] != "Container" {
        return;
    }
    for (from, to) in [
        ("max", "default"),
        ("default", "defaultRequest"),
        ("min", "defaultRequest"),
    ] {
        item.fill_members(to, &item[from].clone());
    }
}

fn namespace(object: &mut Value) {
    object.each("metadata", &mut |metadata| {
        if let Some(name) = metadata.get("name").cloned()
            && let Some(labels) = metadata.ensure("labels")
        {
            labels["kubernetes.io/metadata.name"] = name;
        }
    });
    object.each("status", &mut |status| status.fill_zero("phase", "Active"));
}

fn secret(object: &mut Value) {
    object.fill_zero("type", "Opaque");
    let Some(Value::Object(plain)) = object.remove("stringData") else {
        return;
    };
    for (key, value) in plain {
        if let (Some(text), Some(data)) = (value.as_str(), object.ensure("data")) {
            data[key] = BASE64_STANDARD.encode(text).into();
        }
    }
}

fn service(object: &mut Value) {
    object.each("spec", &mut |spec| {
        spec.fill_zero("type", "ClusterIP");
        session_affinity(spec);
        traffic_policies(spec);
        spec.each("ports/*", &mut |port| {
            port.fill_zero("protocol", "TCP");
            if port["targetPort"].is_null() || port["targetPort"] == 0 || port["targetPort"] == "" {
                port["targetPort"] = port["port"].clone();
            }
        });
    });
    if object["spec"]["type"] == "LoadBalancer" {
        object.each("status/loadBalancer/ingress/*", &mut |ingress| {
            if ingress["ip"].is_string() {
                ingress.fill("ipMode", "VIP");
            }
        });
    }
}

fn session_affinity(spec: &mut Value) {
    spec.fill_zero("sessionAffinity", "None");
    if spec["sessionAffinity"] == "None" {
        spec.remove("sessionAffinityConfig");
    } else if spec["sessionAffinity"] == "ClientIP"
        && let Some(config) = spec.ensure("sessionAffinityConfig")
        && let Some(client) = config.ensure("clientIP")
    {
        client.fill("timeoutSeconds", 10_800);
    }
}

fn traffic_policies(spec: &mut Value) {
    let has_address = spec["type"] == "ClusterIP" && spec["externalIPs"].get(0).is_some();
    if has_address || spec["type"] == "NodePort" || spec["type"] == "LoadBalancer" {
        spec.fill_zero("externalTrafficPolicy", "Cluster");
    }
    if spec["type"] != "ExternalName" {
        spec.fill("internalTrafficPolicy", "Cluster");
    }
    if spec["type"] == "LoadBalancer" {
        spec.fill("allocateLoadBalancerNodePorts", true);
    }
}

fn autoscaler(spec: &mut Value) {
    let target = json!({"type": "Utilization", "averageUtilization": 80});
    spec.fill("minReplicas", 1);
    spec.fill(
        "metrics",
        json!([{"type": "Resource", "resource": {"name": "cpu", "target": target}}]),
    );
    let policy = |kind, value| json!({"type": kind, "value": value, "periodSeconds": 15});
    spec.each("behavior", &mut |behavior| {
        if let Some(up) = behavior.ensure("scaleUp") {
            up.fill("stabilizationWindowSeconds", 0);
            up.fill("selectPolicy", "Max");
            up.fill("policies", [policy("Pods", 4), policy("Percent", 100)]);
        }
        if let Some(down) = behavior.ensure("scaleDown") {
            down.fill("selectPolicy", "Max");
            down.fill("policies", [policy("Percent", 100)]);
        }
    });
}

fn network_policy(spec: &mut Value) {
    for ports in ["ingress/*/ports/*", "egress/*/ports/*"] {
        spec.each(ports, &mut |port| port.fill("protocol", "TCP"));
    }
    let has_egress = spec["egress"].get(0).is_some();
    spec.fill(
        "policyTypes",
        &["Ingress", "Egress"][..=usize::from(has_egress)],
    );
}

fn binding(object: &mut Value) {
    object.each("roleRef", &mut |role| role.fill_zero("apiGroup", RBAC));
    object.each("subjects/*", &mut |subject| {
        if subject["kind"] == "User" || subject["kind"] == "Group" {
            subject.fill_zero("apiGroup", RBAC);
        }
    });
}
