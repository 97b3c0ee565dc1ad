//! The loop that looks after the Secret and the webhook configurations.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::{FutureExt, StreamExt, stream};
use tokio::sync::watch;
use usher_cluster::Cluster;
use usher_pipeline::Pipeline;
use usher_server::{Handle, Identity};

use crate::Files;
use crate::bundle::Bundle;
use crate::register::{Offer, Registrar};
use crate::secret::{SecretKeeper, SecretSettings};

/// How soon a change inside this process is noticed. It also spaces the
/// passes, should something else keep undoing a write.
const TICK: Duration = Duration::from_millis(200);
/// The time between passes while something is being waited for.
const BUSY: Duration = Duration::from_secs(1);
/// The time between passes otherwise. They find new CRDs, and whatever a
/// broken watch missed.
pub(crate) const IDLE: Duration = Duration::from_secs(4);

/// Everything that Usher keeps in a cluster for its own sake.
pub struct Keeper {
    cluster: Arc<Cluster>,
    namespace: String,
    server: Arc<Handle>,
    secret: Option<SecretKeeper>,
    registrar: Option<Registrar>,
    mounted: watch::Receiver<Bundle>,
}

impl Keeper {
    /// One with nothing to keep yet, for a server that runs in `namespace`.
    pub fn new(cluster: Arc<Cluster>, namespace: &str, server: Arc<Handle>, files: &Files) -> Self {
        Self {
            cluster,
            namespace: namespace.to_owned(),
            server,
            secret: None,
            registrar: None,
            mounted: files.bundle.subscribe(),
        }
    }

    /// Makes and rotates a CA and a certificate, and serves it through `identity`.
    pub fn keep_secret(&mut self, settings: SecretSettings, identity: Arc<Identity>) {
        let (client, namespace) = (&self.cluster.client(), &self.namespace);
        self.secret = Some(SecretKeeper::new(client, namespace, settings, identity));
    }

    /// Fills in the two webhook configurations of this name.
    pub fn register(&mut self, name: &str) {
        self.registrar = Some(Registrar::new(&self.cluster, &self.namespace, name));
    }

    /// Works until the server is leaving.
    pub async fn run(mut self) {
        let secret = self.secret.iter().map(|secret| &secret.remote);
        let remotes = secret.chain(self.registrar.iter().flat_map(Registrar::remotes));
        let watches: Vec<_> = remotes.map(|remote| remote.changes()).collect();
        let mut changes = stream::select_all(watches);
        while !self.server.is_leaving() {
            let (pipeline, mounted) = (self.answering(), self.mounted.borrow().clone());
            let settled = self.pass(pipeline.as_deref(), &mounted).await;
            let due = Instant::now() + if settled { IDLE } else { BUSY };
            let mut changed = false;
            while !changed && Instant::now() < due {
                tokio::time::sleep(TICK).await;
                while let Some(Some(())) = changes.next().now_or_never() {
                    changed = true;
                }
                changed |= self.answering().as_ref().map(Arc::as_ptr)
                    != pipeline.as_ref().map(Arc::as_ptr);
                changed |= *self.mounted.borrow() != mounted;
            }
        }
    }

    fn answering(&self) -> Option<Arc<Pipeline>> {
        self.server.pipeline().filter(|_| self.server.is_ready())
    }

    /// The configurations are read before the Secret and written after it. So a
    /// bundle that is out of date meets a conflict, and never replaces a newer one.
    async fn pass(&mut self, pipeline: Option<&Pipeline>, mounted: &Bundle) -> bool {
        let mut trust = None;
        if let Some(registrar) = &mut self.registrar {
            trust = registrar.read().await;
        }
        let (mut settled, mut own) = (true, None);
        if let Some(secret) = &mut self.secret {
            own = secret.keep(trust.as_ref()).await;
            self.server.set_certificate_expiry(secret.identity.expiry());
            settled = own.is_some() && secret.is_settled();
        }
        if let Some(registrar) = &mut self.registrar {
            if self.secret.is_some() && own.is_none() {
                return false;
            }
            let offer = Offer {
                server: &self.server,
                pipeline,
                own: own.as_ref(),
                mounted,
            };
            settled &= registrar.write(&offer).await;
        }
        settled
    }
}
