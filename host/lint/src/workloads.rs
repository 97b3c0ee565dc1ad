//! A WorkloadKind whose kind does not exist, or has no pod template at its path.

use usher_contract::{KindPattern, pointer};
use usher_kubernetes::workloads::CustomWorkload;

use crate::{Catalog, kinds, suggestion};

/// The path in the document and the message of its problem, if the catalog shows one.
pub fn workload_problem(
    declared: &CustomWorkload,
    catalog: &Catalog,
) -> Option<(&'static str, String)> {
    let pattern = [KindPattern::exact(&declared.group, &declared.kind)];
    if let Err(message) = kinds::verify(catalog, &pattern[0]) {
        return Some(("/spec/kind", message));
    }
    let containers = format!("{}/spec/containers", declared.template);
    let mut faults = catalog
        .matching(&pattern)
        .map(|kind| kind.schema().check(&containers).err());
    let fault = faults
        .clone()
        .next()?
        .filter(|_| faults.all(|fault| fault.is_some()))?;
    let field = pointer::to_field(&pointer::join(&fault.parent, &fault.name));
    let message = format!(
        "{} has no field {field}, so no pod template is judged{}",
        declared.kind,
        suggestion(fault.likely)
    );
    Some(("/spec/podTemplate", message))
}
