mod affinity;
mod nodes;
mod state;

use usher_sdk::defaults;
use usher_sdk::prelude::*;

use crate::state::{STATE, State};

const ID: &str = "usher.dev/node";

/// Pins a workload to the Node that an annotation names.
///
/// The template annotation `usher.dev/node` gives a Node's name, uid or
/// provider id. Every required node-affinity term gets a `matchFields`
/// requirement for that Node, and the template annotation
/// `workload.cattle.io/state` records the id under the URL-safe base64 of the
/// Node's name. A controller's Pods are left alone.
///
/// Changing or removing the annotation moves or removes the pin. An update that
/// keeps it gets the stored pin back, even if the Node has gone.
///
/// A newly written id that names no Node is denied as `no-such-node`. Advice:
/// - `node-unknown`: the Nodes could not be read.
/// - `not-pinned`: the annotation was stored without a pin.
/// - `conflict`: a written `nodeName` names another Node.
/// - `immutable`: the pin of an existing Pod or Job cannot change.
/// - `state`: the state annotation is not a JSON map.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct NodePin {
    /// How to pin.
    via: Via,
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema, PartialEq, serde::Serialize)]
#[serde(rename_all = "camelCase")]
#[schemars(inline)]
enum Via {
    /// Through node affinity, so that the scheduler still checks that the Pod fits.
    #[default]
    Affinity,
    /// Through `spec.nodeName`, which bypasses the scheduler.
    NodeName,
}

#[derive(Clone, PartialEq)]
struct Pin<'a> {
    id: &'a str,
    node: String,
    via: Via,
}

impl Policy for NodePin {
    const PHASE: Phase = Phase::Mutate;

    fn configure(&mut self) -> Result<Needs, String> {
        Ok(defaults::needs(WorkloadKind::ALL)
            .custom_workloads()
            .rules([
                "no-such-node",
                "node-unknown",
                "not-pinned",
                "immutable",
                "conflict",
                "state",
            ])
            .reads([
                "/metadata/ownerReferences/*/controller",
                &defaults::annotation_path(ID),
            ])
            .writes(["template:/spec/affinity", "template:/spec/nodeName"])
            .writes([defaults::annotation_path(STATE)])
            .only_with(defaults::annotation_path(ID))
            .looks_up(nodes::need()))
    }

    fn evaluate(&self, request: &Request, reply: &mut Reply) {
        let Some((workload, old)) = defaults::target(request) else {
            return;
        };
        let mut owners = workload.metadata().get("ownerReferences").items();
        if owners.any(|owner| owner.get("controller").is_true()) {
            return;
        }
        let stored = old.and_then(|old| current_pin(request, old));
        let carried = current_pin(request, workload);
        let annotation = workload.template_annotation(ID);
        let wanted = match old {
            Some(old) if id(old) == id(workload) => {
                if id(workload).is_some() && stored.is_none() && carried.is_none() {
                    let message = format!(
                        "{annotation} was stored without a pin; to pin the Pods, remove the annotation and add it again"
                    );
                    reply.advise("not-pinned", annotation, message);
                }
                carried.clone().or_else(|| stored.clone())
            }
            Some(_) if matches!(workload.kind(), WorkloadKind::Pod | WorkloadKind::Job) => {
                let message = format!(
                    "the pin of an existing {} cannot change; create it again",
                    request.kind()
                );
                return reply.advise("immutable", annotation, message);
            }
            _ => self.new_pin(request, workload, carried.as_ref(), reply),
        };
        let stale = (carried.into_iter().chain(stored))
            .find(|pin| Some(pin) != wanted.as_ref())
            .or_else(|| written_back_pin(workload, wanted.as_ref()?));
        let wanted = wanted.filter(|pin| fits_node_name(workload, pin, stale.as_ref(), reply));
        if wanted.is_some() || stale.is_some() {
            edit_spec(workload, stale.as_ref(), wanted.as_ref(), reply);
            record(workload, old, stale.as_ref(), wanted.as_ref(), reply);
        }
    }
}

