//! Runs every recipe of the manual.

use serde_json::{Value, json};
use usher_testkit::Scratch;

use crate::delegation::in_days;
use crate::distribution::images::Shop;
use crate::imported::{documents, items, text};
use crate::support::usher;

/// Checks one recipe, which is a Policy and then parts that each start with a comment.
fn run(recipe: &str) {
    let mut parts = recipe.split("--- # ");
    let files = Scratch::new();
    files.write("policy.yaml", parts.next().expect("a Policy"));
    files.write(
        "cluster.yaml",
        "{apiVersion: v1, kind: Namespace, metadata: {name: default}}",
    );
    let command = || usher().command().current_dir(files.path());
    command()
        .args(["config", "check", "policy.yaml"])
        .run()
        .success();
    let mut judged = 0;
    for (heading, manifest) in parts.filter_map(|it| it.split_once('\n')) {
        if heading == "In the cluster" {
            files.write("cluster.yaml", manifest);
            continue;
        }
        let check = command().args([
            "check",
            "-ojson",
            "--strict",
            "--config=policy.yaml",
            "--state=cluster.yaml",
        ]);
        let result = check.stdin(manifest).run().json()["results"][0].take();
        let told = Vec::from_iter(
            items(&result["findings"])
                .iter()
                .filter(|it| it["action"] != "audit"),
        );
        let holds = match heading.split_once(": ") {
            Some(("Refused", reason)) => {
                result["allowed"] == false
                    && told.iter().all(|it| text(&it["message"]).contains(reason))
            }
            Some((gets, value)) => {
                let path = gets
                    .replace("Gets ", "/")
                    .replace(['.', '['], "/")
                    .replace(']', "");
                let (got, wanted) = (
                    result["object"].pointer(&path).unwrap_or(&Value::Null),
                    &documents(&format!("it: {value}"))[0]["it"],
                );
                told.is_empty()
                    && (got == wanted
                        || value
                            .strip_suffix('…')
                            .is_some_and(|it| text(got).starts_with(it)))
            }
            None => told.is_empty() && result["patch"] == json!([]),
        };
        assert!(holds, "{heading}\n{recipe}\n{result}");
        judged += 1;
    }
    assert_eq!(judged, 2, "{recipe}");
}

fn recipes(asks_registry: bool) -> Vec<&'static str> {
    let blocks = include_str!("../docs/recipes.md")
        .split("```yaml\n")
        .skip(1);
    blocks
        .filter_map(|it| it.split("```").next())
        .filter(|it| it.contains("registries: [") == asks_registry)
        .collect()
}

#[test]
fn each_recipe_does_what_it_says() {
    assert!(recipes(false).len() > 20);
    recipes(false)
        .iter()
        .for_each(|it| run(&it.replace("YYYY-MM-DD", &in_days(9))));
}

#[test]
fn so_do_those_that_ask_a_registry() {
    let Some(shop) = Shop::open() else { return };
    shop.cosign.sign(&shop.registry, &shop.push("app:signed"));
    shop.push("app:unsigned");
    assert_eq!(recipes(true).len(), 2);
    for recipe in recipes(true) {
        let recipe = recipe.replace("registry.example.com", &shop.registry.host());
        run(&recipe.replace(
            "\"-----BEGIN PUBLIC KEY-----…\"",
            &json!(shop.cosign.public_key()).to_string(),
        ));
    }
}
