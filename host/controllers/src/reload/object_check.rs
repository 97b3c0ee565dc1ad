//! Judges a Policy, WorkloadKind or Exception as it is applied: it is refused if it cannot
//! load, and gets the warnings of `usher config check` if it can.

use std::sync::Arc;

use serde_json::Value;
use tokio::sync::Mutex;
use tokio::time::timeout_at;
use usher_cluster::Cluster;
use usher_contract::{KindPattern, pointer};
use usher_lint::{Catalog, Survey, assess, workload_problem};
use usher_loader::{Cause, Loader, PolicyDocument, SourceError, WorkloadDocument};
use usher_pipeline::delegation::ExceptionSpec;
use usher_pipeline::{ModuleRef, Pipeline, Policy, PolicyError};
use usher_sandbox::LoadError;
use usher_server::{Applied, Judgement, ObjectCheck};

use crate::Installation;
use crate::reload::effective::describe;
use crate::reload::wanted::Failure;
use crate::reload::{config_maps, objects};

struct Checker {
    cluster: Arc<Cluster>,
    namespace: String,
    loader: Loader,
    /// Held for a whole check, so that one module compiles at a time.
    survey: Mutex<Survey>,
}

/// Why an object would not be in force.
#[derive(PartialEq)]
enum Fault {
    /// The object is wrong.
    Own(String),
    /// Its ConfigMap or registry is not there, and may be by the time that it matters.
    Elsewhere(String),
}

/// The check for a server of this installation.
pub fn object_check(
    cluster: &Arc<Cluster>,
    installation: &Installation,
    loader: &Loader,
) -> ObjectCheck {
    let checker = Arc::new(Checker {
        cluster: Arc::clone(cluster),
        namespace: installation.namespace.clone(),
        loader: loader.clone(),
        survey: Mutex::default(),
    });
    Box::new(move |applied| {
        let deadline = applied.deadline.into();
        // Compiling cannot be cut short, so the check goes on to its end and keeps its turn.
        let check = tokio::spawn(Arc::clone(&checker).judge(applied));
        Box::pin(async move {
            let judgement = timeout_at(deadline, check).await.ok().and_then(Result::ok);
            judgement.unwrap_or_else(|| unchecked("there was no time to load it"))
        })
    })
}

fn unchecked(why: &str) -> Judgement {
    warning(format!("it was not checked, so see its status: {why}"))
}

fn warning(line: String) -> Judgement {
    Judgement {
        refusal: None,
        warnings: vec![line],
    }
}

impl Checker {
    async fn judge(self: Arc<Self>, applied: Applied) -> Judgement {
        let Applied {
            object,
            old_object,
            in_force,
            deadline,
        } = applied;
        // A change of labels or finalizers is none of Usher's business.
        let [stray, old_stray] = [&object, &old_object].map(objects::stray_field);
        if object["spec"] == old_object["spec"] && stray == old_stray {
            return Judgement::default();
        }
        // The Policy that would allow it may be applied a moment later.
        if object["kind"] == "Exception" {
            return match (
                ExceptionSpec::of(&object),
                in_force.exception_fault(&object),
            ) {
                (Err(cause), _) => Judgement {
                    refusal: Some(cause),
                    warnings: Vec::new(),
                },
                (_, fault) => fault
                    .map(|it| warning(format!("it does not count: {it}")))
                    .unwrap_or_default(),
            };
        }
        let Ok(mut survey) = timeout_at(deadline.into(), self.survey.lock()).await else {
            return unchecked("there was no time to load it");
        };
        let fault = match self.check(&object, &in_force, &mut survey).await {
            Ok(warnings) => {
                return Judgement {
                    refusal: None,
                    warnings,
                };
            }
            Err(fault) => fault,
        };
        // To turn down the mode of a Policy that is already broken is a way to mend it.
        let is_old = !old_object.is_null()
            && self
                .check(&old_object, &in_force, &mut survey)
                .await
                .err()
                .as_ref()
                == Some(&fault);
        match fault {
            Fault::Elsewhere(cause) => unchecked(&cause),
            Fault::Own(cause) if is_old => {
                let mut running = in_force.policies().iter();
                let effect = match running
                    .any(|it| **it.name() == object["metadata"]["name"] && it.is_loaded())
                {
                    true => ", so its last good version goes on as it was, mode included",
                    false => "",
                };
                warning(format!("it still does not load{effect}: {cause}"))
            }
            Fault::Own(cause) => Judgement {
                refusal: Some(cause),
                warnings: Vec::new(),
            },
        }
    }

