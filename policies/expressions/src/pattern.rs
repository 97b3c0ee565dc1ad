//! Regular expressions, in Go's syntax. Those written as constants are compiled once, at load.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use regex_automata::nfa::thompson::Compiler;
use regex_automata::nfa::thompson::pikevm::{Cache, PikeVM};
use regex_automata::util::captures::Captures;
use regex_automata::util::syntax;
use regex_syntax::ast::ClassAsciiKind;
use regex_syntax::hir::{Class, Hir, HirKind};

/// The most repeats that Go takes in `x{n}`.
const MOST_REPEATS: u32 = 1000;

pub struct Pattern(PikeVM, RefCell<Cache>);

thread_local! {
    // An engine's function is a plain pointer, with nowhere else to keep state.
    static COMPILED: RefCell<BTreeMap<String, Rc<Pattern>>> = const { RefCell::new(BTreeMap::new()) };
}

fn bad(cause: impl ToString) -> String {
    let cause = cause.to_string();
    format!(
        "bad pattern: {}",
        cause.rsplit("error: ").next().unwrap_or(&cause)
    )
}

fn parse(pattern: &str) -> Result<Hir, String> {
    syntax::parse_with(
        &translate(pattern).map_err(bad)?,
        &syntax::Config::new().octal(true),
    )
    .map_err(bad)
}

/// Compiles a pattern, unless that has been done.
pub fn prepare(pattern: &str) -> Result<Rc<Pattern>, String> {
    if let Some(known) = COMPILED.with_borrow(|all| all.get(pattern).cloned()) {
        return Ok(known);
    }
    let automaton = Compiler::new().build_from_hir(&parse(pattern)?);
    let machine = automaton.and_then(PikeVM::new_from_nfa).map_err(bad)?;
    let cache = machine.create_cache().into();
    let compiled = Rc::new(Pattern(machine, cache));
    COMPILED.with_borrow_mut(|all| all.insert(pattern.to_owned(), Rc::clone(&compiled)));
    Ok(compiled)
}

impl Pattern {
    pub fn is_match(&self, text: &str) -> bool {
        self.0.is_match(&mut self.1.borrow_mut(), text)
    }

    /// Where each match is.
    pub fn ranges(&self, text: &str, most: usize) -> Vec<std::ops::Range<usize>> {
        let mut cache = self.1.borrow_mut();
        self.0
            .find_iter(&mut cache, text)
            .take(most)
            .map(|it| it.range())
            .collect()
    }

    pub fn find<'t>(&self, text: &'t str, most: usize) -> Vec<&'t str> {
        self.ranges(text, most)
            .into_iter()
            .map(|it| &text[it])
            .collect()
    }

    fn captures(&self, text: &str, most: usize) -> Vec<Captures> {
        self.0
            .captures_iter(&mut self.1.borrow_mut(), text)
            .take(most)
            .collect()
    }

    /// Each match, and then its groups. A group that took no part is empty.
    pub fn groups<'t>(&self, text: &'t str, most: usize) -> Vec<Vec<&'t str>> {
        let texts = |found: Captures| {
            found
                .iter()
                .map(|span| span.map_or("", |it| &text[it.range()]))
                .collect()
        };
        self.captures(text, most).into_iter().map(texts).collect()
    }

    /// Replaces each match. In the `template`, `$1` and `${name}` are groups.
    pub fn replace(&self, text: &str, template: &str) -> String {
        let (mut replaced, mut end) = (String::new(), 0);
        for found in self.captures(text, usize::MAX) {
            let whole = found.get_match().map_or(end..end, |it| it.range());
            replaced += &text[end..whole.start];
            found.interpolate_string_into(text, template, &mut replaced);
            end = whole.end;
        }
        replaced + &text[end..]
    }
}

/// A text that the pattern matches. `pick` chooses a number below its argument.
pub fn example(pattern: &str, pick: &mut dyn FnMut(u32) -> u32) -> Result<String, String> {
    let mut text = String::new();
    spell(&parse(pattern)?, pick, &mut text);
    Ok(text)
}

