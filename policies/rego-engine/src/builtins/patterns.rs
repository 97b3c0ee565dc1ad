//! Regular expressions, globs and networks.

use std::net::IpAddr;
use std::rc::Rc;

use ipnet::IpNet;
use usher_expressions::pattern::{Pattern, prepare};

use super::strings::count;
use super::{int, texts};
use crate::Value::{self, Array, Null, Str};

builtins! {
    "regex.match" (Str(pattern), Str(text)) => regex(pattern)?.is_match(text),
    "re_match" (Str(pattern), Str(text)) => regex(pattern)?.is_match(text),
    "regex.is_valid" (it) => it.as_str().and_then(regex).is_some(),
    "regex.find_n" (Str(pattern), Str(text), most) => Value::array(regex(pattern)?.find(text, count(int(most)?))),
    "regex.find_all_string_submatch_n" (Str(pattern), Str(text), most) => Value::array(regex(pattern)?.groups(text, count(int(most)?)).into_iter().map(Value::array)),
    "regex.replace" (Str(text), Str(pattern), Str(template)) => regex(pattern)?.replace(text, template),
    "regex.split" (Str(pattern), Str(text)) => Value::array(split(pattern, text)?),
    "glob.match" (Str(glob), separators, Str(text)) => regex(&translate(glob, separators)?)?.is_match(text) || has_ends_of(glob, separators, text),
    "glob.quote_meta" (Str(text)) => String::from_iter(text.chars().flat_map(|c| r"*?\[]{}".contains(c).then_some('\\').into_iter().chain([c]))),
    "net.cidr_is_valid" (it) => it.as_str().and_then(network).is_some(),
    "net.cidr_contains" (Str(outer), Str(inner)) => network(outer)?.contains(&address(inner).or_else(|| network(inner))?),
    "net.cidr_overlap" (Str(outer), Str(inner)) => network(outer)?.contains(&address(inner).or_else(|| network(inner))?),
    "net.cidr_intersects" (Str(a), Str(b)) => network(a).zip(network(b)).map(|(a, b)| a.contains(&b) || b.contains(&a))?,
}

fn regex(pattern: &str) -> Option<Rc<Pattern>> {
    prepare(pattern).ok()
}

fn address(text: &str) -> Option<IpNet> {
    Some(text.parse::<IpAddr>().ok()?.to_canonical().into())
}

/// As in Go, `::ffff:10.0.0.0/104` is `10.0.0.0/8`.
fn network(text: &str) -> Option<IpNet> {
    let (address, length) = text.split_once('/').filter(|it| !it.1.starts_with('+'))?;
    let written = IpNet::new(address.parse().ok()?, length.parse().ok()?).ok()?;
    let host_bits = written.max_prefix_len() - written.prefix_len();
    match written.network().to_canonical() {
        first @ IpAddr::V4(_) => IpNet::new(first, 32_u8.checked_sub(host_bits)?).ok(),
        IpAddr::V6(_) => Some(written.trunc()),
    }
}

/// An empty match at either end makes no empty part.
fn split<'a>(pattern: &str, text: &'a str) -> Option<Vec<&'a str>> {
    let (mut parts, mut start, mut end) = (Vec::new(), 0, 0);
    for found in regex(pattern)?.ranges(text, usize::MAX) {
        end = found.start;
        parts.extend((found.end != 0).then(|| &text[start..end]));
        start = found.end;
    }
    parts.extend(
        (end != text.len() || text.is_empty() && !pattern.is_empty()).then(|| &text[start..]),
    );
    Some(parts)
}

/// In OPA, the two ends of `a/**/b` may overlap, so that it matches `a/b`. With no separators, `*` is `**`.
fn has_ends_of(glob: &str, separators: &Value, text: &str) -> bool {
    let is_plain = |part: &str| !part.contains(['*', '?', '\\', '[', '{']);
    let single = || glob.split_once('*').filter(|_| matches!(separators, Null));
    (glob.split_once("**").or_else(single)).is_some_and(|(start, end)| {
        is_plain(start) && is_plain(end) && text.starts_with(start) && text.ends_with(end)
    })
}

/// The regular expression of a glob, in which `*` and `?` stop at the separators.
fn translate(glob: &str, separators: &Value) -> Option<String> {
    let literal = |c: char| format!("\\x{{{:x}}}", c as u32);
    let any = match separators {
        Null => ".".to_owned(),
        Array(all) if all.is_empty() => "[^.]".to_owned(),
        Array(_) => {
            let all =
                texts(separators).filter(|all| all.iter().all(|it| it.chars().count() == 1))?;
            format!(
                "[^{}]",
                String::from_iter(all.concat().chars().map(literal))
            )
        }
        _ => return None,
    };
    let (mut pattern, mut depth, mut chars) =
        ("(?s)^(?:".to_owned(), 0_usize, glob.chars().peekable());
    while let Some(c) = chars.next() {
        pattern += &match c {
            '*' if chars.next_if_eq(&'*').is_some() => ".*".to_owned(),
            '*' => format!("{any}*"),
            '?' => any.clone(),
            '\\' => chars.next().map(literal).unwrap_or_default(),
            '{' => {
                depth += 1;
                "(?:".to_owned()
            }
            '}' if depth > 0 => {
                depth -= 1;
                ")".to_owned()
            }
            ',' if depth > 0 => "|".to_owned(),
            '[' => {
                let not = chars.next_if_eq(&'!').map_or("", |_| "^");
                let listed = Vec::from_iter(std::iter::from_fn(|| chars.next_if(|c| *c != ']')));
                chars.next()?;
                match listed[..] {
                    [from, '-', to] => format!("[{not}{}-{}]", literal(from), literal(to)),
                    [] | [_, '-', ..] => return None,
                    _ => format!(
                        "[{not}{}]",
                        String::from_iter(listed.into_iter().filter(|c| *c != '\\').map(literal))
                    ),
                }
            }
            c => literal(c),
        };
    }
    Some(pattern + &")".repeat(depth + 1) + "$")
}
