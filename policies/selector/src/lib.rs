use usher_sdk::WorkloadKind::{
    DaemonSet, Deployment, ReplicaSet, ReplicationController, StatefulSet,
};
use usher_sdk::defaults::{self, Filling};
use usher_sdk::label;
use usher_sdk::prelude::*;

const KINDS: [WorkloadKind; 5] = [
    Deployment,
    ReplicaSet,
    ReplicationController,
    DaemonSet,
    StatefulSet,
];

/// Gives a workload that has no selector one of its own.
///
/// An absent or empty selector becomes
/// `workload.user.cattle.io/workloadselector: <kind>-<namespace>-<name>`, and
/// the workload and its template get the same label. If either has that label
/// already, the selector takes its value. Pods, Jobs and CronJobs are left
/// alone.
///
/// An update that omits the selector or its label gets the stored one back.
///
/// Advice `generated` gives the lines to paste into the manifest, since a
/// selector is permanent. Advice `copied` says that a written value names
/// another workload, as it does in a copied manifest.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Selector {
    /// The key of the label.
    #[serde(default = "default_key")]
    label_key: String,
}

fn default_key() -> String {
    "workload.user.cattle.io/workloadselector".to_owned()
}

impl Policy for Selector {
    const PHASE: Phase = Phase::Mutate;

    fn configure(&mut self) -> Result<Needs, String> {
        label::check_key(&self.label_key)?;
        let writes = [
            "/spec/selector",
            "/metadata/labels",
            "template:/metadata/labels",
        ];
        Ok(defaults::needs(KINDS)
            .rules(["generated", "copied"])
            .writes(writes))
    }

    fn evaluate(&self, request: &Request, reply: &mut Reply) {
        let Some((workload, old)) = defaults::target(request) else {
            return;
        };
        let prefix = [&kind_prefix(workload.kind()), request.namespace(), "-"].concat();
        let is_own = |value: &str| label::is_from_name(request, &prefix, value);
        match old {
            Some(old) => self.restore(workload, old, &is_own, reply),
            None if has_selector(workload) => {}
            None => self.generate(request, workload, &prefix, reply),
        }
        self.advise_if_copied(workload, old, &is_own, reply);
    }
}

impl Selector {
    fn generate(&self, request: &Request, workload: Workload, prefix: &str, reply: &mut Reply) {
        let key = self.label_key.as_str();
        let generated = label::from_name(request, prefix);
        let written = [workload.template_labels(), workload.labels()]
            .into_iter()
            .find_map(|labels| labels.get(key).as_str());
        let Some(value) = written.or(generated.as_deref()) else {
            return;
        };
        for map in label_maps(workload) {
            let mut labels = Filling::new(map);
            labels.fill(key, value);
            labels.write(reply);
        }

        let label = format!("{key}: {value:?}");
        let selector = match workload.kind() {
            ReplicationController => format!("selector: {{{label}}}"),
            _ => format!("selector: {{matchLabels: {{{label}}}}}"),
        };
        let message = if request.name().is_empty() && written.is_none() {
            format!(
                "generated `{selector}` for this object alone; with generateName, keep it out of the manifest"
            )
        } else {
            format!(
                "a selector is permanent, so paste the generated one into the manifest: `{selector}` under spec, and `{label}` under spec.template.metadata.labels"
            )
        };
        reply.advise("generated", workload.spec().get("selector"), message);
    }

    fn restore(
        &self,
        workload: Workload,
        old: Workload,
        is_own: &dyn Fn(&str) -> bool,
        reply: &mut Reply,
    ) {
        let omitted = !has_selector(workload);
        if omitted && has_selector(old) {
            reply.set(workload.spec().get("selector"), old.spec().get("selector"));
        }
        let mut labels = Filling::new(workload.labels());
        let mut template = Filling::new(workload.template_labels());
        let required = if omitted { old } else { workload }.match_labels();
        for (key, value) in required.into_iter().flat_map(Node::entries) {
            let stored = |labels: Node| value.as_str().filter(|_| labels.get(key) == value);
            // The value gives away a label that was made under an earlier `labelKey`.
            let generated = key == self.label_key || is_own(value.text());
            if generated {
                labels.fill(key, stored(old.labels()));
            }
            if generated || omitted {
                template.fill(key, stored(old.template_labels()));
            }
        }
        labels.write(reply);
        template.write(reply);
    }

    fn advise_if_copied(
        &self,
        workload: Workload,
        old: Option<Workload>,
        is_own: &dyn Fn(&str) -> bool,
        reply: &mut Reply,
    ) {
        let key = &self.label_key;
        let copied = label_maps(workload).map(|map| map.get(key)).find(|value| {
            KINDS
                .iter()
                .any(|kind| value.text().starts_with(&kind_prefix(*kind)))
                && !is_own(value.text())
                && !old
                    .into_iter()
                    .flat_map(label_maps)
                    .any(|map| map.get(key) == *value)
        });
        if let Some(value) = copied {
            let message = format!(
                "{value} names another workload, so the two may select each other's Pods; if this manifest is a copy, remove {key} from its selector and labels"
            );
            reply.advise("copied", value, message);
        }
    }
}

/// The three maps that carry the label.
fn label_maps(workload: Workload<'_>) -> impl Iterator<Item = Node<'_>> {
    (workload.match_labels().into_iter()).chain([workload.template_labels(), workload.labels()])
}

fn has_selector(workload: Workload) -> bool {
    let selector = workload.spec().get("selector");
    if workload.kind() == ReplicationController || !selector.is_object() {
        return !selector.is_empty();
    }
    selector.entries().any(|(_, part)| !part.is_empty())
}

/// `daemonSet-` for a DaemonSet.
fn kind_prefix(kind: WorkloadKind) -> String {
    let (first, rest) = kind.name().split_at(1);
    [&first.to_ascii_lowercase(), rest, "-"].concat()
}

export!(Selector);
