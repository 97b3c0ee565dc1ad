# Enforces the strictest Pod Security Standard, with one exception.
# It has the name of the chart's own policy, so it takes that one's place.
apiVersion: usher.dev/v1alpha1
kind: Policy
metadata:
  name: pod-security
spec:
  module: builtin:pod-security
  settings:
    level: restricted
    # Pinned, so that upgrading Usher does not tighten it.
    version: v1.34
  exceptions:
    - match: {namespaces: [monitoring], names: [node-exporter]}
      rules: [host-namespaces, host-ports]
      reason: reads the node's own metrics
