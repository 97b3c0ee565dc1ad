//! The many names by which a container runtime reaches one registry.

use std::net::{Ipv4Addr, Ipv6Addr};

pub const DOCKER_HUB: &str = "docker.io";
const DOCKER_HUB_ALIASES: [&str; 3] = [
    "index.docker.io",
    "registry-1.docker.io",
    "registry.hub.docker.com",
];

/// The one name that all spellings of a registry share.
pub fn usual_name(registry: &str) -> String {
    let (host, port) = match registry.rsplit_once(':') {
        Some((host, port)) if !port.ends_with(']') => (host, port.trim_start_matches('0')),
        _ => (registry, "443"),
    };
    let host = host.trim_end_matches('.').to_ascii_lowercase();
    let host = match address(&host) {
        Some(address) => format!("[{:x}]", address.to_bits()),
        None if DOCKER_HUB_ALIASES.contains(&host.as_str()) => DOCKER_HUB.to_owned(),
        None => host,
    };
    match port {
        "443" => host,
        _ => [&host, ":", port].concat(),
    }
}

fn address(host: &str) -> Option<Ipv6Addr> {
    match host.strip_prefix('[') {
        Some(rest) => rest.strip_suffix(']')?.parse().ok(),
        None => Some(ipv4(host)?.to_ipv6_mapped()),
    }
}

/// As the C resolver reads it: up to four numbers in decimal, octal or hex, the
/// last of which fills the bytes that are left.
fn ipv4(host: &str) -> Option<Ipv4Addr> {
    let number = |text: &str| match (text.strip_prefix("0x"), text.starts_with('0')) {
        (Some(hex), _) => u32::from_str_radix(hex, 16).ok(),
        (None, is_octal) => u32::from_str_radix(text, if is_octal { 8 } else { 10 }).ok(),
    };
    let numbers: Vec<_> = host.split('.').map(number).collect::<Option<_>>()?;
    let (last, leading) = numbers.split_last().filter(|_| numbers.len() <= 4)?;
    let mut bytes = last.to_be_bytes();
    for (byte, number) in bytes.iter_mut().zip(leading) {
        *byte = u8::try_from(*number).ok().filter(|_| *byte == 0)?;
    }
    Some(bytes.into())
}