fn spell(pattern: &Hir, pick: &mut dyn FnMut(u32) -> u32, text: &mut String) {
    const OPEN_ENDED: u32 = 16;
    match pattern.kind() {
        HirKind::Literal(bytes) => *text += &String::from_utf8_lossy(&bytes.0),
        HirKind::Class(Class::Unicode(class)) => {
            let all = || class.iter().flat_map(|it| it.start()..=it.end());
            let printable = Vec::from_iter(
                all()
                    .take_while(char::is_ascii)
                    .filter(|it| !it.is_control()),
            );
            let chosen = printable.get(pick(printable.len().max(1) as u32) as usize);
            text.extend(chosen.copied().or(all().next()));
        }
        HirKind::Repetition(it) => {
            let more = it.max.map_or(OPEN_ENDED, |most| most - it.min);
            (0..it.min + pick(more + 1)).for_each(|_| spell(&it.sub, pick, text));
        }
        HirKind::Capture(group) => spell(&group.sub, pick, text),
        HirKind::Concat(parts) => parts.iter().for_each(|it| spell(it, pick, text)),
        HirKind::Alternation(all) => spell(&all[pick(all.len() as u32) as usize], pick, text),
        HirKind::Empty | HirKind::Look(_) | HirKind::Class(Class::Bytes(_)) => {}
    }
}

/// Rewrites what Go reads differently: its classes such as `\d` are ASCII, a class has
/// no operators or nesting, a brace that starts no repeat stands for itself, and groups may share a name.
fn translate(pattern: &str) -> Result<String, &'static str> {
    let (mut out, mut rest) = (String::new(), pattern);
    let mut names = BTreeSet::new();
    // Where the present class's items start in `out`, and whether the last was a range's `-`.
    let (mut class, mut range) = (None::<usize>, Range::Closed);
    while let Some(c) = rest.chars().next() {
        if class.is_none() {
            refuse_foreign(rest)?;
        }
        rest = &rest[c.len_utf8()..];
        let (before, mut is_single) = (range, true);
        match (c, class) {
            ('\\', _) => (rest, is_single) = escape(rest, class.is_some(), &mut out)?,
            ('[', None) => {
                out += if rest.starts_with('^') { "[^" } else { "[" };
                (rest, class, is_single) = (
                    rest.strip_prefix('^').unwrap_or(rest),
                    Some(out.len()),
                    false,
                );
            }
            ('[', Some(_)) if rest.starts_with(':') && rest.contains(":]") => {
                let (name, after) = rest.split_once(":]").unwrap_or_default();
                let name = name.strip_prefix(':').unwrap_or(name);
                if ClassAsciiKind::from_name(name.strip_prefix('^').unwrap_or(name)).is_none() {
                    return Err("there is no class of that name");
                }
                out += &format!("[:{name}:]");
                (rest, is_single) = (after, false);
            }
            (']', Some(start)) if out.len() > start => {
                out.push(']');
                class = None;
            }
            ('-', Some(_)) if before == Range::MayStart && !rest.starts_with(']') => {
                out.push('-');
                range = Range::Open;
                continue;
            }
            ('[' | ']' | '&' | '~' | '-' | '^', Some(_)) => literal(c, &mut out),
            ('(', None)
                if let Some((name, after)) = group_name(rest)
                    && !names.insert(name) =>
            {
                out.push('(');
                rest = after;
            }
            ('{', None) if !is_repeat(rest)? => literal(c, &mut out),
            _ => out.push(c),
        }
        range = if is_single && before != Range::Open {
            Range::MayStart
        } else {
            Range::Closed
        };
    }
    Ok(out)
}

/// The name in a leading `?P<name>` or `?<name>`, and what follows that.
fn group_name(text: &str) -> Option<(&str, &str)> {
    (text.strip_prefix("?P<").or(text.strip_prefix("?<")))?.split_once('>')
}

