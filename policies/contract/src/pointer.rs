//! JSON Pointers (RFC 6901).

use std::borrow::Cow;

/// The unescaped segments of a pointer.
pub fn segments(pointer: &str) -> impl Iterator<Item = Cow<'_, str>> {
    pointer.split('/').skip(1).map(|segment| {
        if segment.contains('~') {
            Cow::Owned(segment.replace("~1", "/").replace("~0", "~"))
        } else {
            Cow::Borrowed(segment)
        }
    })
}

/// Adds one segment to a pointer, escaping `~` and `/`.
pub fn push(pointer: &mut String, segment: &str) {
    pointer.push('/');
    for c in segment.chars() {
        match c {
            '~' => pointer.push_str("~0"),
            '/' => pointer.push_str("~1"),
            c => pointer.push(c),
        }
    }
}

/// A pointer with one more segment.
pub fn join(pointer: &str, segment: &str) -> String {
    let mut joined = pointer.to_owned();
    push(&mut joined, segment);
    joined
}

/// Whether the text is a well-formed pointer.
pub fn is_valid(text: &str) -> bool {
    (text.is_empty() || text.starts_with('/'))
        && text
            .split('~')
            .skip(1)
            .all(|after| after.starts_with(['0', '1']))
}

/// Whether `pointer` is `ancestor` or lies below it.
pub fn is_within(pointer: &str, ancestor: &str) -> bool {
    pointer
        .strip_prefix(ancestor)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// The array index that a segment spells, if it spells one.
pub fn index(segment: &str) -> Option<usize> {
    let canonical = segment == "0" || !segment.starts_with(['0', '+']);
    segment.parse().ok().filter(|_| canonical)
}

/// A pointer as Kubernetes writes a field: `spec.containers[0].image`,
/// `metadata.labels[app.kubernetes.io/name]`.
pub fn to_field(pointer: &str) -> String {
    let mut field = String::new();
    for segment in segments(pointer) {
        let plain = segment.starts_with(|c: char| c.is_ascii_alphabetic())
            && segment
                .bytes()
                .all(|b| b.is_ascii_alphanumeric() || b == b'-' || b == b'_');
        if !plain {
            field.extend(["[", &segment, "]"]);
        } else if field.is_empty() {
            field.push_str(&segment);
        } else {
            field.extend([".", &segment]);
        }
    }
    field
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_round_trip() {
        let pointer = join("/labels", "a/b~1");
        assert_eq!(pointer, "/labels/a~1b~01");
        assert_eq!(segments(&pointer).collect::<Vec<_>>(), ["labels", "a/b~1"]);
        assert!(is_valid(&pointer) && !is_valid("/a~") && !is_valid("spec"));
    }

    #[test]
    fn a_sibling_with_a_longer_name_is_not_within() {
        assert!(is_within("/metadata/name", "/metadata"));
        assert!(!is_within("/metadata/namespace", "/metadata/name"));
    }

    #[test]
    fn fields_read_as_kubernetes_writes_them() {
        assert_eq!(to_field("/spec/ports/0/name"), "spec.ports[0].name");
        assert_eq!(to_field("/labels/a.io~1b"), "labels[a.io/b]");
    }
}
