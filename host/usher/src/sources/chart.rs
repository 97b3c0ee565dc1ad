//! Helm charts.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;
use usher_dry_run::{Input, Level, Note, Origin, Place, Rendering, Source};
use usher_kubernetes::release::Release;
use usher_kubernetes::schema;

use super::tool::{self, RenderError};
use super::{Args, text_of};

pub const FILE: &str = "Chart.yaml";
/// Those that are Helm's to read.
const FOLDERS: [&str; 3] = ["templates", "crds", "charts"];
/// Helm puts this before what each template renders to.
const SOURCE: &str = "---\n# Source: ";

fn description(file: &Path) -> Value {
    usher_manifest::read_value(&text_of(file)).unwrap_or_default()
}

/// Whether a `Chart.yaml` exists, and is not a manifest that happens to have the name.
pub fn is_one(file: &Path) -> bool {
    file.is_file() && description(file).get("kind").is_none()
}

/// Whether a file is a chart's template, CRD or dependency.
pub fn reads(chart: &Path, file: &Path) -> bool {
    FOLDERS.iter().any(|it| file.starts_with(chart.join(it)))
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

/// The folder of each chart's unpacked dependencies, by what Helm calls them: a name or an alias.
#[derive(Default)]
struct Dependencies(HashMap<PathBuf, HashMap<String, PathBuf>>);

impl Dependencies {
    fn of(chart: &Path) -> HashMap<String, PathBuf> {
        let folders = chart
            .join("charts")
            .read_dir()
            .into_iter()
            .flatten()
            .flatten();
        let named = |folder: PathBuf| {
            Some((
                description(&folder.join(FILE))["name"].as_str()?.to_owned(),
                folder,
            ))
        };
        let mut all = HashMap::from_iter(folders.filter_map(|it| named(it.path())));
        let own = description(&chart.join(FILE));
        let aliased = |it: &Value| {
            Some((
                it["alias"].as_str()?.to_owned(),
                all.get(it["name"].as_str()?).cloned()?,
            ))
        };
        let aliases = Vec::from_iter(
            own["dependencies"]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(aliased),
        );
        all.extend(aliases);
        all
    }

    fn template(&mut self, chart: &Path, path: &str) -> Option<PathBuf> {
        let Some((called, rest)) = path
            .strip_prefix("charts/")
            .and_then(|it| it.split_once('/'))
        else {
            return Some(chart.join(path)).filter(|it| it.is_file());
        };
        let own = self
            .0
            .entry(chart.to_owned())
            .or_insert_with(|| Self::of(chart));
        let folder = own.get(called)?.clone();
        self.template(&folder, rest)
    }
}

/// The objects in Helm's output, each from its template, if that `is_wanted`.
pub fn objects(
    folder: &Path,
    output: &str,
    is_wanted: impl Fn(&Path) -> bool,
    notes: &mut Vec<Note>,
) -> Vec<Input> {
    let rendering = Arc::new(Rendering {
        by: folder.to_string_lossy().into(),
        source: Source::Template,
    });
    let (mut inputs, mut origins) = (Vec::new(), HashMap::new());
    let mut dependencies = Dependencies::default();
    for part in format!("\n{output}")
        .split(&format!("\n{SOURCE}"))
        .filter(|it| !it.trim().is_empty())
    {
        let (source, text) = part.split_once('\n').unwrap_or((part, ""));
        let origin = origins.entry(source.to_owned()).or_insert_with(|| {
            // It starts with the chart's name. A packed dependency has no files to point to.
            let file = source
                .split_once('/')
                .and_then(|(_, inside)| dependencies.template(folder, inside));
            let file = file.unwrap_or_else(|| folder.join(FILE));
            Origin {
                rendering: Some(rendering.clone()),
                ..Origin::somewhere_in(file.to_string_lossy().into(), text_of(&file).into())
            }
        });
        if !is_wanted(Path::new(&*origin.file)) {
            continue;
        }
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
