//! The webhook beside OPA and any other peers.

use crate::measure::Target::{AtLeast, AtMost};
use crate::measure::{Measurement, Table, print_targets};
use crate::peers::{self, Opa, Remote};
use crate::process::Cores;
use crate::{Options, Result, configs, scenarios};

pub fn run(cores: &Cores, options: &Options) -> Result<()> {
    let remote = |url| Remote::new(url, options.peer_ca.as_deref());
    let others = (options.peer.iter().map(remote)).collect::<Result<Vec<_>>>()?;

    let table = Table::new("Beside OPA, over TLS", cores, options);
    let usher = |name, config: Option<&str>, scenario| {
        table.measure(name, &peers::usher(cores, config), &scenario)
    };
    let opa = table.measure(
        "OPA, five checks in Rego",
        &Opa::start(cores)?,
        &scenarios::five_checks("/"),
    )?;
    let validate = usher(
        "`/validate`, `pod-security` restricted and `images`",
        Some(configs::RESTRICTED),
        scenarios::five_checks("/validate"),
    )?;
    let cel = usher(
        "`/validate`, five checks in `cel`",
        Some(&configs::five_checks_in_cel()),
        scenarios::five_checks("/validate"),
    )?;
    let mutate = usher("`/mutate`, default set", None, scenarios::deployments())?;
    let defaults = usher("`/validate`, default set", None, scenarios::warned_pods())?;
    let mut ratios = Vec::new();
    for (url, peer) in options.peer.iter().zip(&others) {
        let other = table.measure(url.as_str(), peer, &scenarios::pods(url.path()))?;
        ratios.push((url, speed(&validate, &other), tail(&validate, &other)));
    }

    let memory = resident(&mutate)?.max(resident(&defaults)?) / resident(&opa)?;
    #[rustfmt::skip]
    print_targets(&[
        ("`/validate` restricted, requests/s over OPA's", speed(&validate, &opa), AtLeast(4.0)),
        ("`/validate` restricted, p99 over OPA's", tail(&validate, &opa), AtMost(1.0 / 3.0)),
        ("`cel`, requests/s over OPA's", speed(&cel, &opa), AtLeast(2.0)),
        ("`/mutate`, requests/s over OPA's", speed(&mutate, &opa), AtLeast(2.0)),
        ("Default set, RSS over OPA's", memory, AtMost(1.0)),
    ]);
    for (url, speed, tail) in ratios {
        println!(
            "\n`/validate` restricted has {speed:.2} times the requests/s of {url}, and {tail:.2} times its p99."
        );
    }
    Ok(())
}

fn speed(own: &Measurement, other: &Measurement) -> f64 {
    own.timings.per_second() / other.timings.per_second()
}

fn tail(own: &Measurement, other: &Measurement) -> f64 {
    (own.timings.percentile(99)).div_duration_f64(other.timings.percentile(99))
}

fn resident(measured: &Measurement) -> Result<f64> {
    let usage = measured.usage.as_ref().ok_or("no memory was measured")?;
    Ok(usage.memory.resident_mib)
}
