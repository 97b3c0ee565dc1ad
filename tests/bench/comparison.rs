//! The webhook beside OPA and any other peers.

use crate::measure::Target::{AtLeast, AtMost};
use crate::measure::{Measurement, Row, print_targets, table};
use crate::peers::{self, Opa, Remote};
use crate::process::Cores;
use crate::{Options, Result, configs, scenarios};

pub fn run(cores: &Cores, options: &Options) -> Result<()> {
    let usher = |name, config: Option<&str>, scenario| {
        Row::new(name, peers::usher(cores, config), scenario)
    };
    let mut rows = vec![
        Row::new(
            "OPA, five checks in Rego",
            Opa::start(cores)?,
            scenarios::five_checks("/"),
        ),
        usher(
            "`/validate`, `pod-security` restricted and `images`",
            Some(configs::RESTRICTED),
            scenarios::five_checks("/validate"),
        ),
        usher(
            "`/validate`, five checks in `cel`",
            Some(&configs::five_checks_in_cel()),
            scenarios::five_checks("/validate"),
        ),
        usher("`/mutate`, default set", None, scenarios::deployments()),
        usher("`/validate`, default set", None, scenarios::warned_pods()),
        Row::new(
            "`/mutate`, default set, after a cold start",
            peers::cold_usher(cores).start(),
            scenarios::deployments(),
        ),
        usher(
            "The floor: the same server, with no policy for Pods",
            Some(&configs::idle()),
            scenarios::unjudged_pods(),
        ),
    ];
    for url in &options.peer {
        let peer = Remote::new(url, options.peer_ca.as_deref())?;
        rows.push(Row::new(url.as_str(), peer, scenarios::pods(url.path())));
    }
    let measured = table("Beside OPA, over TLS", &rows, cores, options)?;
    let [
        opa,
        validate,
        cel,
        mutate,
        defaults,
        cold,
        floor,
        others @ ..,
    ] = &measured[..]
    else {
        unreachable!("each row is measured");
    };

    let memory = resident(mutate)?.max(resident(defaults)?) / resident(opa)?;
    #[rustfmt::skip]
    print_targets(&[
        ("`/validate` restricted, requests/s over OPA's", speed(validate, opa), AtLeast(6.0)),
        ("`/validate` restricted, p99 over OPA's", tail(validate, opa), AtMost(0.25)),
        ("`cel`, requests/s over OPA's", speed(cel, opa), AtLeast(2.0)),
        ("`/mutate`, requests/s over OPA's", speed(mutate, opa), AtLeast(3.5)),
        ("Default set, RSS over OPA's", memory, AtMost(1.0)),
        ("The same after a cold start", resident(cold)? / resident(opa)?, AtMost(1.0)),
    ]);
    println!(
        "\nThe floor has {:.1} times OPA's requests/s.",
        speed(floor, opa)
    );
    for (url, other) in options.peer.iter().zip(others) {
        let (speed, tail) = (speed(validate, other), tail(validate, other));
        println!(
            "\n`/validate` restricted has {speed:.2} times the requests/s of {url}, and {tail:.2} times its p99."
        );
    }
    Ok(())
}

pub fn speed(own: &Measurement, other: &Measurement) -> f64 {
    own.timings.per_second() / other.timings.per_second()
}

fn tail(own: &Measurement, other: &Measurement) -> f64 {
    (own.timings.percentile(99)).div_duration_f64(other.timings.percentile(99))
}

fn resident(measured: &Measurement) -> Result<f64> {
    let usage = measured.usage.as_ref().ok_or("no memory was measured")?;
    Ok(usage.memory.resident_mib)
}
