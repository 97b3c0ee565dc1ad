//! Other tools' test suites, which name their own policies.

mod gatekeeper;
mod kyverno;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde_json::Value;
use usher_contract::Phase;
use usher_loader::{Config, DocumentSource, Imports, Loader};
use usher_manifest::{Document, SourceMap, files};
use usher_pipeline::{Pipeline, Request, Verdict};

use super::Error;
use super::case::deserialize;
use super::target::Limits;
use super::trial::Trial;
use crate::junit::Status;

const GATEKEEPER: &str = "test.gatekeeper.sh/";
const KYVERNO: &str = "cli.kyverno.io/";

/// One document that lists tests.
pub struct Suite {
    file: PathBuf,
    source: SourceMap,
    tests: Tests,
}

enum Tests {
    Gatekeeper(gatekeeper::Suite),
    Kyverno(Box<kyverno::Test>),
}

impl Suite {
    /// Those in a file. There are none if it is of another sort.
    pub fn all_in(file: &Path, text: &str) -> Result<Vec<Self>, Error> {
        let is_named = file.file_stem().is_some_and(|it| it == "kyverno-test");
        if !is_named && ![GATEKEEPER, KYVERNO].iter().any(|it| text.contains(it)) {
            return Ok(Vec::new());
        }
        let (documents, error) = usher_manifest::read(text);
        let fault = |(line, cause)| Error::Case(file.to_owned(), line, cause);
        if let Some(error) = error {
            return Err(fault((error.line, error.problem.to_string())));
        }
        let mut suites = Vec::new();
        for document in documents {
            let tests = match () {
                () if is_named || is_a(&document.value, KYVERNO, "Test") => {
                    deserialize(&document).map(Tests::Kyverno)
                }
                () if is_a(&document.value, GATEKEEPER, "Suite") => {
                    deserialize(&document).map(Tests::Gatekeeper)
                }
                () => continue,
            };
            suites.push(Self {
                file: file.to_owned(),
                tests: tests.map_err(fault)?,
                source: document.source,
            });
        }
        Ok(suites)
    }

    pub async fn run(&self, loader: &Loader, limits: Limits) -> Vec<Trial> {
        let bench = Bench {
            suite: self,
            loader,
            limits: limits.or_patient(),
        };
        match &self.tests {
            Tests::Gatekeeper(suite) => suite.run(&bench).await,
            Tests::Kyverno(test) => test.run(&bench).await,
        }
    }
}

fn is_a(document: &Value, group: &str, kind: &str) -> bool {
    document["kind"] == kind
        && document["apiVersion"]
            .as_str()
            .is_some_and(|it| it.starts_with(group))
}

/// What a suite is run with. An error is why a case could not be run.
struct Bench<'a> {
    suite: &'a Suite,
    loader: &'a Loader,
    limits: Limits,
}

impl Bench<'_> {
    /// The documents of files and folders that the suite names.
    fn documents(&self, names: &[String]) -> Result<Vec<(PathBuf, Document)>, String> {
        let folder = self.suite.file.parent().unwrap_or(Path::new(""));
        let mut all = Vec::new();
        for entry in names
            .iter()
            .filter(|it| !it.is_empty())
            .flat_map(|name| files::expand(&folder.join(name)))
        {
            let file = entry.name();
            let text = entry
                .load()
                .map_err(|why| format!("cannot read {file}: {why}"))?;
            match usher_manifest::read(&text) {
                (_, Some(error)) => return Err(format!("{file}: {error}")),
                (documents, None) => {
                    all.extend(documents.into_iter().map(|it| (PathBuf::from(&file), it)))
                }
            }
        }
        Ok(all)
    }

    fn objects(&self, names: &[String]) -> Result<Vec<Value>, String> {
        let typed = |(file, it): (PathBuf, Document)| match it.value.is_object() {
            true => Ok(it.value),
            false => Err(format!(
                "{}:{}: it is not an object",
                file.display(),
                it.source.span().line
            )),
        };
        self.documents(names)?.into_iter().map(typed).collect()
    }

    /// The policies in these files, whatever else they hold.
    fn policies(&self, names: &[String]) -> Result<Config, String> {
        let mut config = Config::default();
        for (file, document) in self
            .documents(names)?
            .into_iter()
            .filter(|(_, it)| Imports::takes(&it.value))
        {
            let source = DocumentSource::new(&file, document.source);
            config
                .import(&document.value, source)
                .map_err(|it| it.to_string())?;
        }
        config
            .link(&Imports::default())
            .map_err(|it| it.to_string())?;
        self.limits.apply(&mut config);
        Ok(config)
    }

    async fn load(&self, config: &Config) -> Result<Pipeline, String> {
        self.loader
            .load_all(config)
            .await
            .map_err(|it| Error::Policies(it).to_string())
    }

    /// The case at a JSON Pointer into the suite.
    fn trial(&self, path: &str, name: String, status: Status) -> Trial {
        Trial {
            status,
            ..Trial::new(
                &self.suite.file,
                self.suite.source.locate(path).head().line,
                name,
            )
        }
    }
}

/// The tools' own runners send an object as it is written, without the API server's defaults.
async fn send(pipeline: &Pipeline, phase: Phase, request: &Request) -> Verdict {
    pipeline
        .run(
            phase,
            request,
            Instant::now() + Duration::from_secs(60),
            None,
        )
        .await
}
