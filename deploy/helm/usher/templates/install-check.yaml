{{- /* With no node the Job could never run, and with a url the replicas are elsewhere. */}}
{{- if and (.Values.installCheck).enabled .Values.replicas (not .Values.webhook.url) .Release.IsInstall }}
{{- if (lookup "v1" "Node" "" "").items }}
{{- $name := include "usher.name" . }}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}-check
  {{- include "usher.placement" . | nindent 2 }}
  annotations:
    helm.sh/hook: post-install
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-output-log-policy: hook-failed
spec:
  backoffLimit: 0
  ttlSecondsAfterFinished: 3600
  template:
    metadata:
      # Not the replicas' labels, which would put it in their Service.
      labels:
        {{- merge (dict "app.kubernetes.io/name" "usher-check") (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      restartPolicy: Never
      serviceAccountName: {{ $name }}
      enableServiceLinks: false
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- range $key := list "imagePullSecrets" "nodeSelector" "tolerations" }}
      {{- with get $.Values $key }}
      {{- dict $key . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      containers:
        - name: status
          image: {{ include "usher.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - status
            - --namespace={{ .Release.Namespace }}
            - --name={{ $name }}
            - --wait={{ .Values.installCheck.timeout }}
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 128Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
{{- end }}
{{- end }}
