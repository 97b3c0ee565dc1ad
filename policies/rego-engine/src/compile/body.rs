//! Turns the literals of a body into steps, in an order in which each has the variables that it needs.

use crate::Value;
use crate::program::{Branch, Expr, Group, Iteration, Pattern, Replacement, Step};
use crate::syntax::{Collection, Fault, Literal, Slot, Statement, Term};

/// Why a term cannot be lowered.
pub enum Stop {
    /// Not before something has bound this.
    Unbound(Slot),
    Refused(String),
}

pub type Lowered<T> = Result<T, Stop>;

pub struct Lowering<'a> {
    pub groups: &'a [Group],
    /// That of each slot. A temporary has none.
    names: Vec<String>,
    pub bound: Vec<Slot>,
    /// The steps of the current body.
    pub steps: Vec<Step>,
    /// The variables that the current body uses itself. A body within it shares those.
    shared: Vec<Slot>,
    /// Under `not`, nothing may be bound, and operands are evaluated outside the `not`.
    pub is_negated: bool,
    line: u32,
    /// The groups that it refers to.
    pub uses: Vec<usize>,
    pub reads_clock: bool,
    pub uses_inventory: bool,
    pub lists_namespaces: bool,
}

/// Adds the variables of a term and, if `is_deep`, those of the bodies in it.
fn variables(term: &Term, is_deep: bool, all: &mut Vec<Slot>) {
    let terms: &[Term] = match term {
        Term::Variable(slot) => return all.push(*slot),
        Term::Ref(base, keys) => {
            variables(base, is_deep, all);
            keys
        }
        Term::Call(_, terms) | Term::Collection(_, terms) => terms,
        Term::Comprehension(_, head, body) if is_deep => {
            variables_of_body(body, true, all);
            head
        }
        _ => &[],
    };
    terms.iter().for_each(|it| variables(it, is_deep, all));
}

fn variables_of_body(body: &[Literal], is_deep: bool, all: &mut Vec<Slot>) {
    for literal in body {
        let terms = match &literal.statement {
            Statement::Term(term) => vec![term],
            Statement::Unify(left, right) | Statement::Assign(left, right) => vec![left, right],
            Statement::Some(_) => Vec::new(),
            Statement::SomeIn(terms) => terms.iter().collect(),
            Statement::Every([.., collection], body) => {
                variables_of_body(if is_deep { body } else { &[] }, true, all);
                vec![collection]
            }
        };
        let replacements = literal.with.iter().map(|it| &it.1);
        terms
            .into_iter()
            .chain(replacements)
            .for_each(|it| variables(it, is_deep, all));
    }
}

impl<'a> Lowering<'a> {
    pub fn new(groups: &'a [Group], names: Vec<String>) -> Self {
        Self {
            groups,
            names,
            bound: Vec::new(),
            steps: Vec::new(),
            shared: Vec::new(),
            is_negated: false,
            line: 0,
            uses: Vec::new(),
            reads_clock: false,
            uses_inventory: false,
            lists_namespaces: false,
        }
    }

    pub fn branch(
        &mut self,
        line: u32,
        parameters: &[Term],
        head: &[Term],
        body: &[Literal],
    ) -> Result<Branch, Fault> {
        self.line = line;
        self.bound.extend(0..parameters.len());
        let lowered = (parameters.iter().enumerate())
            .try_for_each(|(slot, it)| self.unify(it, &Term::Variable(slot)))
            .and_then(|()| self.closure(head, body));
        let (head, body) = lowered.map_err(|stop| match stop {
            Stop::Unbound(slot) => (
                self.line,
                format!("`{}` is unsafe: nothing gives it a value", self.names[slot]),
            ),
            Stop::Refused(cause) => (self.line, cause),
        })?;
        Ok(Branch {
            slots: self.names.len(),
            body: self.steps.drain(..).chain(body).collect(),
            head,
        })
    }

