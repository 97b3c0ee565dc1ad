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

/// Visits every check. Spelled out, its judges are called directly. From a list
/// they would be called by pointer, which each new instance must first resolve.
#[inline(always)]
pub fn each(mut visit: impl FnMut(&'static Check)) {
    visit(&apparmor::CHECK);
    visit(&capabilities::CHECK);
    visit(&host_namespaces::CHECK);
    visit(&host_path_volumes::CHECK);
    visit(&host_ports::CHECK);
    visit(&host_probes::CHECK);
    visit(&host_process::CHECK);
    visit(&privilege_escalation::CHECK);
    visit(&privileged::CHECK);
    visit(&proc_mount::CHECK);
    visit(&run_as_non_root::CHECK);
    visit(&run_as_user::CHECK);
    visit(&seccomp::CHECK);
    visit(&selinux::CHECK);
    visit(&sysctls::CHECK);
    visit(&volume_types::CHECK);
}
