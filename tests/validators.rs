//! What cases cannot say of `pod-security`, `images` and `references`.

use std::fs;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use futures::future::{BoxFuture, ready};
use serde_json::{Value, json};
use usher_contract::{Filter, KindPattern, Unknown};
use usher_pipeline::{Lookups, Verdict};
use usher_testkit::corpus;

use crate::in_process::{admit, request};
use crate::policy_cases::builtin;

fn pod(spec: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web"}, "spec": spec})
}

fn findings(verdict: &Verdict) -> Vec<String> {
    (verdict.findings.iter())
        .map(|f| format!("{} {}", f.rule, f.path.as_deref().unwrap_or_default()))
        .collect()
}

#[test]
fn upstreams_pods_get_upstreams_verdicts() {
    let Some(corpus) = corpus() else { return };
    let mut count = 0;
    for level in ["baseline", "restricted"] {
        let settings = json!({"level": level, "version": "v1.34"});
        let policy = builtin("pod-security", Some(&settings)).unwrap();
        for (folder, allowed) in [("pass", true), ("fail", false)] {
            for file in fs::read_dir(corpus.join("pod-security").join(level).join(folder)).unwrap()
            {
                let path = file.unwrap().path();
                let pods = usher_manifest::parse(&fs::read_to_string(&path).unwrap()).unwrap();
                let verdict = admit(&policy, &request("uid", &pods[0], None));
                assert_eq!(
                    verdict.allowed(),
                    allowed,
                    "{path:?}: {:?}",
                    verdict.findings
                );
                // A policy that fails also denies, but at no field.
                assert!(
                    verdict.findings.iter().all(|f| f.path.is_some()),
                    "{path:?}"
                );
                count += 1;
            }
        }
    }
    assert_eq!(count, 144);
}

#[test]
fn only_the_debug_containers_being_added_are_judged() {
    let old = pod(json!({
        "hostPID": true,
        "securityContext": {"runAsNonRoot": false, "seccompProfile": {"type": "RuntimeDefault"}},
        "volumes": [{"name": "data", "image": {"reference": "data"}}],
        "containers": [{"name": "app", "image": "app"}],
        "ephemeralContainers": [{"name": "first", "image": "busybox"}],
    }));
    let mut new = old.clone();
    let context = json!({"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"], "add": ["SYS_PTRACE"]}});
    let added = json!({"name": "second", "image": "busybox", "securityContext": context});
    new["spec"]["ephemeralContainers"]
        .as_array_mut()
        .unwrap()
        .push(added);
    let mut debugging = request("uid", &new, Some(&old));
    debugging.sub_resource = "ephemeralcontainers".to_owned();
    let judge =
        |name, settings| findings(&admit(&builtin(name, Some(&settings)).unwrap(), &debugging));

    assert_eq!(
        judge("pod-security", json!({"level": "restricted"})),
        [
            "capabilities /spec/ephemeralContainers/1/securityContext/capabilities/add/0",
            "run-as-non-root /spec/ephemeralContainers/1/securityContext/runAsNonRoot",
        ]
    );
    assert_eq!(
        judge("images", json!({"allow": ["r.example"]})),
        ["not-allowed /spec/ephemeralContainers/1/image"]
    );
}

/// A cache that has `stale` without its key, before an API server that has it
/// whole, has `new` too, and fails for `broken`.
#[derive(Default)]
struct Lagging {
    asked_afresh: Mutex<Vec<String>>,
}

impl Lookups for Lagging {
    fn get<'a>(
        &'a self,
        _: &'a KindPattern,
        _: &'a str,
        name: &'a str,
        fresh: bool,
        _: Instant,
    ) -> BoxFuture<'a, Result<Option<Arc<Value>>, Unknown>> {
        if fresh {
            self.asked_afresh
                .lock()
                .expect("a lock")
                .push(name.to_owned());
        }
        let with = |keys: &[&str]| Ok(Some(Arc::new(json!({"keys": keys}))));
        Box::pin(ready(match (name, fresh) {
            ("cached", _) | ("stale" | "new", true) => with(&["key"]),
            ("stale", false) => with(&[]),
            ("broken", true) => Err(Unknown::TimedOut),
            _ => Ok(None),
        }))
    }

    fn list<'a>(
        &'a self,
        _: &'a KindPattern,
        _: &'a str,
        _: Option<&'a Filter>,
        _: Instant,
    ) -> BoxFuture<'a, Result<Vec<Arc<Value>>, Unknown>> {
        Box::pin(ready(Err(Unknown::Forbidden)))
    }
}

#[test]
fn a_new_reference_that_misses_the_cache_is_confirmed_once() {
    let naming = |names: &[&str]| {
        let variable = |name| json!({"name": "A", "valueFrom": {"configMapKeyRef": {"name": name, "key": "key"}}});
        let env: Value = names.iter().map(variable).collect();
        pod(json!({"containers": [{"name": "app", "image": "app", "env": env}]}))
    };
    let lookups = Arc::new(Lagging::default());
    let policy = builtin("references", None)
        .unwrap()
        .with_lookups(lookups.clone());
    let new = naming(&[
        "broken", "gone", "cached", "stale", "stale", "new", "new", "old",
    ]);

    let verdict = admit(&policy, &request("uid", &new, Some(&naming(&["old"]))));

    assert_eq!(
        *lookups.asked_afresh.lock().unwrap(),
        ["broken", "gone", "new", "stale"]
    );
    assert_eq!(
        findings(&verdict),
        [
            "unchecked /spec/containers/0/env/0/valueFrom/configMapKeyRef/name",
            "config-map /spec/containers/0/env/1/valueFrom/configMapKeyRef/name",
        ]
    );
}
