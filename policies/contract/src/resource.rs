//! The names of resources, which are the plurals of kinds.

/// The resource name that Kubernetes' convention gives a kind.
pub fn plural(kind: &str) -> String {
    let name = kind.to_ascii_lowercase();
    match name.strip_suffix('y') {
        _ if name == "endpoints" => name,
        Some(stem) if !stem.ends_with(['a', 'e', 'i', 'o', 'u']) => format!("{stem}ies"),
        _ if name.ends_with(['s', 'x']) || name.ends_with("ch") || name.ends_with("sh") => {
            name + "es"
        }
        _ => name + "s",
    }
}

/// Whether a resource can be the one of this kind. CRDs depart a little from the
/// convention, as in `redis` and `network-attachment-definitions`.
pub fn is_plural_of(resource: &str, kind: &str) -> bool {
    let (resource, name) = (resource.replace('-', ""), kind.to_ascii_lowercase());
    match resource.strip_prefix(&name) {
        Some("") => name.ends_with('s'),
        Some("s" | "es") => true,
        _ => resource == plural(kind),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unconventional_plurals_are_recognised_and_singulars_are_not() {
        for (resource, kind, expected) in [
            ("policies", "Policy", true),
            ("redis", "Redis", true),
            ("ip-pools", "IPPool", true),
            ("widget", "Widget", false),
            ("widgetsets", "Widget", false),
        ] {
            assert_eq!(is_plural_of(resource, kind), expected, "{resource}");
        }
    }
}
