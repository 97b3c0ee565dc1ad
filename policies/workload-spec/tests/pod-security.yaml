name: a negative user
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx}]
    securityContext: {runAsUser: -1}
expect: {allowed: false, rules: [security-context], messages: ["from 0 to"]}
---
name: privileged but not escalating
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx, securityContext: {privileged: true, allowPrivilegeEscalation: false}}]
expect: {allowed: false, rules: [security-context], messages: ["always escalate"]}
---
name: SYS_ADMIN without its prefix passes
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx, securityContext: {capabilities: {add: [SYS_ADMIN]}, allowPrivilegeEscalation: false}}]
expect: {allowed: true, rules: []}
---
name: an unmasked proc needs a user namespace
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx, securityContext: {procMount: Unmasked}}]
expect: {allowed: false, rules: [security-context], messages: ["hostUsers: false"]}
---
name: a local profile with no name
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx, securityContext: {seccompProfile: {type: Localhost}}}]
expect: {allowed: false, rules: [security-profile], messages: ["set localhostProfile"]}
---
name: an annotation against a field
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web, annotations: {container.apparmor.security.beta.kubernetes.io/app: unconfined}}
  spec:
    containers: [{name: app, image: nginx, securityContext: {appArmorProfile: {type: RuntimeDefault}}}]
expect: {allowed: false, rules: [security-profile], messages: ["another profile"]}
---
name: an annotation overrides a Pod's own profile
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web, annotations: {container.apparmor.security.beta.kubernetes.io/app: unconfined}}
  spec:
    containers: [{name: app, image: nginx}]
    securityContext: {appArmorProfile: {type: RuntimeDefault}}
expect: {allowed: true, rules: []}
---
name: a sysctl of the node's network
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx}]
    hostNetwork: true
    securityContext: {sysctls: [{name: net/core/somaxconn, value: "1"}]}
expect: {allowed: false, rules: [sysctl], messages: ["with hostNetwork"]}
---
name: the node's processes in a user namespace
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx}]
    hostUsers: false
    hostPID: true
expect: {allowed: false, rules: [host-namespace], messages: ["hostUsers: false"]}
---
name: a Linux field on Windows
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx, securityContext: {runAsUser: 0}}]
    os: {name: windows}
expect: {allowed: false, rules: [os], messages: ["os is windows"]}
---
name: a host process needs the host's network
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers: [{name: app, image: nginx}]
    securityContext: {windowsOptions: {hostProcess: true}}
expect: {allowed: false, rules: [os], messages: ["hostNetwork: true"]}
