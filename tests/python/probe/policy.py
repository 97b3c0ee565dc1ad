import usher


class Admission(usher.Policy):
    """Does what the object's name says, to try what the templates leave untried."""

    name = "probe"
    phase = "mutate"
    schema = {"refuse": {"type": "boolean", "default": False}}
    calls = 0

    def needs(self) -> usher.Json:
        if self.settings["refuse"]:
            raise ValueError("these settings will not do")
        return {
            "kinds": ["core/ConfigMap"],
            "writes": ["/data", "/metadata/finalizers"],
            "lookups": [{"kind": "core/Service"}],
        }

    def review(self, review: usher.Review) -> None:
        Admission.calls += 1
        match review.get("/metadata/name"):
            case "edit":
                print("editing")
                names = [service["metadata"]["name"] for service in usher.find("core/Service")]
                review.set("/data/services", ",".join(names))
                review.set("/data/calls", str(self.calls))
                review.remove("/data/old")
                review.append("/metadata/finalizers", "example.com/probe")
            case "raise":
                review.object["absent"]
            case "spin":
                while True:
                    pass
            case "hoard":
                print(len(bytearray(100 << 20)))
