//! Whether a cluster has policies, for a command that was not asked to run them.

use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;
use usher_cluster::{Cluster, Retries};

use crate::other_tools::{self, ADMISSION_KINDS, counted};
use crate::{installation, resources};

/// How long a command that has done its work waits for the answers.
const PATIENCE: Duration = Duration::from_secs(1);

/// Questions to the API server, asked in the background. One that fails finds nothing.
pub struct LeftOut(JoinSet<Option<String>>);

impl LeftOut {
    pub fn ask(cluster: &Arc<Cluster>) -> Self {
        let mut questions = JoinSet::new();
        let own = Arc::clone(cluster);
        questions.spawn(async move {
            let found = installation::all(&own, Retries::None).await.ok()?;
            let names = installation::joined(&found);
            (!found.is_empty()).then(|| format!("the configured set of {names}"))
        });
        let own = Arc::clone(cluster);
        questions.spawn(async move {
            let resource = resources::policies();
            let found = own.list_everywhere(&resource, None, Retries::None).await;
            counted(found.ok()?.len(), "Policy object", "Policy objects")
        });
        for (kind, kinds) in ADMISSION_KINDS {
            let own = Arc::clone(cluster);
            questions.spawn(async move {
                let found = other_tools::list(&own, (kind, kinds), Retries::None).await;
                counted(found.ok()?.len(), kind, kinds)
            });
        }
        Self(questions)
    }

    /// A sentence on what was left out, if anything is known to have been.
    pub async fn describe(self) -> Option<String> {
        let all = answers(self.0).await.join(", ");
        (!all.is_empty()).then(|| {
            format!(
                "the cluster's own policies were left out ({all}); --cluster-policies runs them"
            )
        })
    }
}

async fn answers(mut questions: JoinSet<Option<String>>) -> Vec<String> {
    let mut found = Vec::new();
    let gather = async {
        while let Some(answer) = questions.join_next().await {
            found.extend(answer.ok().flatten());
        }
    };
    tokio::time::timeout(PATIENCE, gather).await.ok();
    found.sort();
    found
}
