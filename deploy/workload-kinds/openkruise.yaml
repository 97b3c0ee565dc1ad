# OpenKruise. An AdvancedCronJob has two templates, so it is judged by the jobs that it makes.
apiVersion: usher.dev/v1alpha1
kind: WorkloadKind
metadata:
  name: kruise-clone-sets
spec:
  group: apps.kruise.io
  kind: CloneSet
  podTemplate: spec.template
  controllers: ["system:serviceaccount:kruise-system:kruise-manager"]
---
apiVersion: usher.dev/v1alpha1
kind: WorkloadKind
metadata:
  name: kruise-stateful-sets
spec:
  group: apps.kruise.io
  kind: StatefulSet
  podTemplate: spec.template
  controllers: ["system:serviceaccount:kruise-system:kruise-manager"]
---
apiVersion: usher.dev/v1alpha1
kind: WorkloadKind
metadata:
  name: kruise-daemon-sets
spec:
  group: apps.kruise.io
  kind: DaemonSet
  podTemplate: spec.template
  controllers: ["system:serviceaccount:kruise-system:kruise-manager"]
---
apiVersion: usher.dev/v1alpha1
kind: WorkloadKind
metadata:
  name: kruise-broadcast-jobs
spec:
  group: apps.kruise.io
  kind: BroadcastJob
  podTemplate: spec.template
  controllers: ["system:serviceaccount:kruise-system:kruise-manager"]
