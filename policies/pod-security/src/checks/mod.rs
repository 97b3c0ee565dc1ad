//! The checks of the standards, one a file.

mod apparmor;
mod capabilities;
mod host_namespaces;
mod host_path_volumes;
mod host_ports;
mod host_probes;
mod host_process;
mod privilege_escalation;
mod privileged;
mod proc_mount;
mod run_as_non_root;
mod run_as_user;
mod seccomp;
mod selinux;
mod sysctls;
mod volume_types;

use crate::check::Check;

pub static ALL: [Check; 16] = [
    apparmor::CHECK,
    capabilities::CHECK,
    host_namespaces::CHECK,
    host_path_volumes::CHECK,
    host_ports::CHECK,
    host_probes::CHECK,
    host_process::CHECK,
    privilege_escalation::CHECK,
    privileged::CHECK,
    proc_mount::CHECK,
    run_as_non_root::CHECK,
    run_as_user::CHECK,
    seccomp::CHECK,
    selinux::CHECK,
    sysctls::CHECK,
    volume_types::CHECK,
];
