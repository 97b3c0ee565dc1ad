use serde_json::json;

use super::*;

fn one(text: &str) -> Document {
    let (mut documents, error) = read(text);
    assert!(error.is_none(), "{error:?}");
    assert_eq!(documents.len(), 1);
    documents.remove(0)
}

fn refusal(text: &str) -> String {
    parse(text).unwrap_err().to_string()
}

#[test]
fn scalars_mean_what_they_mean_to_kubectl() {
    for (text, expected) in [
        (
            "[yes, Yes, YES, y, n, on, off, yEs]",
            json!([true, true, true, true, false, true, false, "yEs"]),
        ),
        (
            "[0644, 0o644, 0x1F, 1_000, 1e3, 08, -0b11, .5]",
            json!([420, 420, 31, 1000, 1000, 8, -3, 0.5]),
        ),
        (
            "[1:30, 2001-12-14, 1e999, +inf, 0x, 1.2.3]",
            json!(["1:30", "2001-12-14", "1e999", "+inf", "0x", "1.2.3"]),
        ),
        (
            "[!!str 1, !!int '2', 'on', ~, !!binary aGk=]",
            json!(["1", 2, "on", null, "hi"]),
        ),
        (
            "[18446744073709551615, -9223372036854775808]",
            json!([u64::MAX, i64::MIN]),
        ),
        (
            "{on: a, 0x10: b, c: }",
            json!({"true": "a", "16": "b", "c": null}),
        ),
    ] {
        assert_eq!(one(text).value, expected, "{text}");
    }
}

#[test]
fn the_last_duplicate_wins_and_is_reported() {
    for text in ["a: 1\na: 2", "{\"a\": 1,\n\"a\": 2}"] {
        let document = one(text);
        assert_eq!(document.value, json!({"a": 2}));
        let [duplicate] = &document.duplicates[..] else {
            panic!("{document:?}")
        };
        assert_eq!((duplicate.earlier_line, duplicate.span.line), (1, 2));
    }
}

#[test]
fn a_merge_replaces_only_what_comes_before_it() {
    let document = one(
        "b: &b {p: base}\nc: {<<: *b, p: mine}\nd: {p: mine, <<: *b}\ne: {<<: [*b, {p: other}]}",
    );
    let values = ["c", "d", "e"].map(|key| document.value[key]["p"].clone());
    assert_eq!(values, ["mine", "base", "base"]);
    assert_eq!(document.duplicates, []);
    assert_eq!(document.source.locate("/d/p").head().line, 1);
}

#[test]
fn many_aliases_are_read_and_expansion_is_refused() {
    let many = format!("a: &a {{k: v}}\nb: [{}]", "*a, ".repeat(150));
    assert_eq!(one(&many).value["b"][149], json!({"k": "v"}));

    let nested: String = (1..10)
        .map(|n| format!("l{n}: &l{n} [{}]\n", format!("*l{}, ", n - 1).repeat(9)))
        .collect();
    assert!(refusal(&format!("l0: &l0 x\n{nested}")).contains("aliases expand"));
    let wide = format!(
        "a: &a {}\nb: [{}]",
        "x".repeat(100_000),
        "*a, ".repeat(1000)
    );
    assert!(refusal(&wide).contains("aliases expand"));
    assert!(refusal("a: &a [*a]").contains("contains it"));
}

#[test]
fn depth_and_size_are_limited() {
    let nest =
        |depth: usize, inner: &str| format!("{}{inner}{}", "[".repeat(depth), "]".repeat(depth));
    assert!(parse(&nest(100, "")).is_ok());
    for text in [
        nest(101, ""),
        nest(100_000, ""),
        format!("{{\"a\":{}}}", nest(100_000, "")),
        format!("a: &a {}\nb: {}", nest(60, ""), nest(60, "*a")),
    ] {
        assert!(refusal(&text).contains("100 levels"));
    }
    assert!(matches!(
        load(std::io::repeat(b' ')),
        Err(Problem::TooLarge)
    ));
}

#[test]
fn streams_and_lists_are_flattened() {
    for text in [
        "# only a comment\n---\na: 1\r\n---\r\n---\nb: 2\n",
        "{\"a\": 1}{\"b\": 2.0}\n",
        "{\"a\": 1}\n---\n{b: 2}",
        "kind: List\nitems:\n- a: 1\n- {kind: List, items: [{b: 2}]}\n- kind: List",
    ] {
        assert_eq!(
            parse(text).unwrap(),
            [json!({"a": 1}), json!({"b": 2})],
            "{text}"
        );
    }
    let pod = one("apiVersion: v1\nkind: PodList\nitems:\n- spec: {}");
    assert_eq!(
        pod.value,
        json!({"apiVersion": "v1", "kind": "Pod", "spec": {}})
    );
    assert_eq!(pod.source.span().line, 4);
}

#[test]
fn an_error_keeps_the_documents_before_it() {
    for text in ["a: 1\n---\nb: ]\n", "{\"a\": 1}\n\n{\"b\": ]"] {
        let (documents, error) = read(text);
        assert_eq!((documents.len(), error.unwrap().line), (1, 3), "{text}");
    }
}

#[test]
fn encodings_are_told_by_their_mark() {
    let units = || "\u{feff}a: é😀".encode_utf16();
    for bytes in [
        "\u{feff}a: é😀".into(),
        units().flat_map(u16::to_le_bytes).collect(),
        units().flat_map(u16::to_be_bytes).collect(),
    ] {
        assert_eq!(decode(bytes).unwrap(), "a: é😀");
    }
    assert!(matches!(
        decode(vec![0xFF, 0xFE, 0]),
        Err(Problem::Encoding)
    ));
    assert!(matches!(decode(vec![b'a', 0xFF]), Err(Problem::Encoding)));
}

#[test]
fn fields_are_found_in_the_text() {
    for text in [
        "é: 1\nlist:\n- a/b: \"x\"\n# end\n",
        "{\"é\\\"\": 1,\n\"list\": [{\n  \"a/b\": \"x\"}]}",
    ] {
        let source = one(text).source;
        let found = source.locate("/list/0/a~1b");
        assert_eq!(
            (found.head().line, found.head().column, found.exact),
            (3, 3, true)
        );
        assert_eq!(&text[found.value.range()], "\"x\"");
        let ancestor = source.locate("/list/7/name");
        assert_eq!((ancestor.head().line, ancestor.exact), (2, false));
        assert!(!text[ancestor.value.range()].contains('#'));
        assert_eq!((source.span().line, source.span().column), (1, 1));
    }
}
