//! Random updates, against a model that shares no code with the guard.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use super::{cel, deployment, update};
use crate::policy_cases::builtin;

const PAIRS: usize = 400;
const NAMES: [&str; 4] = ["a", "b", "c", "d"];

#[derive(Clone, Debug, PartialEq)]
struct Container {
    name: &'static str,
    image: &'static str,
    capability: Option<&'static str>,
    has_probe: bool,
    /// No rule reads it.
    user: Option<u8>,
}

#[derive(Clone, Debug)]
struct Workload {
    containers: Vec<Container>,
    /// Each volume's name and host path.
    volumes: Vec<(&'static str, Option<&'static str>)>,
    host_pid: bool,
    note: Option<u8>,
}

impl Workload {
    fn to_json(&self) -> Value {
        let containers = self.containers.iter().map(|it| {
            let mut container = json!({"name": it.name, "image": it.image});
            if let Some(capability) = it.capability {
                container["securityContext"]["capabilities"] = json!({"add": [capability]});
            }
            if let Some(user) = it.user {
                container["securityContext"]["runAsUser"] = user.into();
            }
            if it.has_probe {
                container["readinessProbe"] = json!({"exec": {"command": [it.image]}});
            }
            container
        });
        let volumes = self.volumes.iter().map(|(name, path)| match path {
            Some(path) => json!({"name": name, "hostPath": {"path": path}}),
            None => json!({"name": name, "emptyDir": {}}),
        });
        let mut object = deployment(json!({
            "containers": Vec::from_iter(containers), "volumes": Vec::from_iter(volumes), "hostPID": self.host_pid,
        }));
        if let Some(note) = self.note {
            object["spec"]["template"]["metadata"] =
                json!({"annotations": {"note": note.to_string()}});
        }
        object
    }

    fn each(&self, fact: impl Fn(&Container) -> Option<String>) -> Facts {
        let facts = self.containers.iter();
        facts
            .filter_map(|it| Some(format!("{}: {}", it.name, fact(it)?)))
            .collect()
    }

    fn capabilities(&self) -> Facts {
        self.each(|it| it.capability.filter(|it| *it != "CHOWN").map(Into::into))
    }

    fn bad_images(&self) -> Facts {
        self.each(|it| it.image.starts_with("bad").then(|| it.image.into()))
    }

    fn unprobed(&self) -> Facts {
        self.each(|it| (!it.has_probe).then(String::new))
    }

    fn insecure(&self) -> Facts {
        let mounts = self.volumes.iter();
        let mounts = mounts.filter_map(|(name, path)| Some(format!("volume {name}: {}", (*path)?)));
        let host = self.host_pid.then(|| "hostPID".to_owned());
        self.capabilities()
            .into_iter()
            .chain(mounts)
            .chain(host)
            .collect()
    }
}

/// Violations, or what a rule reads, each as a place and what is there.
type Facts = BTreeSet<String>;

fn container() -> impl Strategy<Value = Container> {
    let images = [
        "good.example/a:1",
        "good.example/a:2",
        "bad.example/a:1",
        "bad.example/a:2",
    ];
    let capabilities = [
        None,
        None,
        Some("CHOWN"),
        Some("SYS_ADMIN"),
        Some("NET_ADMIN"),
    ];
    let parts = (
        select(NAMES.to_vec()),
        select(images.to_vec()),
        select(capabilities.to_vec()),
        any::<bool>(),
        prop::option::of(1..3_u8),
    );
    parts.prop_map(|(name, image, capability, has_probe, user)| Container {
        name,
        image,
        capability,
        has_probe,
        user,
    })
}

fn workload() -> impl Strategy<Value = Workload> {
    let volume = (
        select(NAMES.to_vec()),
        select(vec![None, Some("/a"), Some("/b")]),
    );
    let parts = (
        prop::collection::vec(container(), 1..4),
        prop::collection::vec(volume, 0..3),
        prop::bool::weighted(0.2),
        prop::option::of(0..2_u8),
    );
    parts.prop_map(|(containers, volumes, host_pid, note)| {
        unique(Workload {
            containers,
            volumes,
            host_pid,
            note,
        })
    })
}

