//! Logins, from Docker's `config.json`.

use std::collections::BTreeMap;
use std::env::var_os;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;

use crate::Error;

const HELPER_PATIENCE: Duration = Duration::from_secs(20);
/// The name under which `docker login` files Docker Hub.
const DOCKER_HUB: &str = "https://index.docker.io/v1/";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Config {
    auths: BTreeMap<String, Login>,
    cred_helpers: BTreeMap<String, String>,
    creds_store: String,
}

/// An entry of `auths`, or a helper's reply.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Login {
    auth: String,
    #[serde(alias = "Username")]
    username: String,
    #[serde(alias = "Secret")]
    password: String,
}

impl Login {
    fn header(&self) -> Option<String> {
        let encoded = match self.auth.trim() {
            "" if self.username.is_empty() => return None,
            "" => BASE64_STANDARD.encode(format!("{}:{}", self.username, self.password)),
            auth => auth.to_owned(),
        };
        Some(format!("Basic {encoded}"))
    }
}

/// The value of a Basic `Authorization` header for this registry, if it has a login.
pub(crate) fn basic(host: &str) -> Result<Option<String>, Error> {
    let config = read_config()?;
    let server = if host == "docker.io" {
        DOCKER_HUB
    } else {
        host
    };
    let is_for_host = |name: &str| host_of(name).eq_ignore_ascii_case(host_of(server));
    let helper = config
        .cred_helpers
        .iter()
        .find(|(name, _)| is_for_host(name));
    let helper = helper.map_or(&config.creds_store, |(_, helper)| helper);
    if !helper.is_empty()
        && let Some(header) = ask(helper, server)?
    {
        return Ok(Some(header));
    }
    let mut logins = config.auths.iter().filter(|(name, _)| is_for_host(name));
    Ok(logins.find_map(|(_, login)| login.header()))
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

fn ask(helper: &str, server: &str) -> Result<Option<String>, Error> {
    let fault = |cause| Error::Helper(helper.to_owned(), cause);
    let output = run(helper, server).map_err(|error| fault(error.to_string()))?;
    if output.status.success() {
        let login = serde_json::from_slice::<Login>(&output.stdout);
        return Ok(login
            .map_err(|_| fault("its reply is not a login".to_owned()))?
            .header());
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
