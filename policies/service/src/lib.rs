use usher_sdk::label::is_dns_label;
use usher_sdk::prelude::*;

/// Checks that a workload which asks for a Service can be given one.
///
/// The annotation `usher.dev/service: ClusterIP`, `NodePort` or `LoadBalancer`
/// asks for a Service with the workload's name, selector and ports. This policy
/// only judges the request: `usher serve --manage-services` makes the Service.
///
/// - `type`: the value must be one of `types`.
/// - `name`: the name, or `generateName`, must suit a Service: at most 63
///   lower-case letters, digits and `-`, starting with a letter.
/// - `ports`: a container or a sidecar must declare a port.
/// - `selector`: it must be labels alone, without `matchExpressions`. A Pod or
///   CronJob has none.
/// - `placement`: advice, when the annotation is only on the pod template.
///
/// What another workload made, such as a Deployment's ReplicaSet, inherits the
/// annotation without asking for anything, and is not judged.
#[derive(Deserialize, JsonSchema)]
struct Service {
    /// The types that a workload may ask for. By default all three.
    types: Option<Vec<Type>>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
enum Type {
    ClusterIP,
    NodePort,
    LoadBalancer,
}

impl Type {
    const ALL: [Self; 3] = [Self::ClusterIP, Self::NodePort, Self::LoadBalancer];

    fn name(self) -> &'static str {
        match self {
            Self::ClusterIP => "ClusterIP",
            Self::NodePort => "NodePort",
            Self::LoadBalancer => "LoadBalancer",
        }
    }
}

const ANNOTATION: &str = "usher.dev/service";
const REVISION: &str = "deployment.kubernetes.io/revision";
/// How much of a `generateName` the API server keeps.
const PREFIX_LENGTH: usize = 58;

impl Policy for Service {
    fn configure(&mut self) -> Result<Needs, String> {
        if self.types.as_ref().is_some_and(Vec::is_empty) {
            return Err("list at least one type under `types`".to_owned());
        }
        Ok(Needs::workloads_of(WorkloadKind::ALL)
            .rules(["placement", "type", "name", "ports", "selector"])
            .reads([
                "/metadata/name",
                "/metadata/generateName",
                "/metadata/ownerReferences",
                "/metadata/annotations/usher.dev~1service",
                "/metadata/annotations/deployment.kubernetes.io~1revision",
                "template:/metadata/annotations/usher.dev~1service",
                "/spec/selector",
                "/spec/manualSelector",
            ])
            .reads_containers(["ports", "restartPolicy"]))
    }

    fn evaluate(&self, request: &Request, reply: &mut Reply) {
        let Some(workload) = request.workload().filter(|it| !is_inherited(*it)) else {
            return;
        };
        let asked = workload.metadata().get("annotations").get(ANNOTATION);
        let misplaced = workload.template_annotation(ANNOTATION);
        if asked.exists() {
            self.check_type(asked, reply);
            check_name(workload.metadata(), reply);
            check_ports(workload, reply);
            check_selector(workload, asked, reply);
        } else if misplaced.exists() {
            let fix = "move usher.dev/service to the workload's own annotations: \
                on the pod template it asks for nothing";
            reply.advise("placement", misplaced, fix);
        }
    }
}

impl Service {
    fn check_type(&self, asked: Node, reply: &mut Reply) {
        let types = self.types.as_deref().unwrap_or(&Type::ALL);
        let names: Vec<_> = types.iter().map(|it| it.name()).collect();
        if !names.contains(&asked.text()) {
            let fix = ["set usher.dev/service to ", &names.join(" or ")].concat();
            reply.deny("type", asked, fix);
        }
    }
}

/// The controller skips the same workloads, so a forged owner gains nothing.
fn is_inherited(workload: Workload) -> bool {
    let is_workload = |owner: Node| {
        let version = owner.get("apiVersion").text();
        let group = version.split_once('/').unwrap_or_default().0;
        WorkloadKind::find(group, owner.get("kind").text()).is_some()
    };
    let mut owners = workload.metadata().get("ownerReferences").items();
    let controller = owners.find(|owner| owner.get("controller").is_true());
    // An orphaned ReplicaSet has no owner, but keeps its revision.
    let revision = workload.metadata().get("annotations").get(REVISION);
    controller.is_some_and(|owner| workload.is_pod() || is_workload(owner))
        || (workload.kind() == WorkloadKind::ReplicaSet && revision.exists())
}

fn check_name(metadata: Node, reply: &mut Reply) {
    let (written, prefix) = (metadata.get("name"), metadata.get("generateName"));
    let (place, name) = if written.is_empty() && !prefix.is_empty() {
        let kept = prefix.text().chars().take(PREFIX_LENGTH);
        (prefix, kept.chain("xxxxx".chars()).collect())
    } else {
        (written, written.text().to_owned())
    };
    if !is_dns_label(&name) || !name.starts_with(|c: char| c.is_ascii_lowercase()) {
        let fix = "choose a name that suits the Service too: at most 63 lower-case letters, \
            digits and `-`, starting with a letter";
        reply.deny("name", place, fix);
    }
}

fn check_ports(workload: Workload, reply: &mut Reply) {
    let is_sidecar = |container: &Node| container.get("restartPolicy").text() == "Always";
    let mut lasting = (workload.containers()).chain(workload.init_containers().filter(is_sidecar));
    if lasting.all(|container| container.get("ports").is_empty()) {
        let place = workload.pod_spec().get("containers").item(0).get("ports");
        let fix = "declare at least one container port for the Service to expose";
        reply.deny("ports", place, fix);
    }
}

fn check_selector(workload: Workload, asked: Node, reply: &mut Reply) {
    let (kind, spec) = (workload.kind(), workload.spec());
    let Some(labels) = workload.match_labels() else {
        let fix = " has no selector for a Service to use: \
            remove usher.dev/service and write the Service yourself";
        return reply.deny("selector", asked, ["a ", kind.name(), fix].concat());
    };
    let expressions = spec.at("selector/matchExpressions");
    let is_generated = kind == WorkloadKind::Job && !spec.get("manualSelector").is_true();
    if expressions.is_array() && !expressions.is_empty() {
        let fix = "select by matchLabels alone: a Service cannot use matchExpressions";
        reply.deny("selector", expressions, fix);
    } else if labels.is_empty() && !is_generated {
        let fix = "select by at least one label, for the Service to find the Pods";
        reply.deny("selector", labels, fix);
    }
}

export!(Service);
