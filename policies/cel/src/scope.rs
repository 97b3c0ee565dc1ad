//! Which requests and containers a validation concerns, worked out from what it reads.

use usher_cel::reads::{NAMESPACE, REQUEST, RESULT};
use usher_cel::{Expression, Input, Inputs};
use usher_sdk::pointer;
use usher_sdk::prelude::*;
use usher_sdk::rule::{
    CONTAINER_PREFIX, EACH, PRESENCE, container_field, debug_containers_have,
    is_for_running_containers,
};

pub const DEBUG: &str = "ephemeralcontainers";
pub const RESIZE: &str = "resize";
pub const SCALE: &str = "scale";

/// The fields of `request` that say which object it is about.
const REQUEST_IDENTITY: [&str; 4] = ["kind", "name", "namespace", "resource"];
/// The others, which say what is being done to it and by whom.
const REQUEST_CHANGE: [&str; 9] = [
    "dryRun",
    "operation",
    "options",
    "requestKind",
    "requestResource",
    "requestSubResource",
    "subResource",
    "uid",
    "userInfo",
];
/// What a Scale object can tell of its workload.
const IN_A_SCALE: [&str; 7] = [
    "/apiVersion",
    "/kind",
    "/metadata/name",
    "/metadata/namespace",
    "/spec/replicas",
    "/status/replicas",
    "/status/selector",
];

pub struct Scope {
    inputs: Inputs,
    /// Its paths in the object and the container.
    pub reads: Vec<String>,
    /// The fields of `request` that it reads. An empty name is all of them.
    request_fields: Vec<String>,
    /// The same of `container`, apart from the name.
    container_fields: Vec<String>,
    /// It reads `containers` in fields that a debug container has, and forgets those.
    pub misses_debug_containers: bool,
    pub reads_debug_containers: bool,
    reads_replicas: bool,
    /// The fields of `request.userInfo` that it reads.
    user_fields: Vec<String>,
}

impl Scope {
    pub fn of(expression: &Expression) -> Self {
        let mut reads = expression.reads.paths();
        let fields = |prefix| {
            let paths = reads.iter().filter_map(|path| path.strip_prefix(prefix));
            let firsts = paths.map(|path| pointer::segments(path).next().unwrap_or_default());
            Vec::from_iter(firsts.filter(|field| field != PRESENCE).map(String::from))
        };
        let (request_fields, mut container_fields) = (fields(REQUEST), fields(CONTAINER_PREFIX));
        let user_fields = fields("request:/userInfo");
        container_fields.retain(|field| field != "name");
        reads.retain(|path| {
            ![NAMESPACE, REQUEST, RESULT]
                .iter()
                .any(|it| path.starts_with(it))
        });
        let in_list = |list| {
            reads
                .iter()
                .filter_map(move |path| container_field(path, list))
        };
        let reads_debug_containers = reads
            .iter()
            .any(|path| path.contains("/spec/ephemeralContainers"));
        Self {
            reads_debug_containers,
            user_fields,
            inputs: expression.inputs,
            misses_debug_containers: !expression.inputs.is_per_container()
                && in_list("containers").any(|it| it != "name" && debug_containers_have(it))
                && !reads_debug_containers,
            reads_replicas: reads.iter().any(|path| {
                pointer::is_within(path, "/spec/replicas")
                    || pointer::is_within("/spec/replicas", path)
            }),
            reads,
            request_fields,
            container_fields,
        }
    }

    pub fn is_for_workloads(&self) -> bool {
        self.inputs.has(Input::PodSpec) || self.is_per_container()
    }

    pub fn is_per_container(&self) -> bool {
        self.inputs.is_per_container()
    }

    /// Whether it judges the change, which a stored object cannot already have.
    pub fn is_about_the_change(&self) -> bool {
        let mut fields = self.request_fields.iter();
        self.inputs.has(Input::OldObject)
            || self.inputs.has(Input::Authorizer)
            || fields.any(|it| !REQUEST_IDENTITY.contains(&&**it))
    }

    /// What to say of a field that `request` does not have.
    pub fn request_fault(&self) -> Option<String> {
        let fault = |name, fields: &[String], known: &[&str]| {
            let is_known = |field: &str| known.contains(&field) || matches!(field, "" | "*" | EACH);
            let field = fields.iter().find(|field| !is_known(field))?;
            Some(format!(
                "`{name}` has no field `{field}`; it has {}",
                known.join(", ")
            ))
        };
        let known = [&REQUEST_IDENTITY[..], &REQUEST_CHANGE].concat();
        fault("request", &self.request_fields, &known).or_else(|| {
            fault(
                "request.userInfo",
                &self.user_fields,
                &["username", "uid", "groups", "extra"],
            )
        })
    }

    /// Whether a container could satisfy it. One that cannot have any of the
    /// fields that are read, as a debug container has no probes, is left alone.
    pub fn concerns(&self, container_type: &str, container: Node) -> bool {
        match container_type {
            "debug" => self.reads_any(debug_containers_have),
            "init" if container.get("restartPolicy").text() != "Always" => {
                self.reads_any(|field| !is_for_running_containers(field))
            }
            _ => true,
        }
    }

    fn reads_any(&self, is_possible: impl Fn(&str) -> bool) -> bool {
        let fields = &self.container_fields;
        fields.is_empty() || fields.iter().any(|field| is_possible(field))
    }

    /// The subresources that change a container in what it reads.
    pub fn own_subresources(&self) -> Vec<&'static str> {
        let resizes =
            (self.container_fields.iter()).any(|it| matches!(&**it, "" | "*" | "resources"));
        let debugs = self.is_per_container() && self.reads_any(debug_containers_have);
        let both = [(DEBUG, debugs), (RESIZE, resizes)].into_iter();
        both.filter_map(|(name, is_own)| is_own.then_some(name))
            .collect()
    }

    /// Whether a new number of replicas, or the request for one, could break it.
    pub fn concerns_scaling(&self) -> bool {
        self.reads_replicas || (self.is_about_the_change() && !self.is_for_workloads())
    }

    /// Whether it reads more of a workload than a Scale object has.
    pub fn needs_whole_workload(&self) -> bool {
        let is_in_a_scale = |path: &String| {
            path == "/-" || IN_A_SCALE.iter().any(|own| pointer::is_within(path, own))
        };
        !self.reads.iter().all(is_in_a_scale)
    }
}
