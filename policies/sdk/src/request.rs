//! The request that a policy judges.

use std::borrow::Cow;

use usher_contract::{AccessDecision, AccessQuery, Operation, PathSet, Unknown, WorkloadKind};

use crate::document::{Document, NotJson};
use crate::lookup::{Lookups, Source};
use crate::node::{Node, WHOLE};
use crate::policy::Declared;
use crate::workload::Workload;

/// One admission request.
pub struct Request<'a> {
    context: Document,
    object: Document,
    old_object: Option<Document>,
    workload_kind: Option<WorkloadKind>,
    visible: Cow<'a, PathSet>,
    declared: &'a Declared,
    source: &'a dyn Source,
}

impl<'a> Request<'a> {
    pub(crate) fn parse(
        context: String,
        object: Option<String>,
        old_object: Option<String>,
        declared: &'a Declared,
        source: &'a dyn Source,
    ) -> Result<Self, NotJson> {
        let context = Document::parse(context)?;
        let kind = Node::root(&context, Document::ROOT, &WHOLE).get("kind");
        let workload_kind = WorkloadKind::find(kind.get("group").text(), kind.get("kind").text());
        let custom = || {
            Node::root(&context, Document::ROOT, &WHOLE)
                .find(["podTemplate"])?
                .as_str()
        };
        let visible = (declared.visible).of(workload_kind
            .map(WorkloadKind::template_path)
            .or_else(custom));
        Ok(Self {
            object: Document::parse(object.unwrap_or_else(|| "null".to_owned()))?,
            old_object: old_object.map(Document::parse).transpose()?,
            context,
            workload_kind,
            visible,
            declared,
            source,
        })
    }

    /// The object. It is absent for DELETE.
    pub fn object(&self) -> Node<'_> {
        Node::root(&self.object, Document::ROOT, &self.visible)
    }

    /// The stored object, for UPDATE and DELETE.
    pub fn old_object(&self) -> Option<Node<'_>> {
        let document = self.old_object.as_ref()?;
        Some(Node::root(document, Document::ROOT, &self.visible))
    }

    /// The object as a workload, if it is one of the eight kinds or a custom kind with a pod template.
    pub fn workload(&self) -> Option<Workload<'_>> {
        self.as_workload(self.object().present()?)
    }

    /// The stored object as a workload.
    pub fn old_workload(&self) -> Option<Workload<'_>> {
        self.as_workload(self.old_object()?)
    }

    fn as_workload<'r>(&'r self, object: Node<'r>) -> Option<Workload<'r>> {
        if let Some(kind) = self.workload_kind {
            return Some(Workload::new(kind, object));
        }
        let path = self.context().find(["podTemplate"])?.as_str()?;
        // An Argo Rollout that refers to a Deployment has no template.
        let has_none = self.visible.reaches(path) && object.at(path).present().is_none();
        (!has_none).then(|| Workload::custom(path, object))
    }

    /// Every container of the workload: init, ordinary and ephemeral.
    pub fn containers(&self) -> impl Iterator<Item = Node<'_>> {
        self.workload()
            .into_iter()
            .flat_map(Workload::all_containers)
    }

    /// Whether this is a request to `pods/ephemeralcontainers`, which can add
    /// debug containers to a Pod and change nothing else.
    pub fn is_debugging(&self) -> bool {
        (self.context().find(["subResource"])).is_some_and(|s| s.text() == "ephemeralcontainers")
    }

    /// The containers that the requester answers for: those being added when
    /// [debugging](Self::is_debugging), otherwise all. Declare their `name`.
    pub fn requested_containers(&self) -> impl Iterator<Item = Node<'_>> {
        let stored = self.old_workload().filter(|_| self.is_debugging());
        self.containers().filter(move |container| {
            let mut running = stored.into_iter().flat_map(Workload::all_containers);
            !running.any(|old| old.get("name") == container.get("name"))
        })
    }

    /// The AdmissionRequest without its objects, for fields that have no
    /// accessor here, such as `options` and `userInfo/extra`.
    pub fn context(&self) -> Node<'_> {
        Node::root(&self.context, Document::ROOT, &WHOLE)
    }

    /// The request's id, which is new for each attempt.
    pub fn uid(&self) -> &str {
        self.context().get("uid").text()
    }

    /// The object's kind, such as `Deployment`.
    pub fn kind(&self) -> &str {
        self.context().at("kind/kind").text()
    }

    /// The object's API group, empty for the core group.
    pub fn group(&self) -> &str {
        self.context().at("kind/group").text()
    }

    /// The subresource, such as `ephemeralcontainers`, or empty.
    pub fn subresource(&self) -> &str {
        self.context().get("subResource").text()
    }

    /// The namespace. Use this, since the object's own may be blank.
    pub fn namespace(&self) -> &str {
        self.context().get("namespace").text()
    }

    /// The object's name. Under `generateName` it is empty while mutating.
    pub fn name(&self) -> &str {
        match self.context().get("name").text() {
            "" => self.object().at("metadata/name").text(),
            name => name,
        }
    }

    /// What is being done.
    pub fn operation(&self) -> Operation {
        match self.context().get("operation").text() {
            "UPDATE" => Operation::Update,
            "DELETE" => Operation::Delete,
            "CONNECT" => Operation::Connect,
            _ => Operation::Create,
        }
    }

    /// Whether the host is only learning which violations the stored object
    /// has, since an update may keep those. [`Reply::deny_change`](crate::Reply::deny_change)
    /// reports nothing then, so that a rule about the change cannot excuse itself.
    pub fn is_recheck(&self) -> bool {
        self.context().find(["recheck"]).is_some_and(Node::is_true)
    }

    /// Who is asking. Refuse them with [`Reply::deny_change`](crate::Reply::deny_change).
    pub fn username(&self) -> &str {
        self.context().at("userInfo/username").text()
    }

    /// The groups of whoever is asking.
    pub fn groups(&self) -> impl Iterator<Item = &str> {
        self.context().at("userInfo/groups").items().map(Node::text)
    }

    /// The 34 of Kubernetes 1.34, if the cluster's version or `--kubernetes-version` is known.
    pub fn kubernetes_minor(&self) -> Option<u32> {
        self.context()
            .get("kubernetesMinor")
            .as_i64()?
            .try_into()
            .ok()
    }

    /// Whether the API server will discard the result.
    pub fn is_dry_run(&self) -> bool {
        self.context().get("dryRun").is_true()
    }

    /// Nanoseconds since 1970, if the policy's needs have `reads_clock`.
    pub fn now(&self) -> Option<i64> {
        self.context().get("now").as_i64()
    }

    /// Asks the API server whether the requester may do something. Declare `checks_access`.
    /// With no cluster, as in a native test, the answer is unknown.
    pub fn check_access(&self, query: &AccessQuery) -> Result<AccessDecision, Unknown> {
        match cfg!(target_arch = "wasm32") {
            true => crate::guest::check_access(query),
            false => Err(Unknown::NoSource),
        }
    }

    /// Asks about other objects of a kind, spelled as it was declared.
    ///
    /// # Panics
    ///
    /// If the policy did not declare the kind.
    pub fn lookup(&self, kind: &str) -> Lookups<'a> {
        let mut declared = self.declared.lookups.iter();
        let Some((name, visible)) = declared.find(|(name, _)| name == kind) else {
            panic!("the policy looked up {kind}, which it did not declare: add it with `looks_up`")
        };
        Lookups::new(name, visible, self.source)
    }
}
