//! The object that a policy sees in `check` against the one that a real API
//! server sends to a webhook.

use std::collections::BTreeMap;

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use serde_json::{Map, Value, json};
use usher_kubernetes::server;
use usher_pipeline::patch;
use usher_testkit::{ControlPlane, Recorder, Scratch, guest};

use super::table::Table;
use super::{KINDS, check, of_kind};

const PER_KIND: usize = 60;

/// Admission plugins refuse or rewrite these, and the server keeps its own `managedFields`.
const LEFT_TO_THE_SERVER: [&str; 2] = ["managedFields", "namespace"];
const LEFT_TO_POD_PLUGINS: [&str; 9] = [
    "overhead",
    "preemptionPolicy",
    "priority",
    "priorityClassName",
    "runtimeClassName",
    "serviceAccount",
    "serviceAccountName",
    "tolerations",
    "automountServiceAccountToken",
];

/// Makes objects of the right types, with no regard for validity.
struct Generator {
    table: Table,
    random: TestRng,
    samples: Value,
}

impl Generator {
    fn new() -> Self {
        Self {
            table: Table::committed(),
            random: TestRng::from_seed(RngAlgorithm::ChaCha, &[3; 32]),
            samples: json!({
                "string": ["", "a", "b"],
                "boolean": [true, false],
                "int32": [0, 1, 80],
                "int64": [0, 5],
                "byte": ["", "aGk=", "aG\nk="],
                "intorstring": [0, 8080, "", "http", "10%"],
                "time": ["2025-01-31T12:00:00Z", "2025-01-31T12:00:00.5+01:00", "2025-01-31T12:00:00.25Z"],
                "quantity": [
                    0, 1, 0.5, 1000, 1e10, "0.1", "1.500", "+1", "007", "1000m", "1500m", "0.0001", "100u", "1e3", "12e2", "1E6",
                    "1e-2", "0Gi", "1.5Gi", "1024Mi", "0.1Ki", "1000Ki", "129M", "2000k", "-1.5", " 2 ", "5.", "1.1Mi", "3Ti",
                ],
                "image": ["", "nginx", "nginx:1", "nginx:latest", "r.example:5000/a", "Nginx", "a b", "a:", "a@sha256:0", "a//b", format!("a@sha256:{}", "0".repeat(64)), format!("a:latest@sha256:{}", "0".repeat(64))],
                "type": ["", "RollingUpdate", "Recreate", "OnDelete", "ClusterIP", "NodePort", "LoadBalancer", "ExternalName"],
                "kind": ["", "User", "Group", "ServiceAccount"],
                "sessionAffinity": ["", "None", "ClientIP"],
                "key": ["cpu", "memory", "hugepages-2Mi", "example.com/gpu"],
                "restartPolicy": ["", "Always", "Never"],
            }),
        }
    }

    fn below(&mut self, bound: usize) -> usize {
        self.random.next_u32() as usize % bound
    }

    fn sample(&mut self, name: &str) -> Value {
        let index = self.below(self.samples[name].as_array().map_or(1, Vec::len));
        self.samples[name][index].clone()
    }

    fn value(&mut self, field: &str, shape: &str) -> Value {
        let shape = shape.trim_end_matches(['!', '~', '?']);
        if self.below(25) == 0 {
            Value::Null
        } else if let Some(item) = shape.strip_prefix("[]") {
            (0..self.below(3))
                .map(|_| self.value(field, item))
                .collect()
        } else if let Some(item) = shape.strip_prefix("{}") {
            let entries = (0..self.below(4)).map(|_| {
                (
                    self.sample("key").as_str().expect("a key").to_owned(),
                    self.value("", item),
                )
            });
            entries.collect::<Map<_, _>>().into()
        } else if self.table.structs.contains_key(shape) {
            self.members(shape)
        } else if shape == "string" && self.samples[field].is_array() {
            self.sample(field)
        } else {
            self.sample(shape)
        }
    }

    fn members(&mut self, name: &str) -> Value {
        let fields = self.table.structs[name].clone();
        let mut members = json!({});
        for (field, shape) in &fields {
            let leads_on = [
                "spec",
                "template",
                "jobTemplate",
                "containers",
                "initContainers",
                "volumes",
                "resources",
                "limits",
            ];
            let is_chosen = self.below(fields.len().max(6)) < 3
                || (leads_on.contains(&&**field) && self.below(8) > 0);
            if is_chosen && !LEFT_TO_THE_SERVER.contains(&&**field) {
                members[field] = self.value(field, shape);
            }
        }
        if self.below(10) == 0 {
            members["noSuchField"] = json!(1);
        }
        members
    }

    fn object(&mut self, kind: &str) -> Value {
        let mut object = of_kind(kind, self.members(&self.table.kinds[kind].clone()));
        if kind == "v1/Pod" {
            remove(&mut object["spec"], &LEFT_TO_POD_PLUGINS);
            object["spec"]["automountServiceAccountToken"] = json!(false);
            object["status"] = Value::Null;
            // A known difference: the server adds up a Pod's totals before it rounds them.
            let text = object
                .to_string()
                .replace("0.0001", "0.001")
                .replace("100u", "1000u");
            object = serde_json::from_str(&text).expect("JSON");
        }
        // Another: it gives no default to an empty list of these, and then refuses it.
        for rules in ["/spec/behavior/scaleUp", "/spec/behavior/scaleDown"] {
            if let Some(rules) = object
                .pointer_mut(rules)
                .filter(|rules| rules["policies"] == json!([]))
            {
                remove(rules, &["policies"]);
            }
        }
        object
    }
}

