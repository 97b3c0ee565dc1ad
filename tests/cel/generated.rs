//! Expressions that nobody wrote: each parser on awkward text, and seeded random trees.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

/// Expressions in which `@` stands for a text, and the texts to try, between bars.
const PARSERS: [(&[&str], &str); 10] = [
    (
        &[
            "isQuantity(@)",
            "[quantity(@).isInteger(), quantity(@).isGreaterThan(quantity('1'))]",
            "string(quantity(@).asApproximateFloat())",
        ],
        "1|2000m|1.5Gi|1Gi|1.0|1.5k|100m|0|-0|+1|1e3|1E3|1e-3|.5|5.|.|+|1 |1K|1ki|1e|1Ei|999Ti|1.1n|0.0000000001|9223372036854775807|100000000000000000|1e18|1e19|01|1Mi1||Mi|1_000|0x10|1.2.3|1e+2",
    ),
    (
        &[
            "string(duration(@))",
            "[duration(@).getHours(), duration(@).getMinutes(), duration(@).getSeconds(), duration(@).getMilliseconds()]",
        ],
        "1h30m|-1.5s|0|+0|1|1d|.5s|5.s|.s|1µs|1us1ns|2562047h|2562048h|1h-5m||1 s|1.000000001s|100ms",
    ),
    (
        &["string(timestamp(@))"],
        "2024-02-29T12:00:00Z|2023-02-29T12:00:00Z|2024-01-01t00:00:00z|2024-01-01T1:02:03Z|2024-01-01T24:00:00Z|2024-01-01T23:59:60Z|2024-01-01T00:00:00,5Z|2024-01-01T00:00:00.1234567891+05:30|2024-01-01|2024-01-01T00:00:00|0000-01-01T00:00:00Z|9999-12-31T23:59:59Z|2024-01-01T00:00:00-00:00|2024-01-01T00:00:00+0100|2024-01-01T00:00:00.Z",
    ),
    (
        &[
            "['2024-03-10T07:30:00Z', '2024-12-31T23:59:59Z'].map(t, timestamp(t)).map(t, [t.getFullYear(@), t.getMonth(@), t.getDate(@), t.getDayOfMonth(@), t.getDayOfWeek(@), t.getHours(@), t.getMinutes(@)])",
        ],
        "UTC|America/New_York|Asia/Kathmandu|+05:30|-00:30|5:0|europe/paris|Nowhere||+1",
    ),
    (
        &[
            "isURL(@)",
            "[url(@).getScheme(), url(@).getHost(), url(@).getHostname(), url(@).getPort(), url(@).getEscapedPath()]",
            "url(@).getQuery()",
        ],
        "https://a.example:80/x y?k=1&k=2&e#f|/path|../up|a.example|HTTP://A.example|https://[::1]:443/|https://[::1|https://a:b/|https://a:/|https://u:p@a/|https://a b/|mailto:a@b|//a/b|///a|https://a/%zz|https://a/%2Fé|https://a/%2F?a=%zz&b=+&c;d|https://a#f|https://a/#%zz|*||:a|https:|https://|https://é.example/(x)|https://a%41/|1http://a",
    ),
    (
        &[
            "isIP(@)",
            "ip.isCanonical(@)",
            "[ip(@)].map(a, [dyn(string(a)), dyn(a.family()), dyn([a.isUnspecified(), a.isLoopback(), a.isLinkLocalMulticast(), a.isLinkLocalUnicast(), a.isGlobalUnicast()])])",
        ],
        "10.0.0.1|010.0.0.1|1.2.3|256.0.0.1|0.0.0.0|127.1.2.3|224.0.0.9|169.254.1.1|255.255.255.255|::|::1|FE80::1|fe80::1%eth0|ff02::1|::ffff:1.2.3.4|::1.2.3.4|2001:db8:0:0:1:0:0:1|1:2:3:4:5:6:7::|",
    ),
    (
        &[
            "isCIDR(@)",
            "[string(cidr(@)), string(cidr(@).masked()), string(cidr(@).ip()), string(cidr(@).prefixLength())]",
            "cidr('10.0.0.0/8').containsCIDR(@)",
        ],
        "10.1.2.3/8|10.1.0.0/16|0.0.0.0/0|10.0.0.1/32|10.0.0.0/33|10.0.0.0/08|10.0.0.0/+8|10.0.0.0|2001:db8::1/32|::ffff:1.2.3.4/120",
    ),
    (
        &[
            "[isSemver(@), isSemver(@, true)]",
            "[semver(@, true)].map(v, [v.major(), v.minor(), v.patch(), v.compareTo(semver('1.2.3'))])",
        ],
        "1.2.3|v1.2.3|1.2|1|01.02.03|1.2.3-rc.1|1.2.3-01|1.2.3+b.01|1.2-rc|1.2.3.4|1.2.3-|| 1.2.3|1.00.0-a|v",
    ),
    (
        &[
            "['dns1123Label', 'dns1123Subdomain', 'dns1035Label', 'dns1123LabelPrefix', 'dns1123SubdomainPrefix', 'dns1035LabelPrefix', 'qualifiedName', 'labelValue', 'uri', 'uuid', 'byte', 'date', 'datetime'].map(f, format.named(f).value().validate(@).orValue([]).size())",
        ],
        "web|1web|web-|-|A_-|a.b|a.b/C_d|/a|a/|a/b/c||aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaA|aGk=|aGk|123e4567-e89b-12d3-a456-426614174000|123E4567E89B12D3A456426614174000|2024-02-30|2024-02-29|2024-02-29T10:00:00Z|2024-02-29t10:00:00.5+01:00|2024-02-29T24:00:00Z",
    ),
    (
        &["int(@)", "uint(@)", "string(double(@))", "bool(@)"],
        "1|-1|+1|1.0|1e3| 1|0x10|1_0|1__0|_1|1e999|inf|-Infinity|NaN|+nan|.5|T|true|tRUE||9223372036854775808",
    ),
];

