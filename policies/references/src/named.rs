//! The objects and keys without which a workload's Pods cannot start.

use usher_sdk::prelude::*;

#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
pub enum Kind {
    ConfigMap,
    Secret,
    Claim,
    Account,
}

impl Kind {
    pub fn qualified(self) -> &'static str {
        match self {
            Self::ConfigMap => "core/ConfigMap",
            Self::Secret => "core/Secret",
            Self::Claim => "core/PersistentVolumeClaim",
            Self::Account => "core/ServiceAccount",
        }
    }

    pub fn name(self) -> &'static str {
        self.qualified().trim_start_matches("core/")
    }

    pub fn rule(self) -> &'static str {
        match self {
            Self::ConfigMap => "config-map",
            Self::Secret => "secret",
            Self::Claim => "persistent-volume-claim",
            Self::Account => "service-account",
        }
    }
}

/// A field that names an object, or a key of one.
pub struct Reference<'a> {
    kind: Kind,
    pub rule: &'static str,
    pub name: Node<'a>,
    pub key: Option<Node<'a>>,
}

impl<'a> Reference<'a> {
    /// What it asks for, wherever it is written.
    pub fn target(&self) -> (Kind, &'a str, Option<&'a str>) {
        (self.kind, self.name.text(), self.key.map(Node::text))
    }

    fn is_provided(&self) -> bool {
        matches!(
            self.target(),
            (Kind::Account, "default", _)
                | (Kind::ConfigMap, "kube-root-ca.crt", None | Some("ca.crt"))
        )
    }
}

/// Declares what this module reads, and the least that a lookup must return.
pub fn declare(needs: Needs, secrets: bool) -> Needs {
    let spec = [
        "serviceAccountName",
        "serviceAccount",
        "imagePullSecrets",
        "volumes/*/name",
        "volumes/*/configMap",
        "volumes/*/secret",
        "volumes/*/persistentVolumeClaim/claimName",
        "volumes/*/projected/sources/*/configMap",
        "volumes/*/projected/sources/*/secret",
        "volumes/*/csi/nodePublishSecretRef",
    ];
    let lookup = |kind: Kind, path| LookupNeed::kind(kind.qualified()).reads([path]);
    let needs = needs
        .reads(spec.map(|field| ["template:/spec/", field].concat()))
        .reads(["/spec/volumeClaimTemplates/*/metadata/name"])
        .reads_containers([
            "env/*/valueFrom/configMapKeyRef",
            "env/*/valueFrom/secretKeyRef",
            "envFrom",
        ])
        .looks_up(lookup(Kind::ConfigMap, "/keys"))
        .looks_up(lookup(Kind::Claim, "/metadata/name"))
        .looks_up(lookup(Kind::Account, "/metadata/name"));
    match secrets {
        true => needs.looks_up(lookup(Kind::Secret, "/keys")),
        false => needs,
    }
}

/// Everything that the workload needs someone to have created.
pub fn by(workload: Workload<'_>) -> Vec<Reference<'_>> {
    let mut named = Named(Vec::new());
    let spec = workload.pod_spec();
    let accounts = ["serviceAccountName", "serviceAccount"].map(|key| spec.get(key));
    if let Some(name) = accounts.into_iter().find(|name| !name.is_empty()) {
        named.add(Kind::Account, name, None);
    }
    for name in spec
        .get("imagePullSecrets")
        .items()
        .map(|entry| entry.get("name"))
    {
        named.0.push(Reference {
            kind: Kind::Secret,
            rule: "pull-secret",
            name,
            key: None,
        });
    }
    for container in workload.all_containers() {
        named.environment(container);
    }
    for volume in spec.get("volumes").items() {
        if !is_from_claim_template(workload, volume) {
            named.volume(volume);
        }
    }
    // An empty name or key is malformed rather than missing.
    let is_blank = |r: &Reference| matches!(r.target(), (_, "", _) | (_, _, Some("")));
    named
        .0
        .retain(|reference| !is_blank(reference) && !reference.is_provided());
    named.0
}

struct Named<'a>(Vec<Reference<'a>>);

impl<'a> Named<'a> {
    fn add(&mut self, kind: Kind, name: Node<'a>, key: Option<Node<'a>>) {
        let rule = kind.rule();
        self.0.push(Reference {
            kind,
            rule,
            name,
            key,
        });
    }

    /// A ConfigMap or Secret, with the `key` or `items` that are picked from it.
    fn source(&mut self, kind: Kind, source: Option<Node<'a>>, name_field: &str) {
        let Some(source) = source.filter(|source| !source.get("optional").is_true()) else {
            return;
        };
        let name = source.get(name_field);
        self.add(kind, name, None);
        let pickers = source.get("items").items().chain([source]);
        for key in pickers.filter_map(|picker| picker.find(["key"])) {
            self.add(kind, name, Some(key));
        }
    }

    fn environment(&mut self, container: Node<'a>) {
        for from in container
            .get("env")
            .items()
            .filter_map(|variable| variable.find(["valueFrom"]))
        {
            self.source(Kind::ConfigMap, from.find(["configMapKeyRef"]), "name");
            self.source(Kind::Secret, from.find(["secretKeyRef"]), "name");
        }
        for from in container.get("envFrom").items() {
            self.source(Kind::ConfigMap, from.find(["configMapRef"]), "name");
            self.source(Kind::Secret, from.find(["secretRef"]), "name");
        }
    }

    fn volume(&mut self, volume: Node<'a>) {
        self.source(Kind::ConfigMap, volume.find(["configMap"]), "name");
        self.source(Kind::Secret, volume.find(["secret"]), "secretName");
        self.source(
            Kind::Secret,
            volume.find(["csi", "nodePublishSecretRef"]),
            "name",
        );
        for source in volume.at("projected/sources").items() {
            self.source(Kind::ConfigMap, source.find(["configMap"]), "name");
            self.source(Kind::Secret, source.find(["secret"]), "name");
        }
        if let Some(name) = volume.find(["persistentVolumeClaim", "claimName"]) {
            self.add(Kind::Claim, name, None);
        }
    }
}

/// A StatefulSet replaces the volume that has a claim template's name, and
/// creates the claims `<template>-<set>-<ordinal>`.
fn is_from_claim_template(workload: Workload, volume: Node) -> bool {
    if workload.kind() != WorkloadKind::StatefulSet {
        return false;
    }
    let set = workload.metadata().get("name").text();
    let claim = volume.at("persistentVolumeClaim/claimName").text();
    let templates = workload.spec().get("volumeClaimTemplates").items();
    templates
        .map(|template| template.at("metadata/name").text())
        .any(|template| {
            let ordinal = claim.strip_prefix(&format!("{template}-{set}-"));
            template == volume.get("name").text()
                || ordinal.is_some_and(|n| n.parse::<u32>().is_ok())
        })
}
