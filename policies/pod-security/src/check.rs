//! What a check is, and what it is shown.

use usher_sdk::prelude::*;

#[derive(
    Clone, Copy, Default, Deserialize, JsonSchema, PartialEq, PartialOrd, serde::Serialize,
)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum Level {
    Privileged,
    #[default]
    Baseline,
    Restricted,
}

/// The Pod or template being judged, and the standard that it is held to.
pub struct Pod<'a> {
    pub level: Level,
    /// The standard's minor version.
    pub version: u32,
    pub template: Node<'a>,
    pub spec: Node<'a>,
    /// Only the containers being added are judged.
    pub is_debugged: bool,
}

impl<'a> Pod<'a> {
    pub fn new(workload: Workload<'a>, level: Level, version: u32, is_debugged: bool) -> Self {
        let (template, spec) = (workload.template(), workload.pod_spec());
        Self {
            level,
            version,
            template,
            spec,
            is_debugged,
        }
    }

    pub fn is_restricted_since(&self, version: u32) -> bool {
        self.level == Level::Restricted && self.version >= version
    }

    /// Whether it is let off the fields that Windows lacks.
    pub fn is_exempt_as_windows(&self) -> bool {
        self.is_restricted_since(25)
            && (self.spec.find(["os", "name"])).is_some_and(|os| os.text() == "windows")
    }

    /// Whether its root is not the node's, in a standard that takes account of that.
    pub fn has_own_users(&self) -> bool {
        self.version >= 35
            && self
                .spec
                .find(["hostUsers"])
                .is_some_and(|it| it.as_bool() == Some(false))
    }

    /// Whether a container may leave a required field to the Pod, whose value
    /// is good, or is bad and has a finding of its own.
    pub fn answers_for(&self, inherited: Option<Node>, is_good: fn(Node) -> bool) -> bool {
        inherited.is_some_and(|value| !self.is_debugged || is_good(value))
    }

    pub fn volumes(&self) -> impl Iterator<Item = Node<'a>> {
        items(self.spec.find(["volumes"]))
    }

    pub fn annotations(&self) -> impl Iterator<Item = (&'a str, Node<'a>)> {
        let annotations = self.template.find(["metadata", "annotations"]);
        annotations.into_iter().flat_map(Node::entries)
    }
}

/// The items of a list that may be absent.
pub fn items(list: Option<Node<'_>>) -> impl Iterator<Item = Node<'_>> {
    list.into_iter().flat_map(Node::items)
}

/// The fields that a check reads of one part of a Pod, and its judge of that part.
pub type Part = Option<(&'static [&'static str], fn(&Pod, Node, &mut Reply))>;

/// One rule of the standards.
pub struct Check {
    pub level: Level,
    /// The first minor version that has it.
    pub since: u32,
    /// Is shown the Pod's `spec`. Its fields start at the template.
    pub pod: Part,
    /// Is shown each container.
    pub container: Part,
    /// Is shown each `securityContext` that is written: the Pod's and its containers'.
    pub context: Part,
}

impl Check {
    pub const BASELINE: Self = Self {
        level: Level::Baseline,
        since: 0,
        pod: None,
        container: None,
        context: None,
    };
    pub const RESTRICTED: Self = Self {
        level: Level::Restricted,
        ..Self::BASELINE
    };

    #[inline(always)]
    pub fn applies(&self, level: Level, version: u32) -> bool {
        self.level <= level && self.since <= version
    }

    pub fn declare(&self, needs: Needs) -> Needs {
        let paths = |prefix: &'static str, part: Part| {
            let fields = part.into_iter().flat_map(|(fields, _)| fields);
            fields.map(move |field| [prefix, field].concat())
        };
        needs
            .reads(paths("template:/", self.pod))
            .reads(paths("template:/spec/securityContext/", self.context))
            .reads_containers(paths("", self.container))
            .reads_containers(paths("securityContext/", self.context))
    }

    #[inline(always)]
    pub fn judge_pod(&self, pod: &Pod, context: Option<Node>, reply: &mut Reply) {
        self.judge(self.pod, pod, Some(pod.spec), reply);
        self.judge(self.context, pod, context, reply);
    }

    #[inline(always)]
    pub fn judge_container(
        &self,
        pod: &Pod,
        container: Node,
        context: Option<Node>,
        reply: &mut Reply,
    ) {
        self.judge(self.container, pod, Some(container), reply);
        self.judge(self.context, pod, context, reply);
    }

    /// Judges the Pod's setting again if a container has dropped its own, and so
    /// falls back on it. An old violation excuses only one of the two findings.
    pub fn judge_fallback(&self, pod: &Pod, [old, new]: [Node; 2], reply: &mut Reply) {
        let field = self
            .context
            .and_then(|(fields, _)| fields[0].split('/').next());
        let has = |container: Node, field| container.find(["securityContext", field]).is_some();
        if self.applies(pod.level, pod.version)
            && field.is_some_and(|it| has(old, it) && !has(new, it))
        {
            self.judge(self.context, pod, pod.spec.find(["securityContext"]), reply);
        }
    }

    #[inline(always)]
    fn judge(&self, part: Part, pod: &Pod, node: Option<Node>, reply: &mut Reply) {
        if let (Some((_, judge)), Some(node)) = (part, node)
            && self.applies(pod.level, pod.version)
        {
            judge(pod, node, reply);
        }
    }
}
