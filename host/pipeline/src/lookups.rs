//! Other objects, and how much of them one policy may see.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::future::{BoxFuture, ready};
use serde_json::Value;
use usher_contract::{
    AccessDecision, EVERY_NAMESPACE, Filter, KindPattern, PathSet, Query, Unknown,
};

use crate::images::Inquiry;
use crate::matching::any_glob;
use crate::{PolicyError, PullSecret, UserInfo, access};

/// Where other objects come from. Secrets are already reduced. The namespace
/// is ignored for a cluster-scoped kind.
pub trait Lookups: Send + Sync {
    /// One object, or none if it is known not to exist. `fresh` bypasses any
    /// cache, and works for kinds that are not cached.
    fn get<'a>(
        &'a self,
        kind: &'a KindPattern,
        namespace: &'a str,
        name: &'a str,
        fresh: bool,
        deadline: Instant,
    ) -> BoxFuture<'a, Result<Option<Arc<Value>>, Unknown>>;

    /// The objects of a kind, sorted by name. The namespace may be [`EVERY_NAMESPACE`].
    fn list<'a>(
        &'a self,
        kind: &'a KindPattern,
        namespace: &'a str,
        filter: Option<&'a Filter>,
        deadline: Instant,
    ) -> BoxFuture<'a, Result<Vec<Arc<Value>>, Unknown>>;

    /// The answer to a SubjectAccessReview of this spec. Only a cluster has one.
    fn review_access(
        &self,
        _spec: Value,
        _deadline: Instant,
    ) -> BoxFuture<'_, Result<AccessDecision, Unknown>> {
        Box::pin(ready(Err(Unknown::NoSource)))
    }

    /// The credentials in a pull Secret, for the host's own use. None if there is no such one.
    fn pull_secret<'a>(
        &'a self,
        _namespace: &'a str,
        _name: &'a str,
        _deadline: Instant,
    ) -> BoxFuture<'a, Result<Option<PullSecret>, Unknown>> {
        Box::pin(ready(Err(Unknown::NoSource)))
    }

    /// The state of each cache behind these lookups.
    fn caches(&self) -> Vec<CacheStatus> {
        Vec::new()
    }
}

/// How large and how fresh one kind's cache is.
#[derive(Clone, Debug)]
pub struct CacheStatus {
    pub kind: String,
    pub objects: usize,
    /// The size of what is kept of them, as JSON.
    pub bytes: usize,
    /// The time since it was last known to be current.
    pub age: Duration,
}

/// No cluster and no files: every lookup is unknown.
pub struct NoLookups;

impl Lookups for NoLookups {
    fn get<'a>(
        &'a self,
        _: &'a KindPattern,
        _: &'a str,
        _: &'a str,
        _: bool,
        _: Instant,
    ) -> BoxFuture<'a, Result<Option<Arc<Value>>, Unknown>> {
        Box::pin(ready(Err(Unknown::NoSource)))
    }

    fn list<'a>(
        &'a self,
        _: &'a KindPattern,
        _: &'a str,
        _: Option<&'a Filter>,
        _: Instant,
    ) -> BoxFuture<'a, Result<Vec<Arc<Value>>, Unknown>> {
        Box::pin(ready(Err(Unknown::NoSource)))
    }
}

/// What one policy declared and was granted.
#[derive(Debug, Default)]
pub(crate) struct Permits {
    pub kinds: Vec<Permit>,
    pub namespaces: Vec<String>,
    pub checks_access: bool,
}

#[derive(Debug)]
pub(crate) struct Permit {
    pub spelling: String,
    pub kind: KindPattern,
    pub visible: PathSet,
    pub indexes: Vec<String>,
}

/// The answer to a guest's lookup.
#[derive(Clone, Debug, Eq, PartialEq)]
pub enum Answer {
    /// JSON, cut to the declared paths.
    Found(String),
    Absent,
    Unknown(Unknown),
}

/// A lookup that was made, for explaining a result.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct LookupRecord {
    /// With its namespace filled in.
    pub query: Query,
    /// How many objects were found.
    pub found: Result<usize, Unknown>,
}

/// One policy's access to other objects during one request.
#[derive(Clone)]
pub struct LookupScope {
    pub(crate) source: Arc<dyn Lookups>,
    pub(crate) permits: Arc<Permits>,
    pub(crate) namespace: Arc<str>,
    pub(crate) deadline: Instant,
    pub(crate) records: Vec<LookupRecord>,
    /// Set only for a policy that checks access.
    pub(crate) requester: Option<UserInfo>,
    /// Each question about access so far, with its answer.
    pub(crate) decisions: Vec<(String, Result<String, Unknown>)>,
    /// Set only for a policy that asks registries.
    pub(crate) inquiry: Option<Arc<Inquiry>>,
}

impl LookupScope {
    const MAX_LOOKUPS: usize = 1000;

    /// Answers the contract's `get`.
    pub async fn get(&mut self, query: &str) -> Result<Answer, PolicyError> {
        self.answer(query, true).await
    }

    /// Answers the contract's `list`.
    pub async fn list(&mut self, query: &str) -> Result<Answer, PolicyError> {
        self.answer(query, false).await
    }

