{{/* The name of most objects. It leaves room for a suffix. */}}
{{- define "usher.name" -}}
{{- $name := ternary .Release.Name (print .Release.Name "-usher") (contains "usher" .Release.Name) -}}
{{- $name | replace "." "-" | trunc 55 | trimSuffix "-" -}}
{{- end }}

{{- define "usher.selector" -}}
app.kubernetes.io/name: usher
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "usher.labels" -}}
{{ include "usher.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{/* The namespace and labels of a namespaced object. */}}
{{- define "usher.placement" -}}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "usher.labels" . | nindent 2 }}
{{- end }}

{{- define "usher.image" -}}
{{- with .Values.image -}}
{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}
{{- end -}}
{{- end }}

{{/* The name by which the API server calls Usher, which the certificate must have. */}}
{{- define "usher.host" -}}
{{- if .Values.webhook.url -}}
{{ (urlParse .Values.webhook.url).hostname }}
{{- else -}}
{{ include "usher.name" . }}.{{ .Release.Namespace }}.svc
{{- end -}}
{{- end }}

{{/* Each source has its own Secret, since a Secret's type cannot change. */}}
{{- define "usher.tlsSecret" -}}
{{- if eq .Values.tls.source "secret" -}}
{{ required "tls.source=secret needs tls.secretName" .Values.tls.secretName }}
{{- else if .Values.tls.secretName -}}
{{ fail "tls.secretName needs tls.source=secret" }}
{{- else -}}
{{ include "usher.name" . }}-{{ ternary "tls" "issued" (eq .Values.tls.source "managed") }}
{{- end -}}
{{- end }}

{{/* Not empty when a feature that runs on one replica is on. */}}
{{- define "usher.elects" -}}
{{- if or (.Values.services).enabled (.Values.audit).enabled }}true{{ end -}}
{{- end }}

{{/* The configuration file. Without leave to read Secrets, no bundled policy asks for them. */}}
{{- define "usher.policies" -}}
{{- $policies := deepCopy (.Values.policies | default dict) }}
{{- if and (.Values.services).enabled (not (hasKey $policies "service")) }}
{{- $_ := set $policies "service" (dict "module" "builtin:service" "settings" (dict "types" .Values.services.types)) }}
{{- end }}
{{- range $name, $written := $policies }}
{{- if and $written (or $.Values.rbac.readSecrets (ne $written.module "builtin:pull-secrets")) }}
{{- $spec := deepCopy $written }}
{{- if and (not $.Values.rbac.readSecrets) (eq $spec.module "builtin:references") }}
{{- $_ := set $spec "settings" (set ($spec.settings | default dict) "secrets" false) }}
{{- end }}
---
apiVersion: usher.dev/v1alpha1
kind: Policy
metadata:
  name: {{ $name | quote }}
spec:
  {{- toYaml $spec | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}
