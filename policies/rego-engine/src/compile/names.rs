//! Tells each name in a rule as a variable, an import or another rule.

use crate::syntax::{Collection, Fault, Literal, Module, Rule, Slot, Statement, Term};

/// One branch of a rule.
pub struct Resolved {
    pub parameters: Vec<Term>,
    pub head: Vec<Term>,
    pub body: Vec<Literal>,
    /// That of each slot. The first hold the arguments.
    pub names: Vec<String>,
}

struct Scope<'a> {
    module: &'a Module,
    modules: &'a [Module],
    names: Vec<String>,
    /// Parameters, and variables declared with `:=`, `some` or `every`. The innermost are last.
    declared: Vec<Slot>,
    /// Where those of the current body start.
    own: usize,
    /// Variables that are only used. Each name has one slot in the whole rule.
    undeclared: Vec<Slot>,
    line: u32,
}

pub fn resolve(
    module: &Module,
    modules: &[Module],
    rule: &Rule,
    mut head: Vec<Term>,
    mut body: Vec<Literal>,
) -> Result<Resolved, Fault> {
    let mut parameters = rule.parameters.clone().unwrap_or_default();
    let names = vec![String::new(); parameters.len()];
    let mut scope = Scope {
        module,
        modules,
        names,
        declared: Vec::new(),
        own: 0,
        undeclared: Vec::new(),
        line: rule.line,
    };
    parameters
        .iter_mut()
        .try_for_each(|it| scope.declare(it, true))?;
    scope.closure(&mut [], &mut body, &mut head)?;
    Ok(Resolved {
        parameters,
        head,
        body,
        names: scope.names,
    })
}

impl Scope<'_> {
    fn find(&self, slots: &[Slot], name: &str) -> Option<Slot> {
        slots
            .iter()
            .copied()
            .rfind(|it| self.names[*it] == name && name != "_")
    }

    fn add(&mut self, name: &str) -> Slot {
        self.names.push(name.to_owned());
        self.names.len() - 1
    }

    /// The path that an import or a rule of the package has.
    fn global(&self, name: &str) -> Option<Vec<String>> {
        let mut package = self
            .modules
            .iter()
            .filter(|it| it.package == self.module.package);
        if let Some((_, path)) = self.module.imports.iter().find(|it| it.0 == name) {
            Some(path.clone())
        } else if package.any(|module| module.rules.iter().any(|it| it.name == name)) {
            Some(
                [
                    &["data".to_owned()],
                    &self.module.package[..],
                    &[name.to_owned()],
                ]
                .concat(),
            )
        } else {
            ["input", "data"]
                .contains(&name)
                .then(|| vec![name.to_owned()])
        }
    }

    /// Declares the variables of a pattern.
    fn declare(&mut self, term: &mut Term, may_repeat: bool) -> Result<(), Fault> {
        match term {
            Term::Name(name) => {
                let slot = match self.find(&self.declared[self.own..], name) {
                    Some(slot) if may_repeat => slot,
                    Some(_) => return Err((self.line, format!("`{name}` is declared above"))),
                    None => self.add(name),
                };
                self.declared.push(slot);
                *term = Term::Variable(slot);
                Ok(())
            }
            Term::Collection(Collection::Array, items) => items
                .iter_mut()
                .try_for_each(|it| self.declare(it, may_repeat)),
            Term::Collection(Collection::Object, terms) => {
                terms.chunks_mut(2).try_for_each(|member| {
                    self.term(&mut member[0])?;
                    self.declare(&mut member[1], may_repeat)
                })
            }
            other => self.term(other),
        }
    }

    fn terms(&mut self, terms: &mut [Term]) -> Result<(), Fault> {
        terms.iter_mut().try_for_each(|it| self.term(it))
    }

    fn term(&mut self, term: &mut Term) -> Result<(), Fault> {
        match term {
            Term::Scalar(_) | Term::Variable(_) => {}
            Term::Name(name) => {
                *term = match (self.find(&self.declared, name), self.global(name)) {
                    (Some(slot), _) => Term::Variable(slot),
                    (None, Some(path)) => Term::of_path(&path),
                    (None, None) => {
                        let slot = self
                            .find(&self.undeclared, name)
                            .unwrap_or_else(|| self.add(name));
                        self.undeclared.push(slot);
                        Term::Variable(slot)
                    }
                }
            }
            Term::Ref(base, keys) => {
                self.term(base)?;
                self.terms(keys)?;
                *term = std::mem::replace(&mut **base, Term::Variable(0)).at(std::mem::take(keys));
            }
            Term::Call(function, arguments) => {
                if let Some(path) = self.global(&function[0]) {
                    function.splice(..1, path);
                }
                self.terms(arguments)?;
            }
            Term::Collection(_, terms) => self.terms(terms)?,
            Term::Comprehension(_, head, body) => self.closure(&mut [], body, head)?,
        }
        Ok(())
    }

    /// A body, whose declarations end with it.
    fn closure(
        &mut self,
        given: &mut [Term],
        body: &mut [Literal],
        head: &mut [Term],
    ) -> Result<(), Fault> {
        let outer = std::mem::replace(&mut self.own, self.declared.len());
        given.iter_mut().try_for_each(|it| self.declare(it, true))?;
        body.iter_mut().try_for_each(|it| self.literal(it))?;
        self.terms(head)?;
        self.declared.truncate(self.own);
        self.own = outer;
        Ok(())
    }

    fn literal(&mut self, literal: &mut Literal) -> Result<(), Fault> {
        self.line = literal.line;
        for (target, value) in &mut literal.with {
            self.term(target)?;
            self.term(value)?;
        }
        match &mut literal.statement {
            Statement::Term(term) => self.term(term),
            Statement::Unify(left, right) => self.term(left).and(self.term(right)),
            Statement::Assign(left, right) => self.term(right).and(self.declare(left, false)),
            Statement::Some(terms) => terms.iter_mut().try_for_each(|it| self.declare(it, false)),
            Statement::SomeIn([key, value, collection]) => {
                self.term(collection)?;
                self.declare(key, false).and(self.declare(value, false))
            }
            Statement::Every([given @ .., collection], body) => {
                self.term(collection)?;
                self.closure(given, body, &mut [])
            }
        }
    }
}