impl NodePin {
    /// The pin for a newly written id. The template may carry one already, as
    /// it does in a rollback.
    fn new_pin<'a>(
        &self,
        request: &Request,
        workload: Workload<'a>,
        carried: Option<&Pin<'a>>,
        reply: &mut Reply,
    ) -> Option<Pin<'a>> {
        let id = id(workload)?;
        let annotation = workload.template_annotation(ID);
        match nodes::find(request, id) {
            Lookup::Found(node) => {
                let via = carried.map_or(self.via, |pin| pin.via);
                return Some(Pin { id, node, via });
            }
            Lookup::Absent => {
                let message = format!(
                    "no Node has the name, uid or provider id {annotation}; choose one from `kubectl get nodes`"
                );
                reply.deny("no-such-node", annotation, message);
            }
            Lookup::Unknown(_) if carried.is_some() => {}
            Lookup::Unknown(reason) => {
                let message = format!(
                    "the Pods are not pinned, since Node {annotation} could not be looked up: {reason}"
                );
                reply.advise("node-unknown", annotation, message);
            }
        }
        carried.cloned()
    }
}

fn id(workload: Workload<'_>) -> Option<&str> {
    Some(workload.template_annotation(ID).text()).filter(|id| !id.is_empty())
}

fn node_name(workload: Workload<'_>) -> Node<'_> {
    workload.pod_spec().get("nodeName")
}

/// The pin that a template has for its id.
fn current_pin<'a>(request: &Request, workload: Workload<'a>) -> Option<Pin<'a>> {
    let id = id(workload)?;
    let pin_to = |node: String| {
        let via = if affinity::requires(workload, &node) {
            Via::Affinity
        } else {
            (node_name(workload).text() == node).then_some(Via::NodeName)?
        };
        Some(Pin { id, node, via })
    };
    match State::of(workload) {
        Some(state) => state.nodes(id).find_map(pin_to),
        None => nodes::find(request, id).found().and_then(pin_to),
    }
}

/// A recorded pin to another Node, as a manifest has once it was saved with its
/// defaults and given a new id. No Node could meet both requirements.
fn written_back_pin<'a>(workload: Workload, wanted: &Pin) -> Option<Pin<'a>> {
    let state = State::of(workload)?;
    let node = (state.all_nodes())
        .find(|node| *node != wanted.node && affinity::requires(workload, node))?;
    Some(Pin {
        id: "",
        node,
        via: Via::Affinity,
    })
}

/// A written `nodeName` decides where a Pod runs, whatever else it asks for.
fn fits_node_name(workload: Workload, pin: &Pin, stale: Option<&Pin>, reply: &mut Reply) -> bool {
    let written = node_name(workload);
    let fits = written.is_empty()
        || written.text() == pin.node
        || stale.is_some_and(|stale| holds_node_name(workload, stale));
    if !fits {
        let message = format!(
            "nodeName is {written}, so {ID} does not pin the Pods to {:?}; remove one of the two",
            pin.node
        );
        reply.advise("conflict", written, message);
    }
    fits
}

fn holds_node_name(workload: Workload, pin: &Pin) -> bool {
    pin.via == Via::NodeName && node_name(workload).text() == pin.node
}

fn edit_spec(workload: Workload, stale: Option<&Pin>, wanted: Option<&Pin>, reply: &mut Reply) {
    fn node_via<'p>(pin: Option<&'p Pin>, via: Via) -> Option<&'p str> {
        pin.filter(|pin| pin.via == via)
            .map(|pin| pin.node.as_str())
    }

    match (
        node_via(stale, Via::Affinity),
        node_via(wanted, Via::Affinity),
    ) {
        (earlier, Some(node)) => {
            affinity::require(workload, node, earlier.filter(|e| *e != node), reply)
        }
        (Some(node), None) => affinity::release(workload, node, reply),
        (None, None) => {}
    }
    match node_via(wanted, Via::NodeName) {
        Some(node) if node_name(workload).text() != node => reply.set(node_name(workload), node),
        None if stale.is_some_and(|pin| holds_node_name(workload, pin)) => {
            reply.remove(node_name(workload))
        }
        _ => {}
    }
}

fn record(
    workload: Workload,
    old: Option<Workload>,
    stale: Option<&Pin>,
    wanted: Option<&Pin>,
    reply: &mut Reply,
) {
    let Some(mut state) = State::of(workload) else {
        let message =
            "this is not a JSON map, so the pin is not recorded in it; correct or remove it";
        return reply.advise("state", workload.template_annotation(STATE), message);
    };
    if let Some(pin) = stale {
        state.remove(&pin.node);
    }
    if let Some(pin) = wanted {
        state.insert(&pin.node, pin.id);
    }
    state.write(workload, old, reply);
}

export!(NodePin);
