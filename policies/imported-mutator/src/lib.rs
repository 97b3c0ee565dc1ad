use usher_imported::Program;
use usher_sdk::prelude::*;

/// Runs a MutatingAdmissionPolicy or Kyverno's MutatingPolicy, as it is.
///
/// You need not write a Policy for it: give the documents to `--config`, and Usher makes one.
#[derive(Deserialize, JsonSchema)]
struct ImportedMutator {
    /// The policy, then its bindings or exceptions.
    documents: Vec<Value>,
    #[serde(skip)]
    program: Option<Box<dyn Program>>,
}

impl Policy for ImportedMutator {
    const PHASE: Phase = Phase::Mutate;

    fn configure(&mut self) -> Result<Needs, String> {
        let (program, needs) = usher_imported::mutator(&std::mem::take(&mut self.documents))?;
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

export!(ImportedMutator);
