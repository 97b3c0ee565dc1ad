{{- if .Values.monitoring.prometheusRule }}
{{- $scope := printf "job=%q,namespace=%q" (include "usher.name" .) .Release.Namespace -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "usher.name" . }}
  {{- include "usher.placement" . | nindent 2 }}
    {{- with .Values.monitoring.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  {{- .Files.Get "alerts.yaml" | replace `job="usher"` $scope | trim | nindent 2 }}
{{- end }}
