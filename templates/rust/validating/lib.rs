use usher_sdk::prelude::*;

/// Refuses images that are not pinned to a version.
#[derive(Deserialize, JsonSchema)]
struct PinnedImages {
    /// Images that start with one of these need no version.
    #[serde(default)]
    exempt: Vec<String>,
}

impl Policy for PinnedImages {
    fn configure(&mut self) -> Result<Needs, String> {
        Ok(Needs::workloads()
            // `kubectl debug` adds its containers through this subresource.
            .subresources(["ephemeralcontainers"])
            .reads_containers(["name", "image"])
            .rules(["pinned"]))
    }

    fn evaluate(&self, request: &Request, reply: &mut Reply) {
        for container in request.requested_containers() {
            let image = container.get("image");
            let name = image.text().rsplit('/').next().unwrap_or_default();
            let pinned = name.contains(':') && !name.ends_with(":latest");
            if !pinned && !self.exempt.iter().any(|e| image.text().starts_with(e)) {
                reply.deny("pinned", image, "pin the image to a version or a digest");
            }
        }
    }
}

export!(PinnedImages);

#[cfg(test)]
mod tests {
    use super::*;
    use usher_sdk::testing::Case;

    #[test]
    fn a_port_is_not_a_tag() {
        let containers = json!([{"name": "web", "image": "localhost:5000/web"}]);
        let pod = json!({"apiVersion": "v1", "kind": "Pod", "spec": {"containers": containers}});
        let outcome = Case::create(pod).run::<PinnedImages>();
        assert_eq!(outcome.violations(), ["pinned"]);
    }
}