pub fn of_tricky_text() -> impl Iterator<Item = String> {
    PARSERS.iter().flat_map(|(forms, texts)| {
        // Through a list, so that no text is refused as a bad literal.
        let with = |text| {
            forms
                .iter()
                .map(move |form| form.replace('@', &format!("['{text}'][0]")))
        };
        texts.split('|').flat_map(with)
    })
}

const LEAVES: &str = "object.spec.keep|object.spec.ratio|object.spec.target|object.spec.city|object.spec.on|\
    object.spec.zones|object.spec.numbers|object.spec.mixed|object.spec.empty|object.spec.tags|object.spec.missing|\
    0|1|2|-1|7u|2.5|''|'a'|'Ü'|'eu'|'env'|' a,b '|true|false|null";

/// In each, `A`, `B` and `C` stand for expressions.
const FORMS: [&str; 44] = [
    "A + B",
    "A - B",
    "A * B",
    "A / B",
    "A % B",
    "-A",
    "!A",
    "A == B",
    "A != B",
    "A < B",
    "A >= B",
    "A in B",
    "A && B",
    "A || B",
    "A ? B : C",
    "A[B]",
    "A[?B].orValue(C)",
    "has(A.env)",
    "A.?env.orValue(B)",
    "[A, B]",
    "{'env': A}",
    "size(A)",
    "type(A)",
    "string(A)",
    "int(A)",
    "double(A)",
    "A.exists(x, x == B)",
    "A.all(x, x != B)",
    "[A, B].map(x, [x])",
    "[A, B].filter(x, x == C)",
    "string(A).contains(string(B))",
    "string(A).split(string(B))",
    "string(A).split('', size(B) - 1)",
    "string(A).replace(string(B), '-', size(C) - 1)",
    "string(A).indexOf(string(B))",
    "string(A).lastIndexOf(string(B))",
    "string(A).indexOf('', int(B))",
    "string(A).lastIndexOf('R', int(B))",
    "string(A).substring(int(B))",
    "string(A).substring(int(B), int(C))",
    "string(A).charAt(int(B))",
    "string(A).lowerAscii().trim()",
    "[A, B].indexOf(C)",
    "[A, B].max()",
];

/// Every operand is `dyn`, so that the type checker takes most of them and the evaluator decides.
pub fn random(count: usize) -> Vec<String> {
    let leaf = select(Vec::from_iter(LEAVES.split('|').map(str::to_owned)));
    let tree = leaf.prop_recursive(2, 6, 3, |inner| {
        (select(&FORMS), [inner.clone(), inner.clone(), inner]).prop_map(|(form, operands)| {
            let fill = |(at, c): (usize, char)| match "ABC".find(c) {
                Some(which) if !form[..at].ends_with("lower") => {
                    format!("dyn({})", operands[which])
                }
                _ => c.to_string(),
            };
            form.char_indices().map(fill).collect()
        })
    });
    let mut runner = TestRunner::deterministic();
    let all = std::iter::repeat_with(|| tree.new_tree(&mut runner).expect("a tree").current());
    all.filter(|it| it.contains("dyn(")).take(count).collect()
}
