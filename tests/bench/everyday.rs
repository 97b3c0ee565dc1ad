//! `fill` and a cached signature check, each beside a small policy of its phase.

use serde_json::json;
use usher_testkit::{Command, Cosign, Registry};

use crate::measure::Target::AtMost;
use crate::measure::{Measurement, Row, print_targets, table};
use crate::process::{Cores, USHER};
use crate::scenarios::{self, Scenario};
use crate::{Options, Result, configs, peers};

fn mutations() -> Scenario {
    let mut scenario = scenarios::deployments();
    (scenario.cases.iter_mut()).for_each(|case| {
        case.is_right = |answer| answer.allowed && answer.response["patch"].is_string()
    });
    scenario
}

/// Pods whose first container has this image. With another, one is refused.
fn running(image: &str, refused: &str) -> Scenario {
    let mut scenario = scenarios::pods("/validate");
    scenario.controls.extend(scenario.cases.pop());
    for (cases, image) in [
        (&mut scenario.cases, image),
        (&mut scenario.controls, refused),
    ] {
        for case in cases {
            case.review["request"]["object"]["spec"]["containers"][0]["image"] = image.into();
            case.is_right = |answer| {
                answer.allowed
                    != answer.object["spec"]["containers"][0]["image"]
                        .to_string()
                        .contains(":latest")
            };
        }
    }
    scenario
}

pub fn run(cores: &Cores, options: &Options) -> Result<()> {
    let (registry, cosign) = Registry::plain()
        .zip(Cosign::generate())
        .ok_or("this part needs docker-registry and cosign")?;
    let push = |module, name| {
        Command::new(USHER)
            .args(["push", module, &registry.reference(name)])
            .run()
            .success()
            .stdout
    };
    let signed = push("builtin:images", "app:1");
    cosign.sign(&registry, &signed);
    push("builtin:selector", "app:latest");
    let host = registry.host();
    let pods = || {
        running(
            signed.trim().trim_start_matches("oci://"),
            &format!("{host}/app:latest"),
        )
    };
    let fill = json!({"podSpec": {"securityContext": {"fsGroup": 7}}, "containers": {"resources": {"requests": {"cpu": "50m"}}, "env": [{"name": "TZ", "value": "UTC"}]}});
    let signatures = configs::policy(
        "a",
        "image-signatures",
        &json!({"images": [host], "publicKeys": [cosign.public_key()]}),
    );
    let signatures = signatures.replace(
        "spec: {",
        &format!("spec: {{\"lookups\": {{\"registries\": [\"{host}\"]}}, "),
    );
    let row = |name, config: String, scenario| {
        Row::new(name, peers::usher(cores, Some(&config)), scenario)
    };
    let rows = [
        row(
            "`port-names`",
            configs::policy("a", "port-names", &json!({})),
            mutations(),
        ),
        row(
            "`fill`, three fields",
            configs::policy("a", "fill", &fill),
            mutations(),
        ),
        row(
            "`images`",
            configs::policy("a", "images", &json!({"denyLatest": true})),
            pods(),
        ),
        row("`image-signatures`, cached", signatures, pods()),
    ];
    let costs = Vec::from_iter(
        table("Everyday rules", &rows, cores, options)?
            .iter()
            .map(Measurement::cost),
    );
    print_targets(&[
        (
            "`fill`, cost over that of `port-names`",
            costs[1] / costs[0],
            AtMost(1.0),
        ),
        (
            "µs that a cached signature check adds to `images`",
            costs[3] - costs[2],
            AtMost(50.0),
        ),
    ]);
    Ok(())
}