/// Refuses a start that only other dialects take: a repeat of a repeat, or an unknown flag.
fn refuse_foreign(text: &str) -> Result<(), &'static str> {
    if let Some(flags) = text.strip_prefix("(?") {
        let rest = flags.trim_start_matches(['i', 'm', 's', 'U', '-']);
        return match rest.starts_with([')', ':']) || flags.starts_with(['P', '<']) {
            true => Ok(()),
            false => Err("after `(?` come a name, or the flags i, m, s and U"),
        };
    }
    match after_repeat(text).and_then(|it| after_repeat(it.strip_prefix('?').unwrap_or(it))) {
        Some(_) => Err("a repeat cannot follow another"),
        None => Ok(()),
    }
}

fn after_repeat(text: &str) -> Option<&str> {
    let counted = || {
        let counts = text
            .strip_prefix('{')
            .filter(|it| is_repeat(it) == Ok(true))?;
        Some(counts.split_once('}')?.1)
    };
    text.strip_prefix(['*', '+', '?']).or_else(counted)
}

/// Where a class stands with respect to `a-z`.
#[derive(Clone, Copy, PartialEq)]
enum Range {
    Closed,
    MayStart,
    Open,
}

fn literal(c: char, out: &mut String) {
    *out += &format!("\\x{{{:x}}}", u32::from(c));
}

/// Translates what follows a backslash. Gives the rest, and whether it was one character.
fn escape<'a>(
    text: &'a str,
    is_in_class: bool,
    out: &mut String,
) -> Result<(&'a str, bool), &'static str> {
    let c = text.chars().next().ok_or("it ends in a backslash")?;
    let rest = &text[c.len_utf8()..];
    let negation = if c.is_ascii_uppercase() { "^" } else { "" };
    match c {
        'd' | 'D' => *out += &format!("[{negation}0-9]"),
        'w' | 'W' => *out += &format!("[{negation}0-9A-Za-z_]"),
        's' | 'S' => *out += &format!("[{negation}\\t\\n\\f\\r ]"),
        'b' | 'B' if !is_in_class => *out += &format!("(?-u:\\{c})"),
        'Q' if !is_in_class => {
            let (quoted, rest) = rest.split_once("\\E").unwrap_or((rest, ""));
            quoted.chars().for_each(|c| literal(c, out));
            return Ok((rest, false));
        }
        'p' | 'P' | 'x' if rest.starts_with('{') => {
            let (name, rest) = rest[1..].split_once('}').ok_or("a `{` is not closed")?;
            *out += &match name.strip_prefix('^') {
                Some(name) => format!("\\{}{{{name}}}", if c == 'p' { 'P' } else { 'p' }),
                None => format!("\\{c}{{{name}}}"),
            };
            return Ok((rest, c == 'x'));
        }
        'u' | 'U' => return Err("write a code point as \\x{…}"),
        '1'..='9' if !rest.starts_with(|next| ('0'..='7').contains(&next)) => {
            return Err("there are no backreferences");
        }
        _ if c.is_ascii_alphanumeric() => out.extend(['\\', c]),
        _ => literal(c, out),
    }
    Ok((rest, !"dDwWsS".contains(c)))
}

/// Whether `n}`, `n,}` or `n,m}` follows.
fn is_repeat(text: &str) -> Result<bool, &'static str> {
    let Some((counts, _)) = text.split_once('}') else {
        return Ok(false);
    };
    let (least, most) = counts.split_once(',').unwrap_or((counts, ""));
    let is_digits = |text: &str| {
        text.bytes().all(|byte| byte.is_ascii_digit()) && (text == "0" || !text.starts_with('0'))
    };
    if least.is_empty() || !is_digits(least) || !is_digits(most) {
        return Ok(false);
    }
    let fits =
        |count: &str| count.is_empty() || count.parse().is_ok_and(|it: u32| it <= MOST_REPEATS);
    (fits(least) && fits(most))
        .then_some(true)
        .ok_or("it repeats over 1,000 times")
}
