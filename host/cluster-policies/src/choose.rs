//! Chooses the version of a policy that the server runs: the Policy object as it is written,
//! its last good version, the same two of the configured policy, or else a placeholder.

use std::sync::Arc;

use usher_contract::Needs;
use usher_loader::{Loaded, Loader};
use usher_pipeline::{ModuleRef, Policy};

use crate::candidate::{Candidate, Reported};
use crate::modules::{Failure, names_a_file};
use crate::{ClusterPolicies, Member, Notice, Version};

type Choice = (Member, Option<Notice>);

impl ClusterPolicies {
    /// Chooses among the candidates of one name, of which the first overrides the second.
    pub(crate) async fn choose(&self, loader: &Loader, all: &[Candidate<'_>]) -> Choice {
        let (mut causes, mut asked) = (Vec::new(), Vec::new());
        for candidate in all {
            match (
                self.newest(loader, candidate).await,
                causes.first().cloned(),
            ) {
                (Ok((loaded, None)), None) => {
                    return (member(candidate, Version::Current(loaded.policy)), None);
                }
                (Ok((loaded, Some(cause))), None) => {
                    return stale(candidate, loaded, "its last good version", cause);
                }
                (Ok((loaded, _)), Some(cause)) => {
                    return stale(
                        candidate,
                        loaded,
                        "the configured policy of that name",
                        cause,
                    );
                }
                (Err(Failure::Unavailable(cause)), _) => return unavailable(candidate, cause),
                (Err(Failure::Broken(cause)), _) => {
                    causes.push(cause);
                    asked.push(None);
                }
                (Err(Failure::Retired(cause, needs)), _) => {
                    causes.push(cause);
                    asked.push(Some(*needs));
                }
            }
        }
        if all[0].digest_in_force.is_some() {
            let cause = format!(
                "it has an earlier version that it has not stored, and {}",
                causes[0]
            );
            return unavailable(&all[0], cause);
        }
        never_loaded(all, &causes, &asked)
    }

    /// A candidate as it is written, or else its last good version and why.
    async fn newest(
        &self,
        loader: &Loader,
        candidate: &Candidate<'_>,
    ) -> Result<(Loaded, Option<String>), Failure> {
        let failure = match self.as_written(loader, candidate).await {
            Ok(loaded) => return Ok((loaded, None)),
            Err(failure) => failure,
        };
        let stored = match self.last_good().stored(candidate.name, candidate.uid).await {
            Ok(Some(stored)) => stored,
            Ok(None) => return Err(failure),
            Err(error) => {
                let cause = failure.into_cause();
                let cause = format!("{cause}; and the stored version cannot be read: {error}");
                return Err(Failure::Unavailable(cause));
            }
        };
        if !candidate.has_key_file() && !stored.may_replace(candidate.salvaged.as_ref()) {
            return Err(match failure {
                Failure::Broken(cause) => Failure::Retired(cause, Box::new(stored.asked)),
                other => other,
            });
        }
        let why_stale = match failure {
            Failure::Broken(cause) => Some(cause),
            Failure::Unavailable(_) if candidate.is_written(&stored.spec) => None,
            Failure::Unavailable(_) if candidate.spec.as_ref().is_ok_and(names_a_file) => {
                Some("the server has not loaded the version that is written".to_owned())
            }
            unavailable => return Err(unavailable),
        };
        let document = candidate.document(stored.spec);
        let loaded = self.load_remote(loader, &document, stored.module).await;
        let loaded = loaded.map_err(|failure| Failure::Unavailable(failure.into_cause()))?;
        Ok((unless_tag_moved(candidate, loaded)?, why_stale))
    }

    async fn as_written(
        &self,
        loader: &Loader,
        candidate: &Candidate<'_>,
    ) -> Result<Loaded, Failure> {
        let attempt = match (candidate.reported, candidate.spec.clone()) {
            // The server can fail where this machine would not, as when it cannot pull.
            (Reported::Failed(cause), _) => Err(Failure::Broken(cause.to_owned())),
            (_, Err(cause)) => Err(Failure::Broken(cause)),
            (_, Ok(spec)) => {
                self.load_remote(loader, &candidate.document(spec), None)
                    .await
            }
        };
        match (attempt, candidate.reported) {
            // A server of another release can load what this one cannot.
            (Err(failure), Reported::Loaded) => Err(Failure::Unavailable(failure.into_cause())),
            (attempt, _) => unless_tag_moved(candidate, attempt?),
        }
    }
}

/// The server resolves a tag when it loads a policy, and the tag may have moved since.
fn unless_tag_moved(candidate: &Candidate, loaded: Loaded) -> Result<Loaded, Failure> {
    match (&loaded.policy.spec().module, candidate.digest_in_force) {
        (module @ ModuleRef::Oci(_), Some(in_force)) if in_force != loaded.digest => {
            Err(Failure::Unavailable(format!(
                "module {module}: it is now {}, but the server has {in_force}",
                loaded.digest
            )))
        }
        _ => Ok(loaded),
    }
}

fn member(candidate: &Candidate, version: Version) -> Member {
    Member {
        name: candidate.name.to_owned(),
        source: candidate.source.clone(),
        version,
    }
}

fn stale(candidate: &Candidate, loaded: Loaded, what_ran: &str, cause: String) -> Choice {
    let name = candidate.name;
    let message =
        format!("policy {name} does not load, so {what_ran} ran, as in the cluster: {cause}");
    let version = Version::LastGood(loaded.policy, cause);
    (member(candidate, version), Some(Notice::warning(message)))
}

fn unavailable(candidate: &Candidate, cause: String) -> Choice {
    let name = candidate.name;
    let message = format!("policy {name} did not run, though the cluster may run it: {cause}");
    (
        member(candidate, Version::Unavailable(cause)),
        Some(Notice::error(message)),
    )
}

/// For each candidate, `causes` says why it does not load, and `asked` what an earlier version asked for.
fn never_loaded(all: &[Candidate], causes: &[String], asked: &[Option<Needs>]) -> Choice {
    let (name, cause) = (all[0].name, &causes[0]);
    let placeholder = (all.iter().zip(causes).zip(asked)).find_map(|((it, cause), asked)| {
        Some(Policy::unloaded(
            name,
            it.salvaged.clone()?,
            asked.as_ref(),
            cause.clone(),
        ))
    });
    let effect = match &placeholder {
        Some(policy) if policy.is_registered() => "its onError decides for its kinds",
        _ => "it refuses nothing",
    };
    let message =
        format!("policy {name} has no version that loads, so {effect}, as in the cluster: {cause}");
    let version = Version::NeverLoaded(placeholder.map(Arc::new), cause.clone());
    (member(&all[0], version), Some(Notice::warning(message)))
}
