use usher_sdk::defaults::{self, Scope};
use usher_sdk::image::{self, Image, Prefix, Requested};
use usher_sdk::prelude::*;

/// Rewrites images to come from mirrors.
///
/// ```yaml
/// mirrors:
/// - {from: docker.io, to: mirror.example.com/hub}
/// ```
///
/// That makes `nginx:1.27` into `mirror.example.com/hub/library/nginx:1.27`. `from` is
/// read as an entry of `deny` in `builtin:images`, and the narrowest that fits wins. An
/// image that is under some `to` stays. It covers containers of every type, and image volumes.
///
/// An update has only the images that it changes or adds rewritten. Unless its Policy
/// gives a `priority`, this runs at 45, so that `pull-secrets` sees the mirror's name.
#[derive(Deserialize, JsonSchema)]
struct ImageMirrors {
    mirrors: Vec<Mirror>,
    /// `pods` leaves templates alone.
    #[serde(default)]
    scope: Scope,
    #[serde(skip)]
    prefixes: Vec<[Prefix; 2]>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Mirror {
    /// A registry, a path in one, or a repository.
    from: String,
    /// What takes its place. It starts with a registry's host.
    to: String,
}

impl Policy for ImageMirrors {
    const PHASE: Phase = Phase::Mutate;

    fn configure(&mut self) -> Result<Needs, String> {
        if self.mirrors.is_empty() {
            return Err("mirrors is empty, so nothing would be rewritten".to_owned());
        }
        for (at, Mirror { from, to }) in self.mirrors.iter().enumerate() {
            let parse = |key, entry: &String| {
                Prefix::parse_all(&format!("mirrors[{at}].{key}"), std::slice::from_ref(entry))
                    .map(|mut it| it.remove(0))
            };
            let pair = [parse("from", from)?, parse("to", to)?];
            if !to.starts_with(pair[1].registry()) {
                return Err(format!(
                    "mirrors[{at}].to: {to:?} does not start with a registry's host"
                ));
            }
            self.prefixes.push(pair);
        }
        let mut needs = image::declare(self.scope.needs()).writes(image::paths());
        for at in 0..self.mirrors.len() {
            if let Some(reason) = self.why_idle(at) {
                needs = needs.caution(format!("/mirrors/{at}/from"), reason);
            }
        }
        Ok(needs)
    }

    fn evaluate(&self, request: &Request, reply: &mut Reply) {
        if defaults::target(request).is_none() {
            return;
        }
        for Requested { field, stored } in image::requested(request) {
            if let Some(mirrored) = self
                .mirrored(field.text())
                .filter(|_| stored != Some(field.text()))
            {
                reply.set(field, mirrored);
            }
        }
    }
}

impl ImageMirrors {
    fn why_idle(&self, at: usize) -> Option<&'static str> {
        let from = &self.mirrors[at].from;
        if self.mirrors[..at].iter().any(|it| it.from == *from) {
            return Some("an earlier mirror has the same `from`, so this one is never used");
        }
        let sample = format!("{}/a", from.trim_end_matches('/'));
        let sample = Image::parse(&sample)?;
        (self.prefixes.iter().any(|[_, to]| to.covers(&sample)))
            .then_some("this lies under a `to`, and an image there stays where it is")
    }

    fn mirrored(&self, reference: &str) -> Option<String> {
        let image = Image::parse(reference).filter(Image::is_valid)?;
        if self.prefixes.iter().any(|[_, to]| to.covers(&image)) {
            return None;
        }
        let fitting = (self.prefixes.iter().zip(&self.mirrors))
            .filter_map(|([from, _], mirror)| Some((from.rest(&image)?, &mirror.to)));
        let (rest, to) = fitting.min_by_key(|(rest, _)| rest.len())?;
        let to = to.trim_end_matches('/');
        let mut mirrored = match (rest.as_str(), to.contains('/')) {
            ("", true) => to.to_owned(),
            // A host alone is no image.
            ("", false) => [to, "/", &image.repository].concat(),
            _ => [to, "/", &rest].concat(),
        };
        for (mark, part) in [(":", image.tag), ("@", image.digest)] {
            mirrored.extend(part.into_iter().flat_map(|it| [mark, it]));
        }
        Some(mirrored)
    }
}

export!(ImageMirrors);