fn unique(mut workload: Workload) -> Workload {
    let (mut containers, mut volumes) = (BTreeSet::new(), BTreeSet::new());
    workload.containers.retain(|it| containers.insert(it.name));
    workload.volumes.retain(|(name, _)| volumes.insert(*name));
    workload
}

/// A workload, and the same after a few edits that take their values from another.
fn pair() -> impl Strategy<Value = (Workload, Workload)> {
    let edits = prop::collection::vec((0..13, any::<Index>()), 1..3);
    (workload(), workload(), edits).prop_map(|(old, other, edits)| {
        let (mut new, donor) = (old.clone(), &other.containers[0]);
        for (edit, index) in edits {
            let (at, count) = (index.index(new.containers.len()), new.containers.len());
            match edit {
                0 => new.containers[at].image = donor.image,
                1 => new.containers[at].capability = donor.capability,
                2 => new.containers[at].has_probe ^= true,
                3 => new.containers[at].user = donor.user,
                4 => new.containers[at].name = donor.name,
                5 => new.containers.insert(at, donor.clone()),
                6 if count > 1 => drop(new.containers.remove(at)),
                7 => new.containers.reverse(),
                8 => {
                    (new.containers[0].name, new.containers[at].name) =
                        (new.containers[at].name, new.containers[0].name)
                }
                9 => drop(new.volumes.splice(..0, other.volumes.clone())),
                10 if !new.volumes.is_empty() => drop(new.volumes.remove(0)),
                11 => new.host_pid ^= true,
                _ => new.note = other.note,
            }
        }
        (old, unique(new))
    })
}

type Model = fn(&Workload) -> Facts;

#[test]
fn nothing_new_gets_in_and_what_is_unread_is_never_denied() {
    let expression = |text: &str| cel(&format!(r#"{{validations: [{{expression: "{text}"}}]}}"#));
    // A rule whose findings point at each place needs only those to stay. Any other needs all that it reads.
    let rules: [(_, Model, Option<Model>); 7] = [
        (
            builtin("pod-security", None).unwrap(),
            Workload::insecure,
            None,
        ),
        (
            builtin("images", Some(&json!({"deny": ["bad.example"]}))).unwrap(),
            Workload::bad_images,
            None,
        ),
        (
            expression("has(container.readinessProbe)"),
            Workload::unprobed,
            None,
        ),
        (
            expression(
                "container.?securityContext.?capabilities.?add.orValue([]).all(c, c == 'CHOWN')",
            ),
            Workload::capabilities,
            None,
        ),
        (
            expression("podSpec.containers.all(c, has(c.readinessProbe))"),
            Workload::unprobed,
            Some(|it| it.each(|it| Some(it.has_probe.to_string()))),
        ),
        (
            expression("podSpec.containers.all(c, !c.image.startsWith('bad'))"),
            Workload::bad_images,
            Some(|it| it.each(|it| Some(it.image.into()))),
        ),
        (
            expression(
                "podSpec.containers.all(c, c.?securityContext.?capabilities.?add.orValue([]).all(n, n == 'CHOWN'))",
            ),
            Workload::capabilities,
            Some(|it| it.each(|it| Some(format!("{:?}", it.capability)))),
        ),
    ];
    let (pairs, mut runner) = (pair(), TestRunner::deterministic());
    let mut seen = [(0, 0); 7];
    for _ in 0..PAIRS {
        let (old, new) = pairs.new_tree(&mut runner).unwrap().current();
        for (at, (rule, violations, reads)) in rules.iter().enumerate() {
            let denials = update(rule, &old.to_json(), &new.to_json());
            let case = || format!("rule {at}: {denials}\nfrom {old:#?}\nto {new:#?}");
            assert!(!denials.contains("policy-error"), "{}", case());
            if !violations(&new).is_subset(&violations(&old)) {
                assert!(!denials.is_empty(), "something new got in: {}", case());
                seen[at].0 += 1;
            } else if reads.is_none_or(|reads| reads(&old) == reads(&new)) {
                assert!(
                    denials.is_empty(),
                    "an old violation was denied: {}",
                    case()
                );
                seen[at].1 += usize::from(!violations(&new).is_empty());
            }
        }
    }
    let is_varied = |(denied, tolerated): &(usize, usize)| *denied >= 25 && *tolerated >= 50;
    assert!(seen.iter().all(is_varied), "{seen:?}");
}
