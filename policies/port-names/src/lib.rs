use std::collections::{BTreeMap, BTreeSet};

use usher_sdk::defaults::{self, Scope};
use usher_sdk::prelude::*;

/// Ordinary containers come first, so that they get the plain names.
const LISTS: [&str; 2] = ["containers", "initContainers"];

/// Names container ports.
///
/// A port with no name becomes `<protocol><number>`, such as `tcp80` or
/// `udp53`, in init containers too. If the Pod has that name already, written
/// or generated, it becomes `tcp80-2`, then `tcp80-3`.
///
/// An update names only the ports that it adds, and gets back the generated
/// names that it omits. A port is known by its container's name, its protocol
/// and its number.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct PortNames {
    /// `pods` leaves templates alone.
    scope: Scope,
}

impl Policy for PortNames {
    const PHASE: Phase = Phase::Mutate;

    fn configure(&mut self) -> Result<Needs, String> {
        let paths = |field| LISTS.map(|list| format!("template:/spec/{list}/*/{field}"));
        let reads = ["name", "ports/*/containerPort", "ports/*/protocol"];
        Ok(self
            .scope
            .needs()
            .reads(reads.into_iter().flat_map(paths))
            .writes(paths("ports/*/name")))
    }

    fn evaluate(&self, request: &Request, reply: &mut Reply) {
        let Some((workload, old)) = defaults::target(request) else {
            return;
        };
        let stored: BTreeMap<_, _> = old.into_iter().flat_map(ports).collect();
        let ports = ports(workload);
        let mut taken: BTreeSet<_> = ports
            .iter()
            .map(|(_, name)| name.text().to_owned())
            .collect();

        // Stored names are claimed before any is generated, so that a new port
        // cannot take one that a Service already targets.
        let mut unnamed = Vec::new();
        for (port, name) in ports.iter().filter(|(_, name)| name.is_empty()) {
            let Some(plain) = port.plain_name() else {
                continue;
            };
            match stored.get(port).map(|name| name.text()) {
                Some(old) if !is_generated(old, &plain) => {}
                Some(old) if taken.insert(old.to_owned()) => reply.set(*name, old),
                _ => unnamed.push((plain, *name)),
            }
        }
        let mut tried = BTreeMap::new();
        for (plain, name) in unnamed {
            let counts = tried.entry(plain.clone()).or_insert(1_u32..);
            let mut names = counts.map(|count| {
                if count == 1 {
                    plain.clone()
                } else {
                    format!("{plain}-{count}")
                }
            });
            reply.set(name, names.find(|name| taken.insert(name.clone())));
        }
    }
}

/// What identifies a port from one version of a template to the next.
#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
struct Port<'a> {
    container: &'a str,
    protocol: &'a str,
    number: Option<i64>,
    /// How many such ports come before it, as with several host ports.
    repeat: usize,
}

impl Port<'_> {
    /// None for an invalid port, whose name would only add a second error.
    fn plain_name(&self) -> Option<String> {
        let number = self.number.filter(|number| (1..=65535).contains(number))?;
        matches!(self.protocol, "TCP" | "UDP" | "SCTP")
            .then(|| format!("{}{number}", self.protocol.to_ascii_lowercase()))
    }
}

/// Every port, with the place of its name.
fn ports(workload: Workload<'_>) -> Vec<(Port<'_>, Node<'_>)> {
    let mut ports: Vec<(Port, Node)> = Vec::new();
    for container in LISTS
        .iter()
        .flat_map(|list| workload.pod_spec().get(list).items())
    {
        let (name, mut seen) = (container.get("name").text(), BTreeMap::new());
        for node in container.get("ports").items() {
            let protocol = Some(node.get("protocol").text()).filter(|text| !text.is_empty());
            let (protocol, number) = (
                protocol.unwrap_or("TCP"),
                node.get("containerPort").as_i64(),
            );
            let repeat = *seen
                .entry((protocol, number))
                .and_modify(|it| *it += 1)
                .or_insert(0);
            let port = Port {
                container: name,
                protocol,
                number,
                repeat,
            };
            ports.push((port, node.get("name")));
        }
    }
    ports
}

fn is_generated(name: &str, plain: &str) -> bool {
    match name.split_once('-') {
        Some((start, count)) => start == plain && count.parse::<u32>().is_ok(),
        None => name == plain,
    }
}

export!(PortNames);
