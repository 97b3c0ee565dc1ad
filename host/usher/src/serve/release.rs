//! Keeps up with the cluster's version, which `pod-security` follows.

use std::sync::Arc;
use std::time::Duration;

use usher_cluster::Cluster;

const RETRY: Duration = Duration::from_secs(2);
const REFRESH: Duration = Duration::from_secs(300);

pub fn follow(cluster: Arc<Cluster>) {
    tokio::spawn(async move {
        loop {
            let chosen = cluster.release().await.map(|it| it.choose());
            tokio::time::sleep(if chosen.is_ok() { REFRESH } else { RETRY }).await;
        }
    });
}
