# CRDs that use each feature of a schema, and valid resources of them.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: backups.example.com}
spec:
  group: example.com
  names: {kind: Backup, plural: backups}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        required: [spec]
        x-kubernetes-validations: [{rule: "!has(self.metadata.name) || size(self.metadata.name) < 40"}]
        properties:
          status: {type: object, properties: {phase: {type: string}}}
          spec:
            type: object
            required: [source, keep]
            x-kubernetes-validations:
            - {rule: "self.keep >= self.keep__dash__least", messageExpression: "self.keep > 1 ? 'keep more' : 'keep several'", fieldPath: .keep}
            - {rule: "has(self.at) != has(self.every)", message: give at or every}
            - {rule: "!has(self.every) || self.every >= duration('1m')"}
            - {rule: "!has(self.at) || self.at > timestamp('2020-01-01T00:00:00Z')"}
            - {rule: "!has(self.ratio) || self.ratio * 2.0 < 150.0"}
            - {rule: "!has(self.__namespace__) || self.__namespace__ != 'other'"}
            - {rule: "has(oldSelf.class) == has(self.class)"}
            properties:
              keep: {type: integer, default: 7, minimum: 1, maximum: 512, exclusiveMaximum: true}
              keep-least: {type: integer, format: int32, default: 2, x-kubernetes-validations: [{rule: self >= oldSelf}]}
              namespace: {type: string, maxLength: 20, nullable: true}
              class: {type: string, enum: [hot, cold], x-kubernetes-validations: [{rule: self == oldSelf, message: immutable}]}
              at: {type: string, format: date-time}
              every: {type: string, format: duration}
              ratio: {type: number, minimum: 0, exclusiveMinimum: true}
              paused: {type: boolean}
              port: {x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}], pattern: "^[a-z]+$"}
              source:
                type: object
                oneOf: [{required: [claim]}, {required: [host]}]
                properties:
                  claim: {type: string, minLength: 2, pattern: "^[a-z][-a-z0-9]*$"}
                  host: {type: string, format: hostname}
              tags: {type: array, maxItems: 3, x-kubernetes-list-type: set, items: {type: string, maxLength: 16}}
              targets:
                type: array
                minItems: 1
                maxItems: 4
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name, zone]
                x-kubernetes-validations: [{rule: "self.exists_one(it, it.primary)"}]
                items:
                  type: object
                  required: [name]
                  properties:
                    name: {type: string, maxLength: 30, not: {enum: [other]}}
                    zone: {type: string, default: a, maxLength: 10}
                    primary: {type: boolean, default: false}
                    size: {type: string, maxLength: 20, x-kubernetes-validations: [{rule: isQuantity(self)}, {rule: self == oldSelf}]}
              limits: {type: object, maxProperties: 2, minProperties: 1, additionalProperties: {type: integer, minimum: 0, multipleOf: 5}}
              extra: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {level: {type: integer}}}
              template: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: peers.example.com}
spec:
  group: example.com
  names: {kind: Peer, plural: peers}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            default: {v4: 192.0.2.9}
            anyOf: [{required: [v4]}, {required: [v6]}]
            allOf: [{properties: {id: {minLength: 1}}}]
            properties:
              v4: {type: string, format: ipv4}
              v6: {type: string, format: ipv6, default: "2001:db8::2"}
              range: {type: string, format: cidr}
              mac: {type: string, format: mac}
              id: {type: string, format: uuid}
              home: {type: string, format: uri}
              mail: {type: string, format: email}
              key: {type: string, format: byte}
              since: {type: string, format: date}
              steps: {type: array, items: {type: array, items: {type: integer, nullable: true}}}
---
apiVersion: example.com/v1
kind: Backup
metadata: {name: nightly, labels: {app: web}, annotations: {example.com/note: text}, finalizers: [tidy]}
spec:
  every: 24h
  keep: 30
  keep-least: 3
  class: cold
  namespace: shop
  ratio: 1.5
  port: http
  source: {claim: data}
  tags: [a, b]
  targets: [{name: s3, primary: true, size: 1Gi}, {name: s3, zone: b}]
  limits: {read: 5}
---
apiVersion: example.com/v1
kind: Backup
metadata: {name: once}
spec:
  at: "2027-01-02T03:04:05Z"
  paused: true
  ratio: 2
  port: 80
  source: {host: files.example.com}
  extra: {level: 1, anything: [1, two]}
  template: {apiVersion: v1, kind: ConfigMap, metadata: {labels: {app: web}}, data: {a: b}}
---
apiVersion: example.com/v1
kind: Peer
metadata: {name: one}
spec:
  v4: 192.0.2.1
  v6: "2001:db8::1"
  range: 192.0.2.0/24
  mac: "02:00:5e:10:00:00"
  id: 6ba7b810-9dad-11d1-80b4-00c04fd430c8
  home: https://example.com/a
  mail: ops@example.com
  key: aGVsbG8=
  since: "2027-01-02"
  steps: [[1, 2], []]