    /// The object's warnings.
    async fn check(
        &self,
        object: &Value,
        in_force: &Pipeline,
        survey: &mut Survey,
    ) -> Result<Vec<String>, Fault> {
        // A name may yet be generated, and the API server checks one that is written.
        let mut object = object.clone();
        if let Some(metadata) = object["metadata"].as_object_mut() {
            metadata.entry("name").or_insert("unnamed".into());
        }
        if let Some(fault) = objects::stray_field(&object) {
            return Err(Fault::Own(fault));
        }
        match object["kind"] == "WorkloadKind" {
            true => self.check_workload_kind(&object, survey).await,
            false => Ok(self.lint(self.load(&object).await?, in_force, survey).await),
        }
    }

    async fn load(&self, object: &Value) -> Result<Arc<Policy>, Fault> {
        let own = |failure: Failure| Fault::Own(failure.message);
        let document = PolicyDocument {
            name: objects::id(object).name,
            spec: objects::spec(object).map_err(own)?,
            source: Default::default(),
        };
        let module = &document.spec.module;
        let loaded = match module {
            ModuleRef::ConfigMap(_) => {
                config_maps::split(module).map_err(own)?;
                let fetched = config_maps::fetch(&self.cluster, &self.namespace, module).await;
                let fetched = fetched.map_err(|failure| Fault::Elsewhere(failure.message))?;
                self.loader.load_with(&document, || Ok(fetched)).await
            }
            _ => self.loader.load(&document).await,
        };
        loaded.map(|loaded| loaded.policy).map_err(|error| {
            let message = Failure::load(module, &error.cause).message;
            match is_elsewhere(&error.cause) {
                true => Fault::Elsewhere(message),
                false => Fault::Own(message),
            }
        })
    }

    /// The policy's problems, in the set that it would be part of.
    async fn lint(
        &self,
        policy: Arc<Policy>,
        in_force: &Pipeline,
        survey: &mut Survey,
    ) -> Vec<String> {
        let name = Arc::clone(policy.name());
        let alone = Pipeline::new(vec![policy], Arc::clone(in_force.lookups()));
        let alone = alone.with_workloads(in_force.workloads());
        let mut catalog = Catalog::built_in();
        let surveyed = async {
            survey
                .add_kinds(&self.cluster, alone.policies(), &mut catalog)
                .await?;
            (survey.add_access(&self.cluster, None, alone.policies(), &mut catalog)).await
        };
        let failure = surveyed.await.err();
        let others = in_force.policies().iter().filter(|it| *it.name() != name);
        let set: Vec<_> = others.chain(alone.policies()).cloned().collect();
        let problems = assess(&set, &catalog).problems;
        let problems = problems.iter().filter(|it| it.policy == name).map(describe);
        let failure =
            failure.map(|error| format!("its kinds and lookups were not checked: {error}"));
        problems.chain(failure).collect()
    }

    async fn check_workload_kind(
        &self,
        object: &Value,
        survey: &mut Survey,
    ) -> Result<Vec<String>, Fault> {
        let document = objects::document("WorkloadKind", object, &object["spec"]);
        let declared = WorkloadDocument::from_value(&document)
            .map_err(Fault::Own)?
            .declared;
        let (kind, mut catalog) = (
            KindPattern::exact(&declared.group, &declared.kind),
            Catalog::built_in(),
        );
        let surveyed = survey
            .add_named(&self.cluster, &[&kind], &mut catalog)
            .await;
        surveyed.map_err(|error| Fault::Elsewhere(error.to_string()))?;
        let problem = workload_problem(&declared, &catalog);
        let line = |(path, message)| format!("{}: {message}", pointer::to_field(path));
        Ok(Vec::from_iter(problem.map(line)))
    }
}

fn is_elsewhere(cause: &Cause) -> bool {
    match cause {
        Cause::Source(SourceError::Registry(error)) => !error.is_about_the_artifact(),
        Cause::Module(LoadError::Call { cause, .. }) => matches!(cause, PolicyError::Timeout(_)),
        Cause::Interrupted(_) => true,
        _ => false,
    }
}
