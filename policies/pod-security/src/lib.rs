mod check;
mod checks;

use std::collections::BTreeMap;

use usher_sdk::prelude::*;

use crate::check::{Level, Pod};

/// The minor version of the newest standard that is known here.
const NEWEST: u32 = 37;
/// What `latest` means where the version of Kubernetes is not known.
const DEFAULT: u32 = 34;

/// Enforces the Pod Security Standards on Pods, pod templates and debug containers.
///
/// The verdict is that of Kubernetes' PodSecurity admission, with one
/// finding for each field at fault. When debug containers are added to a Pod,
/// only they are judged.
///
/// | Rule | Level | Refuses |
/// |---|---|---|
/// | `apparmor` | baseline | an unconfined AppArmor profile, by field or annotation |
/// | `capabilities` | baseline | capabilities beyond the runtime's defaults; restricted (v1.22) must drop `ALL` and may add only `NET_BIND_SERVICE` |
/// | `host-namespaces` | baseline | `hostNetwork`, `hostPID`, `hostIPC` |
/// | `host-path-volumes` | baseline | `hostPath` volumes |
/// | `host-ports` | baseline | `hostPort` |
/// | `host-probes` | baseline (v1.34) | `host` in a probe or lifecycle hook |
/// | `host-process` | baseline | Windows host processes |
/// | `privileged` | baseline | privileged containers |
/// | `proc-mount` | baseline | an unmasked `/proc` |
/// | `seccomp` | baseline | an unconfined seccomp profile; restricted (v1.19) must name a profile |
/// | `selinux` | baseline | an SELinux user, role or custom type |
/// | `sysctls` | baseline | sysctls outside the version's safe set |
/// | `privilege-escalation` | restricted (v1.8) | anything but `allowPrivilegeEscalation: false` |
/// | `run-as-non-root` | restricted | anything but `runAsNonRoot: true` |
/// | `run-as-user` | restricted (v1.23) | `runAsUser: 0` |
/// | `volume-types` | restricted | volumes that reach storage other than by a claim or CSI |
///
/// From v1.25, restricted asks no capabilities, seccomp profile or
/// `allowPrivilegeEscalation` of a Pod with `os.name: windows`. From v1.35, one
/// with `hostUsers: false` may run as root and, at baseline, unmask `/proc`.
#[derive(Deserialize, JsonSchema)]
struct PodSecurity {
    /// The standard to meet.
    #[serde(default)]
    level: Level,
    /// The Kubernetes version whose standard applies, up to `v1.37`. `latest` is
    /// the cluster's, or that of `--kubernetes-version`, or else `v1.34`.
    #[serde(default = "latest")]
    version: String,
    #[serde(skip)]
    minor: u32,
}

fn latest() -> String {
    "latest".to_owned()
}

const RULES: [&str; 16] = [
    "apparmor",
    "capabilities",
    "host-namespaces",
    "host-path-volumes",
    "host-ports",
    "host-probes",
    "host-process",
    "privileged",
    "proc-mount",
    "seccomp",
    "selinux",
    "sysctls",
    "privilege-escalation",
    "run-as-non-root",
    "run-as-user",
    "volume-types",
];

impl Policy for PodSecurity {
    fn configure(&mut self) -> Result<Needs, String> {
        let minor = minor_of(&self.version).ok_or_else(|| {
            format!(
                "version {:?} is not valid: write `latest` or one like `v1.34`",
                self.version
            )
        })?;
        self.minor = minor.min(NEWEST);
        let mut needs = Needs::workloads()
            .rules(RULES)
            .subresources(["ephemeralcontainers"])
            .reads(["template:/spec/os/name", "template:/spec/hostUsers"])
            .reads_containers(["name"]);
        if minor > NEWEST {
            let version = &self.version;
            needs = needs.caution("/version", format!(
                "the newest standard known here is v1.{NEWEST}, so what {version} added is not checked; write v1.{NEWEST}, or upgrade Usher"
            ));
        }
        let mut all = Vec::new();
        checks::each(|check| all.push(check));
        all.retain(|check| check.applies(self.level, self.minor));
        Ok(all.iter().fold(needs, |needs, check| check.declare(needs)))
    }

    fn evaluate(&self, request: &Request, reply: &mut Reply) {
        let Some(workload) = request
            .workload()
            .filter(|_| self.level != Level::Privileged)
        else {
            return;
        };
        let minor = match self.version == "latest" {
            true => request.kubernetes_minor().unwrap_or(DEFAULT),
            false => self.minor,
        };
        let pod = Pod::new(workload, self.level, minor, request.is_debugging());
        if !pod.is_debugged {
            let context = pod.spec.find(["securityContext"]);
            checks::each(
                #[inline(always)]
                |check| check.judge_pod(&pod, context, reply),
            );
        }
        let stored = request
            .old_workload()
            .into_iter()
            .flat_map(Workload::all_containers);
        let stored: BTreeMap<_, _> = stored.map(|it| (it.get("name").text(), it)).collect();
        for container in request.requested_containers() {
            if !stored.is_empty()
                && let Some(old) = stored.get(container.get("name").text())
            {
                checks::each(|check| check.judge_fallback(&pod, [*old, container], reply));
            }
            let context = container.find(["securityContext"]);
            checks::each(
                #[inline(always)]
                |check| check.judge_container(&pod, container, context, reply),
            );
        }
    }
}

fn minor_of(version: &str) -> Option<u32> {
    if version == "latest" {
        return Some(NEWEST);
    }
    let digits = version.strip_prefix("v1.")?;
    let minor: u32 = digits.parse().ok()?;
    (minor.to_string() == digits).then_some(minor)
}

export!(PodSecurity);
