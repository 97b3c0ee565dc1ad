//! Turns terms into expressions and patterns. What iterates becomes a step before them.

use super::body::{Lowered, Lowering, Stop};
use crate::program::{Expr, Iteration, Kind, Pattern, Step};
use crate::syntax::{Collection, Slot, Term};
use crate::{Value, builtins, evaluate};

const NOW: &str = "time.now_ns";

fn refuse<T>(cause: String) -> Lowered<T> {
    Err(Stop::Refused(cause))
}

impl Lowering<'_> {
    /// Whether it has a variable that matching it would bind.
    pub fn is_open(&self, term: &Term) -> bool {
        match term {
            Term::Variable(slot) => !self.bound.contains(slot),
            Term::Collection(Collection::Array, items) => items.iter().any(|it| self.is_open(it)),
            Term::Collection(Collection::Object, terms) => {
                terms.chunks(2).any(|it| self.is_open(&it[1]))
            }
            _ => false,
        }
    }

    pub fn pattern(&mut self, term: &Term) -> Lowered<Pattern> {
        let mut binds = Vec::new();
        let pattern = self.pattern_with(term, &mut binds)?;
        if binds.iter().any(|it| self.bound.contains(it)) {
            return refuse(
                "a pattern that also iterates with one of its own variables is not supported"
                    .to_owned(),
            );
        }
        self.bound.extend(binds);
        Ok(pattern)
    }

    fn pattern_with(&mut self, term: &Term, binds: &mut Vec<Slot>) -> Lowered<Pattern> {
        Ok(match term {
            _ if self.is_negated || !self.is_open(term) => Pattern::Equals(self.expr(term)?),
            Term::Variable(slot) if binds.contains(slot) => Pattern::Equals(Expr::Variable(*slot)),
            Term::Variable(slot) => {
                binds.push(*slot);
                Pattern::Bind(*slot)
            }
            Term::Collection(Collection::Object, terms) => {
                let member =
                    |it: &[Term]| Ok((self.expr(&it[0])?, self.pattern_with(&it[1], binds)?));
                Pattern::Object(terms.chunks(2).map(member).collect::<Lowered<_>>()?)
            }
            Term::Collection(_, items) => Pattern::Array(
                items
                    .iter()
                    .map(|it| self.pattern_with(it, binds))
                    .collect::<Lowered<_>>()?,
            ),
            other => Pattern::Equals(self.expr(other)?),
        })
    }

    /// Evaluates it once, in a step of its own.
    fn hoist(&mut self, expr: Expr) -> Expr {
        if matches!(expr, Expr::Constant(_) | Expr::Variable(_)) {
            return expr;
        }
        let slot = self.temporary();
        self.steps.push(Step::Match(Pattern::Bind(slot), expr));
        Expr::Variable(slot)
    }

    /// A term within another. If it is undefined, so is a `not` around them.
    pub fn operand(&mut self, term: &Term) -> Lowered<Expr> {
        let expr = self.expr(term)?;
        Ok(if self.is_negated {
            self.hoist(expr)
        } else {
            expr
        })
    }

    /// Goes on once for each value of a collection whose key matches.
    fn each(&mut self, key: Option<Pattern>, collection: Expr) -> Expr {
        let (key, slot) = (
            key.unwrap_or_else(|| Pattern::Bind(self.temporary())),
            self.temporary(),
        );
        self.steps.push(Step::Each(Iteration {
            key,
            value: Pattern::Bind(slot),
            collection,
        }));
        Expr::Variable(slot)
    }

    pub fn expr(&mut self, term: &Term) -> Lowered<Expr> {
        Ok(match term {
            Term::Scalar(value) => Expr::Constant(value.clone()),
            Term::Variable(slot) if self.bound.contains(slot) => Expr::Variable(*slot),
            Term::Variable(slot) => return Err(Stop::Unbound(*slot)),
            Term::Name(name) if name == "input" => Expr::Input,
            Term::Name(_) => self.data(&[])?.0,
            Term::Ref(base, keys) => self.reference(base, keys)?,
            Term::Call(function, arguments) => {
                let call = self.negated(false, |this| this.call(function, arguments))?;
                self.hoist(call)
            }
            Term::Collection(kind, terms) => {
                let exprs = self.in_any_order(terms, Self::operand)?;
                let constant = |it: &Expr| {
                    if let Expr::Constant(value) = it {
                        Some(value.clone())
                    } else {
                        None
                    }
                };
                match exprs.iter().map(constant).collect() {
                    Some(values) => Expr::Constant(evaluate::collect(*kind, values)),
                    None => Expr::Collection(*kind, exprs),
                }
            }
            Term::Comprehension(kind, head, body) => {
                let (head, body) = self.closure(head, body)?;
                self.hoist(Expr::Comprehension(*kind, head, body))
            }
        })
    }

    fn reference(&mut self, base: &Term, keys: &[Term]) -> Lowered<Expr> {
        let (mut expr, taken) = match base {
            Term::Name(name) if name == "data" => self.data(keys)?,
            _ => (self.expr(base)?, 0),
        };
        for key in &keys[taken..] {
            expr = match self.is_open(key) && !self.is_negated {
                true => {
                    let key = self.pattern(key)?;
                    self.each(Some(key), expr)
                }
                false => Expr::Index(expr.into(), self.operand(key)?.into()),
            };
        }
        Ok(expr)
    }

    /// The document that the first keys below `data` name, and how many they are.
    fn data(&mut self, keys: &[Term]) -> Lowered<(Expr, usize)> {
        let path = Vec::from_iter(keys.iter().map_while(|it| it.as_str().map(str::to_owned)));
        if let Some(group) = self.groups.iter().position(|it| path.starts_with(&it.path)) {
            let own = &self.groups[group];
            if matches!(own.kind, Kind::Function(_)) {
                return refuse(format!(
                    "`{}` is a function, and needs arguments",
                    own.path.join(".")
                ));
            }
            self.uses.push(group);
            return Ok((Expr::Rule(group, Vec::new()), own.path.len()));
        }
        match path.first().map(String::as_str) {
            Some("inventory") => {
                self.uses_inventory = true;
                self.lists_namespaces |= path[1..] == ["namespace"]
                    && keys.len() <= 3
                    && keys.get(2).is_none_or(|it| self.known(it).is_none());
                Ok((
                    Expr::Inventory(keys[1..].iter().map(|it| self.known(it)).collect()),
                    1,
                ))
            }
            Some("lib") => Ok((self.package(&path), path.len())),
            Some(_) if self.groups.iter().any(|it| it.path.starts_with(&path)) => {
                Ok((self.package(&path), path.len()))
            }
            _ => refuse("of `data`, only `data.lib` and `data.inventory` can be read".to_owned()),
        }
    }

    /// A key that can be evaluated with no further step.
    fn known(&self, term: &Term) -> Option<Expr> {
        match term {
            Term::Scalar(value) => Some(Expr::Constant(value.clone())),
            Term::Variable(slot) if self.bound.contains(slot) => Some(Expr::Variable(*slot)),
            Term::Name(name) if name == "input" => Some(Expr::Input),
            Term::Ref(base, keys) => (keys.iter()).try_fold(self.known(base)?, |expr, key| {
                Some(Expr::Index(expr.into(), self.known(key)?.into()))
            }),
            _ => None,
        }
    }

    /// All the documents below a path.
    fn package(&mut self, path: &[String]) -> Expr {
        let mut members = Vec::<(Value, Expr)>::new();
        let groups = self
            .groups
            .iter()
            .enumerate()
            .filter(|(_, it)| it.path.starts_with(path));
        for (at, group) in groups {
            let (own, key) = (&group.path[..=path.len()], group.path[path.len()].as_str());
            let member = match group.kind {
                _ if members.last().is_some_and(|it| it.0.as_str() == Some(key)) => continue,
                _ if own != group.path => self.package(own),
                Kind::Function(_) => Expr::Undefined,
                _ => {
                    self.uses.push(at);
                    Expr::Rule(at, Vec::new())
                }
            };
            members.push((key.into(), member));
        }
        if members.is_empty() {
            Expr::Undefined
        } else {
            Expr::Package(members)
        }
    }

    fn group(&self, function: &[String]) -> Option<usize> {
        (self.groups.iter()).position(|it| function[0] == "data" && it.path == function[1..])
    }

    /// How many arguments a function takes, if there is one of this name.
    pub fn arity(&self, function: &[String]) -> Option<usize> {
        match self.group(function).map(|it| self.groups[it].kind) {
            Some(Kind::Function(count)) => Some(count),
            Some(_) => Some(0),
            None if function.join(".") == NOW => Some(0),
            None => builtins::find(&function.join(".")).map(|it| it.arity),
        }
    }

    pub fn call(&mut self, function: &[String], arguments: &[Term]) -> Lowered<Expr> {
        let operands = self.in_any_order(arguments, Self::operand)?;
        self.callee(function, operands)
    }

    pub fn callee(&mut self, function: &[String], operands: Vec<Expr>) -> Lowered<Expr> {
        let name = function.join(".");
        match self.arity(function) {
            Some(count) if count == operands.len() => {}
            Some(count) => {
                return refuse(format!(
                    "`{name}` takes {count} arguments, not {}",
                    operands.len()
                ));
            }
            None if function[0] == "data" => {
                return refuse(format!("there is no function `{name}`"));
            }
            None => {
                return refuse(format!(
                    "the function `{name}` is not defined, or is not supported"
                ));
            }
        }
        if let Some(group) = self.group(function) {
            self.uses.push(group);
            return Ok(Expr::Rule(group, operands));
        }
        let Some(builtin) = builtins::find(&name) else {
            self.reads_clock = true;
            return Ok(Expr::Now);
        };
        if let [Expr::Constant(Value::Str(pattern)), ..] = &operands[..]
            && ["regex.match", "re_match"].contains(&builtin.name)
        {
            // It is then compiled once, before the snapshot. One that is wrong is undefined when it is used.
            usher_expressions::pattern::prepare(pattern).ok();
        }
        let call = Expr::Builtin(builtin, operands);
        Ok(if name == "walk" {
            self.each(None, call)
        } else {
            call
        })
    }
}
