//! The options that choose a cluster's policies.

use usher_controllers::Installation;

#[derive(Default, clap::Args)]
pub struct ClusterArgs {
    /// Run the policies that are in force in the cluster; --config adds to them and overrides by name
    #[arg(long)]
    pub cluster_policies: bool,

    /// Whose policies to run, where Usher is installed more than once: its ConfigMap
    #[arg(long, value_name = "NAMESPACE/NAME", requires = "cluster_policies")]
    #[arg(value_parser = installation)]
    pub installation: Option<Installation>,
}

fn installation(text: &str) -> Result<Installation, &'static str> {
    match text.split('/').collect::<Vec<_>>()[..] {
        [namespace, name] if !namespace.is_empty() && !name.is_empty() => Ok(Installation {
            namespace: namespace.to_owned(),
            name: name.to_owned(),
        }),
        _ => Err("give the namespace and name of its ConfigMap, such as usher-system/usher"),
    }
}
