//! The command line of `usher check`.

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::sync::Arc;

use usher_cluster::{Cluster, ConnectError};
use usher_dry_run::DEFAULT_USER;
use usher_kubernetes::release::Release;

use super::render::Format;
use usher_manifest::files;

#[derive(clap::Args)]
#[command(mut_arg("cluster_policies", |it| it.requires("live")))]
pub struct Args {
    /// Manifests, kustomizations, charts or AdmissionReviews; `-`, or none, reads standard input
    #[arg(value_name = "FILE|DIR|-")]
    pub paths: Vec<PathBuf>,

    /// The policies to run, in place of those that `usher config default` prints
    #[arg(long, value_name = "FILE|DIR|builtin:default")]
    pub config: Vec<PathBuf>,

    /// Objects that lookups see but that are not checked
    #[arg(long, value_name = "FILE|DIR")]
    pub state: Vec<PathBuf>,

    /// The objects as they are now: an input that replaces one is checked as an UPDATE
    #[arg(long, value_name = "FILE|DIR")]
    pub old: Vec<PathBuf>,

    #[command(flatten)]
    pub sources: crate::sources::Args,

    /// The Kubernetes version to judge for, from 1.29 to 1.37 [default: 1.34, or the cluster's with --live]
    #[arg(long, value_name = "VERSION")]
    pub kubernetes_version: Option<Release>,

    /// Look objects up in a cluster too
    #[arg(long)]
    pub live: bool,

    #[command(flatten)]
    pub cluster: crate::set::ClusterArgs,

    /// The kubeconfig for --live, in place of kubectl's
    #[arg(long, value_name = "FILE", requires = "live")]
    pub kubeconfig: Option<PathBuf>,

    /// The kubeconfig's context for --live
    #[arg(long, value_name = "NAME", requires = "live")]
    pub context: Option<String>,

    /// The namespace of objects that name none [default: `default`, or the context's with --live]
    #[arg(short, long, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub namespace: Option<String>,

    /// The user that policies are told is asking
    #[arg(long = "as", value_name = "USER", default_value = DEFAULT_USER)]
    pub user: String,

    /// A group of that user, beside system:authenticated
    #[arg(long = "as-group", value_name = "GROUP")]
    pub groups: Vec<String>,

    /// Deny unknown fields, as `kubectl apply` does, instead of warning of them
    #[arg(long)]
    pub strict: bool,

    /// Put the policies' changes into the files, keeping comments and layout
    #[arg(long)]
    pub write: bool,

    /// Name the policies that changed an object in its annotation usher.dev/defaulted-by
    #[arg(long)]
    pub annotate: bool,

    /// What to print
    #[arg(short, long, value_name = "FORMAT", value_enum, default_value_t)]
    pub output: Format,

    /// Print findings and errors only
    #[arg(short, long, conflicts_with = "explain")]
    pub quiet: bool,

    /// Show each policy: why it ran or not, what it looked up, changed and logged, and its time
    #[arg(long)]
    pub explain: bool,

    #[command(flatten)]
    pub colour: crate::style::Colour,
}

impl Args {
    pub fn inputs(&self) -> Result<Vec<PathBuf>, &'static str> {
        let paths = match self.paths.as_slice() {
            [] if io::stdin().is_terminal() => {
                return Err("name a file or folder to check, or pipe manifests in");
            }
            [] => vec!["-".into()],
            paths => paths.to_vec(),
        };
        if self.write && paths.iter().any(|path| files::is_stdin(path)) {
            return Err("--write needs files; for standard input, use -o yaml");
        }
        crate::inputs::stdin_once(paths.iter().chain(&self.state).chain(&self.old))?;
        Ok(paths)
    }

    pub async fn connect(&self) -> Result<Option<Arc<Cluster>>, ConnectError> {
        if !self.live {
            return Ok(None);
        }
        let cluster = Cluster::connect(self.kubeconfig.as_deref(), self.context.as_deref()).await?;
        cluster.probe().await?;
        Ok(Some(Arc::new(cluster)))
    }
}
