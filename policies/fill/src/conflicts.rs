//! Values that would make an object invalid, or keep its Pods from starting, beside what is written.

use usher_sdk::prelude::*;
use usher_sdk::quantity::Quantity;

use crate::filling::{Past, text};
use crate::{CONTAINER_LISTS, Fill};

pub const HANDLERS: [&str; 4] = ["exec", "grpc", "httpGet", "tcpSocket"];
pub const PROBES: [&str; 3] = ["livenessProbe", "readinessProbe", "startupProbe"];
const HOST_NAMESPACES: [&str; 3] = ["hostIPC", "hostNetwork", "hostPID"];
const LINUX_ONLY: [&str; 5] = [
    "hostIPC",
    "hostPID",
    "hostUsers",
    "resources",
    "shareProcessNamespace",
];
const DEFAULT_GRACE_SECONDS: i64 = 30;
const APP_ARMOR: &str = "container.apparmor.security.beta.kubernetes.io/";

/// Declares what is read to fill each field of the settings.
pub fn declare(fill: &Fill, mut needs: Needs) -> Needs {
    let fields = fill.pod_spec.keys().chain(fill.containers.keys());
    for field in fields {
        let (of_pod, of_containers): (&[&str], &[&str]) = match &**field {
            "securityContext" => (
                &[
                    "hostIPC",
                    "hostNetwork",
                    "hostUsers",
                    "os",
                    "securityContext",
                ],
                &["securityContext"],
            ),
            "resources" => (&["os", "resources"], &["resources"]),
            "hostIPC" | "hostNetwork" | "hostPID" | "hostUsers" | "shareProcessNamespace" => (
                &[
                    "os",
                    "hostIPC",
                    "hostNetwork",
                    "hostPID",
                    "hostUsers",
                    "securityContext",
                    "shareProcessNamespace",
                ],
                &["ports", "securityContext", "volumeDevices"],
            ),
            "os" => (
                &[
                    "hostIPC",
                    "hostPID",
                    "hostUsers",
                    "resources",
                    "securityContext",
                    "shareProcessNamespace",
                ],
                &["securityContext"],
            ),
            "priorityClassName" => (&["priority"], &[]),
            "schedulingGates" => (&["nodeName"], &[]),
            "volumeMounts" => (
                &["volumes/*/name"],
                &["securityContext/privileged", "volumeDevices"],
            ),
            "lifecycle" | "livenessProbe" | "readinessProbe" | "resizePolicy" | "startupProbe" => (
                &["restartPolicy", "terminationGracePeriodSeconds"],
                &["restartPolicy", "ports"],
            ),
            _ => continue,
        };
        needs = needs.reads(of_pod.iter().map(|it| format!("template:/spec/{it}")));
        needs = needs.reads(CONTAINER_LISTS.iter().flat_map(|list| {
            of_containers
                .iter()
                .map(move |it| format!("template:/spec/{list}/*/{it}"))
        }));
    }
    let sets_app_armor = [&fill.pod_spec, &fill.containers].iter().any(|it| {
        it.get("securityContext")
            .is_some_and(|it| it.get("appArmorProfile").is_some())
    });
    needs = needs.reads(
        fill.pod_metadata
            .contains_key("labels")
            .then_some("/spec/selector"),
    );
    needs.reads(sets_app_armor.then_some("template:/metadata/annotations"))
}

/// Whether a template with this label would no longer match its workload's selector.
pub fn would_unselect(workload: Workload, key: &str, value: &Value) -> bool {
    let name = key.strip_prefix("batch.kubernetes.io/").unwrap_or(key);
    if workload.job_spec().is_some() && matches!(name, "controller-uid" | "job-name") {
        return true;
    }
    let selector = workload.object().at("spec/selector");
    let rules_out = |term: Node| match term.get("operator").text() {
        "DoesNotExist" => true,
        "NotIn" => term
            .get("values")
            .items()
            .any(|it| it.text() == text(value)),
        _ => false,
    };
    selector
        .get("matchExpressions")
        .items()
        .any(|term| term.get("key").text() == key && rules_out(term))
}