    pub fn temporary(&mut self) -> Slot {
        self.names.push(String::new());
        self.bound.push(self.names.len() - 1);
        self.names.len() - 1
    }

    /// Leaves no trace if it fails.
    fn attempt<T>(&mut self, lower: impl FnOnce(&mut Self) -> Lowered<T>) -> Lowered<T> {
        let (bound, steps, names) = (self.bound.len(), self.steps.len(), self.names.len());
        lower(self).inspect_err(|_| {
            self.bound.truncate(bound);
            self.steps.truncate(steps);
            self.names.truncate(names);
        })
    }

    /// Lowers each item once it can be, as OPA reorders a body. The results are in the items' order.
    pub fn in_any_order<I, T>(
        &mut self,
        items: &[I],
        mut lower: impl FnMut(&mut Self, &I) -> Lowered<T>,
    ) -> Lowered<Vec<T>> {
        let mut results = Vec::from_iter(items.iter().map(|_| None));
        loop {
            let (mut stuck, mut has_moved) = (None, false);
            for (item, result) in items
                .iter()
                .zip(&mut results)
                .filter(|(_, it)| it.is_none())
            {
                match self.attempt(|this| lower(this, item)) {
                    Ok(lowered) => (*result, has_moved) = (Some(lowered), true),
                    Err(Stop::Unbound(slot)) => stuck = stuck.or(Some((slot, self.line))),
                    Err(refusal) => return Err(refusal),
                }
            }
            match stuck {
                None => return Ok(results.into_iter().flatten().collect()),
                Some((slot, line)) if !has_moved => {
                    self.line = line;
                    return Err(Stop::Unbound(slot));
                }
                Some(_) => {}
            }
        }
    }

