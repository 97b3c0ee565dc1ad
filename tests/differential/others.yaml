# Valid objects of the common kinds that are not workloads.
apiVersion: v1
kind: Service
metadata: {name: web, labels: {app: web, example.com/tier: front}, annotations: {example.com/note: any text}}
spec:
  selector: {app: web}
  sessionAffinity: ClientIP
  sessionAffinityConfig: {clientIP: {timeoutSeconds: 600}}
  ipFamilyPolicy: SingleStack
  ipFamilies: [IPv4]
  internalTrafficPolicy: Local
  ports: [{name: http, port: 80, targetPort: http, appProtocol: kubernetes.io/h2c}, {name: dns, port: 53, protocol: UDP, targetPort: 5353}]
---
apiVersion: v1
kind: Service
metadata: {name: edge, finalizers: [example.com/drain]}
spec:
  type: LoadBalancer
  loadBalancerClass: example.com/metal
  loadBalancerSourceRanges: [192.0.2.0/24]
  externalTrafficPolicy: Local
  allocateLoadBalancerNodePorts: false
  externalIPs: [198.51.100.7]
  ports: [{port: 443}]
---
{apiVersion: v1, kind: Service, metadata: {name: nodes}, spec: {type: NodePort, trafficDistribution: PreferClose, ports: [{port: 80, protocol: TCP}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: headless}, spec: {clusterIP: None, publishNotReadyAddresses: true, selector: {app: db}}}
---
{apiVersion: v1, kind: Service, metadata: {name: outside}, spec: {type: ExternalName, externalName: db.example.com}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: shop, annotations: {kubernetes.io/ingress.class: nginx}}
spec:
  ingressClassName: nginx
  tls: [{hosts: [shop.example.com, "*.example.com"], secretName: shop-tls}]
  rules:
  - host: shop.example.com
    http:
      paths:
      - {path: /cart, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
      - {path: /a.*, pathType: ImplementationSpecific, backend: {service: {name: web, port: {name: http}}}}
  - http: {paths: [{path: /, pathType: Exact, backend: {resource: {apiGroup: example.com, kind: Bucket, name: assets}}}]}
---
{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: all}, spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings.v1
  ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: web, uid: "1234", controller: true}]
data: {app.yaml: "a: 1", LEVEL: debug}
binaryData: {logo: aGk=}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: frozen}, immutable: true, data: {a: b}}
---
{apiVersion: v1, kind: Secret, metadata: {name: plain}, immutable: true, stringData: {token: abc}, data: {other: aGk=}}
---
{apiVersion: v1, kind: Secret, metadata: {name: tls}, type: kubernetes.io/tls, data: {tls.crt: aGk=, tls.key: aGk=}}
---
{apiVersion: v1, kind: Secret, metadata: {name: pull}, type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: '{"auths": {}}'}}
---
{apiVersion: v1, kind: Secret, metadata: {name: ssh}, type: kubernetes.io/ssh-auth, stringData: {ssh-privatekey: abc}}
---
{apiVersion: v1, kind: Secret, metadata: {name: login}, type: kubernetes.io/basic-auth, stringData: {username: me}}
---
{apiVersion: v1, kind: Secret, metadata: {name: token, annotations: {kubernetes.io/service-account.name: web}}, type: kubernetes.io/service-account-token}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data}
spec:
  accessModes: [ReadWriteOnce, ReadOnlyMany]
  storageClassName: fast
  volumeMode: Block
  selector: {matchLabels: {disk: ssd}, matchExpressions: [{key: zone, operator: In, values: [a]}]}
  resources: {requests: {storage: 1Gi}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: copy}
spec:
  accessModes: [ReadWriteOncePod]
  dataSource: {apiGroup: snapshot.storage.k8s.io, kind: VolumeSnapshot, name: nightly}
  resources: {requests: {storage: 5Gi}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  minReplicas: 2
  maxReplicas: 10
  metrics:
  - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}}
  - {type: ContainerResource, containerResource: {name: memory, container: app, target: {type: AverageValue, averageValue: 1Gi}}}
  - {type: Pods, pods: {metric: {name: packets}, target: {type: AverageValue, averageValue: 1k}}}
  behavior:
    scaleDown: {stabilizationWindowSeconds: 300, selectPolicy: Min, policies: [{type: Percent, value: 10, periodSeconds: 60}]}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: queue}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: StatefulSet, name: worker}
  maxReplicas: 3
  metrics:
  - {type: External, external: {metric: {name: depth, selector: {matchLabels: {queue: a}}}, target: {type: Value, value: "30"}}}
  - {type: Object, object: {describedObject: {apiVersion: v1, kind: Service, name: web}, metric: {name: hits}, target: {type: Value, value: 2k}}}
---
{apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, metadata: {name: old}, spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, maxReplicas: 4, targetCPUUtilizationPercentage: 50}}
---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web}, spec: {minAvailable: 1, unhealthyPodEvictionPolicy: AlwaysAllow, selector: {matchLabels: {app: web}}}}
---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: db}, spec: {maxUnavailable: 25%, selector: {matchExpressions: [{key: app, operator: Exists}]}}}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: web}
spec:
  podSelector: {matchLabels: {app: web}}
  policyTypes: [Ingress, Egress]
  ingress:
  - from: [{namespaceSelector: {matchLabels: {team: shop}}, podSelector: {}}]
    ports: [{port: http}]
  egress:
  - to: [{ipBlock: {cidr: 10.0.0.0/8, except: [10.1.0.0/16]}}, {ipBlock: {cidr: "2001:db8::/32"}}]
    ports: [{protocol: UDP, port: 5000, endPort: 6000}]
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: "shop:read"}, rules: [{apiGroups: [""], resources: [pods], resourceNames: [web], verbs: [get]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: probe}, rules: [{nonResourceURLs: [/healthz], verbs: [get]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: all}, aggregationRule: {clusterRoleSelectors: [{matchLabels: {example.com/all: "true"}}]}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: readers}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "shop:read"}
subjects: [{kind: ServiceAccount, name: web}, {kind: Group, apiGroup: rbac.authorization.k8s.io, name: "team:shop"}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: probes}
roleRef: {kind: ClusterRole, name: probe}
subjects: [{kind: ServiceAccount, name: web, namespace: shop}, {kind: User, name: monitor}]
---
{apiVersion: v1, kind: ServiceAccount, metadata: {generateName: web-, labels: {app: web}}, automountServiceAccountToken: false, imagePullSecrets: [{name: pull}]}
---
{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {team: shop}}, spec: {finalizers: [kubernetes, example.com/tidy]}}
---
apiVersion: v1
kind: LimitRange
metadata: {name: limits}
spec:
  limits:
  - {type: Container, min: {cpu: 10m}, defaultRequest: {cpu: 100m, memory: 64Mi}, default: {cpu: 500m}, max: {cpu: "2", memory: 1Gi}, maxLimitRequestRatio: {cpu: "10"}}
  - {type: Pod, max: {memory: 4Gi}}
  - {type: PersistentVolumeClaim, min: {storage: 1Mi}}
---
{apiVersion: v1, kind: ResourceQuota, metadata: {name: counts}, spec: {hard: {services: "50", count/jobs.batch: "5", requests.ephemeral-storage: 1Gi, requests.example.com/gpu: "2"}}}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: scoped}
spec:
  hard: {pods: "10", limits.memory: 8Gi}
  scopes: [NotTerminating, NotBestEffort]
  scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [high]}]}
