# OPA as a validating webhook: `POST /` answers with `system.main`.
package system

main := {
	"apiVersion": "admission.k8s.io/v1",
	"kind": "AdmissionReview",
	"response": response,
}

response := {"uid": input.request.uid, "allowed": true} if {
	count(deny) == 0
} else := {
	"uid": input.request.uid,
	"allowed": false,
	"status": {"code": 403, "message": concat("; ", deny)},
}

containers := array.concat(
	input.request.object.spec.containers,
	object.get(input.request.object.spec, "initContainers", []),
)

deny contains "a container is privileged" if {
	some container in containers
	container.securityContext.privileged
}

deny contains "the Pod shares a host namespace" if {
	some field in ["hostNetwork", "hostPID", "hostIPC"]
	input.request.object.spec[field]
}

deny contains "a container allows privilege escalation" if {
	some container in containers
	not container.securityContext.allowPrivilegeEscalation == false
}

deny contains "a container keeps its capabilities" if {
	some container in containers
	not drops_all(container)
}

deny contains "an image is from another registry" if {
	some container in containers
	not startswith(container.image, "registry.example.com/")
}

drops_all(container) if "ALL" in container.securityContext.capabilities.drop
