//! One workload and what is around it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use usher_cluster::ListError;
use usher_contract::{KindPattern, WorkloadKind};
use usher_pipeline::LabelSelector;

use crate::rollout::{condition, items, pod_reason, text};
use crate::summary::strings;
use crate::{Gap, Id, Owners, Source, Summary};

/// Why there is nothing to show.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
pub enum DetailError {
    #[error("workload {0} not found; `usher workloads` lists the ids")]
    NotFound(Id),
    #[error("cannot read {0}: {1}")]
    Hidden(Id, Gap),
    #[error(transparent)]
    List(#[from] ListError),
}

/// All that is shown of one workload, findings aside.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
#[allow(missing_docs)]
pub struct Detail {
    #[serde(skip)]
    pub summary: Summary,
    /// The workload, then all that it owns.
    #[serde(skip)]
    pub members: Vec<(Id, Value)>,
    /// The top owner, when an owned workload was asked for by name.
    pub owner: Option<Id>,
    pub containers: Vec<Image>,
    /// By phase.
    pub pods: BTreeMap<String, Vec<Pod>>,
    /// Oldest first.
    pub events: Vec<Warning>,
    pub services: Vec<Service>,
    pub log_sources: Vec<LogSource>,
}

/// A container of the template.
#[derive(Serialize)]
#[allow(missing_docs)]
pub struct Image {
    pub name: String,
    pub image: String,
    pub init: bool,
}

/// One of the workload's Pods.
#[derive(Serialize)]
#[allow(missing_docs)]
pub struct Pod {
    pub name: String,
    pub ready: bool,
    pub restarts: u64,
    pub node: String,
    pub reason: String,
}

/// An Event of type `Warning`.
#[derive(Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "camelCase")]
#[allow(missing_docs)]
pub struct Warning {
    pub last_seen: Option<String>,
    pub object: Id,
    pub reason: String,
    pub message: String,
    pub count: u64,
}

/// A Service that selects the template or one of the Pods.
#[derive(Serialize)]
#[allow(missing_docs)]
pub struct Service {
    pub name: String,
    pub r#type: String,
    /// Such as `80/TCP`.
    pub ports: Vec<String>,
}

/// What `kubectl logs` can be asked for.
#[derive(Serialize)]
#[allow(missing_docs)]
pub struct LogSource {
    pub pod: String,
    pub containers: Vec<String>,
}

impl Detail {
    /// Reads a workload's namespace. A Pod stands for its top owner.
    pub async fn read(source: &Source, asked: &Id) -> Result<Self, DetailError> {
        let (members, top) = members(source, asked).await?;
        let (id, object) = &members[0];
        let pods = || members.iter().filter(|(id, _)| id.kind.is_pod());
        let mut by_phase = BTreeMap::<_, Vec<_>>::new();
        for (id, object) in pods() {
            let phase = object["status"]["phase"].as_str().unwrap_or("Unknown");
            by_phase
                .entry(phase.to_owned())
                .or_default()
                .push(pod(id, object));
        }
        let labelled = members[..1].iter().chain(pods());
        let labels: Vec<_> = labelled
            .map(|(id, it)| &id.kind.template(it)["metadata"]["labels"])
            .collect();
        let (mut events, mut services) = (Vec::new(), Vec::new());
        let (namespace, core) = (Some(id.namespace.as_str()), |kind| {
            KindPattern::exact("", kind)
        });
        source
            .each(&core("Event"), namespace, |it| {
                events.extend(warning(&it, &members))
            })
            .await?;
        source
            .each(&core("Service"), namespace, |it| {
                services.extend(service(&it, &labels))
            })
            .await?;
        events.sort();
        Ok(Self {
            summary: Summary::new(id.clone(), object),
            owner: Some(top).filter(|top| top != id),
            containers: containers(&id.kind.template(object)["spec"]).collect(),
            pods: by_phase,
            events,
            services,
            log_sources: pods().map(|(id, object)| log_source(id, object)).collect(),
            members,
        })
    }
}

/// The workload to show, first, and what it owns. Also its top owner.
async fn members(source: &Source, asked: &Id) -> Result<(Vec<(Id, Value)>, Id), DetailError> {
    let (mut owners, mut texts) = (Owners::new(source.workloads()), BTreeMap::new());
    for kind in source.workloads().all() {
        let keep = |object| texts.extend(owners.insert(&object).map(|id| (id, object.to_string())));
        source
            .each(&kind.pattern(), Some(&asked.namespace), keep)
            .await?;
    }
    if !texts.contains_key(asked) {
        let gap = source
            .gaps()
            .into_iter()
            .find(|gap| gap.kind == asked.kind.name());
        return Err(match gap {
            Some(gap) => DetailError::Hidden(asked.clone(), gap),
            None => DetailError::NotFound(asked.clone()),
        });
    }
    let top = owners.top(asked);
    let root = if asked.kind.is_pod() { &top } else { asked };
    let unpack =
        |(id, text): (&Id, &String)| (id.clone(), serde_json::from_str(text).unwrap_or_default());
    let (owned, others): (Vec<_>, Vec<_>) = texts
        .iter()
        .partition(|(id, _)| owners.chain(id).contains(&root));
    let mut members: Vec<(Id, Value)> = owned.into_iter().map(unpack).collect();
    let selectors: Vec<_> = members.iter().filter_map(job_selector).collect();
    if !selectors.is_empty() {
        let pods = others.into_iter().filter(|(id, _)| id.kind.is_pod());
        let is_selected = |pod: &Value| {
            selectors
                .iter()
                .any(|it| it.matches(&pod["metadata"]["labels"]))
        };
        members.extend(pods.map(unpack).filter(|(_, pod)| is_selected(pod)));
    }
    members.sort_by(|(a, _), (b, _)| (a != root, a).cmp(&(b != root, b)));
    Ok((members, top))
}

fn job_selector((id, object): &(Id, Value)) -> Option<LabelSelector> {
    let selector = LabelSelector::deserialize(&object["spec"]["selector"]).ok()?;
    (id.kind.built_in() == Some(WorkloadKind::Job) && selector != LabelSelector::default())
        .then_some(selector)
}

fn containers(spec: &Value) -> impl Iterator<Item = Image> {
    [("initContainers", true), ("containers", false)]
        .into_iter()
        .flat_map(move |(key, init)| {
            items(&spec[key]).map(move |container| Image {
                name: text(&container["name"]),
                image: text(&container["image"]),
                init,
            })
        })
}

fn pod(id: &Id, pod: &Value) -> Pod {
    let status = &pod["status"];
    let containers =
        items(&status["initContainerStatuses"]).chain(items(&status["containerStatuses"]));
    let restarts = containers.filter_map(|it| it["restartCount"].as_u64());
    Pod {
        name: id.name.clone(),
        ready: condition(pod, "Ready").is_some(),
        restarts: restarts.fold(0, u64::saturating_add),
        node: text(&pod["spec"]["nodeName"]),
        reason: match pod["metadata"]["deletionTimestamp"] {
            Value::Null => pod_reason(pod),
            _ => "Terminating".to_owned(),
        },
    }
}

fn log_source(id: &Id, pod: &Value) -> LogSource {
    let debug = items(&pod["spec"]["ephemeralContainers"]).map(|it| text(&it["name"]));
    LogSource {
        pod: id.name.clone(),
        containers: containers(&pod["spec"])
            .map(|it| it.name)
            .chain(debug)
            .collect(),
    }
}

fn warning(event: &Value, members: &[(Id, Value)]) -> Option<Warning> {
    (event["type"] == "Warning").then_some(())?;
    let about = &event["involvedObject"];
    let (id, _) = members.iter().find(|(id, object)| {
        // A StatefulSet's new Pod has the name of the old one.
        let is_same = about["uid"].is_null() || about["uid"] == object["metadata"]["uid"];
        about["kind"] == id.kind.name() && about["name"] == id.name && is_same
    })?;
    let times = [
        &event["series"]["lastObservedTime"],
        &event["lastTimestamp"],
        &event["eventTime"],
        &event["metadata"]["creationTimestamp"],
    ];
    Some(Warning {
        last_seen: times.into_iter().find_map(Value::as_str).map(str::to_owned),
        object: id.clone(),
        reason: text(&event["reason"]),
        message: text(&event["message"]),
        count: (event["series"]["count"]
            .as_u64()
            .or(event["count"].as_u64()))
        .unwrap_or(1),
    })
}

fn service(service: &Value, labels: &[&Value]) -> Option<Service> {
    let spec = &service["spec"];
    let selector = strings(&spec["selector"]);
    let selects = |labels: &&Value| selector.iter().all(|(key, value)| labels[key] == *value);
    let service_type = spec["type"].as_str().unwrap_or("ClusterIP");
    let port = |port: &Value| {
        format!(
            "{}/{}",
            port["port"],
            port["protocol"].as_str().unwrap_or("TCP")
        )
    };
    (!selector.is_empty() && service_type != "ExternalName" && labels.iter().any(selects)).then(
        || Service {
            name: text(&service["metadata"]["name"]),
            r#type: service_type.to_owned(),
            ports: items(&spec["ports"]).map(port).collect(),
        },
    )
}
