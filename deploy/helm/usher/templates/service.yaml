apiVersion: v1
kind: Service
metadata:
  name: {{ include "usher.name" . }}
  {{- include "usher.placement" . | nindent 2 }}
spec:
  selector:
    {{- include "usher.selector" . | nindent 4 }}
  ports:
    - {name: https, port: 443, targetPort: https}
    - {name: admin, port: 8080, targetPort: admin}
