# KEDA's ScaledJob.
apiVersion: usher.dev/v1alpha1
kind: WorkloadKind
metadata:
  name: keda-scaled-jobs
spec:
  group: keda.sh
  kind: ScaledJob
  podTemplate: spec.jobTargetRef.template
  controllers: ["system:serviceaccount:keda:keda-operator"]
