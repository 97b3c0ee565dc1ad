//! Answers policies' questions about images, from registries.
//!
//! An answer is remembered under the logins that it was asked with, so one tenant's
//! credentials never answer for another.

mod lanes;

use std::num::NonZero;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use futures::future::BoxFuture;
use usher_contract::image::Image;
use usher_contract::{ImageAnswer, RegistryNeed};
use usher_pipeline::{Memo, PullSecret, Registries};
use usher_registry::{Digest, Error, Login, Options, PublicKey, Reference, image};

use self::lanes::Lanes;

const REMEMBERED: NonZero<usize> = NonZero::new(4096).expect("it is not zero");
/// A tag may move, a signature may be withdrawn, and what is wrong may be mended.
const TAG_LIFE: Duration = Duration::from_secs(10);
const SIGNATURE_LIFE: Duration = Duration::from_secs(300);
const REFUSAL_LIFE: Duration = Duration::from_secs(2);
/// An answer that comes after its request has gone still serves the next.
const PATIENCE: Duration = Duration::from_secs(20);

#[derive(Clone, Eq, Hash, PartialEq)]
struct Question {
    /// With only a tag, or only a digest.
    image: String,
    /// The hash of the keys, if it is about a signature.
    keys: Option<Digest>,
    logins: Vec<Login>,
}

/// All policies share these.
static ANSWERS: LazyLock<Memo<Question, ImageAnswer>> = LazyLock::new(|| Memo::new(REMEMBERED));
static LANES: LazyLock<Lanes> = LazyLock::new(Lanes::default);

/// One of a policy's keys cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("publicKeys[{0}]: {1}")]
pub struct KeyError(usize, String);

/// The registries, for one policy.
pub struct Inspector {
    options: Arc<Options>,
    keys: Arc<[PublicKey]>,
    keys_hash: Digest,
}

impl Inspector {
    pub fn new(need: &RegistryNeed, options: &Options) -> Result<Self, KeyError> {
        let read = |(at, text): (usize, &String)| {
            PublicKey::from_pem(text).map_err(|error| match error {
                Error::Key(cause) => KeyError(at, cause.to_owned()),
                other => KeyError(at, other.to_string()),
            })
        };
        Ok(Self {
            options: Arc::new(Options {
                timeout: options.timeout.min(PATIENCE),
                ..options.clone()
            }),
            keys: need
                .public_keys
                .iter()
                .enumerate()
                .map(read)
                .collect::<Result<_, _>>()?,
            keys_hash: Digest::of(need.public_keys.concat()),
        })
    }

    async fn ask(&self, host: &str, question: Question, deadline: Instant) -> ImageAnswer {
        let start = || {
            let (question, options, keys) = (
                question.clone(),
                Arc::clone(&self.options),
                Arc::clone(&self.keys),
            );
            let job = LANES.run(host, move || answer(&question, &keys, &options));
            Box::pin(async {
                job.await
                    .unwrap_or_else(|cause| (ImageAnswer::Unknown(cause), Instant::now()))
            }) as _
        };
        let answer = ANSWERS.get(question.clone(), start);
        LANES
            .wait(host, answer, deadline)
            .await
            .unwrap_or_else(ImageAnswer::Unknown)
    }
}

/// It blocks. With the answer comes the time until which it holds.
fn answer(question: &Question, keys: &[PublicKey], options: &Options) -> (ImageAnswer, Instant) {
    let ask = || {
        let reference: Reference = question.image.parse()?;
        match reference.digest() {
            Some(digest) => image::verify(&reference, digest, keys, &question.logins, options)
                .map(|()| (digest.clone(), SIGNATURE_LIFE)),
            None => Ok((
                image::resolve(&reference, &question.logins, options)?,
                TAG_LIFE,
            )),
        }
    };
    let (answer, life) = match ask() {
        Ok((digest, life)) => (ImageAnswer::Digest(digest.to_string()), life),
        Err(Error::Unsigned(digest)) => (
            ImageAnswer::Unsigned(format!("the registry has no cosign signature for {digest}")),
            REFUSAL_LIFE,
        ),
        // Whoever can push could otherwise turn a refusal into a failure, with a signature that is broken.
        Err(error) if question.keys.is_some() && !error.is_about_the_way() => {
            (ImageAnswer::Unsigned(error.to_string()), REFUSAL_LIFE)
        }
        Err(error @ Error::NotFound(_)) => (ImageAnswer::Absent(error.to_string()), REFUSAL_LIFE),
        Err(Error::Reference(cause)) => (ImageAnswer::Absent(cause.to_owned()), REFUSAL_LIFE),
        Err(error) => (ImageAnswer::Unknown(error.to_string()), REFUSAL_LIFE),
    };
    (answer, Instant::now() + life)
}

impl Registries for Inspector {
    fn inspect<'a>(
        &'a self,
        image: &'a Image,
        signed: bool,
        secrets: &'a [PullSecret],
        deadline: Instant,
    ) -> BoxFuture<'a, ImageAnswer> {
        Box::pin(async move {
            let (name, logins) = (
                image.name(),
                Login::all_in(secrets.iter().flat_map(|it| it.iter()), image),
            );
            let ask = |image_at, keys| {
                self.ask(
                    image.registry,
                    Question {
                        image: image_at,
                        keys,
                        logins: logins.clone(),
                    },
                    deadline,
                )
            };
            let found = match image.digest {
                Some(digest) => ImageAnswer::Digest(digest.to_owned()),
                None => ask(format!("{name}:{}", image.tag.unwrap_or("latest")), None).await,
            };
            match found {
                ImageAnswer::Digest(digest) if signed => {
                    ask(format!("{name}@{digest}"), Some(self.keys_hash.clone())).await
                }
                found => found,
            }
        })
    }
}
