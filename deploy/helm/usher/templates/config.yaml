{{- $policies := include "usher.policies" . | trim | required "policies must keep at least one entry" -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "usher.name" . }}
  {{- include "usher.placement" . | nindent 2 }}
data:
  policies.yaml: |
    # Usher reloads this file when it changes.
    {{- $policies | nindent 4 }}
    {{- range $name, $spec := .Values.workloadKinds }}
    {{- if $spec }}
    ---
    {{- dict "apiVersion" "usher.dev/v1alpha1" "kind" "WorkloadKind" "metadata" (dict "name" $name) "spec" $spec | toYaml | nindent 4 }}
    {{- end }}
    {{- end }}