/// The pod's field that rules a sysctl out, since it would then be the node's.
fn host_namespace_of(sysctl: &str) -> Option<&'static str> {
    let name = sysctl.replace('/', ".");
    let is_ipc = ["kernel.shm", "kernel.msg", "kernel.sem", "fs.mqueue."]
        .iter()
        .any(|it| name.starts_with(it));
    (name.starts_with("net.").then_some("hostNetwork")).or(is_ipc.then_some("hostIPC"))
}

pub fn quantity(value: &Value) -> Option<Quantity> {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
        .parse()
        .ok()
}

/// Whether a request may stand beside a limit. Only some resources can be overcommitted.
pub fn fits(resource: &str, request: Option<Quantity>, limit: Option<Quantity>) -> bool {
    match (
        request,
        limit,
        matches!(resource, "cpu" | "ephemeral-storage" | "memory"),
    ) {
        (Some(request), Some(limit), true) => request <= limit,
        (Some(request), limit, false) => Some(request) == limit,
        _ => true,
    }
}

/// The pod that is being filled.
pub struct Around<'a> {
    pub fill: &'a Fill,
    pub workload: Workload<'a>,
    /// Of its spec.
    pub past: Past<'a>,
}

impl Around<'_> {
    fn spec(&self, field: &str) -> Node<'_> {
        self.workload.pod_spec().at(field)
    }

    fn containers(&self) -> impl Iterator<Item = Node<'_>> {
        CONTAINER_LISTS
            .into_iter()
            .flat_map(|list| self.spec(list).items())
    }

    fn is_windows(&self) -> bool {
        self.spec("os/name").text() == "windows"
    }

    fn is_for_other_os(&self, security_field: &str) -> bool {
        match security_field {
            "runAsNonRoot" => false,
            "windowsOptions" => self.spec("os/name").text() == "linux",
            _ => self.is_windows(),
        }
    }

    fn has_app_armor_annotation(&self) -> bool {
        (self
            .workload
            .template()
            .at("metadata/annotations")
            .entries())
        .any(|(key, _)| key.starts_with(APP_ARMOR))
    }

    /// A Pod's priority is 0 unless someone wrote it.
    pub fn takes_priority_class(&self) -> bool {
        let priority = self.spec("priority");
        !self.spec("priorityClassName").exists()
            && (!priority.exists() || self.workload.is_pod() && priority.as_i64() == Some(0))
    }

    /// A container's security setting, or else the pod's.
    fn effective<'n>(&'n self, container: Node<'n>, field: &str) -> Node<'n> {
        let own = container.get("securityContext").get(field);
        own.present()
            .unwrap_or(self.spec("securityContext").get(field))
    }

    /// The kubelet does not start a container that must not be root and is.
    fn would_not_start(&self, container: Node, field: &str, value: &Value) -> bool {
        match field {
            "runAsNonRoot" => {
                *value == true && self.effective(container, "runAsUser").as_i64() == Some(0)
            }
            "runAsUser" => *value == 0 && self.effective(container, "runAsNonRoot").is_true(),
            _ => false,
        }
    }

    pub fn clashes_in_pod(&self, path: &[&str], value: &Value) -> bool {
        let has_own_users = self.spec_flag("hostUsers") == Some(false);
        match *path {
            ["activeDeadlineSeconds"] => {
                self.workload.job_spec().is_none() && !self.workload.is_pod()
            }
            ["priorityClassName"] => self.past.is_new() && !self.takes_priority_class(),
            ["schedulingGates"] => self.spec("nodeName").exists(),
            ["hostUsers"] => {
                let needs_host = HOST_NAMESPACES.iter().any(|it| self.spec(it).is_true())
                    || self.containers().any(|it| it.get("volumeDevices").exists());
                self.is_windows() || *value == false && needs_host
            }
            ["shareProcessNamespace"] => {
                self.is_windows() || *value == true && self.spec("hostPID").is_true()
            }
            [field @ ("hostIPC" | "hostNetwork")]
                if (self.spec("securityContext/sysctls").items())
                    .any(|it| host_namespace_of(it.get("name").text()) == Some(field)) =>
            {
                true
            }
            ["securityContext", "sysctls"]
                if host_namespace_of(text(&value["name"]))
                    .is_some_and(|it| self.spec(it).is_true()) =>
            {
                true
            }
            ["hostPID"] if self.spec("shareProcessNamespace").is_true() => true,
            ["hostIPC" | "hostPID"] => has_own_users || self.is_windows(),
            ["hostNetwork"] => {
                let is_mapped = |port: Node| {
                    port.get("hostPort").exists()
                        && port.get("hostPort") != port.get("containerPort")
                };
                has_own_users
                    || self
                        .containers()
                        .any(|it| it.get("ports").items().any(is_mapped))
            }
            ["os"]
                if value["name"] == "windows"
                    && LINUX_ONLY.iter().any(|it| self.spec(it).exists()) =>
            {
                true
            }
            ["os"] => {
                let contexts = self
                    .containers()
                    .map(|it| it.get("securityContext"))
                    .chain([self.spec("securityContext")]);
                let mut fields = contexts
                    .flat_map(Node::entries)
                    .map(|it| it.0)
                    .filter(|it| *it != "runAsNonRoot");
                fields.any(|field| (field == "windowsOptions") != (value["name"] == "windows"))
            }
            ["securityContext", "appArmorProfile"] if self.has_app_armor_annotation() => true,
            ["securityContext", field, ..] => {
                let mut inheriting = self
                    .containers()
                    .filter(|it| !it.get("securityContext").get(field).exists());
                self.is_for_other_os(field)
                    || inheriting.any(|it| self.would_not_start(it, field, value))
            }
            // A budget for the whole pod has to cover its containers' own.
            ["resources", _, _] => {
                self.is_windows()
                    || !self.spec("resources").is_empty()
                    || self.containers().any(|it| !it.get("resources").is_empty())
            }
            _ => false,
        }
    }

    /// Whether `hostUsers: false` is written, or is being filled in.
    fn has_own_users(&self) -> bool {
        let filled = || {
            let value = self
                .past
                .get("hostUsers")
                .value(self.fill.pod_spec.get("hostUsers")?)?;
            value
                .as_bool()
                .filter(|_| !self.clashes_in_pod(&["hostUsers"], &value))
        };
        self.spec_flag("hostUsers").or_else(filled) == Some(false)
    }

    /// None unless it is declared and set.
    fn spec_flag(&self, field: &str) -> Option<bool> {
        let mut fields = self.workload.pod_spec().declared_entries();
        fields.find(|it| it.0 == field)?.1.as_bool()
    }

    fn has_volume(&self, name: &str) -> bool {
        let mut filled = self
            .fill
            .pod_spec
            .get("volumes")
            .and_then(Value::as_array)
            .into_iter()
            .flatten();
        self.spec("volumes")
            .items()
            .any(|it| it.get("name").text() == name)
            || filled.any(|it| it["name"] == name)
                && (self.past.is_new() || !self.past.get("volumes").named(name).is_new())
    }

    pub fn clashes_in_container(
        &self,
        list: &str,
        container: Node,
        path: &[&str],
        value: &Value,
    ) -> bool {
        let runs_once =
            || list == "initContainers" && container.get("restartPolicy").text() != "Always";
        match *path {
            [
                "lifecycle" | "livenessProbe" | "readinessProbe" | "resizePolicy" | "startupProbe",
                ..,
            ] if runs_once() => true,
            ["lifecycle", _] => {
                let grace = self.spec("terminationGracePeriodSeconds").as_i64();
                value["sleep"]["seconds"].as_i64() > grace.or(Some(DEFAULT_GRACE_SECONDS))
            }
            ["resizePolicy"] => {
                value["restartPolicy"] != "NotRequired"
                    && self.spec("restartPolicy").text() == "Never"
            }
            [probe] if PROBES.contains(&probe) => HANDLERS.iter().all(|it| value.get(it).is_none()),
            [probe, handler] if PROBES.contains(&probe) && HANDLERS.contains(&handler) => {
                let lacks = |port| {
                    container
                        .get("ports")
                        .items()
                        .all(|it| it.get("name").text() != port)
                };
                container.get(probe).exists() || value["port"].as_str().is_some_and(lacks)
            }
            ["volumeMounts"] => {
                let is_taken = |it: Node| {
                    it.get("name").text() == text(&value["name"])
                        || it.get("devicePath").text() == text(&value["mountPath"])
                };
                !self.has_volume(text(&value["name"]))
                    || value["mountPropagation"] == "Bidirectional"
                        && !container.at("securityContext/privileged").is_true()
                    || container.get("volumeDevices").items().any(is_taken)
            }
            ["resources", side, resource] => {
                let past = self.past.get(list).named(container.get("name").text());
                self.clashes_in_resources(container, past, side == "limits", resource, value)
            }
            ["securityContext", field, ..] => {
                self.is_for_other_os(field)
                    || self.clashes_in_security(container, field, path.len(), value)
            }
            _ => false,
        }
    }

    fn clashes_in_resources(
        &self,
        container: Node,
        past: Past,
        is_limit: bool,
        resource: &str,
        value: &Value,
    ) -> bool {
        let written =
            |of: Node, side: &str| Quantity::from_node(of.get(side).get(resource).present()?).ok();
        let (own, filled) = (container.get("resources"), quantity(value));
        let example = self
            .fill
            .containers
            .get("resources")
            .and_then(|it| it["limits"].get(resource));
        let past_resources = past.get("resources");
        let past = past_resources.get("limits").get(resource);
        let filled_limit = example.and_then(|it| quantity(&past.value(it)?));
        let has_budget = ["limits", "requests"]
            .iter()
            .any(|side| written(self.spec("resources"), side).is_some());
        let example = self
            .fill
            .containers
            .get("resources")
            .unwrap_or(&Value::Null);
        let has = |name: &&str| {
            let is_filled = |side: &str| {
                past_resources
                    .get(side)
                    .get(name)
                    .value(&example[side][name])
                    .is_some_and(|it| !it.is_null())
            };
            ["limits", "requests"]
                .iter()
                .any(|side| own.get(side).get(name).exists() || is_filled(side))
        };
        has_budget
            || resource.starts_with("hugepages-") && !["cpu", "memory"].iter().any(has)
            || match is_limit {
                true => !fits(resource, written(own, "requests"), filled),
                false => !fits(resource, filled, written(own, "limits").or(filled_limit)),
            }
    }

    fn clashes_in_security(
        &self,
        container: Node,
        field: &str,
        depth: usize,
        value: &Value,
    ) -> bool {
        let (own, of_pod) = (
            container.get("securityContext"),
            self.spec("securityContext").get(field),
        );
        let is_admin = |capability: &str| capability.trim_start_matches("CAP_") == "SYS_ADMIN";
        let cannot_escalate = own.get("allowPrivilegeEscalation").as_bool() == Some(false);
        // A container's value would override the one that is written for its pod.
        let overrides = of_pod.exists() && (depth > 2 || of_pod.to_value() != *value);
        overrides
            || match field {
                "allowPrivilegeEscalation" => {
                    *value == false
                        && (own.get("privileged").is_true()
                            || own
                                .at("capabilities/add")
                                .items()
                                .any(|it| is_admin(it.text())))
                }
                "procMount" => *value == "Unmasked" && !self.has_own_users(),
                "privileged" => *value == true && cannot_escalate,
                "capabilities" => {
                    cannot_escalate
                        && value
                            .as_array()
                            .into_iter()
                            .flatten()
                            .any(|it| is_admin(text(it)))
                }
                "appArmorProfile" => self.has_app_armor_annotation(),
                _ => self.would_not_start(container, field, value),
            }
    }
}
