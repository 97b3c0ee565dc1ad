name: podSpec is the pod spec of any workload
settings:
  variables:
  - {name: containers, expression: "podSpec.containers + podSpec.?initContainers.orValue([])"}
  - {name: privileged, expression: "variables.containers.filter(c, c.?securityContext.?privileged.orValue(false))"}
  validations:
  - name: privileged
    expression: size(variables.privileged) == 0
    messageExpression: "'remove privileged from ' + variables.privileged.map(c, c.name).join(', ')"
  - {rule: host-network, expression: "!has(podSpec.hostNetwork)", message: remove hostNetwork, fieldPath: podSpec.hostNetwork}
  - {expression: "object.metadata.labels['example.com/team']\n  == 'a'", messageExpression: object.absent}
object:
  apiVersion: batch/v1
  kind: CronJob
  metadata: {name: web, labels: {example.com/team: b}}
  spec: {jobTemplate: {spec: {template: {spec: {hostNetwork: true, initContainers: [{name: init, securityContext: {privileged: true}}], containers: [{name: app}]}}}}}
expect:
  allowed: false
  rules: [privileged, host-network, validation-2]
  messages: [remove privileged from init, remove hostNetwork, "failed expression: object.metadata.labels['example.com/team'] == 'a'"]
---
name: a validation that uses podSpec, even through a variable, skips other kinds
settings:
  variables: [{name: containers, expression: podSpec.containers}]
  validations:
  - {name: pods, expression: size(variables.containers) > 5}
  - {name: all, expression: size(object.data) > 5}
object: {apiVersion: v1, kind: ConfigMap, metadata: {name: web}, data: {a: b}}
expect: {allowed: false, rules: [all]}
---
name: an update is compared with the old object
settings:
  operations: [UPDATE]
  validations: [{name: fixed, expression: object.data == oldObject.data, fieldPath: .data}]
object: {apiVersion: v1, kind: ConfigMap, metadata: {name: web}, data: {a: new}}
oldObject: {apiVersion: v1, kind: ConfigMap, metadata: {name: web}, data: {a: old}}
expect: {allowed: false, rules: [fixed]}
---
name: a rule about the requester is not excused by the stored object
settings:
  validations: [{name: admins, expression: "request.userInfo.username == 'admin'"}]
user: {username: ann}
object: {apiVersion: v1, kind: ConfigMap, metadata: {name: web}, data: {a: new}}
oldObject: {apiVersion: v1, kind: ConfigMap, metadata: {name: web}, data: {a: old}}
expect: {allowed: false, rules: [admins]}
---
name: a rule about the requester judges a change that the policy cannot see
settings:
  validations: [{name: admins, expression: "request.userInfo.username == 'admin'"}]
user: {username: ann}
object: {apiVersion: v1, kind: Secret, metadata: {name: web}, data: {a: bmV3}}
oldObject: {apiVersion: v1, kind: Secret, metadata: {name: web}, data: {a: b2xk}}
expect: {allowed: false, rules: [admins]}
---
name: the request and the Namespace are there
settings:
  validations:
  - expression: namespaceObject.metadata.labels.env == 'prod'
  - expression: request.operation == 'CREATE' && oldObject == null && 'dev' in request.userInfo.groups
user: {username: ann, groups: [dev]}
state: [{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {env: prod}}}]
object: {apiVersion: v1, kind: ConfigMap, metadata: {name: web, namespace: shop}}
expect: {rules: []}
---
name: a Namespace that is not known has only its name, and a warning says so
settings: {validations: [{name: env, expression: "namespaceObject.metadata.labels == {'kubernetes.io/metadata.name': 'shop'}"}]}
object: {apiVersion: v1, kind: ConfigMap, metadata: {name: web, namespace: shop}}
expect: {rules: [unknown-namespace]}
---
name: a variable's error matters only where it is used, and hides no violation
settings:
  variables: [{name: size, expression: object.spec.size}]
  validations:
  - {name: guarded, expression: "!has(object.spec) || variables.size < 3"}
  - {name: unguarded, expression: variables.size < 3}
  - {name: not-bool, expression: object.metadata.name}
  - {name: broken, expression: "false"}
object: {apiVersion: v1, kind: ConfigMap, metadata: {name: web}}
expect:
  allowed: false
  rules: [broken, evaluation-error, evaluation-error]
  messages: ["unguarded could not be evaluated: variables.size: no such key: spec", "it gave string, not bool"]
---
name: each way of reading is sent what it needs
# Every expression has a field to itself, so that no other's reads can cover for it.
settings:
  validations:
  - expression: has(object.a.x) && !has(object.a.nothing)
  - expression: size(object.b) == 2
  - expression: "'k' in object.c && 2 in object.d"
  - expression: "object.e == {'x': {'z': 1}}"
  - expression: object.f.all(k, object.f[k].z == 1) && object.f.exists(k, k == 'x')
  - expression: (object.g + object.h)[1].z == 2
  - expression: "[object.i, object.j].map(v, [v.x]).all(l, l[0].z == 1)"
  - expression: "(false ? object.k : object.l).x.z == 1"
  - expression: object.?absent.orValue(object.m).x.z == 1
  - expression: "{'v': object.o}.v.x.z == 1"
  - expression: "{'z': 1} in object.p"
  - expression: "object.q.filter(v, true) == [{'z': 1}]"
  - expression: object.r.all(object, object.z == 1)
  - expression: object.s[object.t].z == 1
  - expression: object.u != null && object.v[?'a/b~'].hasValue()
  - expression: object.w.map(v, v.x).flatten()[0].z == 1