    /// Lowers with `is_negated` as given.
    pub fn negated<T>(&mut self, is_negated: bool, lower: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.is_negated, is_negated);
        let lowered = lower(self);
        self.is_negated = outer;
        lowered
    }

    /// A body and what is computed from it. What it binds stays within it.
    pub fn closure(&mut self, head: &[Term], body: &[Literal]) -> Lowered<(Vec<Expr>, Vec<Step>)> {
        let (mut used, mut own) = (Vec::new(), Vec::new());
        head.iter().for_each(|it| variables(it, true, &mut used));
        variables_of_body(body, true, &mut used);
        if let Some(slot) = used
            .iter()
            .find(|it| self.shared.contains(it) && !self.bound.contains(it))
        {
            return Err(Stop::Unbound(*slot));
        }
        variables_of_body(body, false, &mut own);
        let (outer, bound, start) = (
            std::mem::replace(&mut self.shared, own),
            self.bound.len(),
            self.steps.len(),
        );
        let head = self.negated(false, |this| {
            this.in_any_order(body, Self::literal)?;
            this.in_any_order(head, Self::expr)
        });
        self.shared = outer;
        self.bound.truncate(bound);
        Ok((head?, self.steps.split_off(start)))
    }

    fn literal(&mut self, literal: &Literal) -> Lowered<()> {
        self.line = literal.line;
        let replacements = self.in_any_order(&literal.with, Self::replacement)?;
        let start = self.steps.len();
        self.negated(literal.is_negated, |this| {
            this.statement(&literal.statement)
        })?;
        if literal.is_negated {
            let last = self
                .steps
                .split_off(self.steps.len().saturating_sub(1).max(start));
            self.steps.push(Step::Not(last));
        }
        if !replacements.is_empty() {
            let steps = self.steps.split_off(start);
            self.steps.push(Step::With(replacements, steps));
        }
        Ok(())
    }

    fn replacement(&mut self, (target, value): &(Term, Term)) -> Lowered<Replacement> {
        let (is_input, keys) = match target.path().unwrap_or_default() {
            path if path.starts_with(&["input".to_owned()]) => (true, path[1..].to_vec()),
            path if path.starts_with(&["data".to_owned(), "inventory".to_owned()]) => {
                (false, path[2..].to_vec())
            }
            _ => {
                return Err(Stop::Refused(
                    "`with` is supported only for `input` and `data.inventory`".to_owned(),
                ));
            }
        };
        Ok(Replacement {
            is_input,
            path: keys.into_iter().map(Value::from).collect(),
            value: self.expr(value)?,
        })
    }

    fn statement(&mut self, statement: &Statement) -> Lowered<()> {
        let step = match statement {
            Statement::Some(_) => return Ok(()),
            Statement::Term(Term::Call(function, _)) if function == &["print"] => return Ok(()),
            Statement::Unify(left, right) | Statement::Assign(left, right) => {
                return self.unify(left, right);
            }
            Statement::Term(Term::Call(function, arguments)) => match &arguments[..] {
                _ if self.is_negated && function == &["walk"] => {
                    return Err(Stop::Refused("`not walk(…)` is not supported".to_owned()));
                }
                // The call stays under the `not`, which holds if it is undefined.
                [inputs @ .., output]
                    if self.is_negated && self.arity(function) == Some(inputs.len()) =>
                {
                    let call = self.call(function, inputs)?;
                    Step::Match(Pattern::Equals(self.operand(output)?), call)
                }
                [inputs @ .., output] if self.arity(function) == Some(inputs.len()) => {
                    return self.unify(output, &Term::Call(function.clone(), inputs.to_vec()));
                }
                // As `=` does, `==` keeps its operands under a `not`.
                [_, _] if function == &["equal"] => {
                    let operands = self.in_any_order(arguments, Self::expr)?;
                    Step::Test(self.callee(function, operands)?)
                }
                _ => Step::Test(self.call(function, arguments)?),
            },
            Statement::Term(term) => Step::Test(self.expr(term)?),
            Statement::SomeIn(terms) => Step::Each(self.iteration(terms)?),
            Statement::Every([key, value, collection], body) => {
                let (collection, bound) = (self.expr(collection)?, self.bound.len());
                let iteration = Iteration {
                    key: self.pattern(key)?,
                    value: self.pattern(value)?,
                    collection,
                };
                let (_, body) = self.closure(&[], body)?;
                self.bound.truncate(bound);
                Step::Every(iteration, body)
            }
        };
        self.steps.push(step);
        Ok(())
    }

    fn iteration(&mut self, [key, value, collection]: &[Term; 3]) -> Lowered<Iteration> {
        let collection = self.expr(collection)?;
        Ok(Iteration {
            key: self.pattern(key)?,
            value: self.pattern(value)?,
            collection,
        })
    }

    fn unify(&mut self, left: &Term, right: &Term) -> Lowered<()> {
        let (pattern, value) = match (self.is_open(left), self.is_open(right)) {
            (true, true) => return self.unify_parts(left, right),
            (true, false) => (left, right),
            (false, _) => (right, left),
        };
        let bind = |this: &mut Self, pattern, value| {
            let value = this.expr(value)?;
            let pattern = this.pattern(pattern)?;
            this.steps.push(Step::Match(pattern, value));
            Ok(())
        };
        match self.attempt(|this| bind(this, pattern, value)) {
            Err(Stop::Unbound(_)) if !self.is_open(pattern) => bind(self, value, pattern),
            lowered => lowered,
        }
    }

    /// Two terms that both have variables to bind, as in `[a, 1] = [2, b]`.
    fn unify_parts(&mut self, left: &Term, right: &Term) -> Lowered<()> {
        match (left, right) {
            (
                Term::Collection(Collection::Array, left),
                Term::Collection(Collection::Array, right),
            ) if left.len() == right.len() && !self.is_negated => {
                let pairs = Vec::from_iter(left.iter().zip(right));
                self.in_any_order(&pairs, |this, (left, right)| this.unify(left, right))
                    .map(drop)
            }
            // One may bind its own, as `[list[at], at]` does.
            _ => {
                let (value, pattern) = (self.expr(right)?, self.pattern(left)?);
                self.steps.push(Step::Match(pattern, value));
                Ok(())
            }
        }
    }
}
