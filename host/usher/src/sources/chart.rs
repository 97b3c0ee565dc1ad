//! Helm charts.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use serde_json::Value;
use usher_dry_run::{Input, Level, Note, Origin, Place, Rendering, Source};
use usher_kubernetes::release::Release;
use usher_kubernetes::schema;

use super::tool::{self, RenderError};
use super::{Args, text_of};

pub const FILE: &str = "Chart.yaml";
/// Those that are Helm's to read, or hold values for its tests.
pub const FOLDERS: [&str; 4] = ["templates", "crds", "charts", "ci"];
/// Helm puts this before what each template renders to.
const SOURCE: &str = "---\n# Source: ";

fn description(file: &Path) -> Value {
    usher_manifest::read_value(&text_of(file)).unwrap_or_default()
}

/// Whether a `Chart.yaml` exists, and is not a manifest that happens to have the name.
pub fn is_one(file: &Path) -> bool {
    file.is_file() && description(file).get("kind").is_none()
}

pub fn is_library(file: &Path) -> bool {
    description(file)["type"] == "library"
}

pub fn render(folder: &Path, args: &Args, namespace: &str) -> Result<String, RenderError> {
    let folder = folder.canonicalize()?;
    let own_name = folder
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase()
        .replace(['_', ' '], "-");
    let release = Release::chosen().unwrap_or(Release::DEFAULT);
    tool::run("helm", |helm| {
        helm.args([
            "template",
            "--include-crds",
            "--namespace",
            namespace,
            "--kube-version",
            &format!("{release}.0"),
        ]);
        // Helm's own list lacks some, and a chart would fall back on a version that is gone.
        let served = schema::kinds()
            .flat_map(|(version, kind)| [version.to_owned(), format!("{version}/{kind}")]);
        helm.arg("--api-versions")
            .arg(Vec::from_iter(served).join(","));
        for file in &args.values {
            helm.arg("--values").arg(file);
        }
        helm.args(["--", args.release_name.as_deref().unwrap_or(&own_name)])
            .arg(&folder)
    })
}

/// The objects in Helm's output, each from its template.
pub fn objects(folder: &Path, output: &str, notes: &mut Vec<Note>) -> Vec<Input> {
    let rendering = Arc::new(Rendering {
        by: folder.to_string_lossy().into(),
        source: Source::Template,
    });
    let (mut inputs, mut origins) = (Vec::new(), HashMap::new());
    for part in format!("\n{output}")
        .split(&format!("\n{SOURCE}"))
        .filter(|it| !it.trim().is_empty())
    {
        let (source, text) = part.split_once('\n').unwrap_or((part, ""));
        let origin = origins.entry(source.to_owned()).or_insert_with(|| {
            // It starts with the chart's name. A packed dependency has no files to point to.
            let file = source
                .split_once('/')
                .map(|(_, inside)| folder.join(inside))
                .filter(|it| it.is_file());
            let file = file.unwrap_or_else(|| folder.join(FILE));
            Origin {
                rendering: Some(rendering.clone()),
                ..Origin::somewhere_in(file.to_string_lossy().into(), text_of(&file).into())
            }
        });
        let mut own_notes = Vec::new();
        let read = usher_dry_run::read(
            origin.file.clone(),
            format!("{text}\n").into(),
            false,
            &mut own_notes,
        );
        inputs.extend(read.into_iter().map(|it| Input {
            origin: origin.clone(),
            ..it
        }));
        let own_notes = own_notes.into_iter().filter(|it| it.level != Level::Note);
        notes.extend(own_notes.map(|it| {
            Note::new(
                it.level,
                Place::whole(&origin.file),
                format!("in what it renders to: {}", it.message),
            )
        }));
    }
    inputs
}
