# Valid pod specs, each rich in a few topics. A restartPolicy is added to suit the kind.

# Containers: environment, resources, ports, probes and hooks.
initContainers:
- {name: setup, image: "busybox:1.36", command: [sh, -c, "true"], ports: [{containerPort: 81, hostPort: 8080}]}
- name: proxy
  image: envoyproxy/envoy:v1.31.0
  restartPolicy: Always
  startupProbe: {tcpSocket: {port: 9901}, failureThreshold: 30}
  lifecycle: {preStop: {sleep: {seconds: 5}}}
  resources: {requests: {cpu: 50m}}
containers:
- name: app
  image: registry.example.com/team/app:1.2
  imagePullPolicy: IfNotPresent
  args: [--verbose]
  workingDir: /srv
  terminationMessagePath: /dev/termination-log
  terminationMessagePolicy: FallbackToLogsOnError
  ports:
  - {name: http, containerPort: 80, hostPort: 8080, hostIP: 127.0.0.1, protocol: TCP}
  - {name: dns, containerPort: 53, protocol: UDP}
  env:
  - {name: MODE, value: fast}
  - {name: POD, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: metadata.name}}}
  - {name: APP, valueFrom: {fieldRef: {fieldPath: "metadata.labels['app']"}}}
  - {name: CPUS, valueFrom: {resourceFieldRef: {containerName: app, resource: limits.cpu, divisor: 1m}}}
  - {name: BYTES, valueFrom: {resourceFieldRef: {resource: requests.memory, divisor: 1Mi}}}
  - {name: COLOUR, valueFrom: {configMapKeyRef: {name: settings, key: colour, optional: true}}}
  - {name: TOKEN, valueFrom: {secretKeyRef: {name: tokens, key: api.token}}}
  envFrom:
  - {prefix: APP_, configMapRef: {name: settings}}
  - {secretRef: {name: tokens, optional: false}}
  resources:
    requests: {cpu: 250m, memory: 64Mi, ephemeral-storage: 1Gi, example.com/gpu: 1, hugepages-2Mi: 4Mi}
    limits: {cpu: "1", memory: 128Mi, ephemeral-storage: 2Gi, example.com/gpu: 1, hugepages-2Mi: 4Mi}
  resizePolicy: [{resourceName: cpu, restartPolicy: NotRequired}, {resourceName: memory, restartPolicy: NotRequired}]
  livenessProbe:
    httpGet: {path: /healthz, port: http, scheme: HTTPS, httpHeaders: [{name: X-Probe, value: live}]}
    initialDelaySeconds: 3
    timeoutSeconds: 2
    periodSeconds: 5
    successThreshold: 1
    failureThreshold: 4
    terminationGracePeriodSeconds: 10
  readinessProbe: {grpc: {port: 9000, service: app}, successThreshold: 2}
  startupProbe: {exec: {command: [cat, /ready]}}
  lifecycle:
    postStart: {exec: {command: [touch, /ready]}}
    preStop: {httpGet: {path: /quit, port: 80}}
terminationGracePeriodSeconds: 45
imagePullSecrets: [{name: registry}]
---
# Everyday volumes and their mounts.
containers:
- name: app
  image: nginx
  securityContext: {privileged: true}
  volumeMounts:
  - {name: scratch, mountPath: /scratch, subPath: cache/a}
  - {name: host, mountPath: /host, mountPropagation: Bidirectional}
  - {name: settings, mountPath: /etc/app, readOnly: true, recursiveReadOnly: IfPossible, mountPropagation: None}
  - {name: tokens, mountPath: /etc/tokens, subPathExpr: $(POD)}
  volumeDevices: [{name: block, devicePath: /dev/xvda}]
volumes:
- {name: scratch, emptyDir: {medium: Memory, sizeLimit: 1Gi}}
- {name: host, hostPath: {path: /var/log, type: Directory}}
- {name: settings, configMap: {name: settings, defaultMode: 420, items: [{key: colour, path: colour.txt, mode: 256}]}}
- {name: tokens, secret: {secretName: tokens, defaultMode: 256, items: [{key: api.token, path: api/token}]}}
- {name: block, persistentVolumeClaim: {claimName: block, readOnly: false}}
- name: about
  downwardAPI:
    defaultMode: 420
    items:
    - {path: labels, fieldRef: {fieldPath: metadata.labels}, mode: 292}
    - {path: cpu, resourceFieldRef: {containerName: app, resource: limits.cpu}}
- name: bundle
  projected:
    defaultMode: 420
    sources:
    - serviceAccountToken: {path: token, audience: vault, expirationSeconds: 3600}
    - configMap: {name: settings, items: [{key: colour, path: colour}]}
    - secret: {name: tokens, items: [{key: api.token, path: api}]}
    - downwardAPI: {items: [{path: namespace, fieldRef: {fieldPath: metadata.namespace}}]}
- name: temporary
  ephemeral:
    volumeClaimTemplate:
      metadata: {labels: {tier: scratch}}
      spec: {accessModes: [ReadWriteOnce], storageClassName: fast, resources: {requests: {storage: 1Gi}}}
