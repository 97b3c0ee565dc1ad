//! `--state`, which may be a source tree as well as a dump.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use usher_dry_run::Level;
use usher_kubernetes::workloads::WorkloadTypes;
use usher_manifest::files::{self, Entry};
use usher_objects::{Dump, ReadDumpError};

use super::{Args, Sources, chart, kustomization};
use crate::style::escape;

/// Every file counts, whatever is ignored or excluded, unless what it renders to stands in for it.
pub fn read_state(
    paths: &[PathBuf],
    namespace: &str,
    workloads: &WorkloadTypes,
) -> Result<Dump, ReadDumpError> {
    let mut dump = Dump::empty(namespace, workloads);
    for path in paths {
        let mut entries = files::expand(path);
        let tree = entries
            .iter()
            .any(is_root)
            .then(|| render(path, namespace))
            .flatten();
        if let Some(tree) = &tree {
            entries.retain(|it| !is_rendered(it.name().as_ref(), tree));
        }
        let inputs = tree.into_iter().flat_map(|it| it.inputs);
        for input in inputs.filter(|it| it.origin.rendering.is_some()) {
            dump.insert(input.value.unpack());
        }
        entries.into_iter().try_for_each(|it| dump.add(it))?;
    }
    Ok(dump)
}

fn is_root(entry: &Entry) -> bool {
    matches!(entry, Entry::Found(file)
        if kustomization::has_its_name(file) || file.ends_with(chart::FILE) && chart::is_one(file))
}

fn render(folder: &Path, namespace: &str) -> Option<Sources> {
    let mut notes = Vec::new();
    let tree = super::read(
        &[folder.to_owned()],
        &Args::default(),
        namespace,
        &mut notes,
    )
    .ok()?;
    let Some(fault) = notes.iter().find(|it| it.level == Level::Error) else {
        return Some(tree);
    };
    let (folder, place, cause) = (folder.display(), &fault.source, &fault.message);
    let text = format!(
        "warning: --state {folder} is read as plain files, patches included: {place}: {cause}"
    );
    writeln!(io::stderr(), "{}", escape(text)).ok();
    None
}

fn is_rendered(file: &Path, tree: &Sources) -> bool {
    file.canonicalize().is_ok_and(|real| {
        tree.charts.iter().any(|it| chart::reads(it, &real))
            || tree.overlays.iter().any(|it| it.uses(&real))
    })
}
