{{- $name := include "usher.name" . -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  {{- include "usher.placement" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels:
    {{- include "usher.labels" . | nindent 4 }}
rules:
  # What the default policies look up. A ConfigMap may also hold a Policy's module.
  - apiGroups: [""]
    resources: [configmaps, limitranges, namespaces, nodes, persistentvolumeclaims, serviceaccounts]
    verbs: [get, list, watch]
  {{- if .Values.rbac.readSecrets }}
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch]
  {{- end }}
  # Owners, whose exceptions and old violations carry over to their Pods.
  - apiGroups: [""]
    resources: [replicationcontrollers]
    verbs: [get]
  - apiGroups: [apps]
    resources: [controllerrevisions, daemonsets, deployments, replicasets, statefulsets]
    verbs: [get]
  - apiGroups: [batch]
    resources: [cronjobs, jobs]
    verbs: [get]
  # For `authorizer` in CEL, which asks what the requester may do.
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  # The schemas of custom resources, to check the fields that rules name and to merge their lists.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list, watch]
  {{- if (.Values.audit).enabled }}
  # What the audit judges, and its Reports. RBAC cannot hold a create to one name.
  - apiGroups: [""]
    resources: [pods, replicationcontrollers]
    verbs: [list]
  - apiGroups: [apps]
    resources: [daemonsets, deployments, replicasets, statefulsets]
    verbs: [list]
  - apiGroups: [batch]
    resources: [cronjobs, jobs]
    verbs: [list]
  - apiGroups: [openreports.io]
    resources: [reports]
    verbs: [create]
  - apiGroups: [openreports.io]
    resources: [reports]
    resourceNames: [{{ $name }}]
    verbs: [get, update, delete]
  {{- end }}
  # Its own two webhook configurations, which it cannot create or delete.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [{{ $name }}]
    verbs: [get, list, watch, update, patch]
  - apiGroups: [usher.dev]
    resources: [exceptions]
    verbs: [get, list, watch]
  {{- if .Values.watchPolicies }}
  - apiGroups: [usher.dev]
    resources: [policies, workloadkinds]
    verbs: [get, list, watch]
  - apiGroups: [usher.dev]
    resources: [policies/status]
    verbs: [update, patch]
  {{- end }}
  {{- if (.Values.import).kyverno }}
  - apiGroups: [policies.kyverno.io]
    resources: [mutatingpolicies, policyexceptions, validatingpolicies]
    verbs: [get, list, watch]
  {{- end }}
  {{- if (.Values.import).gatekeeper }}
  - apiGroups: [config.gatekeeper.sh, constraints.gatekeeper.sh, syncset.gatekeeper.sh, templates.gatekeeper.sh]
    resources: ["*"]
    verbs: [get, list, watch]
  {{- end }}
  {{- if (.Values.services).enabled }}
  # The workloads that can ask for a Service, their Services, and Events about them.
  - apiGroups: [""]
    resources: [replicationcontrollers]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [daemonsets, deployments, replicasets, statefulsets]
    verbs: [list, watch]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [services]
    verbs: [get, list, watch, create, update, delete]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  {{- end }}
  {{- with .Values.rbac.extraRules }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "usher.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace | quote }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  {{- include "usher.placement" . | nindent 2 }}
rules:
  # To register only once the Service leads to a replica.
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list]
  # Each replica's report on itself, and the election. RBAC cannot match a name's prefix.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, create, update, delete]
  # The last good version of each policy, and the canary's dry run.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create, update, delete]
  {{- if eq .Values.tls.source "managed" }}
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ include "usher.tlsSecret" . }}]
    verbs: [get, list, watch, update, patch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  {{- include "usher.placement" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace | quote }}}
---
# Whoever administers a namespace may write its Exceptions. Only a Policy's `delegation` makes one count.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-exceptions
  labels:
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    {{- include "usher.labels" . | nindent 4 }}
rules:
  - apiGroups: [usher.dev]
    resources: [exceptions]
    verbs: [create, delete, get, list, patch, update, watch]
