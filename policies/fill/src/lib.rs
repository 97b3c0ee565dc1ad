mod conflicts;
mod example;
mod filling;
mod trial;

use serde_json::Map;
use usher_sdk::defaults::{self, Scope};
use usher_sdk::pointer;
use usher_sdk::prelude::*;

use crate::conflicts::Around;
use crate::filling::{Filling, Past};

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
const CONTAINER_LISTS: [&str; 2] = ["initContainers", "containers"];

/// Fills in what a workload leaves out, by example.
///
/// ```yaml
/// metadata: {labels: {tier: standard}}
/// podSpec: {securityContext: {runAsNonRoot: true}, tolerations: [{key: spot, operator: Exists}]}
/// containers: {resources: {requests: {cpu: 50m}}, env: [{name: TZ, value: UTC}]}
/// ```
///
/// Maps are filled key by key. A list with a key, such as `env` by name and `tolerations`
/// by key and effect, gains the missing entries at its end. Any other list is filled only
/// if it is absent. A value that would clash with what is written, as a request above a
/// limit would, is left out.
///
/// An update gets back the stored values that it omits, and only a container that it adds
/// is filled anew. `metadata` also goes on any other kind that the Policy's `match.kinds` names.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
struct Fill {
    /// The object's own `labels` and `annotations`.
    metadata: Map<String, Value>,
    /// The same, of the pod template or the Pod.
    pod_metadata: Map<String, Value>,
    /// Fields of the pod spec.
    pod_spec: Map<String, Value>,
    /// Fields of each container, init containers too.
    containers: Map<String, Value>,
    /// `pods` leaves templates alone.
    scope: Scope,
}

impl Policy for Fill {
    const PHASE: Phase = Phase::Mutate;

    fn configure(&mut self) -> Result<Needs, String> {
        let needs = example::check(self)?;
        Ok(self.declare(needs))
    }

    fn evaluate(&self, request: &Request, reply: &mut Reply) {
        let (object, old) = (request.object(), request.old_object());
        let workload = request.workload();
        let is_skipped = match workload {
            Some(_) => defaults::target(request).is_none(),
            None => {
                object
                    .at("metadata/annotations")
                    .get(defaults::OPT_OUT)
                    .text()
                    == "skip"
            }
        };
        if is_skipped {
            return;
        }
        let applied = old.and_then(|it| it.at("metadata/annotations").get(LAST_APPLIED).as_str());
        let applied: Value = applied.and_then(|it| it.parse().ok()).unwrap_or_default();
        let past = Past::of(old, &applied);
        Filling::new(reply, &|_, _| false).map(
            &self.metadata,
            object.get("metadata"),
            past.get("metadata"),
        );
        let fills_spec = !self.pod_spec.is_empty() || !self.containers.is_empty();
        if let Some(workload) = workload.filter(|it| it.is_pod() || self.scope == Scope::All) {
            let past =
                pointer::segments(workload.template_path()).fold(past, |it, key| it.get(&key));
            if !self.pod_metadata.is_empty() {
                self.fill_pod_metadata(workload, past.get("metadata"), reply);
            }
            if fills_spec {
                self.fill_pod_spec(workload, past.get("spec"), reply);
            }
        }
    }
}

impl Fill {
    fn declare(&self, mut needs: Needs) -> Needs {
        let keys = |part: &Map<String, Value>, root: &str| {
            Vec::from_iter(part.keys().map(|key| pointer::join(root, key)))
        };
        needs = needs
            .writes(keys(&self.metadata, "/metadata"))
            .writes(keys(&self.pod_metadata, "template:/metadata"))
            .writes(keys(&self.pod_spec, "template:/spec"))
            .reads([pointer::join("/metadata/annotations", LAST_APPLIED)]);
        for list in CONTAINER_LISTS
            .iter()
            .filter(|_| !self.containers.is_empty())
        {
            let root = format!("template:/spec/{list}/*");
            needs = needs
                .writes(keys(&self.containers, &root))
                .reads([root + "/name"]);
        }
        if self.pod_spec.contains_key("priorityClassName") {
            needs = needs.writes(["template:/spec/priority", "template:/spec/preemptionPolicy"]);
        }
        needs.named_kinds = !self.metadata.is_empty();
        // Another policy may yet add the volume that a mount needs.
        needs.reinvoked = self.containers.contains_key("volumeMounts");
        conflicts::declare(self, needs)
    }

    fn fill_pod_metadata(&self, workload: Workload, past: Past, reply: &mut Reply) {
        let mut example = self.pod_metadata.clone();
        // A Pod is its own template, and its `metadata` has been filled.
        if workload.is_pod() {
            example = filling::without(example, &self.metadata);
        }
        let clashes = |path: &[&str], value: &Value| match *path {
            ["labels", key] => conflicts::would_unselect(workload, key, value),
            _ => false,
        };
        Filling::new(reply, &clashes).map(&example, workload.template().get("metadata"), past);
    }

    fn fill_pod_spec(&self, workload: Workload, past: Past, reply: &mut Reply) {
        let spec = workload.pod_spec();
        let around = Around {
            fill: self,
            workload,
            past,
        };
        Filling::new(reply, &|path, value| around.clashes_in_pod(path, value)).map(
            &self.pod_spec,
            spec,
            past,
        );
        // The API server has given a Pod the priority of no class. It works it out again if that is gone.
        if workload.is_pod()
            && past.is_new()
            && self.pod_spec.contains_key("priorityClassName")
            && around.takes_priority_class()
        {
            reply.remove(spec.get("priority"));
            if !self.pod_spec.contains_key("preemptionPolicy") {
                reply.remove(spec.get("preemptionPolicy"));
            }
        }
        for list in CONTAINER_LISTS
            .into_iter()
            .filter(|_| !self.containers.is_empty())
        {
            for container in spec.get(list).items() {
                let clashes = |path: &[&str], value: &Value| {
                    around.clashes_in_container(list, container, path, value)
                };
                let past = past.get(list).named(container.get("name").text());
                Filling::new(reply, &clashes).map(&self.containers, container, past);
            }
        }
    }
}

export!(Fill);
