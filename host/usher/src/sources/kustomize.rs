//! Runs Kustomize, and has it name each object's file.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::kustomization::NAMES;
use super::tool::{self, Output, RenderError};
use crate::scratch;

const ORIGIN: &str = "config.kubernetes.io/origin";

/// Plugins and exec functions stay off, as they are by default.
fn run(folder: &Path) -> Result<String, RenderError> {
    match tool::run("kustomize", |it| it.arg("build").arg(folder)) {
        Err(RenderError::Missing(_)) => {
            match tool::run("kubectl", |it| it.arg("kustomize").arg(folder)) {
                Err(RenderError::Missing(_)) => Err(RenderError::Missing("kustomize or kubectl")),
                output => output,
            }
        }
        output => output,
    }
}

/// Kustomize names each object's file only if a kustomization asks, so one is put on top.
/// Where that `may_show` in the objects, they come from a second run without it.
pub fn build(folder: &Path, may_show: bool) -> Result<Output, RenderError> {
    let top = scratch::Folder::new()?;
    let to_root = PathBuf::from_iter(top.path().components().skip(1).map(|_| ".."));
    let relative = to_root.join(from_root(folder));
    let text =
        json!({"resources": [relative.to_string_lossy()], "buildMetadata": ["originAnnotations"]});
    top.write(NAMES[0].as_ref(), text.to_string().as_bytes())?;
    let traced = match run(top.path()) {
        // Without it, the message is about the user's files alone.
        Err(RenderError::Failed(..)) => None,
        output => Some(output?),
    };
    let plain = (may_show || traced.is_none())
        .then(|| run(folder))
        .transpose()?;
    Ok(Output { plain, traced })
}

pub fn from_root(path: &Path) -> PathBuf {
    path.components()
        .skip_while(|it| !matches!(it, std::path::Component::Normal(_)))
        .collect()
}

impl Output {
    /// Hands over each object, with the local file that it came from.
    pub fn each_object(
        &self,
        mut take: impl FnMut(Value, Option<&str>),
    ) -> Result<(), RenderError> {
        let identity = |object: &Value| {
            [
                "/apiVersion",
                "/kind",
                "/metadata/namespace",
                "/metadata/name",
            ]
            .map(|it| object.pointer(it).map(Value::to_string))
        };
        let mut files = HashMap::new();
        read(&self.traced, |mut object| {
            let file = take_file(&mut object);
            match self.plain {
                Some(_) => files.extend(file.map(|it| (identity(&object), it))),
                None => take(object, file.as_deref()),
            }
        })?;
        read(&self.plain, |object| {
            let file = files.get(&identity(&object));
            take(object, file.map(String::as_str));
        })
    }
}

fn read(text: &Option<String>, mut take: impl FnMut(Value)) -> Result<(), RenderError> {
    usher_manifest::read_each(text.as_deref().unwrap_or_default(), |it| take(it.value))
        .map_err(|error| RenderError::Unreadable(error.problem.to_string()))
}

/// Removes the annotation, and gives its file unless that is remote.
fn take_file(object: &mut Value) -> Option<String> {
    let metadata = object.get_mut("metadata")?.as_object_mut()?;
    let annotations = metadata.get_mut("annotations")?.as_object_mut()?;
    let text = annotations.shift_remove(ORIGIN)?;
    if annotations.is_empty() {
        metadata.shift_remove("annotations");
    }
    let origin = usher_manifest::read_value(text.as_str()?).ok()?;
    let file = origin["path"].as_str().or(origin["configuredIn"].as_str());
    file.filter(|_| origin["repo"].is_null()).map(str::to_owned)
}
