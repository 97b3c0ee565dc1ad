# Argo Rollouts. One that uses `workloadRef` has no template: its Deployment is judged.
apiVersion: usher.dev/v1alpha1
kind: WorkloadKind
metadata:
  name: argo-rollouts
spec:
  group: argoproj.io
  kind: Rollout
  podTemplate: spec.template
  controllers: ["system:serviceaccount:argo-rollouts:argo-rollouts"]