    /// Answers `usher:access/review`. A question that is asked again costs no second call.
    pub async fn check_access(
        &mut self,
        text: &str,
    ) -> Result<Result<String, Unknown>, PolicyError> {
        if let Some((_, known)) = self.decisions.iter().find(|(asked, _)| asked == text) {
            return Ok(known.clone());
        }
        let undeclared = || "it did not declare `checksAccess`".to_owned();
        let spec = self.check_size(text).and_then(|()| {
            let query = serde_json::from_str(text).map_err(|error| error.to_string())?;
            Ok(access::review(
                &query,
                self.requester.as_ref().ok_or_else(undeclared)?,
            ))
        });
        let decision = self
            .source
            .review_access(spec.map_err(PolicyError::BadLookup)?, self.deadline);
        let answer = decision.await.map(|it| serde_json::json!(it).to_string());
        self.decisions.push((text.to_owned(), answer.clone()));
        Ok(answer)
    }

    /// Answers `usher:registry/images`.
    pub fn inspect_images(&self, query: String) -> Result<String, PolicyError> {
        let undeclared = || PolicyError::BadLookup("it did not declare `registry`".to_owned());
        self.inquiry.as_ref().ok_or_else(undeclared)?.ask(query)
    }

    /// The lookups made so far.
    pub fn into_records(self) -> Vec<LookupRecord> {
        self.records
    }

    async fn answer(&mut self, text: &str, single: bool) -> Result<Answer, PolicyError> {
        let permits = Arc::clone(&self.permits);
        let (mut query, permit) = self
            .check(&permits, text, single)
            .map_err(PolicyError::BadLookup)?;
        query
            .namespace
            .get_or_insert_with(|| self.namespace.to_string());
        let objects = self.fetch(&query, &permit.kind).await;
        let found = objects.as_ref().map(Vec::len).map_err(|reason| *reason);
        self.records.push(LookupRecord { query, found });

        let objects = match objects {
            Ok(objects) => objects,
            Err(reason) => return Ok(Answer::Unknown(reason)),
        };
        let cut: Vec<_> = objects.iter().map(|o| permit.visible.prune(o)).collect();
        let text = match cut.first() {
            None if single => return Ok(Answer::Absent),
            Some(object) if single => serde_json::to_string(object),
            _ => serde_json::to_string(&cut),
        };
        text.map(Answer::Found)
            .map_err(|error| PolicyError::BadLookup(error.to_string()))
    }

    fn check_size(&self, text: &str) -> Result<(), String> {
        if self.records.len() + self.decisions.len() >= Self::MAX_LOOKUPS {
            return Err(format!("more than {} in one evaluation", Self::MAX_LOOKUPS));
        }
        if text.len() > 4096 {
            return Err("the query is longer than 4096 bytes".to_owned());
        }
        Ok(())
    }

    fn check<'p>(
        &self,
        permits: &'p Permits,
        text: &str,
        single: bool,
    ) -> Result<(Query, &'p Permit), String> {
        self.check_size(text)?;
        let query: Query = serde_json::from_str(text).map_err(|error| error.to_string())?;
        if query.name.is_some() != single {
            return Err("`get` needs a name and `list` takes none".to_owned());
        }
        let permit = (permits.kinds.iter())
            .find(|permit| permit.spelling == query.kind)
            .ok_or_else(|| format!("the kind {:?} is not declared", query.kind))?;
        match &query.filter {
            Some(Filter { path, .. }) if !permit.indexes.contains(path) => Err(format!(
                "{path:?} is not a declared index of {}",
                query.kind
            )),
            _ => Ok((query, permit)),
        }
    }

    fn may_see(&self, namespace: &str) -> bool {
        namespace == &*self.namespace || any_glob(&self.permits.namespaces, namespace)
    }

    async fn fetch(&self, query: &Query, kind: &KindPattern) -> Result<Vec<Arc<Value>>, Unknown> {
        let namespace = query.namespace.as_deref().unwrap_or_default();
        // A Namespace is cluster-scoped, but as private as what is in it.
        let of_namespaces = kind.matches("", "Namespace");
        let target = query.name.as_deref().filter(|_| of_namespaces);
        let is_everywhere = query.name.is_none() && namespace == EVERY_NAMESPACE;
        if !is_everywhere && !self.may_see(target.unwrap_or(namespace)) {
            return Err(Unknown::Forbidden);
        }
        let (source, deadline) = (&self.source, self.deadline);
        let mut objects = match query.name.as_deref() {
            // No object has such a name, and in a URL it could reach another one.
            Some(name) if !is_addressable(name) => Vec::new(),
            _ if !namespace.is_empty() && !is_addressable(namespace) => Vec::new(),
            Some(name) => Vec::from_iter(
                source
                    .get(kind, namespace, name, query.fresh, deadline)
                    .await?,
            ),
            None => {
                source
                    .list(kind, namespace, query.filter.as_ref(), deadline)
                    .await?
            }
        };
        // An empty namespace must not come to mean all of them.
        let owner = if of_namespaces { "name" } else { "namespace" };
        objects.retain(|object| {
            let name = object["metadata"][owner].as_str().unwrap_or_default();
            name.is_empty() || self.may_see(name)
        });
        Ok(objects)
    }
}

pub(crate) fn is_addressable(name: &str) -> bool {
    !matches!(name, "" | "." | "..") && !name.contains(['/', '%', '?', '#'])
}
