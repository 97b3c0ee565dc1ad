name: a reordered set is unchanged, and a rule that cannot be compiled is named
settings:
  kinds: [example.com/Backup]
  schema:
    type: object
    properties:
      tags: {type: array, x-kubernetes-list-type: set, items: {type: string}, x-kubernetes-validations: [{rule: self == oldSelf}, {rule: self.newer()}]}
oldObject: {apiVersion: example.com/v1, kind: Backup, metadata: {name: a}, tags: [a, b]}
object: {apiVersion: example.com/v1, kind: Backup, metadata: {name: a}, tags: [b, a]}
expect: {rules: [unchecked-rule]}
---
name: a rule gives its own message, and a keyword the bound
settings:
  kinds: [example.com/Backup]
  schema:
    type: object
    properties:
      keep: {type: integer, maximum: 9, x-kubernetes-validations: [{rule: self % 2 == 0, messageExpression: "string(self) + ' is odd'"}]}
object: {apiVersion: example.com/v1, kind: Backup, metadata: {name: a}, keep: 11}
expect: {allowed: false, rules: [validation, schema], messages: [11 is odd, use at most 9]}
