//! The API versions that a policy's rules were written for.

use usher_contract::{KindPattern, Needs};
use usher_kubernetes::schema::Schema;

/// The built-in kind that is served in several versions, and those, newest first.
const AUTOSCALER: (&str, &str, [&str; 2]) =
    ("autoscaling", "HorizontalPodAutoscaler", ["v2", "v1"]);

/// The kinds that a policy must be sent in one version: those that name it, and
/// the autoscaler if the fields that are read of it belong to one.
pub(crate) fn pinned(covered: &[KindPattern], needs: &Needs) -> Vec<KindPattern> {
    let mut pinned: Vec<_> = (covered.iter().filter(|kind| kind.version.is_some()))
        .cloned()
        .collect();
    let (group, kind, versions) = AUTOSCALER;
    let covers = |kinds: &[KindPattern]| kinds.iter().any(|it| it.matches(group, kind));
    if covers(covered) && !covers(&pinned) {
        let [newer, older] = versions.map(|version| {
            let schema = Schema::built_in(&format!("{group}/{version}"), kind);
            let fits = |path: &&str| schema.as_ref().is_some_and(|it| it.check(path).is_ok());
            needs.paths().filter(fits).count()
        });
        if newer != older {
            pinned.push(KindPattern {
                version: Some(versions[usize::from(older > newer)].to_owned()),
                ..KindPattern::exact(group, kind)
            });
        }
    }
    pinned
}
