use usher_imported::{Gator, Program};
use usher_sdk::prelude::*;

/// Runs a ValidatingAdmissionPolicy, Kyverno's ValidatingPolicy or a Gatekeeper constraint in CEL, as it is.
///
/// You need not write a Policy for it: give the documents to `--config`, and Usher makes one.
#[derive(Deserialize, JsonSchema)]
struct ImportedValidator {
    /// The policy, then its bindings, exceptions or template.
    documents: Vec<Value>,
    /// Set by `usher test`, for the cases of a Gatekeeper suite.
    gator: Option<Gator>,
    #[serde(skip)]
    program: Option<Box<dyn Program>>,
}

impl Policy for ImportedValidator {
    fn configure(&mut self) -> Result<Needs, String> {
        let (program, needs) =
            usher_imported::validator(&std::mem::take(&mut self.documents), self.gator)?;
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

export!(ImportedValidator);
