//! Only sysctls that cannot affect other Pods are set.

use usher_sdk::prelude::*;

use crate::check::{Check, Pod, items};

pub const CHECK: Check = Check {
    pod: Some((&["spec/securityContext/sysctls/*/name"], spec)),
    ..Check::BASELINE
};

fn spec(pod: &Pod, spec: Node, reply: &mut Reply) {
    for name in items(spec.find(["securityContext", "sysctls"])).map(|sysctl| sysctl.get("name")) {
        let message = match safe_since(name.text()) {
            Some(since) if since <= pod.version => continue,
            Some(since) => format!(
                "the sysctl {name} is allowed only from v1.{since} of the standard; remove it"
            ),
            None => format!("the sysctl {name} is not allowed; remove it"),
        };
        reply.deny("sysctls", name, message);
    }
}

fn safe_since(name: &str) -> Option<u32> {
    if name == "kernel.shm_rmid_forced" {
        return Some(0);
    }
    match name.strip_prefix("net.ipv4.")? {
        "ip_local_port_range" | "ip_unprivileged_port_start" => Some(0),
        "ping_group_range" | "tcp_syncookies" => Some(0),
        "ip_local_reserved_ports" => Some(27),
        "tcp_fin_timeout" | "tcp_keepalive_intvl" => Some(29),
        "tcp_keepalive_probes" | "tcp_keepalive_time" => Some(29),
        "tcp_rmem" | "tcp_wmem" => Some(32),
        "tcp_notsent_lowat" | "tcp_slow_start_after_idle" => Some(37),
        _ => None,
    }
}
