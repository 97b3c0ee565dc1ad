use usher_imported::{Gator, Program};
use usher_sdk::prelude::*;

/// Runs a Gatekeeper constraint whose template is in Rego, as it is.
///
/// You need not write a Policy for it: give the documents to `--config`, and Usher makes one.
#[derive(Deserialize, JsonSchema)]
struct ImportedRego {
    /// The constraint, then its template and any Config or SyncSet.
    documents: Vec<Value>,
    /// Set by `usher test`, for the cases of a Gatekeeper suite.
    gator: Option<Gator>,
    #[serde(skip)]
    program: Option<Box<dyn Program>>,
}

impl Policy for ImportedRego {
    fn configure(&mut self) -> Result<Needs, String> {
        let (program, needs) =
            usher_imported::rego(&std::mem::take(&mut self.documents), self.gator)?;
        self.program = Some(program);
        Ok(needs)
    }

    fn evaluate(&self, request: &Request, reply: &mut Reply) {
        self.program
            .as_ref()
            .expect("it is configured")
            .evaluate(request, reply);
    }
}

export!(ImportedRego);
