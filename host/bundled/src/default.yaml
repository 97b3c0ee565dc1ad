# The policies that Usher runs when it is given no --config.
# A --config replaces all of them, so keep the ones that you want.
apiVersion: usher.dev/v1alpha1
kind: Policy
metadata:
  name: workload-labels
spec:
  module: builtin:workload-labels
  priority: 10
---
apiVersion: usher.dev/v1alpha1
kind: Policy
metadata:
  name: selector
spec:
  module: builtin:selector
  priority: 20
---
apiVersion: usher.dev/v1alpha1
kind: Policy
metadata:
  name: restart-policy
spec:
  module: builtin:restart-policy
  priority: 30
---
apiVersion: usher.dev/v1alpha1
kind: Policy
metadata:
  name: port-names
spec:
  module: builtin:port-names
  priority: 40
---
apiVersion: usher.dev/v1alpha1
kind: Policy
metadata:
  name: pull-secrets
spec:
  module: builtin:pull-secrets
  priority: 50
---
apiVersion: usher.dev/v1alpha1
kind: Policy
metadata:
  name: node-pin
spec:
  module: builtin:node-pin
  priority: 60
---
apiVersion: usher.dev/v1alpha1
kind: Policy
metadata:
  name: workload-spec
spec:
  module: builtin:workload-spec
---
apiVersion: usher.dev/v1alpha1
kind: Policy
metadata:
  name: pod-security
spec:
  module: builtin:pod-security
  mode: warn
  settings:
    level: baseline
---
apiVersion: usher.dev/v1alpha1
kind: Policy
metadata:
  name: references
spec:
  module: builtin:references
  mode: warn
