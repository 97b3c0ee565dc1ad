//! Valid objects with one or two random edits. `USHER_DIFFERENTIAL_SEED` and
//! `USHER_DIFFERENTIAL_CASES` choose others, or more.

use serde_json::Value;
use usher_kubernetes::release::Release;
use usher_testkit::{ControlPlane, Namespace, Scratch, review};

use super::edits::Editor;
use super::tally::{Tally, Verdict};
use super::{check_with, seeds, try_create, try_update};

struct Case {
    description: String,
    /// A manifest, or an AdmissionReview.
    input: Value,
    verdict: Verdict,
}

#[test]
fn edited_workloads_get_the_api_servers_verdict() {
    compare(&seeds::all(), &[]);
}

#[test]
fn edited_objects_of_other_kinds_get_the_api_servers_verdict() {
    compare(
        &usher_manifest::parse(include_str!("others.yaml")).unwrap(),
        &[],
    );
}

#[test]
fn edited_custom_resources_get_the_api_servers_verdict() {
    let documents = usher_manifest::parse(include_str!("custom.yaml")).unwrap();
    let (crds, seeds): (Vec<_>, Vec<_>) = documents
        .into_iter()
        .partition(|it| it["kind"] == "CustomResourceDefinition");
    compare(&seeds, &crds);
}

fn compare(seeds: &[Value], crds: &[Value]) {
    // With no controllers, the stored objects stay as they are and start no Pods.
    let Some(plane) = ControlPlane::private().start() else {
        return;
    };
    let files = Scratch::new();
    let version = plane.api().get("/version").json()["gitVersion"].take();
    let mut arguments = vec![format!(
        "--kubernetes-version={}",
        version.as_str().expect("a version")
    )];
    for (at, crd) in crds.iter().enumerate() {
        plane.create(crd);
        (plane
            .kubectl()
            .args(["wait", "--for=condition=Established", "crd", "--all"]))
        .run()
        .success();
        arguments.push(format!(
            "--state={}",
            files
                .write(&format!("{at}.json"), crd.to_string())
                .display()
        ));
    }
    let [empty, filled] = ["creates", "updates"].map(|name| plane.namespace(name));
    // An older server lacks what some seeds use, and stores a StatefulSet whose Pods it will refuse.
    let is_old = Release::of_version(version.as_str().unwrap_or_default()) < Some(Release::DEFAULT);
    let is_known = |seed: &&Value| {
        !is_old
            || seed["kind"] != "StatefulSet"
                && matches!(try_create(&empty, seed), Verdict::Accepted)
    };
    let (all, seeds) = (
        seeds.len(),
        &Vec::from_iter(seeds.iter().filter(is_known).cloned()),
    );
    println!("{version} takes {} of {all} seeds", seeds.len());
    let stored: Vec<_> = seeds.iter().map(|seed| store(&filled, seed)).collect();
    let seed = setting("USHER_DIFFERENTIAL_SEED", 1);
    let mut editor = Editor::new(seed, seeds);

    let mut cases: Vec<_> = seeds.iter().map(untouched).collect();
    cases.extend(stored.iter().map(|old| untouched(&review::create(old))));
    for index in 0..setting("USHER_DIFFERENTIAL_CASES", 2000) {
        cases.push(match index % 5 {
            0 => update(&filled, editor.pick(&stored), &mut editor),
            _ => create(&empty, editor.pick(seeds), &mut editor),
        });
    }

    let mut tally = Tally::default();
    let results = cases
        .chunks(5000)
        .flat_map(|batch| check_with(&arguments, batch.iter().map(|case| &case.input)));
    for (case, result) in cases.iter().zip(results) {
        tally.add(&case.description, &case.verdict, &result);
    }
    println!("{tally}\nseed {seed}, {} cases", cases.len());
    assert!(tally.false_denials.is_empty(), "valid objects were denied");
    assert!(
        tally.caught() * 100 >= tally.refused * 97,
        "too many refusals were missed"
    );
    assert!(
        tally.refused * 4 > cases.len(),
        "the edits break too little to show anything"
    );
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| {
        (text.parse()).unwrap_or_else(|_| panic!("{name} must be a whole number"))
    })
}

fn store(namespace: &Namespace, seed: &Value) -> Value {
    let mut seed = seed.clone();
    // Otherwise one that is in no namespace would be in the way of the creations.
    if !namespace.collection(&seed).contains(namespace.name()) {
        seed["metadata"]["name"] = format!(
            "{}-stored",
            seed["metadata"]["name"].as_str().expect("a name")
        )
        .into();
    }
    let mut stored = namespace.create(&seed);
    stored["metadata"]["managedFields"].take();
    stored
}

/// A seed as written, or with all that the server added on accepting it.
fn untouched(input: &Value) -> Case {
    let object = input.pointer("/request/object").unwrap_or(input);
    Case {
        description: format!(
            "untouched {} {}",
            object["kind"], object["metadata"]["name"]
        ),
        input: input.clone(),
        verdict: Verdict::Accepted,
    }
}

fn create(namespace: &Namespace, seed: &Value, editor: &mut Editor) -> Case {
    let mut object = seed.clone();
    let mut description = format!(
        "create {}: {}",
        seed["kind"],
        editor.edit(&mut object, true)
    );
    if editor.below(5) == 0 {
        description += &format!(", {}", editor.edit(&mut object, true));
    }
    Case {
        description,
        verdict: try_create(namespace, &object),
        input: object,
    }
}

fn update(namespace: &Namespace, old: &Value, editor: &mut Editor) -> Case {
    let (object, edit) = loop {
        let mut object = old.clone();
        let edit = editor.edit(&mut object, false);
        // Under another name it would be no update.
        if object["metadata"]["name"] == old["metadata"]["name"] {
            break (object, edit);
        }
    };
    let (verdict, input) = try_update(namespace, old, object);
    Case {
        description: format!("update {}: {edit}", old["kind"]),
        input,
        verdict,
    }
}
