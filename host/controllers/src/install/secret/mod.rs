//! Usher's own CA and certificate, shared by the replicas through a Secret.

mod keys;
mod rotation;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use usher_server::{Identity, TlsError};

use self::keys::Keys;
use self::rotation::Rotation;
use crate::install::bundle::{Bundle, Certificate};
use crate::install::register::Trust;
use crate::last_error::LastError;
use usher_cluster::{ApiError, Cluster, ObjectApi, Resource};

const ROTATE: &str = "usher.dev/rotate";
/// How long every API server is given to learn a new bundle.
const BUNDLE_PROPAGATION: Duration = Duration::from_secs(10);
/// How long every replica is given to take up a new certificate.
const CERTIFICATE_PROPAGATION: Duration = Duration::from_secs(120);

/// The certificate that Usher makes for itself.
pub struct SecretSettings {
    /// The Secret.
    pub name: String,
    /// DNS names and IP addresses, the latter in their usual spelling.
    pub names: BTreeSet<String>,
    /// How long a CA and its certificate are valid. They are replaced halfway.
    pub lifetime: Duration,
}

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error(transparent)]
    Api(#[from] ApiError),
    #[error("cannot make a certificate: {0}")]
    Make(#[from] rcgen::Error),
    #[error(transparent)]
    Serve(#[from] TlsError),
}

/// Rotates the keys in the Secret, and serves its certificate. Each replica times the
/// waits of a rotation from when it saw a change, so clocks need not agree.
pub(crate) struct SecretManager {
    pub(crate) object: ObjectApi,
    pub(crate) identity: Arc<Identity>,
    settings: SecretSettings,
    last: Keys,
    last_since: Instant,
    /// The CA of the certificate that this replica serves.
    serving: Option<Certificate>,
    published_since: HashMap<Certificate, Instant>,
    last_error: LastError,
}

impl SecretManager {
    pub(crate) fn new(
        cluster: &Cluster,
        namespace: &str,
        settings: SecretSettings,
        identity: Arc<Identity>,
    ) -> Self {
        Self {
            object: cluster.object(
                &Resource::namespaced("v1", "Secret", "secrets"),
                namespace,
                &settings.name,
            ),
            identity,
            settings,
            last: Keys::default(),
            last_since: Instant::now(),
            serving: None,
            published_since: HashMap::new(),
            last_error: LastError::default(),
        }
    }

    /// Brings the Secret and the served certificate up to date, and gives the
    /// bundle to register. `trust` is none when no webhook is known to call.
    pub(crate) async fn keep(&mut self, trust: Option<&Trust>) -> Option<Bundle> {
        let outcome = self.try_keep(trust).await;
        if outcome.is_err() {
            // The other replicas may be cut off too, so their time to take up the certificate
            // starts again.
            self.last_since = Instant::now();
        }
        let task = format!("keep the certificate in the Secret {}", self.settings.name);
        self.last_error.record(&task, outcome).flatten()
    }

    pub(crate) fn is_settled(&self) -> bool {
        self.last.next.is_none() && self.serving.as_ref() == self.last.issuer()
    }

    async fn try_keep(&mut self, trust: Option<&Trust>) -> Result<Option<Bundle>, Error> {
        let mut secret = self.object.get().await?.unwrap_or_else(|| self.empty());
        let now = jiff::Timestamp::now().as_second();
        let found = Keys::read(&secret, now);
        let annotations = secret["metadata"].get_mut("annotations");
        let request = annotations.and_then(|all| all.as_object_mut()?.remove(ROTATE));
        let mut remembered = json!({});
        self.last.write(&mut remembered);
        let trusted = self.trusted(&found.bundle, trust);
        let rotation = Rotation {
            settings: &self.settings,
            now,
            is_requested: request.is_some(),
            remembered: Keys::read(&remembered, now),
            registered: trust.map(|t| t.anywhere.clone()).unwrap_or_default(),
            trusted,
            has_propagated: found == self.last
                && self.last_since.elapsed() > self.at_most(CERTIFICATE_PROPAGATION),
        };
        let mut keys = found.clone();
        let steps = rotation.advance(&mut keys)?;
        let trusted = rotation.trusted;
        if keys != found || request.is_some() {
            keys.write(&mut secret);
            if !self.object.write(&secret).await? {
                return Ok(None);
            }
            for step in steps {
                tracing::info!(secret = self.settings.name, "{step}");
            }
        }
        if keys != self.last {
            (self.last, self.last_since) = (keys, Instant::now());
        }
        self.serve(&trusted, now)?;
        Ok(Some(self.last.bundle.clone()))
    }

    fn empty(&self) -> Value {
        let metadata = json!({"name": self.settings.name});
        json!({"apiVersion": "v1", "kind": "Secret", "type": "Opaque", "metadata": metadata})
    }

    /// A short lifetime shortens the waits, so that a rotation fits into it.
    fn at_most(&self, wait: Duration) -> Duration {
        wait.min(self.settings.lifetime / 6)
    }

    /// The CAs that have been published, without a break, for long enough.
    fn trusted(&mut self, own: &Bundle, trust: Option<&Trust>) -> Bundle {
        let published = &trust.map_or(own, |trust| &trust.everywhere).0;
        self.published_since.retain(|ca, _| published.contains(ca));
        let wait = self.at_most(BUNDLE_PROPAGATION);
        let mut trusted = published.clone();
        trusted.retain(|ca| {
            let since = self.published_since.entry(ca.clone());
            since.or_insert_with(Instant::now).elapsed() > wait
        });
        Bundle(trusted)
    }

    /// Serves the Secret's certificate, unless the present one still works and the API
    /// server has not had time to learn the new one's CA.
    fn serve(&mut self, trusted: &Bundle, now: i64) -> Result<(), TlsError> {
        let (Some(leaf), Some(issuer)) = (&self.last.leaf, self.last.issuer()) else {
            return Ok(());
        };
        let works = |ca: &Certificate| ca.expiry() > now && self.published_since.contains_key(ca);
        let stays = (self.serving.as_ref()).is_some_and(|ca| ca != issuer && works(ca));
        if stays && !trusted.0.contains(issuer) {
            return Ok(());
        }
        if self.identity.show(&leaf.certificate.0, &leaf.key_pem)? {
            tracing::info!(secret = self.settings.name, "serving a new certificate");
        }
        self.serving = Some(issuer.clone());
        Ok(())
    }
}
