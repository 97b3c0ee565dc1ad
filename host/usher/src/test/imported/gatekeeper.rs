//! Gatekeeper's `suite.yaml`.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;
use usher_contract::{Operation, Phase};
use usher_objects::State;
use usher_pipeline::{Action, GroupVersionKind, Mode, Pipeline, Request, RunOutcome};

use super::{Bench, is_a, send};
use crate::junit::Status;
use crate::test::trial::{Trial, output};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Suite {
    skip: bool,
    tests: Vec<Test>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Test {
    name: String,
    template: String,
    constraint: String,
    expansion: String,
    /// The constraint is expected to break its template's schema.
    invalid: bool,
    skip: bool,
    cases: Vec<Case>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Case {
    name: String,
    object: String,
    inventory: Vec<String>,
    skip: bool,
    assertions: Vec<Assertion>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Assertion {
    /// `yes`, which is the default, `no` or a number.
    violations: Value,
    /// A regular expression. Only the violations that match it count.
    message: String,
}

fn skipped() -> Status {
    Status::Skipped("the suite says `skip`".to_owned())
}

impl Suite {
    pub(super) async fn run(&self, bench: &Bench<'_>) -> Vec<Trial> {
        let mut trials = Vec::new();
        for (at, test) in self.tests.iter().enumerate() {
            let (path, is_skipped) = (format!("/tests/{at}"), self.skip || test.skip);
            if test.invalid || test.cases.is_empty() {
                let status = if is_skipped {
                    skipped()
                } else {
                    test.judge_constraint(bench).await
                };
                trials.push(bench.trial(&path, test.name.clone(), status));
                continue;
            }
            let mut loaded = Vec::new();
            for (at, case) in test.cases.iter().enumerate() {
                let (status, output) = match is_skipped || case.skip {
                    true => (skipped(), Vec::new()),
                    false => (test.judge(bench, case, &mut loaded).await)
                        .unwrap_or_else(|cause| (Status::Broken(cause), Vec::new())),
                };
                let name = format!("{}: {}", test.name, case.name);
                trials.push(Trial {
                    output,
                    ..bench.trial(&format!("{path}/cases/{at}"), name, status)
                });
            }
        }
        if trials.is_empty() {
            trials.push(bench.trial(
                "",
                "the suite".to_owned(),
                Status::Broken("it has no `tests`".to_owned()),
            ));
        }
        trials
    }
}

impl Test {
    /// `gator` tells the guest what the cases give.
    async fn load(&self, bench: &Bench<'_>, gator: &str) -> Result<Pipeline, String> {
        if !self.expansion.is_empty() {
            return Err("`expansion` is not supported: Usher runs no ExpansionTemplate".to_owned());
        }
        let mut config = bench.policies(&[self.template.clone(), self.constraint.clone()])?;
        if config.policies.is_empty() {
            return Err("the test has no `constraint`".to_owned());
        }
        for policy in &mut config.policies {
            // Violations count whatever their action is.
            policy.spec.mode = Mode::Enforce;
            policy
                .spec
                .settings
                .insert("gator".to_owned(), gator.into());
        }
        bench.load(&config).await
    }

    async fn judge_constraint(&self, bench: &Bench<'_>) -> Status {
        match (self.load(bench, "object").await, self.invalid) {
            (Ok(_), false) => Status::Passed,
            (Ok(_), true) => Status::Failed(vec![
                "expected the constraint to be invalid, but it loads".to_owned(),
            ]),
            (Err(cause), true)
                if cause.contains(": spec.parameters") || cause.contains(": spec.match") =>
            {
                Status::Passed
            }
            (Err(cause), _) => Status::Broken(cause),
        }
    }

    async fn judge(
        &self,
        bench: &Bench<'_>,
        case: &Case,
        loaded: &mut Vec<(&str, Pipeline)>,
    ) -> Result<(Status, Vec<String>), String> {
        if case.assertions.is_empty() {
            return Err("it has no `assertions`".to_owned());
        }
        let Ok([object]) =
            <[Value; 1]>::try_from(bench.objects(std::slice::from_ref(&case.object))?)
        else {
            return Err("`object` must name a file that has one object".to_owned());
        };
        let (gator, request) = match is_a(&object, "admission.k8s.io/", "AdmissionReview") {
            true => (
                "review",
                review(&object["request"]).map_err(|it| format!("{}: {it}", case.object))?,
            ),
            false => ("object", request(object)),
        };
        if !loaded.iter().any(|it| it.0 == gator) {
            loaded.push((gator, self.load(bench, gator).await?));
        }
        let pipeline = loaded
            .iter()
            .find(|it| it.0 == gator)
            .map(|it| &it.1)
            .ok_or("it is loaded")?;
        let inventory = State::new(bench.objects(&case.inventory)?, "").as_written();
        let verdict = send(
            &pipeline.clone().with_lookups(Arc::new(inventory)),
            Phase::Validate,
            &request,
        )
        .await;
        if verdict
            .runs
            .iter()
            .any(|it| matches!(it.outcome, RunOutcome::Failed(_)))
        {
            return Ok((
                Status::Failed(vec!["the policy failed".to_owned()]),
                output(&verdict),
            ));
        }
        let violations = verdict
            .findings
            .iter()
            .filter(|it| it.action == Action::Deny);
        let messages = Vec::from_iter(violations.map(|it| it.message.as_str()));
        let faults = case
            .assertions
            .iter()
            .filter_map(|it| it.fault(&messages).transpose());
        let faults: Vec<_> = faults.collect::<Result<_, _>>()?;
        Ok((
            if faults.is_empty() {
                Status::Passed
            } else {
                Status::Failed(faults)
            },
            output(&verdict),
        ))
    }
}

/// An object is in the namespace that it names, or in none.
fn request(object: Value) -> Request {
    let namespace = object["metadata"]["namespace"]
        .as_str()
        .unwrap_or_default()
        .to_owned();
    Request::for_object(String::new(), &namespace, object, None)
}

/// What a hand-written review leaves out comes from its object.
fn review(written: &Value) -> Result<Request, String> {
    fn set<T: for<'a> Deserialize<'a>>(
        field: &mut T,
        written: &Value,
        key: &str,
    ) -> Result<(), String> {
        if let Some(value) = written.get(key).filter(|it| !it.is_null()) {
            *field = T::deserialize(value).map_err(|cause| format!("request.{key}: {cause}"))?;
        }
        Ok(())
    }
    let [object, old] =
        ["object", "oldObject"].map(|key| written.get(key).filter(|it| !it.is_null()).cloned());
    let any = object
        .clone()
        .or(old.clone())
        .ok_or("request: it has neither `object` nor `oldObject`")?;
    let mut request = request(any).with_objects(object, old);
    set::<GroupVersionKind>(&mut request.kind, written, "kind")?;
    set::<Operation>(&mut request.operation, written, "operation")?;
    set(&mut request.resource, written, "resource")?;
    set(&mut request.sub_resource, written, "subResource")?;
    set(&mut request.namespace, written, "namespace")?;
    set(&mut request.name, written, "name")?;
    set(&mut request.user_info, written, "userInfo")?;
    set(&mut request.dry_run, written, "dryRun")?;
    set(&mut request.options, written, "options")?;
    Ok(request)
}

impl Assertion {
    /// How these violations differ from what it expects, if they do.
    fn fault(&self, messages: &[&str]) -> Result<Option<String>, String> {
        let pattern =
            regex_lite::Regex::new(&self.message).map_err(|cause| format!("message: {cause}"))?;
        let count = messages.iter().filter(|it| pattern.is_match(it)).count() as u64;
        // Without quotes, YAML reads `yes` and `no` as booleans.
        let (holds, expected) = match &self.violations {
            it if it.is_null() || it == "yes" || it == true => (count > 0, "some".to_owned()),
            it if it == "no" || it == false => (count == 0, "no".to_owned()),
            it => (
                count
                    == it
                        .as_u64()
                        .ok_or("violations: it must be yes, no or a number")?,
                it.to_string(),
            ),
        };
        let matching = if self.message.is_empty() {
            String::new()
        } else {
            format!(" that match {:?}", self.message)
        };
        Ok((!holds).then(|| format!("expected {expected} violations{matching}, but got {count}")))
    }
}
