name: the key https://index.docker.io/v1/ matches nginx
state:
  - apiVersion: v1
    kind: Secret
    metadata: {name: reg}
    type: kubernetes.io/dockerconfigjson
    stringData: {".dockerconfigjson": '{"auths": {"https://index.docker.io/v1/": {"auth": "dTpw"}}}'}
object: {apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: a, image: nginx}]}}
expect: {rules: [], object: {spec: {imagePullSecrets: [{name: reg}]}}}
---
name: the key https://index.docker.io/v1/ matches docker.io/acme/app
state:
  - apiVersion: v1
    kind: Secret
    metadata: {name: reg}
    type: kubernetes.io/dockerconfigjson
    stringData: {".dockerconfigjson": '{"auths": {"https://index.docker.io/v1/": {"auth": "dTpw"}}}'}
object: {apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: a, image: docker.io/acme/app}]}}
expect: {rules: [], object: {spec: {imagePullSecrets: [{name: reg}]}}}
---
name: the key https://index.docker.io/v1 does not match nginx
state:
  - apiVersion: v1
    kind: Secret
    metadata: {name: reg}
    type: kubernetes.io/dockerconfigjson
    stringData: {".dockerconfigjson": '{"auths": {"https://index.docker.io/v1": {"auth": "dTpw"}}}'}
object: {apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: a, image: nginx}]}}
expect: {rules: [], unchanged: true}
---
name: the key registry-1.docker.io does not match nginx
state:
  - apiVersion: v1
    kind: Secret
    metadata: {name: reg}
    type: kubernetes.io/dockerconfigjson
    stringData: {".dockerconfigjson": '{"auths": {"registry-1.docker.io": {"auth": "dTpw"}}}'}
object: {apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: a, image: nginx}]}}
expect: {rules: [], unchanged: true}
---
name: the key docker.io matches index.docker.io/acme/app
state:
  - apiVersion: v1
    kind: Secret
    metadata: {name: reg}
    type: kubernetes.io/dockerconfigjson
    stringData: {".dockerconfigjson": '{"auths": {"docker.io": {"auth": "dTpw"}}}'}
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec: {containers: [{name: a, image: index.docker.io/acme/app}]}
expect: {rules: [], object: {spec: {imagePullSecrets: [{name: reg}]}}}
---
name: the key r.example:443 does not match r.example/app
state:
  - apiVersion: v1
    kind: Secret
    metadata: {name: reg}
    type: kubernetes.io/dockerconfigjson
    stringData: {".dockerconfigjson": '{"auths": {"r.example:443": {"auth": "dTpw"}}}'}
object: {apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: a, image: r.example/app}]}}
expect: {rules: [], unchanged: true}
---
name: the key http://r.example:5000/v2/ matches r.example:5000/app:1
state:
  - apiVersion: v1
    kind: Secret
    metadata: {name: reg}
    type: kubernetes.io/dockerconfigjson
    stringData: {".dockerconfigjson": '{"auths": {"http://r.example:5000/v2/": {"auth": "dTpw"}}}'}
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec: {containers: [{name: a, image: "r.example:5000/app:1"}]}
expect: {rules: [], object: {spec: {imagePullSecrets: [{name: reg}]}}}
---
name: the key r.example/team matches r.example/teammate/app
state:
  - apiVersion: v1
    kind: Secret
    metadata: {name: reg}
    type: kubernetes.io/dockerconfigjson
    stringData: {".dockerconfigjson": '{"auths": {"r.example/team": {"auth": "dTpw"}}}'}
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec: {containers: [{name: a, image: r.example/teammate/app}]}
expect: {rules: [], object: {spec: {imagePullSecrets: [{name: reg}]}}}
---
name: the key r.example/team/ does not match r.example/teammate/app
state:
  - apiVersion: v1
    kind: Secret
    metadata: {name: reg}
    type: kubernetes.io/dockerconfigjson
    stringData: {".dockerconfigjson": '{"auths": {"r.example/team/": {"auth": "dTpw"}}}'}
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec: {containers: [{name: a, image: r.example/teammate/app}]}
expect: {rules: [], unchanged: true}
---
name: the key *.r.example matches eu.r.example/app
state:
  - apiVersion: v1
    kind: Secret
    metadata: {name: reg}
    type: kubernetes.io/dockerconfigjson
    stringData: {".dockerconfigjson": '{"auths": {"*.r.example": {"auth": "dTpw"}}}'}
object: {apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: a, image: eu.r.example/app}]}}
expect: {rules: [], object: {spec: {imagePullSecrets: [{name: reg}]}}}
---
name: the key *.r.example does not match r.example/app
state:
  - apiVersion: v1
    kind: Secret
    metadata: {name: reg}
    type: kubernetes.io/dockerconfigjson
    stringData: {".dockerconfigjson": '{"auths": {"*.r.example": {"auth": "dTpw"}}}'}
object: {apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: a, image: r.example/app}]}}
expect: {rules: [], unchanged: true}
---
name: the key *.r.example does not match a.b.r.example/app
state:
  - apiVersion: v1
    kind: Secret
    metadata: {name: reg}
    type: kubernetes.io/dockerconfigjson
    stringData: {".dockerconfigjson": '{"auths": {"*.r.example": {"auth": "dTpw"}}}'}
object: {apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: a, image: a.b.r.example/app}]}}
expect: {rules: [], unchanged: true}
---
name: the old Docker Hub key is used only if nothing else matches
state:
  - apiVersion: v1
    kind: Secret
    metadata: {name: new}
    type: kubernetes.io/dockerconfigjson
    stringData: {".dockerconfigjson": '{"auths": {"docker.io": {"auth": "dTpw"}}}'}
  - apiVersion: v1
    kind: Secret
    metadata: {name: old}
    type: kubernetes.io/dockerconfigjson
    stringData: {".dockerconfigjson": '{"auths": {"https://index.docker.io/v1/": {"auth": "dTpw"}}}'}
object: {apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: a, image: nginx}]}}
expect: {rules: [], object: {spec: {imagePullSecrets: [{name: new}]}}}
