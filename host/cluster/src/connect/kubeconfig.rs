//! Reads kubeconfig files by kubectl's rules, where kube's loader is stricter.

use std::env;
use std::io::ErrorKind;
use std::path::Path;

use kube::config::{Config, ExecAuthCluster, Kubeconfig, KubeconfigError};

use super::ConnectError;

/// The settings of a context, by default the current one.
pub(crate) fn load(file: Option<&Path>, context: Option<&str>) -> Result<Config, ConnectError> {
    let kubeconfig = file.map_or_else(read_default, Kubeconfig::read_from);
    let config = kubeconfig.and_then(|kubeconfig| select(kubeconfig, context));
    config.map_err(|error| ConnectError::Kubeconfig {
        file: file.map_or("in $KUBECONFIG or ~/.kube/config".into(), |path| {
            path.display().to_string()
        }),
        cause: match error {
            // The parser quotes the lines around the fault, which may hold a token.
            KubeconfigError::Parse(_) => "it is not a well-formed kubeconfig".to_owned(),
            error => error.to_string(),
        },
    })
}

/// Merges the files in `$KUBECONFIG`. Missing ones are skipped, unless all are missing.
fn read_default() -> Result<Kubeconfig, KubeconfigError> {
    let paths = env::var_os("KUBECONFIG").unwrap_or_default();
    let paths = env::split_paths(&paths).filter(|path| !path.as_os_str().is_empty());
    let mut merged = None::<Kubeconfig>;
    for path in paths {
        let mut next = match Kubeconfig::read_from(path) {
            Err(KubeconfigError::ReadConfig(error, _)) if error.kind() == ErrorKind::NotFound => {
                continue;
            }
            next => next?,
        };
        next.current_context = non_empty(next.current_context);
        merged = Some(merged.unwrap_or_default().merge(next)?);
    }
    merged.map_or_else(Kubeconfig::read, Ok)
}

/// kube's own version of this applies `NO_PROXY` to `proxy-url`, and fails on a stray comma in it.
fn select(file: Kubeconfig, context: Option<&str>) -> Result<Config, KubeconfigError> {
    let name = non_empty(context.map(str::to_owned)).or(non_empty(file.current_context));
    let name = name.ok_or(KubeconfigError::CurrentContextNotSet)?;
    let context = file.contexts.into_iter().find(|it| it.name == name);
    let context = (context.and_then(|it| it.context)).ok_or(KubeconfigError::LoadContext(name))?;
    let cluster = file
        .clusters
        .into_iter()
        .find(|it| it.name == context.cluster);
    let cluster = (cluster.and_then(|it| it.cluster))
        .ok_or(KubeconfigError::LoadClusterOfContext(context.cluster))?;
    let user = file
        .auth_infos
        .into_iter()
        .find(|it| Some(&it.name) == context.user.as_ref());
    // This form has the CA's contents, whether they were given inline or as a file.
    let resolved = ExecAuthCluster::try_from(&cluster)?;

    let url = non_empty(cluster.server).ok_or(KubeconfigError::MissingClusterUrl)?;
    let mut config = Config::new(url.parse().map_err(KubeconfigError::ParseClusterUrl)?);
    if let Some(namespace) = non_empty(context.namespace) {
        config.default_namespace = namespace;
    }
    if let Some(bundle) = &resolved.certificate_authority_data {
        let blocks = pem::parse_many(bundle).map_err(KubeconfigError::ParseCertificates)?;
        let certificates = blocks
            .into_iter()
            .filter(|block| block.tag() == "CERTIFICATE");
        config.root_cert = Some(certificates.map(pem::Pem::into_contents).collect());
    }
    config.accept_invalid_certs = cluster.insecure_skip_tls_verify == Some(true);
    config.tls_server_name = non_empty(cluster.tls_server_name);
    let proxy =
        non_empty(cluster.proxy_url).or_else(|| usher_net::proxy_for(&config.cluster_url, None));
    config.proxy_url =
        (proxy.map(|url| url.parse()).transpose()).map_err(KubeconfigError::ParseProxyUrl)?;
    config.auth_info = user.and_then(|it| it.auth_info).unwrap_or_default();
    if let Some(exec) = &mut config.auth_info.exec {
        exec.cluster = Some(resolved);
    }
    Ok(config)
}

fn non_empty(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.is_empty())
}
