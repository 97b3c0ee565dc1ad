# Knative Serving. A Revision's own `spec` is a pod spec.
apiVersion: usher.dev/v1alpha1
kind: WorkloadKind
metadata:
  name: knative-services
spec:
  group: serving.knative.dev
  kind: Service
  podTemplate: spec.template
  controllers: ["system:serviceaccount:knative-serving:controller"]
---
apiVersion: usher.dev/v1alpha1
kind: WorkloadKind
metadata:
  name: knative-configurations
spec:
  group: serving.knative.dev
  kind: Configuration
  podTemplate: spec.template
  controllers: ["system:serviceaccount:knative-serving:controller"]
---
apiVersion: usher.dev/v1alpha1
kind: WorkloadKind
metadata:
  name: knative-revisions
spec:
  group: serving.knative.dev
  kind: Revision
  podTemplate: .
  controllers: ["system:serviceaccount:knative-serving:controller"]
