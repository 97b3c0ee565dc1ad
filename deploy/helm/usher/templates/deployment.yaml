{{- $name := include "usher.name" . }}
{{- $tls := .Values.tls }}
{{- $registry := .Values.registry }}
{{- $port := .Values.port | default 8443 | int }}
{{- $adminPort := .Values.adminPort | default 8080 | int }}
{{- if eq $port $adminPort }}
{{- fail "port and adminPort must differ" }}
{{- end }}
{{- if and $tls.client.names (not $tls.client.caConfigMap) }}
{{- fail "tls.client.names needs tls.client.caConfigMap" }}
{{- end -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  {{- include "usher.placement" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  # Lets the API server learn of a new replica before an old one goes.
  minReadySeconds: 5
  strategy:
    {{- if and .Values.hostNetwork (gt (int .Values.replicas) 1) }}
    # There may be no other node on which the ports are free.
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
    {{- else }}
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
    {{- end }}
  selector:
    matchLabels:
      {{- include "usher.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "usher.labels" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      enableServiceLinks: false
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      # The shutdown delay, then the longest request, then a margin.
      terminationGracePeriodSeconds: {{ add .Values.shutdownDelay .Values.webhook.timeoutSeconds 15 }}
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- range $key := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" }}
      {{- with get $.Values $key }}
      {{- dict $key . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      {{- if not .Values.topologySpreadConstraints }}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- include "usher.selector" $ | nindent 14 }}
        {{- end }}
      {{- end }}
      containers:
        - name: usher
          image: {{ include "usher.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            - --listen=:{{ $port }}
            - --admin-listen=:{{ $adminPort }}
            - --config=/etc/usher/config/policies.yaml
            - --namespace={{ .Release.Namespace }}
            - --register={{ $name }}
            {{- if eq $tls.source "managed" }}
            - --tls-secret={{ include "usher.tlsSecret" . }}
            - --tls-name={{ include "usher.host" . }}
            {{- else }}
            - --tls-cert=/etc/usher/tls/tls.crt
            - --tls-key=/etc/usher/tls/tls.key
            {{- end }}
            {{- if eq $tls.source "secret" }}
            - --tls-ca=/etc/usher/tls/ca.crt
            {{- end }}
            {{- if $tls.client.caConfigMap }}
            - --client-ca=/etc/usher/client/ca.crt
            {{- end }}
            {{- range $tls.client.names }}
            - {{ print "--client-name=" . | quote }}
            {{- end }}
            {{- if $registry.caConfigMap }}
            - --registry-ca=/etc/usher/registry-ca/ca.crt
            {{- end }}
            {{- range $registry.plainHttp }}
            - {{ print "--registry-plain-http=" . | quote }}
            {{- end }}
            {{- if (.Values.audit).enabled }}
            - --audit-interval={{ .Values.audit.interval }}
            - --audit-report={{ $name }}
            {{- end }}
            {{- if .Values.watchPolicies }}
            - --watch-policies
            {{- end }}
            {{- with .Values.import }}
            {{- if .kyverno }}
            - --watch-kyverno
            {{- range .exceptionNamespaces }}
            - {{ print "--kyverno-exceptions=" . | quote }}
            {{- end }}
            {{- end }}
            {{- if .gatekeeper }}
            - --watch-gatekeeper
            {{- end }}
            {{- if and .audit (or .kyverno .gatekeeper) }}
            - --audit-imported
            {{- end }}
            {{- end }}
            {{- if .Values.annotate }}
            - --annotate
            {{- end }}
            {{- if (.Values.services).enabled }}
            - --manage-services
            - --service-types={{ join "," .Values.services.types }}
            {{- end }}
            {{- if include "usher.elects" . }}
            - --lease={{ $name }}
            {{- end }}
            - --log-format=json
            - --log-level={{ .Values.logLevel }}
            - --shutdown-delay={{ .Values.shutdownDelay }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - {name: USHER_CACHE_DIR, value: /var/cache/usher/compiled}
            {{- if $registry.pullSecret }}
            - {name: DOCKER_CONFIG, value: /etc/usher/docker}
            {{- end }}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - {name: https, containerPort: {{ $port }}}
            - {name: admin, containerPort: {{ $adminPort }}}
          # Not /readyz: a Pod that is still compiling, or that is held back, must not be restarted.
          startupProbe:
            httpGet: {path: /healthz, port: admin}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 300
          readinessProbe:
            httpGet: {path: /readyz, port: admin}
            periodSeconds: 3
            timeoutSeconds: 3
            failureThreshold: 5
          livenessProbe:
            httpGet: {path: /healthz, port: admin}
            periodSeconds: 10
            timeoutSeconds: 10
            failureThreshold: 6
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/usher/config, readOnly: true}
            - {name: cache, mountPath: /var/cache/usher}
            {{- if ne $tls.source "managed" }}
            - {name: tls, mountPath: /etc/usher/tls, readOnly: true}
            {{- end }}
            {{- if $tls.client.caConfigMap }}
            - {name: client-ca, mountPath: /etc/usher/client, readOnly: true}
            {{- end }}
            {{- if $registry.pullSecret }}
            - {name: pull-secret, mountPath: /etc/usher/docker, readOnly: true}
            {{- end }}
            {{- if $registry.caConfigMap }}
            - {name: registry-ca, mountPath: /etc/usher/registry-ca, readOnly: true}
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: config
          configMap: {name: {{ $name }}}
        # Usher keeps compiled code under 512 MiB, and pulled modules under 384 MiB.
        - name: cache
          emptyDir: {sizeLimit: 1Gi}
        {{- if ne $tls.source "managed" }}
        - name: tls
          secret: {secretName: {{ include "usher.tlsSecret" . | quote }}}
        {{- end }}
        {{- with $tls.client.caConfigMap }}
        - name: client-ca
          configMap: {name: {{ quote . }}}
        {{- end }}
        {{- with $registry.pullSecret }}
        - name: pull-secret
          secret:
            secretName: {{ quote . }}
            items: [{key: .dockerconfigjson, path: config.json}]
        {{- end }}
        {{- with $registry.caConfigMap }}
        - name: registry-ca
          configMap: {name: {{ quote . }}}
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
