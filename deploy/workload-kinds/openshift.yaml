# OpenShift's DeploymentConfig.
apiVersion: usher.dev/v1alpha1
kind: WorkloadKind
metadata:
  name: openshift-deployment-configs
spec:
  group: apps.openshift.io
  kind: DeploymentConfig
  podTemplate: spec.template
  controllers: ["system:serviceaccount:openshift-infra:deploymentconfig-controller"]