- {name: driver, csi: {driver: csi.example.com, volumeAttributes: {size: small}, nodePublishSecretRef: {name: tokens}}}
- {name: share, nfs: {server: nfs.example.com, path: /exports}}
---
# Scheduling and DNS.
containers: [{name: app, image: nginx}]
nodeSelector: {kubernetes.io/os: linux}
schedulerName: default-scheduler
schedulingGates: [{name: example.com/quota}]
readinessGates: [{conditionType: example.com/ready}]
priorityClassName: system-cluster-critical
preemptionPolicy: PreemptLowerPriority
serviceAccountName: default
hostname: web
subdomain: pool
dnsPolicy: None
dnsConfig:
  nameservers: [192.0.2.1, "2001:db8::1", 192.0.2.2]
  searches: [svc.example.com]
  options: [{name: ndots, value: "2"}]
hostAliases: [{ip: 192.0.2.7, hostnames: [db.example.com]}]
tolerations:
- {key: dedicated, operator: Equal, value: web, effect: NoSchedule}
- {key: example.com/drain, operator: Exists, effect: NoExecute, tolerationSeconds: 60}
- {operator: Exists}
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms:
      - matchExpressions:
        - {key: zone, operator: In, values: [east, west]}
        - {key: cores, operator: Gt, values: ["4"]}
        matchFields: [{key: metadata.name, operator: NotIn, values: [node-1]}]
    preferredDuringSchedulingIgnoredDuringExecution:
    - {weight: 10, preference: {matchExpressions: [{key: ssd, operator: Exists}]}}
  podAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
    - {topologyKey: zone, namespaces: [shop], labelSelector: {matchLabels: {app: cache}}, matchLabelKeys: [release]}
  podAntiAffinity:
    preferredDuringSchedulingIgnoredDuringExecution:
    - weight: 100
      podAffinityTerm:
        topologyKey: kubernetes.io/hostname
        labelSelector: {matchExpressions: [{key: app, operator: In, values: [web]}]}
        namespaceSelector: {matchLabels: {team: shop}}
        mismatchLabelKeys: [tenant]
topologySpreadConstraints:
- maxSkew: 1
  minDomains: 2
  topologyKey: zone
  whenUnsatisfiable: DoNotSchedule
  labelSelector: {matchLabels: {app: web}}
  matchLabelKeys: [release]
  nodeAffinityPolicy: Honor
  nodeTaintsPolicy: Ignore
- {maxSkew: 2, topologyKey: rack, whenUnsatisfiable: ScheduleAnyway}
---
# Security contexts on Linux, and claims on devices.
os: {name: linux}
hostUsers: false
shareProcessNamespace: true
securityContext:
  runAsUser: 1000
  runAsGroup: 1000
  runAsNonRoot: true
  fsGroup: 2000
  fsGroupChangePolicy: OnRootMismatch
  supplementalGroups: [3000]
  supplementalGroupsPolicy: Strict
  seLinuxChangePolicy: Recursive
  sysctls: [{name: net.ipv4.tcp_syncookies, value: "1"}, {name: kernel.shm_rmid_forced, value: "0"}]
  seccompProfile: {type: RuntimeDefault}
  appArmorProfile: {type: Localhost, localhostProfile: strict}
resources: {requests: {cpu: "1", memory: 256Mi}, limits: {cpu: "2", memory: 512Mi}}
resourceClaims: [{name: gpu, resourceClaimName: shared-gpu}, {name: nic, resourceClaimTemplateName: nic}]
containers:
- name: app
  image: nginx
  resources: {requests: {cpu: 500m}, limits: {memory: 256Mi}, claims: [{name: gpu, request: first}]}
  securityContext:
    runAsUser: 1001
    runAsGroup: 1001
    privileged: false
    allowPrivilegeEscalation: false
    readOnlyRootFilesystem: true
    procMount: Unmasked
    capabilities: {add: [NET_BIND_SERVICE], drop: [ALL]}
    seLinuxOptions: {level: "s0:c1,c2"}
    seccompProfile: {type: Localhost, localhostProfile: profiles/app.json}
    appArmorProfile: {type: RuntimeDefault}
---
# A Windows host process.
os: {name: windows}
hostNetwork: true
dnsPolicy: ClusterFirstWithHostNet
nodeName: node-1
securityContext:
  windowsOptions: {hostProcess: true, runAsUserName: 'NT AUTHORITY\SYSTEM', gmsaCredentialSpecName: web}
containers:
- name: agent
  image: example.com/agent:1
  ports: [{containerPort: 9100, hostPort: 9100}]
  securityContext: {windowsOptions: {hostProcess: true}}
---
# The host's namespaces, and storage drivers of old.
hostPID: true
hostIPC: true
containers: [{name: app, image: nginx}, {name: helper, image: busybox}]
volumes:
- {name: ebs, awsElasticBlockStore: {volumeID: vol-1, partition: 1}}
- {name: gce, gcePersistentDisk: {pdName: disk, partition: 1}}
- {name: azure-disk, azureDisk: {diskName: disk, diskURI: "https://example.com/disk.vhd", cachingMode: ReadOnly, kind: Shared}}
- {name: azure-file, azureFile: {secretName: tokens, shareName: share}}
- {name: iscsi, iscsi: {targetPortal: "192.0.2.9:3260", iqn: "iqn.2001-04.com.example:storage", lun: 1}}
- {name: fc, fc: {targetWWNs: ["500a0982991b8dc5"], lun: 2}}
- {name: rbd, rbd: {monitors: ["192.0.2.9:6789"], image: disk}}
- {name: cephfs, cephfs: {monitors: ["192.0.2.9:6789"]}}
- {name: git, gitRepo: {repository: "https://example.com/app.git", directory: app}}
- {name: flex, flexVolume: {driver: example.com/lvm, options: {size: small}}}
