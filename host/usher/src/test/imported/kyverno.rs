//! Kyverno's `kyverno-test.yaml`.

use std::sync::Arc;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use usher_contract::rule::UNKNOWN_NAMESPACE_RULE;
use usher_contract::{Declined, Operation, Phase};
use usher_loader::Config;
use usher_objects::State;
use usher_pipeline::{ERROR_RULE, Mode, Pipeline, Request, RunOutcome, Skip, UserInfo, Verdict};

use super::{Bench, KYVERNO, is_a, send};
use crate::junit::Status;
use crate::test::part::diff;
use crate::test::trial::{Trial, output};

const NAMESPACE: &str = "default";

/// As in Kyverno, unknown fields are passed over.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Test {
    policies: Vec<String>,
    exceptions: Vec<String>,
    resources: Vec<String>,
    /// A file of `values`.
    variables: String,
    values: Value,
    userinfo: String,
    context: String,
    cluster_resources: Vec<String>,
    param_resources: Vec<String>,
    results: Vec<Expected>,
    checks: Vec<IgnoredAny>,
    target_resources: Vec<IgnoredAny>,
    json_payload: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Expected {
    policy: String,
    #[serde(default)]
    kind: String,
    /// Each is `NAME` or `NAMESPACE/NAME`. With none, it is about all of the kind.
    #[serde(default)]
    resources: Vec<String>,
    #[serde(default)]
    resource_specs: Vec<ResourceSpec>,
    operation: Option<Operation>,
    result: Outcome,
    #[serde(default, alias = "patchedResource")]
    patched_resources: String,
}

#[derive(Deserialize)]
struct ResourceSpec {
    name: String,
    namespace: Option<String>,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Outcome {
    Pass,
    #[serde(alias = "warn")]
    Fail,
    Error,
    Skip,
}

/// How an object compares with the one in `patchedResources`.
enum Patched {
    Same,
    Differs(String),
    Absent,
}

/// A test, with its files read and its policies loaded.
struct Ready {
    config: Config,
    pipeline: Pipeline,
    resources: Vec<Value>,
    state: Arc<State>,
    values: Value,
    user: UserInfo,
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map(Vec::as_slice).unwrap_or_default()
}

fn name(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap_or_default()
}

impl Test {
    pub(super) async fn run(&self, bench: &Bench<'_>) -> Vec<Trial> {
        let ready = self.prepare(bench).await;
        let mut trials = Vec::new();
        for (at, expected) in self.results.iter().enumerate() {
            let trial = |resource: &str, status| {
                let name = format!("{}: {} {resource}", expected.policy, expected.kind);
                bench.trial(&format!("/results/{at}"), name, status)
            };
            for wanted in expected.names() {
                let found = (ready.as_ref().map_err(String::clone))
                    .and_then(|ready| Ok((ready, ready.find(&expected.kind, &wanted)?)));
                let (ready, objects) = match found {
                    Ok(found) => found,
                    Err(cause) => {
                        trials.push(trial(&wanted, Status::Broken(cause)));
                        continue;
                    }
                };
                for object in objects {
                    let (status, output) = (ready.judge(bench, expected, object).await)
                        .unwrap_or_else(|cause| (Status::Broken(cause), Vec::new()));
                    trials.push(Trial {
                        output,
                        ..trial(
                            if wanted.is_empty() {
                                name(object)
                            } else {
                                &wanted
                            },
                            status,
                        )
                    });
                }
            }
        }
        if trials.is_empty() {
            let cause = ready.err().unwrap_or("it has no `results`".to_owned());
            trials.push(bench.trial("", "the test".to_owned(), Status::Broken(cause)));
        }
        trials
    }

