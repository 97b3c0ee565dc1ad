import re

import usher

DIGEST = re.compile(r"@sha256:[0-9a-f]{64}\Z")


class Admission(usher.Policy):
    """Requires images to be pinned by digest in production namespaces.

    A tag can be moved, so two replicas may run different code. A namespace is
    in production when its label `environment` has one of the chosen values.
    If the Namespace cannot be looked up, an unpinned image gets advice.
    """

    name = "python-policy"
    schema = {
        "environments": {
            "description": "The values of the label that mean production.",
            "type": "array",
            "items": {"type": "string"},
            "default": ["production"],
        },
    }

    def needs(self) -> usher.Json:
        lists = ["containers", "initContainers", "ephemeralContainers"]
        return {
            "kinds": usher.WORKLOADS,
            "customWorkloads": True,
            "subresources": ["ephemeralcontainers"],
            "reads": [f"template:/spec/{field}/*/image" for field in lists],
            "lookups": [{"kind": "core/Namespace", "reads": ["/metadata/labels/environment"]}],
        }

    def review(self, review: usher.Review) -> None:
        images = {f"{path}/image": one.get("image") or "" for path, one in review.containers()}
        unpinned = {path: image for path, image in images.items() if not DIGEST.search(image)}
        if not unpinned:
            return
        try:
            if not self.is_production(review.context["namespace"]):
                return
            report = review.deny
        except usher.UnknownError as reason:
            usher.log(f"cannot look up the Namespace: {reason}", "warn")
            report = review.advise
        for path, image in unpinned.items():
            report("unpinned-image", path, f"in production, write `{image}@sha256:<digest>`")

    def is_production(self, name: str) -> bool:
        namespace = usher.get("core/Namespace", name) or {}
        labels = namespace.get("metadata", {}).get("labels", {})
        return labels.get("environment") in self.settings["environments"]
