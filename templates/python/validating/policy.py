import usher


class Admission(usher.Policy):
    """Requires labels on every workload."""

    name = "{{name}}"
    schema = {
        "labels": {
            "description": "The keys that a workload must have.",
            "type": "array",
            "items": {"type": "string"},
            "default": ["team"],
        },
    }

    def needs(self) -> usher.Json:
        return {"kinds": usher.WORKLOADS, "reads": ["/metadata/labels"]}

    def review(self, review: usher.Review) -> None:
        for key in self.settings["labels"]:
            path = usher.pointer("/metadata/labels", key)
            if review.get(path) is None:
                review.deny("missing-label", path, f"add the label `{key}`")
