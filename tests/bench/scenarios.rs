//! What is sent, and what the answers must be.

use serde_json::{Value, json};
use usher_testkit::{Answer, Client, Endpoint, review};

const DISTINCT_REQUESTS: usize = 1000;

/// The requests behind one row of a table.
pub struct Scenario {
    pub path: String,
    /// The requests that are timed, round and round.
    pub cases: Vec<Case>,
    /// Requests that are only checked, to show that the policies are at work.
    pub controls: Vec<Case>,
}

/// An AdmissionReview, and a test of the answer to it.
pub struct Case {
    pub review: Value,
    pub is_right: fn(&Answer) -> bool,
}

impl Scenario {
    /// Sends every request once. A fast wrong answer is not worth timing.
    pub fn check_verdicts(&self, name: &str, endpoint: &Endpoint) {
        let client = Client::new(endpoint.clone());
        for (index, case) in self.cases.iter().chain(&self.controls).enumerate() {
            let answer = Answer::new(&case.review, &client.post(&self.path, &case.review));
            let response = &answer.response;
            assert!(
                (case.is_right)(&answer),
                "{name}: request {index} got {response}"
            );
        }
    }
}

/// Deployments for the default set to fill in.
pub fn deployments() -> Scenario {
    let case = |index, mut review: Value| {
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
    };
    Scenario {
        path: "/mutate".to_owned(),
        cases: copies("deployment-create", case),
        controls: Vec::new(),
    }
}

/// Pods, of which the privileged tenth must be refused.
pub fn pods(path: &str) -> Scenario {
    Scenario {
        path: path.to_owned(),
        cases: pod_cases(|answer| answer.allowed != is_privileged(answer)),
        controls: Vec::new(),
    }
}

/// Those Pods, and for each other check one that breaks it alone.
pub fn five_checks(path: &str) -> Scenario {
    let context = "/spec/containers/1/securityContext";
    let controls = vec![
        refused("/spec", "hostPID", json!(true), |answer| {
            says(answer, "host namespace") || says(answer, "host-namespaces")
        }),
        refused(context, "allowPrivilegeEscalation", json!(true), |answer| {
            says(answer, "escalation")
        }),
        refused(context, "capabilities", json!({}), |answer| {
            says(answer, "capabilities")
        }),
        refused("/spec/containers/1", "image", json!("app:1"), |answer| {
            says(answer, "registry")
        }),
    ];
    Scenario {
        controls,
        ..pods(path)
    }
}

/// Those Pods for the default set, which only warns of privilege.
pub fn warned_pods() -> Scenario {
    let is_right = |answer: &Answer| {
        let warned = (answer.warnings.iter()).any(|w| w.starts_with("pod-security/privileged"));
        answer.allowed && warned == is_privileged(answer)
    };
    let invalid = refused("/spec", "restartPolicy", json!("Sometimes"), |answer| {
        says(answer, "restart-policy")
    });
    Scenario {
        path: "/validate".to_owned(),
        cases: pod_cases(is_right),
        controls: vec![invalid],
    }
}

/// Those Pods for the small policies, which allow them all.
pub fn labelled_pods() -> Scenario {
    let other_team = refused("/metadata/labels", "team", json!("other"), |answer| {
        says(answer, "label-00/label-value")
    });
    Scenario {
        path: "/validate".to_owned(),
        cases: pod_cases(|answer| answer.allowed),
        controls: vec![other_team],
    }
}

/// Those Pods where no policy is for Pods, so that each gets the same reply.
pub fn unjudged_pods() -> Scenario {
    Scenario {
        path: "/validate".to_owned(),
        cases: pod_cases(|answer| answer.allowed),
        controls: Vec::new(),
    }
}

/// A Pod that passes every check.
pub fn good_pod() -> Value {
    pod(1, review::recorded("pod-create-owned"))
}

fn pod_cases(is_right: fn(&Answer) -> bool) -> Vec<Case> {
    copies("pod-create-owned", |index, review| Case {
        review: pod(index, review),
        is_right,
    })
}

fn copies(recorded: &str, vary: impl Fn(usize, Value) -> Case) -> Vec<Case> {
    let original = review::recorded(recorded);
    let copy = |index| {
        let mut review = original.clone();
        review["request"]["uid"] = json!(format!("00000000-0000-4000-8000-{index:012}"));
        vary(index, review)
    };
    (0..DISTINCT_REQUESTS).map(copy).collect()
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

/// A good Pod with one field changed.
fn refused(parent: &str, field: &str, value: Value, is_right: fn(&Answer) -> bool) -> Case {
    let mut review = good_pod();
    let parent = review["request"]["object"].pointer_mut(parent);
    parent.expect("a field of the recorded Pod")[field] = value;
    Case { review, is_right }
}

fn is_privileged(answer: &Answer) -> bool {
    answer.object["spec"]["containers"][0]["securityContext"]["privileged"] == true
}

fn says(answer: &Answer, reason: &str) -> bool {
    !answer.allowed && answer.message.contains(reason)
}