    async fn prepare(&self, bench: &Bench<'_>) -> Result<Ready, String> {
        let unsupported = [
            ("checks", !self.checks.is_empty()),
            ("targetResources", !self.target_resources.is_empty()),
            ("jsonPayload", self.json_payload.is_some()),
        ];
        let mut config = bench.policies(&[&self.policies[..], &self.exceptions].concat())?;
        for policy in &mut config.policies {
            // A mutator that is switched off for admission is tested all the same.
            policy.spec.mode = Mode::Enforce;
        }
        let pipeline = bench.load(&config).await?;
        if let Some((field, _)) = unsupported.iter().find(|(_, is_used)| *is_used) {
            return Err(format!("`{field}` in a test is not supported"));
        }
        let first = |file: &String| {
            bench
                .objects(std::slice::from_ref(file))
                .map(|it| it.into_iter().next())
        };
        let values = first(&self.variables)?.unwrap_or(self.values.clone());
        let user = first(&self.userinfo)?
            .map(|mut it| it["userInfo"].take())
            .filter(|it| !it.is_null());
        let user = user
            .map(serde_json::from_value)
            .transpose()
            .map_err(|it| format!("{}: userInfo: {it}", self.userinfo))?;
        let mut resources = bench.objects(&self.resources)?;
        let namespaces = resources
            .iter()
            .filter(|it| is_a(it, "v1", "Namespace"))
            .cloned();
        let state = Arc::new(
            State::new(namespaces.chain(self.others(bench, &values)?), NAMESPACE).as_written(),
        );
        resources.iter_mut().for_each(|it| place(it, &state));
        Ok(Ready {
            config,
            pipeline: pipeline.with_lookups(state.clone()),
            resources,
            state,
            values,
            user: user.unwrap_or_default(),
        })
    }

    /// The objects that policies can look up.
    fn others(&self, bench: &Bench<'_>, values: &Value) -> Result<Vec<Value>, String> {
        let files = [
            &self.cluster_resources[..],
            &self.param_resources,
            std::slice::from_ref(&self.context),
        ]
        .concat();
        let unwrap = |it: Value| match is_a(&it, KYVERNO, "Context")
            || is_a(&it, KYVERNO, "ClusterResource")
        {
            true => items(&it["spec"]["resources"]).to_vec(),
            false => vec![it],
        };
        let metadata = items(&values["namespaces"])
            .iter()
            .map(|it| &it["metadata"]);
        let namespaces = (items(&values["namespaceSelector"]).iter().chain(metadata))
            .map(|it| json!({"apiVersion": "v1", "kind": "Namespace", "metadata": it}));
        Ok(bench
            .objects(&files)?
            .into_iter()
            .flat_map(unwrap)
            .chain(namespaces)
            .collect())
    }
}

/// Gives an object the namespace that it would be stored in.
fn place(object: &mut Value, state: &State) {
    let namespace = state.namespace_of(object).to_owned();
    if let Some(Value::Object(metadata)) =
        object.get_mut("metadata").filter(|_| !namespace.is_empty())
    {
        metadata.insert("namespace".to_owned(), namespace.into());
    }
}

impl Expected {
    /// An empty name stands for all.
    fn names(&self) -> Vec<String> {
        let specified = self.resource_specs.iter().map(|it| match &it.namespace {
            Some(namespace) => format!("{namespace}/{}", it.name),
            None => it.name.clone(),
        });
        let names = Vec::from_iter(self.resources.iter().cloned().chain(specified));
        if names.is_empty() {
            vec![String::new()]
        } else {
            names
        }
    }
}

impl Ready {
    fn find(&self, kind: &str, wanted: &str) -> Result<Vec<&Value>, String> {
        let is_named = |it: &&Value| match wanted.split_once('/') {
            Some((namespace, own)) => {
                name(it) == own && [namespace, ""].contains(&self.state.namespace_of(it))
            }
            None => wanted.is_empty() || name(it) == wanted,
        };
        let named = Vec::from_iter(self.resources.iter().filter(is_named));
        // Kyverno goes by the name alone, so a wrong kind passes there.
        let of_kind = Vec::from_iter(named.iter().copied().filter(|it| it["kind"] == kind));
        match (of_kind.is_empty(), named.is_empty()) {
            (false, _) => Ok(of_kind),
            (true, false) => Ok(named),
            (true, true) => Err("the test's `resources` have no such object".to_owned()),
        }
    }

    fn request(&self, expected: &Expected, object: &Value) -> Request {
        let named = |list, name: &str| items(list).iter().find(|it| it["name"] == name);
        let own = named(&self.values["policies"], &expected.policy)
            .and_then(|it| named(&it["resources"], name(object)));
        let operations = own
            .map(|it| &it["values"])
            .into_iter()
            .chain([&self.values["globalValues"]]);
        let mut operations =
            operations.filter_map(|it| Operation::deserialize(&it["request.operation"]).ok());
        let operation = expected
            .operation
            .or(operations.next())
            .unwrap_or(Operation::Create);
        let old =
            matches!(operation, Operation::Update | Operation::Delete).then(|| object.clone());
        let mut request = Request::for_object(
            String::new(),
            self.state.namespace_of(object),
            object.clone(),
            old.clone(),
        );
        if operation == Operation::Delete {
            request = request.with_objects(None, old);
        }
        (request.operation, request.user_info) = (operation, self.user.clone());
        request
    }

