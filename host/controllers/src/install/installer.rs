//! The loop that looks after the Secret and the webhook configurations.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::FutureExt;
use tokio::sync::watch;
use usher_cluster::{Cluster, WatchEvent, Watches};
use usher_pipeline::Pipeline;
use usher_server::{Handle, Identity};

use crate::Installation;
use crate::install::Files;
use crate::install::bundle::Bundle;
use crate::install::register::{Desired, Registrar};
use crate::install::secret::{SecretManager, SecretSettings};
use crate::replicas::OwnReport;

/// How soon a change inside this process is noticed. It also spaces the
/// passes, should something else keep undoing a write.
const TICK: Duration = Duration::from_millis(200);
/// The time between passes while something is being waited for.
const BUSY: Duration = Duration::from_secs(1);
/// The time between passes otherwise. They find new CRDs, and whatever a
/// broken watch missed.
pub(crate) const IDLE: Duration = Duration::from_secs(4);

/// Keeps Usher's TLS Secret and its webhook configurations up to date.
pub struct Installer {
    cluster: Arc<Cluster>,
    namespace: String,
    server: Arc<Handle>,
    secret: Option<SecretManager>,
    registrar: Option<Registrar>,
    mounted: watch::Receiver<Bundle>,
}

impl Installer {
    /// An installer with nothing to do yet, for a server that runs in `namespace`.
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
        let (cluster, namespace) = (&self.cluster, &self.namespace);
        self.secret = Some(SecretManager::new(cluster, namespace, settings, identity));
    }

    /// Fills in the two webhook configurations of this name, and reports how that goes.
    pub fn register(&mut self, name: &str, report: OwnReport) {
        let (name, namespace) = (name.to_owned(), self.namespace.clone());
        let installation = Installation { namespace, name };
        self.registrar = Some(Registrar::new(&self.cluster, &installation, report));
    }

    /// Works until the server shuts down.
    pub async fn run(mut self) {
        let secret = self.secret.iter().map(|secret| &secret.object);
        let objects = secret.chain(self.registrar.iter().flat_map(Registrar::objects));
        let mut watches = Watches::of_objects(&self.cluster, objects);
        while !self.server.is_shutting_down() {
            let (pipeline, mounted) = (self.ready_pipeline(), self.mounted.borrow().clone());
            let settled = self.pass(pipeline.as_deref(), &mounted).await;
            let due = Instant::now() + if settled { IDLE } else { BUSY };
            let mut changed = false;
            while !changed && Instant::now() < due {
                tokio::time::sleep(TICK).await;
                while let Some(Some((_, event))) = watches.recv().now_or_never() {
                    changed |= matches!(event, WatchEvent::Put(_) | WatchEvent::Deleted(_));
                }
                changed |= self.ready_pipeline().as_ref().map(Arc::as_ptr)
                    != pipeline.as_ref().map(Arc::as_ptr);
                changed |= *self.mounted.borrow() != mounted;
            }
        }
    }

    /// The policies in force, once the server is ready to be called.
    fn ready_pipeline(&self) -> Option<Arc<Pipeline>> {
        self.server.pipeline().filter(|_| self.server.is_ready())
    }

    /// The configurations are read before the Secret and written after it. So a
    /// bundle that is out of date meets a conflict, and never replaces a newer one.
    async fn pass(&mut self, pipeline: Option<&Pipeline>, mounted: &Bundle) -> bool {
        let mut trust = None;
        if let Some(registrar) = &mut self.registrar {
            trust = registrar.read(&self.server).await;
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
            let desired = Desired {
                server: &self.server,
                pipeline,
                own: own.as_ref(),
                mounted,
            };
            settled &= registrar.write(&desired).await;
        }
        settled
    }
}
