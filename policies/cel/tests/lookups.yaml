name: an object by name, or null
settings: {validations: [{expression: "lookup.get('Service', 'one').spec.ports[0].port == 80 && lookup.get('Service', 'two') == null"}]}
object: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}
state:
- {apiVersion: v1, kind: Service, metadata: {name: one}, spec: {ports: [{name: web, port: 80}, {name: tls, port: 443}]}}
- {apiVersion: v1, kind: Service, metadata: {name: two, namespace: other}, spec: {ports: [{name: tls, port: 443}]}}
expect: {rules: []}
---
name: a list is of the request's namespace unless it names another
settings: {validations: [{expression: "size(lookup.list('Service')) == 1 && lookup.list('Service', 'other')[0].metadata.name == 'two'"}]}
object: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}
state:
- {apiVersion: v1, kind: Service, metadata: {name: one}, spec: {ports: [{name: web, port: 80}, {name: tls, port: 443}]}}
- {apiVersion: v1, kind: Service, metadata: {name: two, namespace: other}, spec: {ports: [{name: tls, port: 443}]}}
expect: {rules: []}
---
name: an index may go through a list
settings: {validations: [{expression: "lookup.where('Service', '*', 'spec.ports[*].name', 'tls').map(it, it.metadata.name) == ['one', 'two']"}]}
object: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}
state:
- {apiVersion: v1, kind: Service, metadata: {name: one}, spec: {ports: [{name: web, port: 80}, {name: tls, port: 443}]}}
- {apiVersion: v1, kind: Service, metadata: {name: two, namespace: other}, spec: {ports: [{name: tls, port: 443}]}}
expect: {rules: []}
---
name: with nowhere to look, it says so
settings: {validations: [{expression: "size(lookup.list('Service')) == 0"}]}
object: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}
expect: {rules: [unknown-lookup]}
---
name: the kind must be known at load
settings: {validations: [{expression: "lookup.get(object.kind, 'a') == null"}]}
object: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}
expect: {error: must be written out}
---
name: a Secret's values are refused at load
settings: {validations: [{expression: "lookup.get('Secret', 'a').data.key == ''"}]}
object: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}
expect: {error: a Secret has only}
---
name: an index finds a number, and needs no [*]
settings: {validations: [{expression: "size(lookup.where('Service', 'spec.ports.port', string(443))) == 1"}]}
object: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}
state:
- {apiVersion: v1, kind: Service, metadata: {name: one}, spec: {ports: [{name: web, port: 80}, {name: tls, port: 443}]}}
expect: {rules: []}
---
name: one object cannot be got from every namespace
settings: {validations: [{expression: "lookup.get('Service', '*', 'one') == null"}]}
object: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}
expect: {error: takes one namespace}
---
name: an index on a list finds its items
settings: {validations: [{expression: "size(lookup.where('Service', 'spec.externalIPs', '192.0.2.2')) == 1"}]}
object: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}
state:
- {apiVersion: v1, kind: Service, metadata: {name: one}, spec: {externalIPs: [192.0.2.1, 192.0.2.2]}}
expect: {rules: []}
---
name: what is found has the API server's defaults
settings: {validations: [{expression: "lookup.where('Service', 'spec.type', 'ClusterIP')[0].spec.ports[0].protocol == 'TCP'"}]}
object: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}
state:
- {apiVersion: v1, kind: Service, metadata: {name: one}, spec: {ports: [{port: 80}]}}
expect: {rules: []}