    async fn judge(
        &self,
        bench: &Bench<'_>,
        expected: &Expected,
        object: &Value,
    ) -> Result<(Status, Vec<String>), String> {
        let policy = (self.config.find(&expected.policy))
            .ok_or("the test's `policies` have none of this name")?;
        let request = self.request(expected, object);
        let mut verdict = send(&self.pipeline, Phase::Mutate, &request).await;
        let mutated = verdict.object.clone();
        if !verdict.runs.iter().any(|it| *it.policy == policy.name) {
            let request = mutated
                .clone()
                .map(|it| request.with_object(it))
                .unwrap_or(request);
            verdict = send(&self.pipeline, Phase::Validate, &request).await;
        }
        verdict.runs.retain(|it| *it.policy == policy.name);
        verdict
            .findings
            .retain(|it| *it.policy == policy.name && it.rule != UNKNOWN_NAMESPACE_RULE);
        let ignores_failure = policy.imported()[0]["spec"]["failurePolicy"] == "Ignore";
        let got = outcome(&verdict, ignores_failure);
        let difference =
            match self.difference(bench, expected, mutated.as_ref().unwrap_or(object))? {
                Patched::Absent if got == Some(Outcome::Pass) => {
                    let file = &expected.patched_resources;
                    let reason =
                        format!("{file} has no such object, so Kyverno does not judge it either");
                    return Ok((Status::Skipped(reason), output(&verdict)));
                }
                Patched::Absent | Patched::Same => None,
                Patched::Differs(how) => Some(how),
            };
        let status = match (got, difference, expected.result) {
            (Some(Outcome::Pass), Some(_), Outcome::Fail) => Status::Passed,
            (None, _, Outcome::Fail | Outcome::Error) => Status::Skipped(
                "the policy does not match it, so Kyverno does not judge it either".to_owned(),
            ),
            (Some(got), _, wanted) if got != wanted => Status::Failed(vec![
                format!("expected {wanted:?}, but got {got:?}").to_lowercase(),
            ]),
            (Some(Outcome::Pass), Some(difference), _) => Status::Failed(vec![difference]),
            _ => Status::Passed,
        };
        Ok((status, output(&verdict)))
    }

    fn difference(
        &self,
        bench: &Bench<'_>,
        expected: &Expected,
        actual: &Value,
    ) -> Result<Patched, String> {
        if expected.patched_resources.is_empty() {
            return Ok(Patched::Same);
        }
        let mut all = bench.objects(std::slice::from_ref(&expected.patched_resources))?;
        all.iter_mut().for_each(|it| place(it, &self.state));
        let identity = |it: &Value| json!([it["kind"], it["metadata"]["namespace"], name(it)]);
        let Some(wanted) = all.iter().find(|it| identity(it) == identity(actual)) else {
            return Ok(Patched::Absent);
        };
        let (wanted, actual) = (tidy(wanted), tidy(actual));
        Ok(match wanted == actual {
            true => Patched::Same,
            false => Patched::Differs(diff(
                "the object differs (- expected, + actual)",
                &wanted,
                &actual,
            )),
        })
    }
}

/// What Kyverno calls the one run in a verdict. None if the policy is for other objects.
fn outcome(verdict: &Verdict, ignores_failure: bool) -> Option<Outcome> {
    let failure = verdict.findings.iter().find(|it| it.rule == ERROR_RULE);
    Some(match (&verdict.runs.first()?.outcome, failure) {
        (RunOutcome::Skipped(Skip::Declined(Declined::Condition | Declined::Exception)), _) => {
            Outcome::Skip
        }
        (RunOutcome::Skipped(_), _) => return None,
        (RunOutcome::Failed(_), _) => Outcome::Error,
        (_, Some(failure)) if ignores_failure && failure.message.starts_with("match condition") => {
            Outcome::Skip
        }
        (_, Some(_)) => Outcome::Error,
        _ if verdict.findings.is_empty() => Outcome::Pass,
        _ => Outcome::Fail,
    })
}

/// Kyverno compares objects without their nulls, empty maps and empty lists.
fn tidy(value: &Value) -> Value {
    let is_something = |it: &Value| !it.is_null() && *it != json!({}) && *it != json!([]);
    match value {
        Value::Object(members) => members
            .iter()
            .map(|(key, it)| (key.clone(), tidy(it)))
            .filter(|(_, it)| is_something(it))
            .collect(),
        Value::Array(items) => items.iter().map(tidy).filter(is_something).collect(),
        scalar => scalar.clone(),
    }
}
