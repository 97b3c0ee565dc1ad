//! Changes documents inside their text, leaving every other byte as it is.

mod flow;
mod splice;
mod text;

use serde_json::Value;

use self::splice::Splicer;
use crate::{Document, read};

/// Why a text was not edited.
#[derive(Debug, thiserror::Error)]
pub enum EditError {
    /// The text does not parse to its end.
    #[error("it cannot be read: {0}")]
    Unreadable(#[from] crate::Error),
    /// No edit in place can make this change.
    #[error("line {line}: {cause}")]
    Unsupported {
        /// Where the value starts.
        line: u32,
        /// What is in the way.
        cause: &'static str,
    },
    /// The edited text would not mean what it should.
    #[error(
        "the edited document at line {0} would not read back as intended, as when an anchor or a merge key shares a value that must change in only one place"
    )]
    Mismatch(u32),
}

/// The text with each document changed to its `wanted` value, if it has one.
/// The result is read back, and returned only if every document is right.
pub fn rewrite<'a>(
    text: &str,
    wanted: impl Fn(&Document) -> Option<&'a Value>,
) -> Result<String, EditError> {
    let documents = match read(text) {
        (_, Some(error)) => return Err(error.into()),
        (documents, None) => documents,
    };
    let mut splicer = Splicer::new(text);
    let mut expected = Vec::new();
    for document in &documents {
        let value = wanted(document).unwrap_or(&document.value);
        splicer.document(&document.value, value, &document.source)?;
        expected.push(value);
    }
    let edited = splicer.finish();
    let (reread, error) = read(&edited);
    let is_wrong =
        |at: &usize| reread.get(*at).map(|document| &document.value) != Some(expected[*at]);
    let has_more = error.is_some() || reread.len() > documents.len();
    match (0..documents.len())
        .find(is_wrong)
        .or(has_more.then_some(0))
    {
        Some(at) => Err(EditError::Mismatch(
            documents.get(at).map_or(1, |d| d.source.span().line),
        )),
        None => Ok(edited),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use usher_contract::Edit;

    use super::*;

    fn edited(text: &str, edits: &[Edit]) -> Result<String, String> {
        let mut wanted = crate::parse(text).unwrap().remove(0);
        for edit in edits {
            edit.clone().apply(&mut wanted).unwrap();
        }
        let first = read(text).0[0].source.span();
        rewrite(text, |document| {
            (document.source.span() == first).then_some(&wanted)
        })
        .map_err(|e| e.to_string())
    }

    fn set(path: &str, value: Value) -> Edit {
        Edit::Set(path.to_owned(), value)
    }

    #[test]
    fn each_style_is_edited_in_kind() {
        let map = || json!({"k": "on"});
        let append = |value| Edit::Append("/a".to_owned(), value);
        let remove = |path: &str| Edit::Remove(path.to_owned());
        for (before, edits, after) in [
            (
                "a: 1 # one\n\n# next\n---\nb: 2\n",
                vec![set("/c", map())],
                "a: 1 # one\nc:\n  k: \"on\"\n\n# next\n---\nb: 2\n",
            ),
            (
                "a:\r\n    b: 1\r\n",
                vec![set("/a/c", json!(2)), set("/d", json!(3))],
                "a:\r\n    b: 1\r\n    c: 2\r\nd: 3\r\n",
            ),
            (
                "a:\n- b: 1",
                vec![set("/a/0/c", json!(2))],
                "a:\n- b: 1\n  c: 2",
            ),
            (
                "a:\n  b: |\n    é\n\nc: 1\n",
                vec![set("/a/d", json!(2))],
                "a:\n  b: |\n    é\n  d: 2\n\nc: 1\n",
            ),
            (
                "a:\n  b:\n# c\nc: 1\n",
                vec![set("/a/d", json!(2))],
                "a:\n  b:\n  d: 2\n# c\nc: 1\n",
            ),
            (
                "a: # why\nb: {} # too\nc: ~\n",
                vec![set("/a", map()), set("/b/k", json!(1)), set("/c", json!(1))],
                "a: # why\n  k: \"on\"\nb: # too\n  k: 1\nc: 1\n",
            ),
            ("a:\nb: 1\n", vec![set("/a", json!("x"))], "a: x\nb: 1\n"),
            (
                "a: 'x'\nb: \"x\"\nc: x\n",
                ["/a", "/b", "/c"].map(|p| set(p, json!("z"))).into(),
                "a: 'z'\nb: \"z\"\nc: z\n",
            ),
            (
                "a: [{b: 1 }, {}]\n",
                vec![
                    set("/a/0/c", json!("x,y")),
                    set("/a/1/k", json!(1)),
                    append(map()),
                ],
                "a: [{b: 1, c: \"x,y\" }, {k: 1}, {k: \"on\"}]\n",
            ),
            (
                "a:\n  - x-y # z\n",
                vec![append(map())],
                "a:\n  - x-y # z\n  - k: \"on\"\n",
            ),
            ("a:\n- b: 1\n", vec![append(json!(2))], "a:\n- b: 1\n- 2\n"),
            (
                "a: 1\nb:\n  c: 2\nd: [1, 2]\n",
                vec![remove("/b"), remove("/d/0")],
                "a: 1\nd: [2]\n",
            ),
            (
                "a:\n- 1\n- 2\nb: 1\n",
                vec![remove("/a/1")],
                "a:\n- 1\nb: 1\n",
            ),
            (
                "{\n  \"a\": 1\n}\n",
                vec![set("/b", map())],
                "{\n  \"a\": 1,\n  \"b\": {\n    \"k\": \"on\"\n  }\n}\n",
            ),
            (
                "{\"a\":{}}",
                vec![set("/a/b", json!("c"))],
                "{\"a\":{\"b\": \"c\"}}",
            ),
            (
                "a: &x\n  k: 1\nb: *x\n",
                vec![set("/a/j", json!(2)), set("/b/j", json!(2))],
                "a: &x\n  k: 1\n  j: 2\nb: *x\n",
            ),
            (
                "a: &x {k: 1}\nb:\n  j: 1\n  <<: *x\n",
                vec![set("/b/i", json!(2))],
                "a: &x {k: 1}\nb:\n  j: 1\n  i: 2\n  <<: *x\n",
            ),
        ] {
            assert_eq!(edited(before, &edits).as_deref(), Ok(after), "{before}");
        }
    }

    #[test]
    fn a_change_that_would_leak_or_lose_a_comment_is_refused() {
        for path in ["/a/j", "/b/j", "/b/k"] {
            let error = edited("a: &x\n  k: 1\nb: *x\n", &[set(path, json!(2))]).unwrap_err();
            assert!(error.contains("an anchor or a merge key"), "{error}");
        }
        let error = edited("a: 1\nb: 2 # why\n", &[Edit::Remove("/b".to_owned())]).unwrap_err();
        assert_eq!(error, "line 2: the change would remove a comment");
    }
}
