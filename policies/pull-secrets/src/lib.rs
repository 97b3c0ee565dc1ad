mod lookups;

use serde::Serialize;
use usher_sdk::defaults::{self, Scope};
use usher_sdk::prelude::*;

use crate::lookups::names;

const MARK: &str = "usher.dev/pull-secrets";
const AUTO: &str = "auto";
/// The names that `extend` added to a written list, separated by commas.
const ADDED: &str = "usher.dev/pull-secrets-added";

/// Adds the registry Secrets that a workload's images need.
///
/// A new workload with no `imagePullSecrets` gets the namespace's registry
/// Secrets that match its images by the kubelet's rules, sorted by name. Its
/// ServiceAccount's own go first, since a Pod that lists any inherits none. The
/// template is marked `usher.dev/pull-secrets: auto`; write any other value
/// there to turn this policy off.
///
/// A new Pod that is so marked, or lists only its ServiceAccount's Secrets, is
/// topped up with today's matches. So rotated Secrets and new images work
/// without a rollout, and an update only gets back the Secrets that it omits.
///
/// Advice `lookup-unknown` says that the Secrets or the ServiceAccount could not
/// be read.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct PullSecrets {
    /// `pods` leaves templates alone.
    scope: Scope,
    /// Also adds to written lists, and records what it added to a template in
    /// the annotation `usher.dev/pull-secrets-added`.
    extend: bool,
}

impl Policy for PullSecrets {
    const PHASE: Phase = Phase::Mutate;

    fn configure(&mut self) -> Result<Needs, String> {
        Ok(lookups::declare(self.scope.needs())
            .rules(["lookup-unknown"])
            .writes(["template:/spec/imagePullSecrets"])
            .writes([MARK, ADDED].map(defaults::annotation_path)))
    }

    fn evaluate(&self, request: &Request, reply: &mut Reply) {
        let Some((workload, old)) = defaults::target(request) else {
            return;
        };
        let turned_off = workload.template_annotation(MARK).exists() && !is_marked(workload);
        if turned_off || (list(workload).exists() && !list(workload).is_array()) {
            return;
        }
        if let Some(old) = old {
            restore(workload, old, reply);
        } else if let Err(reason) = self.fill(request, workload, reply) {
            let message = format!(
                "no pull secrets were added: {reason}; list them yourself if an image is private"
            );
            reply.advise("lookup-unknown", list(workload), message);
        }
    }
}

impl PullSecrets {
    fn fill(
        &self,
        request: &Request,
        workload: Workload,
        reply: &mut Reply,
    ) -> Result<(), Unknown> {
        let listed = names(list(workload));
        let unwritten = list(workload).is_empty();
        if !(unwritten || workload.is_pod() || self.extend) {
            return Ok(());
        }
        let mut missing = lookups::matching(request, workload)?;
        missing.retain(|name| !listed.clone().any(|listed| listed == name));
        let marked_pod = workload.is_pod() && is_marked(workload);
        if missing.is_empty() && !marked_pod {
            return Ok(());
        }
        if !unwritten && !workload.is_pod() {
            add(workload, missing.iter().map(String::as_str), reply);
            annotate(workload, ADDED, &missing.join(","), reply);
            return Ok(());
        }

        let own = match lookups::of_account(request, workload) {
            // The API server has already given a Pod what it inherits.
            Err(_) if workload.is_pod() && (unwritten || marked_pod || self.extend) => Vec::new(),
            answer => answer?,
        };
        let inherited = listed.clone().eq(own.iter().map(String::as_str));
        if unwritten || marked_pod || inherited {
            add(
                workload,
                own.iter().chain(&missing).map(String::as_str),
                reply,
            );
            annotate(workload, MARK, AUTO, reply);
        } else if self.extend || listed.clone().all(|name| own.iter().any(|own| own == name)) {
            add(workload, missing.iter().map(String::as_str), reply);
        }
        Ok(())
    }
}

/// Never adds a Secret that the stored object lacks: the template could then
/// not be rolled back, and its Pods are topped up in any case.
fn restore(workload: Workload, old: Workload, reply: &mut Reply) {
    let (listed, stored) = (names(list(workload)), names(list(old)));
    let omitted = if workload.is_pod() {
        // A Pod's list cannot change, so whatever is cut from its end was added.
        stored
            .clone()
            .take(listed.clone().count())
            .eq(listed.clone())
    } else {
        is_marked(old) && (list(workload).is_empty() || listed.eq(stored.clone()))
    };
    if omitted {
        add(workload, stored, reply);
        if is_marked(old) {
            annotate(workload, MARK, AUTO, reply);
        }
    } else if let Some(record) = old.template_annotation(ADDED).as_str()
        && !list(workload).is_empty()
    {
        let record = workload
            .template_annotation(ADDED)
            .as_str()
            .unwrap_or(record);
        add(
            workload,
            stored.filter(|name| record.split(',').any(|added| added == *name)),
            reply,
        );
        annotate(workload, ADDED, record, reply);
    }
}

fn list(workload: Workload<'_>) -> Node<'_> {
    workload.pod_spec().get("imagePullSecrets")
}

fn is_marked(workload: Workload) -> bool {
    workload.template_annotation(MARK).text() == AUTO
}

fn annotate(workload: Workload, key: &str, value: &str, reply: &mut Reply) {
    let annotation = workload.template_annotation(key);
    if !annotation.exists() {
        reply.set(annotation, value);
    }
}

/// Appends the Secrets that are not listed yet, once each.
fn add<'a>(workload: Workload<'a>, secrets: impl Iterator<Item = &'a str>, reply: &mut Reply) {
    #[derive(Serialize)]
    struct Entry<'a> {
        name: &'a str,
    }

    let mut listed: Vec<_> = names(list(workload)).collect();
    for name in secrets {
        if !name.is_empty() && !listed.contains(&name) {
            listed.push(name);
            reply.append(list(workload), Entry { name });
        }
    }
}

export!(PullSecrets);
