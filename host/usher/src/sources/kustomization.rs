//! Which files and folders a kustomization uses. What it does with them is for Kustomize to say.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

pub const NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
const INCLUDES: [&str; 6] = [
    "resources",
    "bases",
    "components",
    "generators",
    "transformers",
    "validators",
];
const PATCHES: [&str; 3] = ["patchesStrategicMerge", "patches", "patchesJson6902"];

/// These hold only at the top, or may copy an annotation.
const SHOW_TRACING: [&str; 4] = [
    "buildMetadata",
    "replacements",
    "sortOptions",
    "transformers",
];

pub fn has_its_name(path: &Path) -> bool {
    NAMES.iter().any(|name| path.ends_with(name))
}

/// Its paths are canonical.
pub struct Kustomization {
    pub folder: PathBuf,
    pub file: PathBuf,
    pub is_component: bool,
    includes: Vec<PathBuf>,
    /// Each file, and its `target` or null.
    pub patches: Vec<(PathBuf, Value)>,
    /// The same for those that are written in it: a pointer to each, and its text.
    pub inline_patches: Vec<(String, String, Value)>,
    /// Its `namePrefix` and `nameSuffix`.
    pub affixes: [String; 2],
    /// Whether it renders to something else below a kustomization that asks for origins.
    pub shows_tracing: bool,
    /// Every file that it names, and its own.
    pub files: BTreeSet<PathBuf>,
}

impl Kustomization {
    /// One that cannot be parsed names nothing, and Kustomize will say why.
    fn read(folder: &Path) -> Option<Self> {
        let file = NAMES
            .iter()
            .map(|name| folder.join(name))
            .find(|it| it.is_file())?;
        let value = usher_manifest::read_value(&super::text_of(&file)).unwrap_or_default();
        // Flux has an object of the same kind.
        if value["apiVersion"]
            .as_str()
            .is_some_and(|it| it.contains("fluxcd.io/"))
        {
            return None;
        }
        let listed = |keys: &'static [&str]| {
            keys.iter()
                .filter_map(|key| value[key].as_array())
                .flatten()
        };
        let resolve = |name: &Value| folder.join(name.as_str()?).canonicalize().ok();
        let mut files = BTreeSet::from([file.clone()]);
        named_files(&value, folder, &mut files);
        let patch =
            |it: &Value| Some((resolve(it.get("path").unwrap_or(it))?, it["target"].clone()));
        let mut patches = Vec::from_iter(listed(&PATCHES).filter_map(patch));
        // A transformer's own file may name more, as a PatchTransformer does.
        for config in listed(&["generators", "transformers"])
            .filter_map(resolve)
            .filter(|it| it.is_file())
        {
            for config in usher_manifest::parse(&super::text_of(&config)).unwrap_or_default() {
                named_files(&config, folder, &mut files);
                let paths = config["paths"].as_array().into_iter().flatten();
                patches.extend(paths.chain([&config]).filter_map(patch));
            }
        }
        let mut inline_patches = Vec::new();
        for list in PATCHES {
            for (at, it) in value[list].as_array().into_iter().flatten().enumerate() {
                let text = it
                    .get("patch")
                    .unwrap_or(it)
                    .as_str()
                    .filter(|it| it.contains(':'));
                let pointer = format!("/{list}/{at}/patch");
                inline_patches
                    .extend(text.map(|text| (pointer, text.to_owned(), it["target"].clone())));
            }
        }
        Some(Self {
            folder: folder.to_owned(),
            is_component: value["kind"] == "Component",
            includes: listed(&INCLUDES)
                .filter_map(resolve)
                .filter(|it| it.is_dir())
                .collect(),
            inline_patches,
            shows_tracing: SHOW_TRACING.iter().any(|key| value.get(key).is_some()),
            affixes: ["namePrefix", "nameSuffix"]
                .map(|key| value[key].as_str().unwrap_or_default().to_owned()),
            patches,
            file,
            files,
        })
    }
}

fn named_files(value: &Value, folder: &Path, files: &mut BTreeSet<PathBuf>) {
    match value {
        Value::Array(items) => items.iter().for_each(|it| named_files(it, folder, files)),
        Value::Object(members) => members
            .values()
            .for_each(|it| named_files(it, folder, files)),
        // A generator's file may be written `key=path`.
        Value::String(text) => {
            let path = folder.join(text.split_once('=').map_or(text.as_str(), |it| it.1));
            files.extend(path.canonicalize().ok().filter(|it| it.is_file()));
        }
        _ => {}
    }
}

/// Kustomizations by their canonical folder, each read once.
#[derive(Default)]
pub struct Kustomizations(HashMap<PathBuf, Option<Arc<Kustomization>>>);

impl Kustomizations {
    pub fn get(&mut self, folder: &Path) -> Option<Arc<Kustomization>> {
        self.0
            .entry(folder.to_owned())
            .or_insert_with(|| Kustomization::read(folder).map(Arc::new))
            .clone()
    }

    /// All that it includes, however indirectly, in the order that they are applied. In a cycle, that has itself.
    pub fn below(&mut self, root: &Kustomization) -> Vec<Arc<Kustomization>> {
        let mut all = Vec::new();
        self.descend(root, &mut HashSet::new(), &mut all);
        all
    }

    fn descend(
        &mut self,
        parent: &Kustomization,
        seen: &mut HashSet<PathBuf>,
        all: &mut Vec<Arc<Kustomization>>,
    ) {
        for folder in &parent.includes {
            if seen.insert(folder.clone())
                && let Some(child) = self.get(folder)
            {
                self.descend(&child, seen, all);
                all.push(child);
            }
        }
    }
}
