//! How the cost of a request grows with the policies, and with its own size.

use serde_json::{Value, json};

use crate::measure::Target::AtMost;
use crate::measure::{Table, print_targets};
use crate::process::Cores;
use crate::scenarios::{self, Scenario};
use crate::{Options, Result, configs, peers};

pub fn run(cores: &Cores, options: &Options) -> Result<()> {
    let table = Table::new("Growth", cores, options);
    let with_policies = |count: usize| {
        let server = peers::usher(cores, Some(&configs::small_policies(count)));
        let name = format!("`/validate`, {count} × `required-labels`");
        let measured = table.measure(&name, &server, &scenarios::labelled_pods());
        measured.map(|measured| measured.cost())
    };
    let (one, ten, fifty) = (with_policies(1)?, with_policies(10)?, with_policies(50)?);

    let growth = |name: &str, config, mut scenario: Scenario, containers| -> Result<f64> {
        let server = peers::usher(cores, config);
        let measure = |scenario: &Scenario| {
            let size = size(&scenario.cases[1].review);
            let name = format!("{name}, {:.1} KB", size as f64 / 1e3);
            table.measure(&name, &server, scenario)
        };
        let small = measure(&scenario)?;
        for case in &mut scenario.cases {
            grow(&mut case.review, containers)?;
        }
        Ok(measure(&scenario)?.cost() / small.cost())
    };
    let validate = growth(
        "`/validate` restricted",
        Some(configs::RESTRICTED),
        scenarios::pods("/validate"),
        "/request/object/spec/containers",
    )?;
    let mutate = growth(
        "`/mutate`, default set",
        None,
        scenarios::deployments(),
        "/request/object/spec/template/spec/containers",
    )?;

    #[rustfmt::skip]
    print_targets(&[
        ("µs for each further policy, from 1 to 10", (ten - one) / 9.0, AtMost(35.0)),
        ("µs for each further policy, from 10 to 50", (fifty - ten) / 40.0, AtMost(35.0)),
        ("`/validate`, cost at ten times the size", validate, AtMost(10.0)),
        ("`/mutate`, cost at ten times the size", mutate, AtMost(10.0)),
    ]);
    Ok(())
}

/// Repeats the containers, which every policy reads, until the review has ten times its size.
fn grow(review: &mut Value, pointer: &str) -> Result<()> {
    let mut missing = size(review) * 9;
    let containers = review.pointer_mut(pointer).and_then(Value::as_array_mut);
    let containers = containers.ok_or("the review has no containers")?;
    for (index, mut container) in containers.clone().into_iter().cycle().enumerate() {
        container["name"] = json!(format!("copy-{index}"));
        container["ports"][0]["containerPort"] = json!(10_000 + index);
        missing = missing.saturating_sub(size(&container));
        containers.push(container);
        if missing == 0 {
            break;
        }
    }
    Ok(())
}

fn size(value: &Value) -> usize {
    value.to_string().len()
}
