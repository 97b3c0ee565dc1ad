# Three rules at three stages of being rolled out: recorded, warned of, enforced.
apiVersion: usher.dev/v1alpha1
kind: Policy
metadata:
  name: team-label
spec:
  module: builtin:required-labels
  mode: audit
  settings:
    labels: [team]
---
apiVersion: usher.dev/v1alpha1
kind: Policy
metadata:
  name: sized-containers
spec:
  module: builtin:resources
  mode: warn
  settings:
    requests: [cpu, memory]
    limits: [memory]
    max: {memory: 16Gi}
---
apiVersion: usher.dev/v1alpha1
kind: Policy
metadata:
  name: pod-network
spec:
  module: builtin:cel
  settings:
    validations:
      - name: host-network
        expression: "!podSpec.?hostNetwork.orValue(false)"
        message: remove hostNetwork, and expose the port with a Service
        fieldPath: podSpec.hostNetwork
