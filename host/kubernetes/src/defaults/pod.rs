//! Defaults of a pod spec and its containers.

use serde_json::Value;

use super::{Fields, volume};

pub(super) fn apply(spec: &mut Value) {
    spec.fill_zero("restartPolicy", "Always");
    spec.fill("terminationGracePeriodSeconds", 30);
    spec.fill_zero("dnsPolicy", "ClusterFirst");
    spec.ensure("securityContext");
    spec.fill_zero("schedulerName", "default-scheduler");
    service_account(spec);
    for list in ["initContainers/*", "containers/*", "ephemeralContainers/*"] {
        spec.each(list, &mut container);
    }
    spec.each("volumes/*", &mut volume::apply);
}

/// What a Pod gets and a template does not.
pub(super) fn apply_to_running(spec: &mut Value) {
    spec.fill("enableServiceLinks", true);
    let host_network = spec["hostNetwork"] == true;
    for list in ["initContainers/*", "containers/*"] {
        spec.each(list, &mut |container| {
            container.each("resources", &mut request_the_limits);
            if host_network {
                container.each("ports/*", &mut publish);
            }
        });
    }
}

/// `serviceAccount` is an old name for `serviceAccountName`, which wins.
fn service_account(spec: &mut Value) {
    let keys = ["serviceAccountName", "serviceAccount"];
    let name = keys
        .iter()
        .find_map(|key| spec.get(key)?.as_str().filter(|name| !name.is_empty()));
    if let Some(name) = name.map(Value::from) {
        spec.fill_zero("serviceAccountName", name.clone());
        spec["serviceAccount"] = name;
    }
}

fn container(container: &mut Value) {
    container.ensure("resources");
    container.fill_zero("terminationMessagePath", "/dev/termination-log");
    container.fill_zero("terminationMessagePolicy", "File");
    let policy = pull_policy(
        container
            .get("image")
            .and_then(Value::as_str)
            .unwrap_or_default(),
    );
    container.fill_zero("imagePullPolicy", policy);
    container.each("ports/*", &mut |port| port.fill_zero("protocol", "TCP"));
    container.each("env/*/valueFrom", &mut volume::field_source);
    for name in ["livenessProbe", "readinessProbe", "startupProbe"] {
        container.each(name, &mut probe);
    }
    for hook in ["lifecycle/postStart/httpGet", "lifecycle/preStop/httpGet"] {
        container.each(hook, &mut http_get);
    }
}

fn pull_policy(image: &str) -> &'static str {
    let name = image.split('@').next().unwrap_or(image);
    let last = name.rsplit('/').next().unwrap_or(name);
    let is_latest = match last.split_once(':') {
        Some((_, tag)) => tag == "latest",
        None => !image.contains('@'),
    };
    // A reference that the server cannot parse has no tag.
    let parses = !name.split('/').any(str::is_empty)
        && !last.contains(|c: char| c.is_ascii_uppercase())
        && image
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "._-/:@[]".contains(c));
    if is_latest && parses {
        "Always"
    } else {
        "IfNotPresent"
    }
}

fn probe(probe: &mut Value) {
    probe.fill_zero("timeoutSeconds", 1);
    probe.fill_zero("periodSeconds", 10);
    probe.fill_zero("successThreshold", 1);
    probe.fill_zero("failureThreshold", 3);
    probe.each("httpGet", &mut http_get);
    probe.each("grpc", &mut |grpc| grpc.fill("service", ""));
}

fn http_get(action: &mut Value) {
    action.fill_zero("path", "/");
    action.fill_zero("scheme", "HTTP");
}

fn request_the_limits(resources: &mut Value) {
    let limits = resources.get("limits").and_then(Value::as_object).cloned();
    for (name, quantity) in limits.unwrap_or_default() {
        if let Some(requests) = resources.ensure("requests") {
            requests.fill(&name, quantity);
        }
    }
}

fn publish(port: &mut Value) {
    if let Some(number) = port.get("containerPort").and_then(Value::as_i64) {
        port.fill_zero("hostPort", number);
    }
}
