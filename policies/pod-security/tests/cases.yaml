name: a plain Pod meets the baseline
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: app}]
expect:
  allowed: true
  rules: []
---
name: every field at fault has a finding
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    hostPID: true
    hostIPC: true
    volumes: [{name: root, hostPath: {path: /}}]
    initContainers: [{name: init, image: app, ports: [{containerPort: 80, hostPort: 81}]}]
    containers: [{name: app, image: app, securityContext: {capabilities: {add: [CHOWN, SYS_ADMIN, NET_RAW]}}}]
expect:
  allowed: false
  rules: [host-namespaces, host-namespaces, host-path-volumes, host-ports, capabilities, capabilities]
  messages:
    - 'host port 81'
    - '"NET_RAW" may not be added'
---
name: a CronJob's template is judged
object:
  apiVersion: batch/v1
  kind: CronJob
  metadata: {name: web}
  spec:
    jobTemplate:
      spec:
        template:
          spec:
            containers: [{name: app, image: app, securityContext: {privileged: true}}]
expect:
  allowed: false
  rules: [privileged]
---
name: an old violation is tolerated
oldObject:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: app, securityContext: {privileged: true}}]
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: app, securityContext: {privileged: true}}]
expect:
  allowed: true
  rules: [privileged]
---
name: a probe may not name a host
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: app, livenessProbe: {tcpSocket: {port: 80, host: db}}}]
expect:
  allowed: false
  rules: [host-probes]
---
name: a sysctl is safe from its version on
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    securityContext: {sysctls: [{name: net.ipv4.tcp_rmem, value: "1"}]}
    containers: [{name: app, image: app}]
expect:
  allowed: true
  rules: []
---
name: the seccomp annotation no longer counts
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web, annotations: {container.seccomp.security.alpha.kubernetes.io/app: unconfined}}
  spec:
    containers: [{name: app, image: app}]
expect:
  allowed: true
  rules: []
---
name: the seccomp annotation counts before v1.19
settings: {version: v1.18}
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web, annotations: {container.seccomp.security.alpha.kubernetes.io/app: unconfined}}
  spec:
    containers: [{name: app, image: app}]
expect:
  allowed: false
  rules: [seccomp]
---
name: a sysctl is unsafe before its version
settings: {version: v1.31}
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    securityContext: {sysctls: [{name: net.ipv4.tcp_rmem, value: "1"}]}
    containers: [{name: app, image: app}]
expect:
  allowed: false
  rules: [sysctls]
  messages:
    - 'only from v1.32'
---
name: a probe could name a host before v1.34
settings: {version: v1.33}
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: app, livenessProbe: {tcpSocket: {port: 80, host: db}}}]
expect:
  allowed: true
  rules: []
---
name: a newer version is the latest
settings: {version: v1.99}
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: app, livenessProbe: {tcpSocket: {port: 80, host: db}}}]
expect:
  allowed: false
  rules: [host-probes]
---
name: the privileged level allows anything
settings: {level: privileged}
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: app, securityContext: {privileged: true}}]
expect:
  allowed: true
  rules: []
---
name: restricted asks four things of a plain Pod
settings: {level: restricted}
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: app}]
expect:
  allowed: false
  rules: [capabilities, privilege-escalation, run-as-non-root, seccomp]
---
name: containers inherit from the Pod
settings: {level: restricted}
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
    containers: [{name: app, image: app, securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}]
expect:
  allowed: true
  rules: []
---
name: a bad value of the Pod is reported once
settings: {level: restricted}
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    securityContext: {runAsNonRoot: false, seccompProfile: {type: Unconfined}}
    containers: [{name: app, image: app, securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}]
expect:
  allowed: false
  rules: [run-as-non-root, seccomp]
---
name: a volume has one finding
settings: {level: restricted}
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
    volumes: [{name: a, hostPath: {path: /}}, {name: b, nfs: {server: s, path: /}}, {name: c}]
    containers: [{name: app, image: app, securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}]
expect:
  allowed: false
  rules: [host-path-volumes, volume-types]
  messages:
    - 'nfs volumes'
---
name: a user namespace relaxes nothing
settings: {level: restricted}
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    hostUsers: false
    securityContext: {runAsUser: 0, seccompProfile: {type: RuntimeDefault}}
    containers: [{name: app, image: app, securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}]
expect:
  allowed: false
  rules: [run-as-non-root, run-as-user]
---
name: Windows is let off the Linux fields
settings: {level: restricted}
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    os: {name: windows}
    securityContext: {runAsNonRoot: true}
    containers: [{name: app, image: app}]
expect:
  allowed: true
  rules: []
---
name: Windows was not let off before v1.25
settings: {level: restricted, version: v1.24}
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    os: {name: windows}
    securityContext: {runAsNonRoot: true}
    containers: [{name: app, image: app}]
expect:
  allowed: false
  rules: [capabilities, privilege-escalation, seccomp]
---
name: from v1.35 a Pod with users of its own may be root, but restricted still masks /proc
settings: {level: restricted, version: v1.35}
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: a}
  spec:
    hostUsers: false
    securityContext: {runAsUser: 0, seccompProfile: {type: RuntimeDefault}}
    containers: [{name: a, image: a, securityContext: {procMount: Unmasked, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}]
expect: {allowed: false, rules: [proc-mount]}