fn remove(map: &mut Value, keys: &[&str]) {
    if let Value::Object(members) = map {
        members.retain(|key, _| !keys.contains(&key.as_str()));
    }
}

fn without_plugins_additions(mut object: Value) -> Value {
    remove(&mut object["metadata"], &["managedFields"]);
    if object["kind"] == "Pod" {
        remove(&mut object["spec"], &LEFT_TO_POD_PLUGINS);
    } else if object["kind"] == "PersistentVolumeClaim" {
        remove(&mut object["metadata"], &["finalizers"]);
    }
    object
}

/// What a policy of one phase is shown by `usher check`. A message has limited
/// room, so a large object gives None.
fn shown_to(module: &str, objects: &[Value], namespace: &str) -> Vec<Option<Value>> {
    let files = Scratch::new();
    let settings = json!({"needs": {"kinds": ["*"]}, "always": [["tell", "/object"]]});
    let policy = json!({
        "apiVersion": "usher.dev/v1alpha1", "kind": "Policy", "metadata": {"name": "tell"},
        "spec": {"module": files.write("tell.wasm", guest(module)), "limits": {"timeout": "5s"}, "settings": settings},
    });
    let config = files.write("config.json", policy.to_string());
    let input: String = objects.iter().map(Value::to_string).collect();
    let results = check(
        &input,
        &[
            "--config",
            config.to_str().expect("a path"),
            "-n",
            namespace,
        ],
        0,
    );
    let told = |result: &Value| {
        let finding = result["findings"]
            .as_array()?
            .iter()
            .find(|finding| finding["policy"] == "tell")?;
        serde_json::from_str(finding["message"].as_str()?).ok()
    };
    results.iter().map(told).collect()
}

#[test]
fn a_mutator_sees_what_the_api_server_sends() {
    let Some(plane) = ControlPlane::shared() else {
        return;
    };
    let namespace = plane.namespace("received");
    let recorder = Recorder::start(&namespace);
    let mut generator = Generator::new();
    let kinds = KINDS
        .iter()
        .chain(&["v1/Pod"; 3])
        .flat_map(|kind| [*kind; PER_KIND]);
    let objects: Vec<_> = kinds.map(|kind| generator.object(kind)).collect();
    let shown = shown_to("rogue", &objects, namespace.name());

    let (mut differences, mut through_check) = (BTreeMap::new(), 0);
    for (written, shown) in objects.iter().zip(shown) {
        let recording = recorder.dry_run(written);
        let theirs =
            (recording.mutate).unwrap_or_else(|| panic!("{written}: {:?}", recording.answer));
        // Policies are not shown the values of a Secret.
        let shown = shown.filter(|_| written["kind"] != "Secret");
        through_check += usize::from(shown.is_some());
        let ours = shown.unwrap_or_else(|| {
            let mut object = written.clone();
            server::receive(&mut object, namespace.name());
            object
        });
        let [ours, theirs] = [ours, theirs].map(without_plugins_additions);
        for difference in patch::diff(&ours, &theirs) {
            let path = difference.path();
            let [written, ours, theirs] =
                [written, &ours, &theirs].map(|object| object.pointer(path).map(Value::to_string));
            let field: Vec<_> = path
                .rsplit('/')
                .filter(|key| key.parse::<u8>().is_err())
                .take(2)
                .collect();
            differences.insert(
                field.join(" of "),
                format!("{path}: wrote {written:?}, ours {ours:?}, theirs {theirs:?}"),
            );
        }
    }
    println!(
        "{} objects, {through_check} of them as a policy reported them",
        objects.len()
    );
    assert!(differences.is_empty(), "{differences:#?}");
    assert!(through_check > objects.len() / 2);
}

#[test]
fn a_validator_sees_a_jobs_generated_name_and_selector() {
    let Some(plane) = ControlPlane::shared() else {
        return;
    };
    let namespace = plane.namespace("validated");
    let pod = json!({"restartPolicy": "Never", "containers": [{"name": "a", "image": "a:1"}]});
    let job = of_kind(
        "batch/v1/Job",
        json!({"metadata": {"generateName": "once-"}, "spec": {"template": {"spec": pod}}}),
    );
    let theirs = Recorder::start(&namespace).dry_run(&job).validate;
    let ours = shown_to("rogue-validator", &[job], namespace.name()).remove(0);
    let [ours, theirs] = [ours, theirs].map(|object| {
        let mut object = object.unwrap();
        remove(
            &mut object["metadata"],
            &["managedFields", "creationTimestamp"],
        );
        let random = |key: &str| object["metadata"][key].as_str().unwrap();
        assert_eq!(random("name").len(), "once-12345".len());
        let text = object
            .to_string()
            .replace(random("name"), "NAME")
            .replace(random("uid"), "UID");
        serde_json::from_str::<Value>(&text).unwrap()
    });
    assert_eq!(patch::diff(&ours, &theirs), []);
}
