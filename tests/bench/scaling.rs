//! How the cost of a request grows with the policies, and with its own size.

use serde_json::{Value, json};

use crate::measure::Target::AtMost;
use crate::measure::{Measurement, Row, print_targets, table};
use crate::process::Cores;
use crate::scenarios::{self, Scenario};
use crate::{Options, Result, configs, peers};

pub fn run(cores: &Cores, options: &Options) -> Result<()> {
    let mut rows = Vec::from([1, 10, 50].map(|count| {
        let server = peers::usher(cores, Some(&configs::small_policies(count)));
        let name = format!("`/validate`, {count} × `required-labels`");
        Row::new(name, server, scenarios::labelled_pods())
    }));
    let mut add_sizes = |name: &str, config, make: fn() -> Scenario, containers| -> Result<()> {
        let mut large = make();
        for case in &mut large.cases {
            grow(&mut case.review, containers)?;
        }
        for scenario in [make(), large] {
            let name = format!(
                "{name}, {:.1} KB",
                size(&scenario.cases[1].review) as f64 / 1e3
            );
            rows.push(Row::new(name, peers::usher(cores, config), scenario));
        }
        Ok(())
    };
    add_sizes(
        "`/validate` restricted",
        Some(configs::RESTRICTED),
        || scenarios::pods("/validate"),
        "/request/object/spec/containers",
    )?;
    add_sizes(
        "`/mutate`, default set",
        None,
        scenarios::deployments,
        "/request/object/spec/template/spec/containers",
    )?;
    let measured = table("Growth", &rows, cores, options)?;
    let costs: Vec<_> = measured.iter().map(Measurement::cost).collect();
    let [
        one,
        ten,
        fifty,
        validate,
        large_validate,
        mutate,
        large_mutate,
    ] = costs[..]
    else {
        unreachable!("each row is measured");
    };

    #[rustfmt::skip]
    print_targets(&[
        ("µs for each further policy, from 1 to 10", (ten - one) / 9.0, AtMost(35.0)),
        ("µs for each further policy, from 10 to 50", (fifty - ten) / 40.0, AtMost(35.0)),
        ("`/validate`, cost at ten times the size", large_validate / validate, AtMost(10.0)),
        ("`/mutate`, cost at ten times the size", large_mutate / mutate, AtMost(10.0)),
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
