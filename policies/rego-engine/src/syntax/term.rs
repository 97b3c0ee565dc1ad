//! Parses terms.

use super::tokens::{Parsed, Parser};
use super::{Collection, Term};
use crate::{Number, Value};

/// Operators and their functions, the loosest first.
const OPERATORS: [&[(&str, &str)]; 6] = [
    &[("in", "internal.member_2")],
    &[
        ("==", "equal"),
        ("!=", "neq"),
        ("<", "lt"),
        ("<=", "lte"),
        (">", "gt"),
        (">=", "gte"),
    ],
    &[("|", "or")],
    &[("&", "and")],
    &[("+", "plus"), ("-", "minus")],
    &[("*", "mul"), ("/", "div"), ("%", "rem")],
];

fn call(function: &str, arguments: Vec<Term>) -> Term {
    Term::Call(vec![function.to_owned()], arguments)
}

impl Parser<'_> {
    /// A term with operators, where a comma cannot end it: `key, value in collection` is one.
    pub fn expression(&mut self) -> Parsed<Term> {
        let first = self.item()?;
        if !(self.is_keyword("in") && self.takes(",")) {
            return Ok(first);
        }
        let value = self.relation()?;
        self.expect("in")?;
        let test = call("internal.member_3", vec![first, value, self.relation()?]);
        self.operations(test, 0)
    }

    /// A term with operators.
    pub fn item(&mut self) -> Parsed<Term> {
        let first = self.term()?;
        self.operations(first, 0)
    }

    /// A term with any operator but `in`.
    pub fn relation(&mut self) -> Parsed<Term> {
        let first = self.term()?;
        self.operations(first, 1)
    }

    /// The level and function of the operator that is next.
    pub fn operator(&self) -> Option<(usize, &'static str)> {
        let find = |(level, all): (usize, &&[(&str, &'static str)])| {
            Some((level, all.iter().find(|it| self.sees(it.0))?.1))
        };
        OPERATORS.iter().enumerate().find_map(find)
    }

    fn operations(&mut self, mut left: Term, loosest: usize) -> Parsed<Term> {
        while let Some((level, function)) = self.operator().filter(|it| it.0 >= loosest) {
            self.at += 1;
            let right = self.term()?;
            left = call(function, vec![left, self.operations(right, level + 1)?]);
        }
        Ok(left)
    }

    /// A term with no operator.
    pub fn term(&mut self) -> Parsed<Term> {
        self.nested(|this| {
            let start = this.start()?;
            this.postfix(start)
        })
    }

    fn start(&mut self) -> Parsed<Term> {
        if let Some(value) = self.peek().value.clone() {
            self.at += 1;
            return Ok(Term::Scalar(value));
        }
        for (word, value) in [
            ("null", Value::Null),
            ("true", true.into()),
            ("false", false.into()),
        ] {
            if self.takes(word) {
                return Ok(Term::Scalar(value));
            }
        }
        if self.takes("-") {
            return Ok(match self.term()? {
                Term::Scalar(Value::Number(number))
                    if let Some(negative) = Number::parse(&format!("-{number}")) =>
                {
                    Term::Scalar(negative.into())
                }
                other => call("minus", vec![Term::Scalar(0_i64.into()), other]),
            });
        }
        if self.takes("(") {
            let inner = self.expression()?;
            return self.expect(")").map(|()| inner);
        }
        if self.takes("[") {
            return self.collection(Collection::Array, "]");
        }
        if self.takes("{") {
            return self.collection(Collection::Object, "}");
        }
        let (word, next) = (self.peek(), self.ahead(1));
        let is_call = word.text == "contains" && next.text == "(";
        match word.is_word() && (is_call || !self.is_keyword(word.text)) {
            true => self.word().map(Term::name),
            false => self.unexpected("a term"),
        }
    }

    /// Each `.key` and `[key]` that follows.
    pub fn keys(&mut self) -> Parsed<Vec<Term>> {
        let mut keys = Vec::new();
        loop {
            if self.takes_attached(".") {
                keys.push(Term::Scalar(self.word()?.into()));
            } else if self.takes_attached("[") {
                keys.push(self.expression()?);
                self.expect("]")?;
            } else {
                return Ok(keys);
            }
        }
    }

    fn postfix(&mut self, start: Term) -> Parsed<Term> {
        let term = start.at(self.keys()?);
        let Some(function) = term.path().filter(|_| self.takes_attached("(")) else {
            return Ok(term);
        };
        let called = match self.list(")")? {
            arguments if arguments.is_empty() && function == ["set"] => {
                Term::Collection(Collection::Set, arguments)
            }
            arguments => Term::Call(function, arguments),
        };
        Ok(called.at(self.keys()?))
    }

    /// Terms with commas between them, and the symbol that closes them.
    pub fn list(&mut self, close: &str) -> Parsed<Vec<Term>> {
        self.rest_of_list(Vec::new(), false, close)
    }

    fn rest_of_list(
        &mut self,
        mut terms: Vec<Term>,
        has_keys: bool,
        close: &str,
    ) -> Parsed<Vec<Term>> {
        while (terms.is_empty() || self.takes(",")) && !self.sees(close) {
            terms.push(self.item()?);
            if has_keys {
                self.expect(":")?;
                terms.push(self.item()?);
            }
        }
        self.expect(close).map(|()| terms)
    }

    /// What follows an opening bracket: a collection or a comprehension.
    fn collection(&mut self, kind: Collection, close: &str) -> Parsed<Term> {
        if self.takes(close) {
            return Ok(Term::Collection(kind, Vec::new()));
        }
        let first = self.term()?;
        let kind = if kind == Collection::Object {
            Collection::Set
        } else {
            kind
        };
        self.after_head(kind, Vec::new(), first, close)
    }

    /// A `|` after the first term starts a body if it can, and is a union if not.
    fn after_head(
        &mut self,
        kind: Collection,
        mut terms: Vec<Term>,
        last: Term,
        close: &str,
    ) -> Parsed<Term> {
        let head = self
            .sees("|")
            .then(|| [&terms[..], std::slice::from_ref(&last)].concat());
        let plain = |this: &mut Self| {
            terms.push(this.operations(last, 0)?);
            if kind == Collection::Set && this.takes(":") {
                let value = this.term()?;
                return this.after_head(Collection::Object, terms, value, close);
            }
            Ok(Term::Collection(
                kind,
                this.rest_of_list(terms, kind == Collection::Object, close)?,
            ))
        };
        let Some(head) = head else {
            return plain(self);
        };
        let comprehension = |this: &mut Self| {
            this.expect("|")?;
            Ok(Term::Comprehension(kind, head, this.body(close)?))
        };
        self.either(comprehension, plain)
    }
}
