//! Ingresses.

use usher_sdk::label;
use usher_sdk::prelude::*;

use super::addresses::address;
use crate::pod::rule::Rule;
use crate::syntax::{DNS_SUBDOMAIN, PATH_SEGMENT, PORT_NAME, Syntax};

const HOST: Syntax = Syntax {
    accepts: |text| {
        text.len() <= 253 && label::is_subdomain(text.strip_prefix("*.").unwrap_or(text))
    },
    wanted: "use a host name in lower case, such as example.com or *.example.com",
};

const PLAIN_PATH: Syntax = Syntax {
    accepts: |text| {
        let has_detour = ["//", "/./", "/../", "%2f", "%2F"]
            .iter()
            .any(|it| text.contains(it));
        text.starts_with('/') && !has_detour && !text.ends_with("/.") && !text.ends_with("/..")
    },
    wanted: "use a path that starts with '/', without '//', '%2F' or a step of '.' or '..'",
};

const ANY_PATH: Syntax = Syntax {
    accepts: |text| text.starts_with('/'),
    wanted: "use a path that starts with '/'",
};

pub fn check(request: &Request, rule: &mut Rule) {
    let spec = request.object().get("spec");
    match spec.get("defaultBackend").present() {
        Some(backend) => check_backend(request, backend, rule),
        None if spec.get("rules").is_empty() => {
            rule.deny(spec.get("rules"), "add rules or a defaultBackend")
        }
        None => {}
    }
    for entry in spec.get("rules").items() {
        rule.form(entry.get("host"), &HOST);
        if address(entry.get("host").text()).is_some() {
            rule.deny(entry.get("host"), "use a host name, not an IP address");
        }
        if entry.get("http").exists() {
            rule.require(entry.at("http/paths"));
        }
        entry
            .at("http/paths")
            .items()
            .for_each(|path| check_path(request, path, rule));
    }
    for tls in spec.get("tls").items() {
        tls.get("hosts")
            .items()
            .for_each(|host| rule.form_if_present(host, &HOST));
        rule.form(tls.get("secretName"), &DNS_SUBDOMAIN);
    }
    let class = spec.get("ingressClassName");
    rule.form_if_present(class, &DNS_SUBDOMAIN);
    let annotation = request
        .object()
        .at("metadata/annotations")
        .get("kubernetes.io/ingress.class");
    if request.old_object().is_none()
        && class.exists()
        && annotation.exists()
        && class.text() != annotation.text()
    {
        rule.deny(
            annotation,
            "remove the annotation, or make it the same as ingressClassName",
        );
    }
}

fn check_path(request: &Request, entry: Node, rule: &mut Rule) {
    rule.required_choice(
        entry.get("pathType"),
        &["Exact", "Prefix", "ImplementationSpecific"],
    );
    match entry.get("pathType").text() {
        "Exact" | "Prefix" => rule.required_form(entry.get("path"), &PLAIN_PATH),
        _ => rule.form(entry.get("path"), &ANY_PATH),
    }
    check_backend(request, entry.get("backend"), rule);
}

fn check_backend(request: &Request, backend: Node, rule: &mut Rule) {
    rule.exactly_one(backend, &["service", "resource"], &[]);
    if let Some(service) = backend.get("service").present() {
        let port = service.get("port");
        rule.required_form(service.get("name"), super::service_name(request));
        rule.exactly_one(port, &["name", "number"], &[]);
        rule.form(port.get("name"), &PORT_NAME);
        rule.range(port.get("number"), 1..=65_535);
    }
    if let Some(resource) = backend.get("resource").present() {
        rule.form_if_present(resource.get("apiGroup"), &DNS_SUBDOMAIN);
        rule.required_form(resource.get("kind"), &PATH_SEGMENT);
        rule.required_form(resource.get("name"), &PATH_SEGMENT);
    }
}
