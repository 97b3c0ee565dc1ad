//! Parses a module, its rules and their bodies.

use super::tokens::{FUTURE_KEYWORDS, Parsed, Parser};
use super::{Literal, Module, Rule, Statement, Term, Version};

const TRUE: Term = Term::Scalar(crate::Value::Bool(true));

pub(crate) fn parse(source: &str, mut version: Version) -> Parsed<Module> {
    let mut parser = Parser::new(source)?;
    if version == Version::V1 {
        parser.keywords.extend(FUTURE_KEYWORDS);
    }
    parser.expect("package")?;
    let mut module = Module {
        package: parser.path()?,
        imports: Vec::new(),
        rules: Vec::new(),
    };
    while !parser.takes("") {
        if parser.takes("import") {
            module.imports.extend(parser.import(&mut version)?);
        } else if !parser.takes(";") {
            module.rules.extend(parser.rules(version)?);
        }
    }
    Ok(module)
}

impl Parser<'_> {
    fn path(&mut self) -> Parsed<Vec<String>> {
        let term = Term::name(self.word()?).at(self.keys()?);
        term.path()
            .map_or_else(|| self.fail("a path has only names and strings"), Ok)
    }

    /// None if it only turns on keywords.
    fn import(&mut self, version: &mut Version) -> Parsed<Option<(String, Vec<String>)>> {
        let (line, path) = (self.peek().line, self.path()?);
        match Vec::from_iter(path.iter().map(String::as_str))[..] {
            ["rego", "v1"] => {
                *version = Version::V1;
                self.keywords.extend(FUTURE_KEYWORDS);
            }
            ["future", "keywords"] => self.keywords.extend(FUTURE_KEYWORDS),
            ["future", "keywords", "every"] => self.keywords.extend(["every", "in"]),
            ["future", "keywords", word] if FUTURE_KEYWORDS.contains(&word) => {
                self.keywords
                    .extend(FUTURE_KEYWORDS.iter().find(|it| **it == word));
            }
            ["data" | "input", ..] => {
                let name = if self.takes("as") {
                    self.word()?
                } else {
                    &path[path.len() - 1]
                };
                return Ok(Some((name.to_owned(), path.clone())));
            }
            _ => {
                return Err((
                    line,
                    format!("`import {}` is not supported", path.join(".")),
                ));
            }
        }
        Ok(None)
    }

    /// One head, which may have several bodies.
    fn rules(&mut self, version: Version) -> Parsed<Vec<Rule>> {
        let (line, is_default) = (self.peek().line, self.takes("default"));
        if self.is_keyword(self.peek().text) || !self.peek().is_word() {
            return self.unexpected("a rule");
        }
        let (name, mut keys) = (self.word()?.to_owned(), self.keys()?);
        let parameters = self
            .takes_attached("(")
            .then(|| self.list(")"))
            .transpose()?;
        let mut is_member = self.takes("contains");
        let mut value = if is_member {
            Some(self.item()?)
        } else {
            self.value()?
        };
        // In v0, `name[member] { … }` makes a set.
        if value.is_none() && keys.len() == 1 && parameters.is_none() && !self.sees("if") {
            if version == Version::V1 {
                return Err((
                    line,
                    "in Rego v1, a rule for a set needs `contains`".to_owned(),
                ));
            }
            (is_member, value) = (true, keys.pop());
        }
        let body = self.rule_body(version)?;
        if body.is_empty() && value.is_none() && parameters.is_none() && keys.is_empty() {
            return self.unexpected("a value or a body");
        }
        let parameters = parameters.filter(|it| !it.is_empty());
        let head = Rule {
            line,
            name,
            keys,
            parameters,
            is_default,
            is_member,
            branches: Vec::new(),
        };
        let value = value.unwrap_or(TRUE);
        let mut all = vec![vec![(value.clone(), body)]];
        while self.takes("else") {
            if is_member || is_default {
                return self.fail("this kind of rule cannot have `else`");
            }
            all[0].push((self.value()?.unwrap_or(TRUE), self.rule_body(version)?));
        }
        while self.takes("{") {
            all.push(vec![(value.clone(), self.body("}")?)]);
        }
        Ok(all
            .into_iter()
            .map(|branches| Rule {
                branches,
                ..head.clone()
            })
            .collect())
    }

    fn value(&mut self) -> Parsed<Option<Term>> {
        (self.takes(":=") || self.takes("="))
            .then(|| self.item())
            .transpose()
    }

    /// It is empty if there is none.
    fn rule_body(&mut self, version: Version) -> Parsed<Vec<Literal>> {
        let block = |this: &mut Self| {
            this.expect("{")?;
            let body = this.body("}")?;
            match this.operator().is_some() || this.sees("=") || this.sees("[") {
                true => this.unexpected("the end of the rule"),
                false => Ok(body),
            }
        };
        match () {
            () if self.takes("if") => self.either(block, |this| Ok(vec![this.literal()?])),
            () if !self.sees("{") => Ok(Vec::new()),
            () if version == Version::V1 => self.fail("in Rego v1, a body needs `if` before it"),
            () => block(self),
        }
    }

    /// Literals, and the symbol that closes them.
    pub fn body(&mut self, close: &str) -> Parsed<Vec<Literal>> {
        let mut body = Vec::new();
        loop {
            body.push(self.nested(Self::literal)?);
            let is_ended = self.takes(";") || self.peek().starts_line;
            if self.takes(close) {
                return Ok(body);
            }
            if !is_ended {
                return self.unexpected(&format!("`;`, `{close}` or a new line"));
            }
        }
    }

    fn literal(&mut self) -> Parsed<Literal> {
        let (line, is_negated) = (self.peek().line, self.takes("not"));
        let statement = self.statement()?;
        if is_negated && !matches!(statement, Statement::Term(_) | Statement::Unify(..)) {
            return Err((
                line,
                "`not` cannot stand before `some`, `every` or `:=`".to_owned(),
            ));
        }
        let mut with = Vec::new();
        while self.takes("with") {
            let target = self.term()?;
            self.expect("as")?;
            with.push((target, self.item()?));
        }
        Ok(Literal {
            line,
            is_negated,
            statement,
            with,
        })
    }

    fn statement(&mut self) -> Parsed<Statement> {
        if self.takes("some") {
            let terms = self.declared()?;
            return match self.sees("in") {
                true => self.iteration(terms).map(Statement::SomeIn),
                false => Ok(Statement::Some(terms)),
            };
        }
        if self.takes("every") {
            let terms = self.declared()?;
            let terms = self.iteration(terms)?;
            self.expect("{")?;
            return Ok(Statement::Every(terms, self.body("}")?));
        }
        let left = self.expression()?;
        Ok(match () {
            () if self.takes(":=") => Statement::Assign(left, self.expression()?),
            () if self.takes("=") => Statement::Unify(left, self.expression()?),
            () => Statement::Term(left),
        })
    }

    fn declared(&mut self) -> Parsed<Vec<Term>> {
        let mut terms = vec![self.term()?];
        while self.takes(",") {
            terms.push(self.term()?);
        }
        Ok(terms)
    }

    /// The key, value and collection, of which the first one or two have been read.
    fn iteration(&mut self, mut terms: Vec<Term>) -> Parsed<[Term; 3]> {
        self.expect("in")?;
        if terms.len() == 1 {
            terms.insert(0, Term::name("_"));
        }
        terms.push(self.relation()?);
        terms
            .try_into()
            .or_else(|_| self.fail("only a key and a value can stand before `in`"))
    }
}