object:
  apiVersion: example.com/v1
  kind: Widget
  metadata: {name: web}
  a: {x: {z: 1}, nothing: null}
  b: {x: {z: 1}, z: 1}
  c: {k: {z: 1}}
  d: [1, 2]
  e: {x: {z: 1}}
  f: {x: {z: 1}}
  g: [{z: 1}]
  h: [{z: 2}]
  i: {x: {z: 1}}
  j: {x: {z: 1}}
  l: {x: {z: 1}}
  m: {x: {z: 1}}
  o: {x: {z: 1}}
  p: [{z: 1}]
  q: [{z: 1}]
  r: [{z: 1}]
  s: {x: {z: 1}}
  t: x
  u: {z: 1}
  v: {a/b~: {z: 1}}
  w: [{x: [{z: 1}]}]
expect: {rules: []}
---
name: the documented functions exist
settings:
  validations:
  - expression: "[1, 2].exists_one(v, v == 2) && [1, 2].map(v, v > 1, v * 2) == [4] && type(1) == int"
  - expression: "int('1') == 1 && uint(1) == 1u && double(1) == 1.0 && string(1) == '1' && bool('true') && size(bytes('a')) == 1 && dyn(1) == 1"
  - expression: "optional.none().or(optional.of(1)).value() == 1 && !optional.ofNonZeroValue('').hasValue()"
  - expression: "'abc'.contains('b') && 'abc'.startsWith('a') && 'abc'.endsWith('c') && 'abc'.charAt(1) == 'b'"
  - expression: "' Ab '.trim().lowerAscii().upperAscii().replace('A', 'x').reverse() == 'Bx' && 'abc'.substring(1) == 'bc'"
  - expression: "'a,b'.split(',').join('-') == 'a-b' && 'aba'.indexOf('a') == 0 && 'aba'.lastIndexOf('a') == 2"
  - expression: "'%s is %d'.format(['a', 1]) == 'a is 1' && size(strings.quote('a')) == 3"
  - expression: "'a12b3'.matches('[0-9]b') && !matches('a', 'b' + 'c') && 'a12b3'.find('[0-9]+') == '12'"
  - expression: "'a12b3'.findAll('[0-9]+') == ['12', '3'] && 'a12b3'.findAll('[0-9]+', 1) == ['12']"
  - expression: "[1, 2].isSorted() && ![2, 1].isSorted() && [1, 2].sum() == 3 && [2, 1, 3].min() == 1 && [2, 3, 1].max() == 3"
  - expression: "[1, 2, 1].indexOf(1) == 0 && [1, 2, 1].lastIndexOf(1) == 2 && [1].indexOf(5) == -1"
  - expression: "[[3, 1], [1, 2]].flatten().distinct().sort().reverse().slice(0, 2) == [3, 2] && lists.range(2) == [0, 1]"
  - expression: "sets.contains([1, 2], [2]) && !sets.contains([2], [1, 2]) && sets.equivalent([1, 1], [1]) && !sets.intersects([1], [2])"
  - expression: "isQuantity('1Gi') && !isQuantity('1GB') && quantity('500m') == quantity(0.5) && quantity('-1').sign() == -1"
  - expression: "quantity('1G').isLessThan(quantity('1Gi')) && !quantity('1').isGreaterThan(quantity(1)) && quantity('2').compareTo(quantity('1')) == 1"
  - expression: "quantity('1k').add(1).sub(quantity('2')).asInteger() == 999 && !quantity('1m').isInteger() && quantity('500m').asApproximateFloat() == 0.5"
object: {apiVersion: v1, kind: ConfigMap, metadata: {name: web}}
expect: {rules: []}
---
name: a macro with too few arguments is told its form
settings:
  validations:
  - expression: "[1].filter(true) == []"
object: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}
expect:
  error: "`filter` takes one variable"
---
name: what the released policy took still has its value
settings:
  validations:
  - expression: "request.subResource != 'status' && !has(request.subResource) && !has(object.spec.schedule)"
  - expression: "quantity('1.5Gi').asInteger() == 1610612736 && '%.1f'.format([object.spec.keep]) == '7.0'"
object: {apiVersion: usher.test/v1, kind: Backup, metadata: {name: a}, spec: {schedule: null, keep: 7}}
expect: {rules: []}
---
name: a field may be escaped, and a Namespace is in itself
settings:
  validations:
  - expression: "object.metadata.labels.a__dash__b == 'c' && request.__namespace__ == 'shop' && request.requestKind.version == 'v1'"
object: {apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {a-b: c}}}
expect: {rules: []}
---
name: the newer macros and map literals are sent all that they read
settings:
  variables:
  - {name: parts, expression: "{'lists': [object.spec.a, object.spec.b], ?'extra': object.spec.?c}"}
  validations:
  - expression: "variables.parts.lists.flatten().map(item, item.k) == [1, 2] && variables.parts.extra.k == 3"
  - expression: "object.spec.d.all(key, item, item.k == size(key)) && object.spec.d.transformMap(key, item, item).xy.m == 4"
  - expression: "object.spec.e.sortBy(item, -item.k)[0].m == 6 && object.spec.?c.optMap(item, item.m).value() == 5"
object:
  apiVersion: usher.test/v1
  kind: Backup
  metadata: {name: a}
  spec: {a: [{k: 1}], b: [{k: 2}], c: {k: 3, m: 5}, d: {xy: {k: 2, m: 4}}, e: [{k: 1, m: 0}, {k: 2, m: 6}]}
expect: {rules: []}
