import usher

LABEL = "/metadata/labels/team"


class Admission(usher.Policy):
    """Gives a workload the label `team`, unless it has one."""

    name = "{{name}}"
    phase = "mutate"
    schema = {
        "team": {
            "description": "The label's value.",
            "type": "string",
            "default": "unassigned",
        },
    }

    def needs(self) -> usher.Json:
        return {"kinds": usher.WORKLOADS, "writes": [LABEL]}

    def review(self, review: usher.Review) -> None:
        if review.get(LABEL) is None:
            review.set(LABEL, self.settings["team"])
