{{- $name := include "usher.name" . }}
{{- $webhook := .Values.webhook }}
{{- $excluded := concat (list "kube-system" .Release.Namespace) $webhook.excludeNamespaces | uniq }}
{{- range $path, $kind := dict "mutate" "Mutating" "validate" "Validating" }}
---
# Usher writes rules, matchConditions and caBundle. Until it does, this matches nothing.
# It also adds webhooks of its own: the canary, and the one that checks Policy objects.
apiVersion: admissionregistration.k8s.io/v1
kind: {{ $kind }}WebhookConfiguration
metadata:
  name: {{ $name }}
  labels:
    {{- include "usher.labels" $ | nindent 4 }}
  {{- if eq $.Values.tls.source "certManager" }}
  annotations:
    cert-manager.io/inject-ca-from: {{ $.Release.Namespace }}/{{ $name }}
  {{- end }}
webhooks:
  - name: {{ $path }}.usher.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: {{ $webhook.failurePolicy }}
    timeoutSeconds: {{ $webhook.timeoutSeconds }}
    {{- if eq $path "mutate" }}
    reinvocationPolicy: IfNeeded
    {{- end }}
    clientConfig:
      {{- if $webhook.url }}
      url: {{ printf "%s/%s" (trimSuffix "/" $webhook.url) $path | quote }}
      {{- else }}
      service: {name: {{ $name }}, namespace: {{ $.Release.Namespace | quote }}, path: /{{ $path }}, port: 443}
      {{- end }}
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: {{ toJson $excluded }}
        {{- if $webhook.optIn }}
        - {key: usher.dev/admission, operator: In, values: [enabled]}
        {{- end }}
{{- end }}
