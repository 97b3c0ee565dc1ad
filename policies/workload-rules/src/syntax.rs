//! The forms of name that Kubernetes accepts.

use usher_sdk::label;
use usher_sdk::prelude::*;

/// A form of name, and how to describe it to someone who got it wrong.
pub struct Syntax {
    pub accepts: fn(&str) -> bool,
    pub wanted: &'static str,
}

pub const DNS_LABEL: Syntax = Syntax {
    accepts: label::is_dns_label,
    wanted: "use at most 63 lower-case letters, digits and '-', with a letter or digit at each end",
};

pub const DNS_SUBDOMAIN: Syntax = Syntax {
    accepts: label::is_subdomain,
    wanted: "use at most 253 lower-case letters, digits, '-' and '.', with a letter or digit at \
        each end and on both sides of a '.'",
};

pub const QUALIFIED_NAME: Syntax = Syntax {
    accepts: label::is_key,
    wanted: "use at most 63 letters, digits, '-', '_' and '.', with a letter or digit at each \
        end, after an optional prefix such as example.com/",
};

pub const ANNOTATION_KEY: Syntax = Syntax {
    accepts: |text| (QUALIFIED_NAME.accepts)(&text.to_ascii_lowercase()),
    ..QUALIFIED_NAME
};

pub const LABEL_VALUE: Syntax = Syntax {
    accepts: label::is_value,
    wanted: "use at most 63 letters, digits, '-', '_' and '.', with a letter or digit at each end",
};

pub const PORT_NAME: Syntax = Syntax {
    accepts: |text| {
        let has_letter = text.bytes().any(|byte| byte.is_ascii_lowercase());
        text.len() <= 15 && label::is_dns_label(text) && has_letter && !text.contains("--")
    },
    wanted: "use at most 15 lower-case letters, digits and single inner '-', with at least one letter",
};

pub const LETTER_LABEL: Syntax = Syntax {
    accepts: |text| label::is_dns_label(text) && text.starts_with(|c: char| c.is_ascii_lowercase()),
    wanted: "use at most 63 lower-case letters, digits and '-', from a letter to a letter or digit",
};

pub const PATH_SEGMENT: Syntax = Syntax {
    accepts: |text| !matches!(text, "." | "..") && !text.contains(['/', '%']),
    wanted: "use a name without '/' or '%', other than '.' and '..'",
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
