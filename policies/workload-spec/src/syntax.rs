//! The forms of name that Kubernetes accepts.

use usher_sdk::prelude::*;

/// A form of name, and how to describe it to someone who got it wrong.
pub struct Syntax {
    pub accepts: fn(&str) -> bool,
    wanted: &'static str,
}

pub const DNS_LABEL: Syntax = Syntax {
    accepts: |text| text.len() <= 63 && is_dns_word(text),
    wanted: "use at most 63 lower-case letters, digits and '-', with a letter or digit at each end",
};

pub const DNS_SUBDOMAIN: Syntax = Syntax {
    accepts: |text| text.len() <= 253 && text.split('.').all(is_dns_word),
    wanted: "use at most 253 lower-case letters, digits, '-' and '.', with a letter or digit at \
        each end and on both sides of a '.'",
};

pub const QUALIFIED_NAME: Syntax = Syntax {
    accepts: |text| match text.split_once('/') {
        Some((prefix, name)) => (DNS_SUBDOMAIN.accepts)(prefix) && is_label_word(name),
        None => is_label_word(text),
    },
    wanted: "use at most 63 letters, digits, '-', '_' and '.', with a letter or digit at each \
        end, after an optional prefix such as example.com/",
};

pub const ANNOTATION_KEY: Syntax = Syntax {
    accepts: |text| (QUALIFIED_NAME.accepts)(&text.to_ascii_lowercase()),
    ..QUALIFIED_NAME
};

pub const LABEL_VALUE: Syntax = Syntax {
    accepts: |text| text.is_empty() || is_label_word(text),
    wanted: "use at most 63 letters, digits, '-', '_' and '.', with a letter or digit at each end",
};

pub const PORT_NAME: Syntax = Syntax {
    accepts: |text| {
        let has_letter = text.bytes().any(|byte| byte.is_ascii_lowercase());
        text.len() <= 15 && is_dns_word(text) && has_letter && !text.contains("--")
    },
    wanted: "use at most 15 lower-case letters, digits and single inner '-', with at least one letter",
};

impl Syntax {
    /// The message for `text`, which was meant to be a `noun`.
    pub fn complaint(&self, noun: &str, text: &str) -> String {
        format!("{} is not a valid {noun}: {}", quoted(text), self.wanted)
    }

    /// Denies the value at `node` unless it has this form. Absent counts as empty.
    pub fn check(&self, rule: &str, noun: &str, node: Node, reply: &mut Reply) {
        if check_string(rule, noun, node, reply) && !(self.accepts)(node.text()) {
            reply.deny(rule, node, self.complaint(noun, node.text()));
        }
    }
}

/// Denies a value that is there but is no string, as YAML makes of `1.0` or `no`.
pub fn check_string(rule: &str, noun: &str, node: Node, reply: &mut Reply) -> bool {
    let fine = !node.exists() || node.as_str().is_some();
    if !fine {
        reply.deny(
            rule,
            node,
            format!("the {noun} must be a string: put it in quotes"),
        );
    }
    fine
}

/// A user's text for a message: quoted, escaped, and cut if it is very long.
pub fn quoted(text: &str) -> String {
    match text.char_indices().nth(80) {
        Some((end, _)) => format!("{}… ({} bytes)", json!(text[..end]), text.len()),
        None => json!(text).to_string(),
    }
}

fn is_dns_word(text: &str) -> bool {
    is_word(text, b"-") && !text.bytes().any(|byte| byte.is_ascii_uppercase())
}

fn is_label_word(text: &str) -> bool {
    text.len() <= 63 && is_word(text, b"-_.")
}

/// Letters and digits, with `inner` allowed anywhere but at the ends.
fn is_word(text: &str, inner: &[u8]) -> bool {
    let bytes = text.as_bytes();
    let ends = [bytes.first(), bytes.last()];
    ends.iter()
        .all(|end| end.is_some_and(u8::is_ascii_alphanumeric))
        && (bytes.iter()).all(|byte| byte.is_ascii_alphanumeric() || inner.contains(byte))
}
