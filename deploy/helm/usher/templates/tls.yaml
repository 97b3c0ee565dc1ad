{{- $name := include "usher.name" . }}
{{- $host := include "usher.host" . }}
{{- if eq .Values.tls.source "managed" }}
# Usher fills this in. It has no data here, so an upgrade keeps the keys.
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "usher.tlsSecret" . }}
  {{- include "usher.placement" . | nindent 2 }}
type: Opaque
{{- else if eq .Values.tls.source "certManager" }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ $name }}
  {{- include "usher.placement" . | nindent 2 }}
spec:
  secretName: {{ include "usher.tlsSecret" . }}
  {{ regexMatch "^[0-9.]+$|:" $host | ternary "ipAddresses" "dnsNames" }}: [{{ quote $host }}]
  privateKey: {algorithm: ECDSA}
  issuerRef:
    {{- .Values.tls.issuerRef | default (dict "name" (print $name "-ca")) | toYaml | nindent 4 }}
{{- if not .Values.tls.issuerRef }}
---
# A CA with a lasting key, so that a renewed certificate is trusted before it is mounted.
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ $name }}-ca
  {{- include "usher.placement" . | nindent 2 }}
spec:
  isCA: true
  commonName: {{ $name }}-ca
  secretName: {{ $name }}-ca
  duration: 87600h
  privateKey: {algorithm: ECDSA, rotationPolicy: Never}
  issuerRef: {name: {{ $name }}-root}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: {{ $name }}-root
  {{- include "usher.placement" . | nindent 2 }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: {{ $name }}-ca
  {{- include "usher.placement" . | nindent 2 }}
spec:
  ca: {secretName: {{ $name }}-ca}
{{- end }}
{{- end }}
