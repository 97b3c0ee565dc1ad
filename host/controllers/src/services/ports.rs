//! A Service's ports, from a pod's.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::{items, text};

#[derive(Clone, Copy, Eq, Hash, PartialEq)]
struct Socket<'a> {
    number: u64,
    protocol: &'a str,
}

impl<'a> Socket<'a> {
    fn of(port: &'a Value, number_field: &str) -> Self {
        Self {
            number: port[number_field].as_u64().unwrap_or_default(),
            protocol: port["protocol"].as_str().unwrap_or("TCP"),
        }
    }
}

/// Each socket once, with the name that leads to it, if any does. A name that
/// is used twice leads to its first port: containers count before sidecars.
fn declared(pod: &Value) -> Vec<(Socket<'_>, Option<&str>)> {
    let sidecars = items(&pod["initContainers"]).filter(|it| it["restartPolicy"] == "Always");
    let containers = items(&pod["containers"]).chain(sidecars);
    let mut names = HashSet::new();
    let mut sockets: Vec<(Socket, Option<&str>)> = Vec::new();
    for port in containers.flat_map(|container| items(&container["ports"])) {
        let socket = Socket::of(port, "containerPort");
        let name = Some(text(&port["name"])).filter(|it| !it.is_empty() && names.insert(*it));
        match sockets.iter_mut().find(|(known, _)| *known == socket) {
            Some((_, known)) => *known = known.or(name),
            None => sockets.push((socket, name)),
        }
    }
    sockets
}

/// The ports for this pod spec. What the API server or others put in the
/// `current` ones, such as a node port, stays with its number, or else its name.
pub(crate) fn ports(pod: &Value, current: &Value) -> Vec<Value> {
    let sockets = declared(pod);
    let taken: HashSet<_> = sockets.iter().filter_map(|(_, name)| *name).collect();
    let is_declared = |old| sockets.iter().any(|(it, _)| *it == Socket::of(old, "port"));
    let entry = |&(socket, written): &(Socket, Option<&str>)| {
        let name = written.map_or_else(|| generated_name(socket, &taken), str::to_owned);
        let old = items(current)
            .find(|old| Socket::of(old, "port") == socket)
            .or_else(|| items(current).find(|old| old["name"] == name && !is_declared(old)));
        let mut port = old.cloned().unwrap_or_default();
        port["name"] = json!(name);
        port["port"] = json!(socket.number);
        port["protocol"] = json!(socket.protocol);
        port["targetPort"] = written.map_or(json!(socket.number), Value::from);
        port
    };
    sockets.iter().map(entry).collect()
}

/// Sockets differ, so these names can clash only with written ones.
fn generated_name(socket: Socket, taken: &HashSet<&str>) -> String {
    let base = format!("{}{}", socket.protocol.to_lowercase(), socket.number);
    let (mut name, mut count) = (base.clone(), 1);
    while taken.contains(name.as_str()) {
        count += 1;
        name = format!("{base}-{count}");
    }
    name
}
