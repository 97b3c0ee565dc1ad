//! `-o yaml`: manifests ready for `kubectl apply`.

use std::io::{self, Write};

use usher_dry_run::Report;

pub fn render(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let objects = report
        .results
        .iter()
        .map(|result| result.reusable.as_ref().unwrap_or(&result.object).unpack());
    for (index, object) in objects.filter(|object| !object.is_null()).enumerate() {
        let separator = if index == 0 { "" } else { "---\n" };
        write!(out, "{separator}{}", usher_manifest::to_yaml(&object))?;
    }
    Ok(())
}
