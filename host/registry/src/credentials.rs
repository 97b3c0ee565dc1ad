//! Logins, from Docker's `config.json` and from pull Secrets.

use std::collections::BTreeMap;
use std::env::var_os;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;

use usher_contract::image::{Image, RegistryKey};

use crate::{Error, Reference};

const HELPER_PATIENCE: Duration = Duration::from_secs(20);
/// The name under which `docker login` files Docker Hub.
const DOCKER_HUB: &str = "https://index.docker.io/v1/";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Config {
    auths: Option<BTreeMap<String, Entry>>,
    cred_helpers: BTreeMap<String, String>,
    creds_store: String,
}

/// An entry of `auths`, or a helper's reply.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    auth: Option<String>,
    #[serde(alias = "Username")]
    username: Option<String>,
    #[serde(alias = "Secret", alias = "Password")]
    password: Option<String>,
    identitytoken: Option<String>,
    registrytoken: Option<String>,
}

/// One way to log in. It is not `Debug`, so that no log can have it.
#[derive(Clone, Eq, Hash, PartialEq)]
pub struct Login(pub(crate) Secret);

#[derive(Clone, Eq, Hash, PartialEq)]
pub(crate) enum Secret {
    /// A user and a password, in base64.
    Basic(String),
    /// An OAuth2 refresh token, for the token service.
    Identity(String),
    /// A token for the registry itself.
    Bearer(String),
}

impl Entry {
    /// The kubelet takes these fields in any case, and no token.
    fn of_pull_secret(entry: &serde_json::Value) -> Self {
        let field = |name: &str| {
            let mut members = entry.as_object()?.iter().rev();
            Some(
                members
                    .find(|it| it.0.eq_ignore_ascii_case(name))?
                    .1
                    .as_str()?
                    .to_owned(),
            )
        };
        Self {
            auth: field("auth"),
            username: field("username"),
            password: field("password"),
            ..Self::default()
        }
    }

    fn login(&self) -> Option<Login> {
        let [auth, user, password, identity, bearer] = [
            &self.auth,
            &self.username,
            &self.password,
            &self.identitytoken,
            &self.registrytoken,
        ]
        .map(|it| it.clone().unwrap_or_default());
        Some(Login(match () {
            () if !bearer.is_empty() => Secret::Bearer(bearer),
            () if !identity.is_empty() => Secret::Identity(identity),
            () if user == "<token>" => Secret::Identity(password),
            () if !auth.trim().is_empty() => {
                let auth = String::from_iter(auth.split_whitespace());
                Secret::Basic(
                    auth.clone() + &"=".repeat(auth.len().next_multiple_of(4) - auth.len()),
                )
            }
            () if !user.is_empty() => {
                Secret::Basic(BASE64_STANDARD.encode(format!("{user}:{password}")))
            }
            () => return None,
        }))
    }
}

/// The entries that the kubelet would try for an image, in its order: the longest key first.
fn as_kubelet<'a, T: Copy>(
    image: &Image,
    entries: impl Iterator<Item = (&'a String, T)>,
) -> Vec<T> {
    let mut entries = Vec::from_iter(entries);
    entries.sort_by_key(|(key, _)| {
        std::cmp::Reverse(key.split_once("://").map_or(key.as_str(), |it| it.1))
    });
    let keyring = Vec::from_iter(
        entries
            .into_iter()
            .map(|(key, it)| (RegistryKey::parse(key), it)),
    );
    image.credentials(&keyring).into_iter().copied().collect()
}

impl Login {
    /// Those for an image, among the `auths` of pull Secrets.
    pub fn all_in<'a>(
        auths: impl Iterator<Item = (&'a String, &'a serde_json::Value)>,
        image: &Image,
    ) -> Vec<Self> {
        as_kubelet(image, auths)
            .into_iter()
            .filter_map(|it| Entry::of_pull_secret(it).login())
            .collect()
    }
}

/// This process's logins for a repository: a helper's, those that the kubelet would
/// try, and then any other for its host, since Docker ignores a key's path.
pub(crate) fn own(
    Reference {
        host, repository, ..
    }: &Reference,
) -> Result<Vec<Login>, Error> {
    let config = read_config()?;
    let server = if host == "docker.io" {
        DOCKER_HUB
    } else {
        host
    };
    let is_for_host = |name: &str| host_of(name).eq_ignore_ascii_case(host_of(server));
    let helper = (config.cred_helpers.iter()).find(|(name, _)| is_for_host(name));
    let helper = helper.map_or(&config.creds_store, |(_, helper)| helper);
    let mut logins = Vec::from_iter(if helper.is_empty() {
        None
    } else {
        ask(helper, server)?
    });
    let (name, auths) = (
        format!("{host}/{repository}"),
        config.auths.unwrap_or_default(),
    );
    let fitting = Image::parse(&name).map(|image| as_kubelet(&image, auths.iter()));
    let others = auths
        .iter()
        .filter(|(name, _)| is_for_host(name))
        .map(|it| it.1);
    for login in fitting
        .into_iter()
        .flatten()
        .chain(others)
        .filter_map(Entry::login)
    {
        if !logins.contains(&login) {
            logins.push(login);
        }
    }
    Ok(logins)
}

/// The host that a key of `config.json` names. Keys may be written as URLs.
fn host_of(name: &str) -> &str {
    let name = name.split_once("://").map_or(name, |(_, rest)| rest);
    match name.split_once('/').map_or(name, |(host, _)| host) {
        "index.docker.io" => "docker.io",
        host => host,
    }
}

fn read_config() -> Result<Config, Error> {
    let path = |name| var_os(name).filter(|it| !it.is_empty()).map(PathBuf::from);
    let Some(folder) = path("DOCKER_CONFIG").or_else(|| Some(path("HOME")?.join(".docker"))) else {
        return Ok(Config::default());
    };
    let file = folder.join("config.json");
    match std::fs::read(&file) {
        // The parser's own message could quote a password.
        Ok(text) => serde_json::from_slice(&text).map_err(|error| {
            Error::File(
                file,
                format!(
                    "line {} is not valid in Docker's configuration",
                    error.line()
                ),
            )
        }),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Config::default()),
        Err(error) => Err(Error::File(file, error.to_string())),
    }
}

fn ask(helper: &str, server: &str) -> Result<Option<Login>, Error> {
    let fault = |cause| Error::Helper(helper.to_owned(), cause);
    let output = run(helper, server).map_err(|error| fault(error.to_string()))?;
    if output.status.success() {
        let login = serde_json::from_slice::<Entry>(&output.stdout);
        return Ok(login
            .map_err(|_| fault("its reply is not a login".to_owned()))?
            .login());
    }
    if output.stdout.starts_with(b"credentials not found") {
        return Ok(None);
    }
    Err(fault(output.status.to_string()))
}

fn run(helper: &str, server: &str) -> io::Result<Output> {
    let mut child = Command::new(format!("docker-credential-{helper}"))
        .arg("get")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()?;
    if let Some(mut input) = child.stdin.take() {
        // A credential helper may exit without reading its input, so a failed write is ignored.
        input.write_all(server.as_bytes()).ok();
    }
    let began = Instant::now();
    while child.try_wait()?.is_none() {
        if began.elapsed() > HELPER_PATIENCE {
            child.kill()?;
            child.wait()?;
            return Err(io::ErrorKind::TimedOut.into());
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    child.wait_with_output()
}
