//! Where each value of a document was written.

use std::sync::Arc;

use usher_contract::pointer;

/// A stretch of the decoded text.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub struct Span {
    /// The line it starts on, counted from 1.
    pub line: u32,
    /// The column it starts in, counted from 1, in characters.
    pub column: u32,
    /// The offset of its first byte.
    pub start: u32,
    /// The offset after its last byte.
    pub end: u32,
}

impl Span {
    /// The bytes it covers.
    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// Where a field is, or else its nearest ancestor that was written.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Location {
    /// The key, for a member of a map.
    pub key: Option<Span>,
    /// The value.
    pub value: Span,
    /// Whether this is the field itself rather than an ancestor.
    pub exact: bool,
}

impl Location {
    /// The place to point a reader to: the key if there is one.
    pub fn head(self) -> Span {
        self.key.unwrap_or(self.value)
    }
}

/// A tree of spans in the shape of a value. An alias shares its anchor's.
#[derive(Clone, Debug, Default)]
pub struct SourceMap {
    pub(crate) span: Span,
    pub(crate) children: Children,
}

#[derive(Clone, Debug, Default)]
pub(crate) enum Children {
    #[default]
    None,
    Items(Arc<[SourceMap]>),
    /// Sorted by name.
    Members(Arc<[Member]>),
}

#[derive(Clone, Debug)]
pub(crate) struct Member {
    pub name: Box<str>,
    pub key: Span,
    pub value: SourceMap,
}

impl SourceMap {
    /// The whole value.
    pub fn span(&self) -> Span {
        self.span
    }

    /// Finds the field that a JSON Pointer names.
    pub fn locate(&self, path: &str) -> Location {
        let (mut key, mut node, mut exact) = (None, self, true);
        for segment in pointer::segments(path) {
            let Some(child) = node.child(&segment) else {
                exact = false;
                break;
            };
            (key, node) = child;
        }
        Location {
            key,
            value: node.span,
            exact,
        }
    }

    /// The map of the value at a JSON Pointer, or of its nearest ancestor alone.
    pub fn below(&self, path: &str) -> Self {
        pointer::segments(path)
            .try_fold(self, |node, segment| Some(node.child(&segment)?.1))
            .cloned()
            .unwrap_or_else(|| Self::leaf(self.locate(path).head()))
    }

    /// The map of a value whose parts have no places of their own.
    pub fn leaf(span: Span) -> Self {
        Self {
            span,
            children: Children::None,
        }
    }

    pub(crate) fn child(&self, segment: &str) -> Option<(Option<Span>, &Self)> {
        match &self.children {
            Children::None => None,
            Children::Items(items) => Some((None, items.get(pointer::index(segment)?)?)),
            Children::Members(members) => {
                let index = members
                    .binary_search_by(|member| (*member.name).cmp(segment))
                    .ok()?;
                Some((Some(members[index].key), &members[index].value))
            }
        }
    }
}
