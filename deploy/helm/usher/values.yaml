# No image is published. Push one with `make image IMAGE=…`, and name it here.
image:
  repository: usher
  # The default is the chart's appVersion. A digest takes its place.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The spec of each Policy, by name. Yours merge with these, and null removes one.
# This is `usher config default` without workload-spec, since the API server
# validates before it calls Usher.
policies:
  workload-labels: {module: "builtin:workload-labels", priority: 10}
  selector: {module: "builtin:selector", priority: 20}
  restart-policy: {module: "builtin:restart-policy", priority: 30}
  port-names: {module: "builtin:port-names", priority: 40}
  pull-secrets: {module: "builtin:pull-secrets", priority: 50}
  node-pin: {module: "builtin:node-pin", priority: 60}
  pod-security: {module: "builtin:pod-security", mode: warn, settings: {level: baseline}}
  references: {module: "builtin:references", mode: warn}

# The spec of each WorkloadKind, by name. For example:
#   argo-rollouts: {group: argoproj.io, kind: Rollout, podTemplate: spec.template}
workloadKinds: {}

# Also load the cluster's Policy and WorkloadKind objects.
watchPolicies: true
# Also run the policies that these tools have in the cluster.
import:
  kyverno: false
  gatekeeper: false
  # Run them with `mode: audit`, to compare beside the old engine.
  audit: false
  # The namespaces whose PolicyExceptions of Kyverno are honoured.
  exceptionNamespaces: []
# On each defaulted object, name the policies that changed it.
annotate: true

services:
  # Keep a Service for each workload with the annotation usher.dev/service. This
  # adds the policy `service`, and lets Usher write Services in every namespace.
  enabled: false
  # The types that whoever can write a workload may then ask for.
  types: [ClusterIP, NodePort, LoadBalancer]

webhook:
  # Act only in namespaces labelled usher.dev/admission=enabled.
  optIn: false
  # Left alone, as kube-system and Usher's own namespace always are.
  excludeNamespaces: []
  # When no replica answers, Fail refuses what the policies match and Ignore lets it in unchecked.
  failurePolicy: Fail
  timeoutSeconds: 10
  # https://HOST:PORT to call in place of the Service, for development and tests.
  url: ""

audit:
  # Audit what exists, and write an openreports.io Report in each namespace with
  # findings. Install that CRD yourself. This lets Usher list every workload.
  enabled: false
  # From the end of one audit to the start of the next.
  interval: 1h

rbac:
  # Lets Usher read every Secret in the cluster, which policies see without values.
  # When false, pull-secrets is left out and references does not check Secrets.
  readSecrets: true
  # More ClusterRole rules, for the kinds that your own policies look up, and for workloadKinds.
  extraRules: []

# For policies whose module is oci://.
registry:
  # A kubernetes.io/dockerconfigjson Secret in Usher's namespace.
  pullSecret: ""
  # A ConfigMap there, whose ca.crt is trusted besides the system's CAs.
  caConfigMap: ""
  # Each HOST[:PORT] that is spoken to without TLS.
  plainHttp: []

tls:
  # managed: Usher makes and rotates its own CA and certificate.
  # secret: they are mounted from secretName.
  # certManager: cert-manager issues them and injects the CA.
  source: managed
  # A Secret with tls.crt, tls.key and ca.crt.
  secretName: ""
  # A cert-manager issuer that fills in ca.crt. Without one, the chart makes a CA.
  issuerRef: {}
  client:
    # A ConfigMap with ca.crt. Callers must then show a certificate that it signed.
    caConfigMap: ""
    # The names that such a certificate may have. Without any, all are accepted.
    names: []

monitoring:
  # These two need the Prometheus Operator's CRDs.
  serviceMonitor: false
  prometheusRule: false
  # The labels by which your Prometheus selects them.
  labels: {}

# The ports of each replica: the webhook's, and that of the probes and metrics. The API
# server must be able to reach the first. On a private GKE cluster, use 10250.
port: 8443
adminPort: 8080
# Listen on the node's own address, for a control plane that cannot reach Pods, as on
# EKS with another CNI. Both ports must then be free on the nodes.
hostNetwork: false

# Make `helm install` wait for `usher status` to pass, and fail with its output if it does not.
installCheck:
  enabled: true
  # Keep it below Helm's own --timeout, which is 5m.
  timeout: 4m

replicas: 2
podDisruptionBudget: true
# No CPU limit: throttling would delay every write that Usher judges.
resources:
  requests: {cpu: 100m, memory: 256Mi}
  limits: {memory: 512Mi}
logLevel: info
# Seconds to keep serving after SIGTERM, while the API server stops calling.
shutdownDelay: 5

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
# A high one keeps Usher from being evicted for the Pods that it admits.
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
# Without any, replicas prefer different nodes and zones.
topologySpreadConstraints: []
podLabels: {}
podAnnotations: {}
extraArgs: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
