//! What is sent, to whom, and what the answers must be.

use serde_json::{Value, json};
use usher_testkit::{Answer, Client, Endpoint, review};

use crate::peers::{self, Peer};
use crate::process::Cores;

const DISTINCT_REQUESTS: usize = 1000;

/// One row of the report.
pub struct Scenario {
    pub name: &'static str,
    pub start: fn(&Cores) -> Box<dyn Peer>,
    pub path: &'static str,
    /// The requests that are timed, round and round.
    pub cases: Vec<Case>,
    /// A request that is only checked, to show that the policies are at work.
    pub control: Option<Case>,
}

/// An AdmissionReview, and a test of the answer to it.
pub struct Case {
    pub review: Value,
    pub is_right: fn(&Answer) -> bool,
}

pub fn all() -> Vec<Scenario> {
    vec![
        Scenario {
            name: "/mutate, default set, Deployment",
            start: |cores| peers::usher(cores, None),
            path: "/mutate",
            cases: copies("deployment-create", deployment),
            control: None,
        },
        Scenario {
            name: "/validate, default set, Pod",
            start: |cores| peers::usher(cores, None),
            path: "/validate",
            cases: copies("pod-create-owned", |index, review| Case {
                review: pod(index, review),
                is_right: |answer| {
                    let context = &answer.object["spec"]["containers"][0]["securityContext"];
                    let warned =
                        (answer.warnings.iter()).any(|w| w.starts_with("pod-security/privileged"));
                    answer.allowed && warned == (context["privileged"] == true)
                },
            }),
            control: Some(invalid_pod()),
        },
    ]
}

impl Scenario {
    /// Sends every request once. A fast wrong answer is not worth timing.
    pub fn check_verdicts(&self, endpoint: &Endpoint) {
        let client = Client::new(endpoint.clone());
        for (index, case) in self.cases.iter().chain(&self.control).enumerate() {
            let answer = Answer::new(&case.review, &client.post(self.path, &case.review));
            let (name, response) = (self.name, &answer.response);
            assert!(
                (case.is_right)(&answer),
                "{name}: request {index} got {response}"
            );
        }
    }
}

fn copies(recorded: &str, vary: fn(usize, Value) -> Case) -> Vec<Case> {
    let original = review::recorded(recorded);
    let copy = |index| {
        let mut review = original.clone();
        review["request"]["uid"] = json!(format!("00000000-0000-4000-8000-{index:012}"));
        vary(index, review)
    };
    (0..DISTINCT_REQUESTS).map(copy).collect()
}

fn deployment(index: usize, mut review: Value) -> Case {
    let name = json!(format!("checkout-{index}"));
    review["request"]["name"] = name.clone();
    review["request"]["object"]["metadata"]["name"] = name;
    Case {
        review,
        is_right: |answer| {
            let spec = &answer.object["spec"];
            let port = &spec["template"]["spec"]["containers"][0]["ports"][0];
            answer.allowed && spec["selector"].is_object() && port["name"] == "tcp8080"
        },
    }
}

/// A Pod with its own name and image. Every tenth is privileged.
fn pod(index: usize, mut review: Value) -> Value {
    let name = json!(format!("checkout-749cb7f59-{index:05}"));
    review["request"]["name"] = name.clone();
    let pod = &mut review["request"]["object"];
    pod["metadata"]["name"] = name;
    let container = &mut pod["spec"]["containers"][0];
    container["image"] = json!(format!("registry.example.com/shop/checkout:2.14.{index}"));
    if index.is_multiple_of(10) {
        container["securityContext"] = json!({"privileged": true});
    }
    review
}

fn invalid_pod() -> Case {
    let mut review = pod(1, review::recorded("pod-create-owned"));
    review["request"]["object"]["spec"]["restartPolicy"] = json!("Sometimes");
    Case {
        review,
        is_right: |answer| !answer.allowed && answer.message.contains("restart-policy"),
    }
}
