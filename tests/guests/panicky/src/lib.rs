use usher_sdk::log;
use usher_sdk::prelude::*;

/// Logs each Pod's name, and panics if it is `boom`.
#[derive(Deserialize, JsonSchema)]
struct Panicky {}

impl Policy for Panicky {
    fn configure(&mut self) -> Result<Needs, String> {
        Ok(Needs::kinds(["Pod"]))
    }

    fn evaluate(&self, request: &Request, _: &mut Reply) {
        let name = request.object().get("metadata").get("name").text();
        log::info(format!("looking at {name}"));
        assert!(name != "boom", "the fuse was lit");
    }
}

export!(Panicky);
