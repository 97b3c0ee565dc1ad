//! HTTP with one registry: its scheme, its login, redirects and the deadline.

use std::io::Read;
use std::time::{Duration, Instant};

use serde_json::Value;
use ureq::http::{Method, Request, Response};
use ureq::{Agent, AsSendBody, Body, Proxy};
use url::Url;

use crate::auth::Challenge;
use crate::credentials::{self, Secret};
use crate::error::excerpt;
use crate::options::is_loopback;
use crate::{Error, Login, Options, Reference};

const MAX_REDIRECTS: usize = 5;
const MAX_REPLY_BYTES: u64 = 1 << 20;
const READ_PATIENCE: Duration = Duration::from_secs(15);

/// What to send.
#[derive(Clone, Copy)]
pub(crate) enum Call<'a> {
    Get { accept: &'a str },
    Head { accept: &'a str },
    Post,
    PostForm(&'a str),
    Put { media_type: &'a str, body: &'a [u8] },
}

/// A response whose body has yet to be read.
pub(crate) struct Reply {
    url: Url,
    response: Response<Body>,
}

impl Reply {
    pub fn status(&self) -> u16 {
        self.response.status().as_u16()
    }

    fn header(&self, name: &str) -> Option<&str> {
        self.response.headers().get(name)?.to_str().ok()
    }

    pub fn location(&self) -> Result<Url, Error> {
        (self
            .header("location")
            .and_then(|to| self.url.join(to).ok()))
        .ok_or_else(|| Error::Protocol("it lacks a Location".to_owned()))
    }

    /// The next page of a list.
    pub fn next_page(&self) -> Option<Url> {
        let is_next = |link: &&str| {
            link.split(';')
                .skip(1)
                .any(|it| it.replace([' ', '"'], "") == "rel=next")
        };
        let headers = self
            .response
            .headers()
            .get_all("link")
            .into_iter()
            .filter_map(|it| it.to_str().ok());
        let link = headers.flat_map(|it| it.split(',')).find(is_next)?;
        self.url
            .join(link.split_once('<')?.1.split_once('>')?.0)
            .ok()
    }

    /// The digest that the registry claims for the body.
    pub fn digest(&self) -> Option<crate::Digest> {
        self.header("docker-content-digest")?
            .to_owned()
            .try_into()
            .ok()
    }

    pub fn bytes(self, what: &'static str, limit: u64) -> Result<Vec<u8>, Error> {
        let mut bytes = Vec::new();
        let mut reader = self.response.into_body().into_reader().take(limit + 1);
        match reader.read_to_end(&mut bytes) {
            Ok(size) if size as u64 > limit => Err(Error::TooLarge(what, limit)),
            Ok(_) => Ok(bytes),
            Err(error) => Err(failure(&self.url, &error.into())),
        }
    }

    fn json(self) -> Result<Value, Error> {
        let bytes = self.bytes("a reply", MAX_REPLY_BYTES)?;
        Ok(serde_json::from_slice(&bytes).unwrap_or_default())
    }

    pub fn success(self) -> Result<Self, Error> {
        let status = self.status();
        if self.response.status().is_success() {
            return Ok(self);
        }
        let body = self.json().unwrap_or_default();
        let said = body["errors"][0]["message"].as_str();
        let detail = said.map(|text| format!(": {}", excerpt(text)));
        Err(Error::Status(status, detail.unwrap_or_default()))
    }
}

pub(crate) struct Session<'a> {
    options: &'a Options,
    reference: &'a Reference,
    scope: String,
    /// The repository's part of the API.
    base: Url,
    agent: Agent,
    deadline: Instant,
    has_answered: bool,
    /// A workload's logins, which are tried before this process's own.
    pub given: Option<&'a [Login]>,
    authorization: Option<String>,
}

impl<'a> Session<'a> {
    /// `actions` is what a token will be asked for. Nothing is sent yet.
    pub fn new(
        reference: &'a Reference,
        actions: &str,
        options: &'a Options,
    ) -> Result<Self, Error> {
        let Reference {
            host, repository, ..
        } = reference;
        let server = if host == "docker.io" {
            "registry-1.docker.io"
        } else {
            host
        };
        let at = |scheme| {
            Url::parse(&format!("{scheme}://{server}/v2/{repository}/"))
                .map_err(|_| Error::Reference("its host is not valid"))
        };
        let plain = at("http")?;
        let base = if options.is_plain(&plain) {
            plain
        } else {
            at("https")?
        };
        Ok(Self {
            options,
            reference,
            scope: format!("repository:{repository}:{actions}"),
            agent: options.agent(host)?,
            base,
            deadline: Instant::now() + options.timeout,
            has_answered: false,
            given: None,
            authorization: None,
        })
    }

    pub fn has_logged_in(&self) -> bool {
        self.authorization.is_some()
    }

    /// Calls a path under the repository.
    pub fn call(&mut self, path: &str, call: Call) -> Result<Reply, Error> {
        let url = (self.base.join(path)).map_err(|error| Error::Protocol(error.to_string()))?;
        let result = self.call_url(&url, call);
        let is_first = !std::mem::replace(&mut self.has_answered, true);
        if is_first
            && matches!(result, Err(Error::NotTls(_)))
            && is_loopback(&self.base)
            && self.base.set_scheme("http").is_ok()
        {
            return self.call(path, call);
        }
        result
    }

    /// Calls a URL. If the registry asks for a login, each is tried in turn.
    pub fn call_url(&mut self, url: &Url, call: Call) -> Result<Reply, Error> {
        let send = |this: &Self| this.follow(url, call, &this.base, this.authorization.as_deref());
        let is_refusal = |reply: &Reply| matches!(reply.status(), 401 | 403);
        let reply = send(self)?;
        if !is_refusal(&reply) {
            return Ok(reply);
        }
        // A fault in this process's own logins must not keep a workload's from being tried.
        let own = credentials::own(self.reference);
        let logins = [
            self.given.unwrap_or_default(),
            own.as_deref().unwrap_or_default(),
        ]
        .concat();
        // A 401 from a host that the registry redirected to is never answered with credentials.
        let is_own = reply.status() == 401 && reply.url.origin() == self.base.origin();
        if let Some(challenge) = reply
            .header("www-authenticate")
            .and_then(Challenge::parse)
            .filter(|_| is_own)
        {
            let anonymous = (logins.is_empty() || self.given.is_some()).then_some(None);
            for login in logins.iter().map(|it| Some(&it.0)).chain(anonymous) {
                self.authorization = self.authorize(&challenge, login)?;
                if let Some(reply) = self
                    .authorization
                    .is_some()
                    .then(|| send(self))
                    .transpose()?
                    .filter(|it| !is_refusal(it))
                {
                    return Ok(reply);
                }
            }
        }
        own?;
        let advice = match (self.given.is_some(), logins.is_empty()) {
            (true, true) => {
                "neither the workload's pull secrets nor Usher's config.json have credentials for it"
            }
            (true, false) => {
                "the credentials of the workload and of Usher are wrong, or do not allow this"
            }
            (false, false) => {
                "the credentials in Docker's config.json are wrong, or do not allow this"
            }
            (false, true) => {
                "Docker's config.json has no credentials for it; run `docker login`, or set DOCKER_CONFIG"
            }
        };
        Err(Error::Unauthorized(self.reference.host.clone(), advice))
    }

    /// The `Authorization` header that a login gives, unless it is refused.
    fn authorize(
        &self,
        challenge: &Challenge,
        login: Option<&Secret>,
    ) -> Result<Option<String>, Error> {
        let basic = match login {
            Some(Secret::Bearer(token)) => return Ok(Some(format!("Bearer {token}"))),
            Some(Secret::Basic(encoded)) => Some(format!("Basic {encoded}")),
            _ => None,
        };
        let Challenge::Bearer(realm) = challenge else {
            return Ok(basic);
        };
        let mut url = realm.clone();
        url.query_pairs_mut().append_pair("scope", &self.scope);
        let reply = match login {
            Some(Secret::Identity(token)) => {
                let grant = [
                    ("grant_type", "refresh_token"),
                    ("refresh_token", token),
                    ("client_id", "usher"),
                ];
                let form = url::form_urlencoded::Serializer::new(String::new())
                    .extend_pairs(url.query_pairs())
                    .extend_pairs(grant)
                    .finish();
                // The token is in the body, which must follow no redirect.
                self.send(realm, Call::PostForm(&form), None)?
            }
            _ => self.follow(
                &url,
                Call::Get {
                    accept: "application/json",
                },
                realm,
                basic.as_deref(),
            )?,
        };
        if matches!(reply.status(), 400 | 401 | 403) {
            return Ok(None);
        }
        let body = reply.success()?.json()?;
        let token = (body["token"].as_str().or(body["access_token"].as_str()))
            .ok_or_else(|| Error::Protocol("its token service gave no token".to_owned()))?;
        Ok(Some(format!("Bearer {token}")))
    }

    /// Follows redirects. Only the origin of `owner` is sent the `secret`.
    fn follow(
        &self,
        url: &Url,
        call: Call,
        owner: &Url,
        secret: Option<&str>,
    ) -> Result<Reply, Error> {
        let mut url = url.clone();
        for _ in 0..=MAX_REDIRECTS {
            let reply = self.send(
                &url,
                call,
                secret.filter(|_| url.origin() == owner.origin()),
            )?;
            if !matches!(reply.status(), 301 | 302 | 303 | 307 | 308) {
                return Ok(reply);
            }
            url = reply.location()?;
        }
        Err(Error::Protocol("it redirects too many times".to_owned()))
    }

    fn permits(&self, url: &Url) -> bool {
        let is_local = is_loopback(url) && is_loopback(&self.base);
        url.scheme() == "https"
            || (url.scheme() == "http" && (is_local || self.options.is_plain(url)))
    }

    fn send(&self, url: &Url, call: Call, secret: Option<&str>) -> Result<Reply, Error> {
        if !self.permits(url) {
            return Err(Error::Insecure(url.origin().ascii_serialization()));
        }
        let mut request = Request::builder().uri(url.as_str());
        if let Some(secret) = secret {
            request = request.header("authorization", secret);
        }
        let response = match call {
            Call::Get { accept } => self.run(request.header("accept", accept).body(())),
            Call::Head { accept } => self.run(
                request
                    .method(Method::HEAD)
                    .header("accept", accept)
                    .body(()),
            ),
            Call::PostForm(form) => self.run(
                request
                    .method(Method::POST)
                    .header("content-type", "application/x-www-form-urlencoded")
                    .body(form),
            ),
            Call::Post => self.run(request.method(Method::POST).body("")),
            Call::Put { media_type, body } => {
                let request = request
                    .method(Method::PUT)
                    .header("content-type", media_type);
                self.run(request.body(body))
            }
        };
        let response = response.map_err(|error| failure(url, &error))?;
        Ok(Reply {
            url: url.clone(),
            response,
        })
    }

    fn run(
        &self,
        request: ureq::http::Result<Request<impl AsSendBody>>,
    ) -> Result<Response<Body>, ureq::Error> {
        let left = (self.deadline.checked_duration_since(Instant::now()))
            .ok_or(ureq::Error::Timeout(ureq::Timeout::Global))?;
        let request = request?;
        // A registry may take a while to store an upload.
        let patience = (request.method() != Method::PUT).then_some(READ_PATIENCE);
        let proxy = usher_net::proxy_for(request.uri(), Some("ALL_PROXY"))
            .map(|it| Proxy::new(&it))
            .transpose()?;
        let request = self.agent.configure_request(request);
        let request = request
            .proxy(proxy)
            .timeout_global(Some(left))
            .timeout_per_read(patience);
        self.agent.run(request.build())
    }
}

/// Names only the host, since a URL's query can be a credential.
fn failure(url: &Url, error: &ureq::Error) -> Error {
    let port = url
        .port()
        .map(|port| format!(":{port}"))
        .unwrap_or_default();
    let host = format!("{}{port}", url.host_str().unwrap_or_default());
    let tls = match error {
        ureq::Error::Rustls(error) => Some(error),
        ureq::Error::Io(error) => error.get_ref().and_then(|inner| inner.downcast_ref()),
        _ => None,
    };
    match (tls, error) {
        (Some(rustls::Error::InvalidMessage(_)), _) => Error::NotTls(host),
        (Some(rustls::Error::InvalidCertificate(why)), _) => {
            let why = why.to_string();
            let is_self_signed = why.contains("CaUsedAsEndEntity");
            Error::Untrusted(
                host,
                if is_self_signed {
                    "it is its own CA".to_owned()
                } else {
                    why
                },
            )
        }
        (_, ureq::Error::Timeout(_)) => Error::Unreachable(host, "timed out".to_owned()),
        (_, ureq::Error::Io(error)) => Error::Unreachable(host, error.to_string()),
        (_, ureq::Error::BadUri(_)) => Error::Protocol("it points to a bad URL".to_owned()),
        _ => Error::Unreachable(host, excerpt(&error.to_string())),
    }
}
