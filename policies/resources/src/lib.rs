mod limit_range;

use std::cell::LazyCell;
use std::collections::BTreeMap;

use usher_sdk::prelude::*;
use usher_sdk::quantity::{Quantity, check_resource_name};

/// Requires requests and limits, and keeps them within bounds.
///
/// ```yaml
/// requests: [cpu, memory]
/// limits: [memory]
/// min: {cpu: 10m}
/// max: {cpu: 4, memory: 8Gi}
/// ```
///
/// It checks containers and init containers, also when a Pod is resized in
/// place. Ephemeral containers cannot have resources.
///
/// A limit with no request counts as that request, as the API server makes it.
/// A limit of zero limits nothing, so it counts as missing. The pod's own
/// `resources` stand in for what a container leaves out, and must then be
/// within the bounds. Bounds apply to what is written: to cap a resource, list
/// it under `limits` too.
///
/// What a LimitRange of the namespace gives by default is not required of a
/// template, but it must be within the bounds. A Pod has been given it already.
///
/// The rules are `request-required`, `limit-required`, `below-minimum`,
/// `above-maximum` and `invalid-quantity`.
#[derive(Deserialize, JsonSchema)]
struct Resources {
    /// The resources that every container must request.
    #[serde(default = "cpu_and_memory")]
    requests: Vec<String>,
    /// The resources that every container must limit.
    #[serde(default = "memory")]
    limits: Vec<String>,
    /// The least that a request or limit may be, by resource.
    #[serde(default)]
    min: BTreeMap<String, Value>,
    /// The most that a request or limit may be, by resource.
    #[serde(default)]
    max: BTreeMap<String, Value>,
    #[serde(skip)]
    bounds: Vec<Bounds>,
}

fn cpu_and_memory() -> Vec<String> {
    vec!["cpu".to_owned(), "memory".to_owned()]
}

fn memory() -> Vec<String> {
    vec!["memory".to_owned()]
}

struct Bounds {
    resource: String,
    min: Option<Quantity>,
    max: Option<Quantity>,
}

impl Policy for Resources {
    fn configure(&mut self) -> Result<Needs, String> {
        let bounded = self.min.keys().chain(self.max.keys());
        let mut named = (self.requests.iter().chain(&self.limits)).chain(bounded);
        named.try_for_each(|resource| check_resource_name(resource))?;
        let only_capped = self.max.keys().filter(|key| !self.min.contains_key(*key));
        let bounds = (self.min.keys().chain(only_capped)).map(|name| self.read_bounds(name));
        self.bounds = bounds.collect::<Result<_, _>>()?;
        Ok(Needs::workloads()
            .rules([
                "request-required",
                "limit-required",
                "below-minimum",
                "above-maximum",
                "invalid-quantity",
            ])
            .subresources(["resize"])
            .looks_up(LookupNeed::kind("LimitRange").reads(["/spec/limits"]))
            .reads([
                "template:/spec/resources",
                "template:/spec/containers/*/name",
                "template:/spec/containers/*/resources",
                "template:/spec/initContainers/*/name",
                "template:/spec/initContainers/*/resources",
            ]))
    }

    fn evaluate(&self, request: &Request, reply: &mut Reply) {
        let Some(workload) = request.workload() else {
            return;
        };
        let pod = workload.pod_spec();
        let containers = workload.init_containers().chain(workload.containers());
        // Looked up only if something is missing. Where that fails, nothing is supplied.
        let ranges = LazyCell::new(|| match workload.is_pod() {
            true => Vec::new(),
            false => request.lookup("LimitRange").list().unwrap_or_default(),
        });
        let supplied = |list: &str, resource: &str| limit_range::default(&ranges, list, resource);
        for container in containers.clone() {
            self.require(container, pod, &supplied, reply);
        }
        for bounds in &self.bounds {
            for list in ["requests", "limits"] {
                let written = |owner| amount(owner, list, &bounds.resource);
                let own = containers.clone().map(written);
                let relied_on = own.clone().any(is_unset).then(|| written(pod));
                for place in own.chain(relied_on).filter(|place| place.exists()) {
                    bounds.check(place, reply);
                }
            }
        }
    }
}

impl Resources {
    fn read_bounds(&self, resource: &str) -> Result<Bounds, String> {
        let read = |setting: &str, amounts: &BTreeMap<String, Value>| {
            let parsed = amounts.get(resource).map(|value| match value {
                Value::String(text) => text.parse::<Quantity>(),
                other => other.to_string().parse(),
            });
            (parsed.transpose()).map_err(|error| format!("{setting}.{resource}: {error}"))
        };
        match (read("min", &self.min)?, read("max", &self.max)?) {
            (Some(min), Some(max)) if min > max => Err(format!(
                "min.{resource} ({min}) is above max.{resource} ({max})"
            )),
            (min, max) => Ok(Bounds {
                resource: resource.to_owned(),
                min,
                max,
            }),
        }
    }

    fn require(
        &self,
        container: Node,
        pod: Node,
        supplied: &dyn Fn(&str, &str) -> Option<Quantity>,
        reply: &mut Reply,
    ) {
        let is_supplied = |list, resource: &str| {
            let bounds = self.bounds.iter().find(|it| it.resource == resource);
            let fits = |it| {
                bounds.is_none_or(|own| {
                    own.min.is_none_or(|min| min <= it) && own.max.is_none_or(|max| it <= max)
                })
            };
            !amount(container, list, resource).exists()
                && supplied(list, resource).is_some_and(fits)
        };
        let name = container.get("name").text();
        let limited =
            |resource| ([container, pod].iter()).any(|o| !is_unset(amount(*o, "limits", resource)));
        for resource in &self.requests {
            let place = amount(container, "requests", resource);
            if !place.exists()
                && !amount(pod, "requests", resource).exists()
                && !limited(resource)
                && !is_supplied("requests", resource)
            {
                let message = format!("set a {resource} request for container {name:?}");
                reply.deny("request-required", place, message);
            }
        }
        for resource in self
            .limits
            .iter()
            .filter(|resource| !limited(resource) && !is_supplied("limits", resource))
        {
            let message = format!("set a {resource} limit above zero for container {name:?}");
            reply.deny(
                "limit-required",
                amount(container, "limits", resource),
                message,
            );
        }
    }
}

impl Bounds {
    fn check(&self, place: Node, reply: &mut Reply) {
        let resource = &self.resource;
        let amount = match Quantity::from_node(place) {
            Ok(amount) => amount.round_to_milli(),
            Err(error) => return reply.deny("invalid-quantity", place, error.to_string()),
        };
        if let Some(min) = self.min.filter(|min| amount < *min) {
            let message = format!("raise {resource} from {amount} to at least {min}");
            reply.deny("below-minimum", place, message);
        }
        if let Some(max) = self.max.filter(|max| amount > *max) {
            let message = format!("lower {resource} from {amount} to at most {max}");
            reply.deny("above-maximum", place, message);
        }
    }
}

/// A request or limit of a container or of the pod.
fn amount<'a>(owner: Node<'a>, list: &str, resource: &str) -> Node<'a> {
    owner.get("resources").get(list).get(resource)
}

fn is_unset(place: Node) -> bool {
    !place.exists() || Quantity::from_node(place) == Ok(Quantity::ZERO)
}

export!(Resources);
