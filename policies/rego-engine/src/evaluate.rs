//! Runs a program on one input.

use std::cell::OnceCell;
use std::ops::ControlFlow::{self, Break, Continue};

use crate::Value;
use crate::program::{Branch, Expr, Group, Iteration, Kind, Pattern, Program, Replacement, Step};
use crate::syntax::Collection;

/// An error is why there is no answer. None is undefined.
type Outcome<T = Option<Value>> = Result<T, String>;

/// What to do with each solution of a body. It breaks once it has had enough.
type Then<'a> = &'a mut dyn FnMut(&mut [Value]) -> Outcome<ControlFlow<()>>;

/// What a program can ask of the world.
pub trait Host {
    /// `data.inventory`, with at least what lies under those of these keys that are known.
    fn inventory(&self, keys: &[Option<Value>]) -> Outcome<Value>;

    /// In nanoseconds since 1970.
    fn now(&self) -> Option<i64>;
}

/// One input, and the documents that have been computed for it.
struct Scope<'a> {
    groups: &'a [Group],
    host: &'a dyn Host,
    input: Value,
    /// What a `with` has put in its place.
    inventory: Option<Value>,
    documents: Vec<OnceCell<Option<Value>>>,
}

impl Program {
    pub fn evaluate(&self, input: Value, host: &dyn Host) -> Outcome {
        Scope::new(&self.groups, host, input, None).document(self.entry)
    }
}

macro_rules! defined {
    ($outcome:expr, $otherwise:expr) => {
        match $outcome? {
            Some(value) => value,
            None => return Ok($otherwise),
        }
    };
}

pub(crate) fn collect(kind: Collection, values: Vec<Value>) -> Value {
    match kind {
        Collection::Array => Value::Array(values.into()),
        Collection::Set => Value::set(values),
        Collection::Object => Value::object(values.chunks(2).map(|it| (&it[0], it[1].clone()))),
    }
}

/// Some keys and then a value, and whether that is a member of a set there.
type Leaf = (Vec<Value>, bool);

/// The document that sorted leaves make below their first `depth` keys. None if they conflict.
fn assemble(leaves: &[Leaf], depth: usize) -> Option<Value> {
    let is_here = |leaf: &Leaf| leaf.0.len() == depth + 1;
    match leaves {
        _ if !leaves.iter().any(is_here) => {
            let members = leaves.chunk_by(|one, other| one.0[depth] == other.0[depth]);
            let members =
                members.map(|it| Some((it[0].0[depth].clone(), assemble(it, depth + 1)?)));
            Some(Value::Object(members.collect::<Option<_>>()?))
        }
        _ if leaves.iter().all(|it| is_here(it) && it.1) => {
            Some(Value::set(leaves.iter().map(|it| it.0[depth].clone())))
        }
        [first, rest @ ..] if rest.iter().all(|it| it == first) => Some(first.0[depth].clone()),
        _ => None,
    }
}

impl<'a> Scope<'a> {
    fn new(
        groups: &'a [Group],
        host: &'a dyn Host,
        input: Value,
        inventory: Option<Value>,
    ) -> Self {
        Self {
            groups,
            host,
            input,
            inventory,
            documents: vec![OnceCell::new(); groups.len()],
        }
    }

    fn document(&self, group: usize) -> Outcome {
        if let Some(known) = self.documents[group].get() {
            return Ok(known.clone());
        }
        let document = self.group(&self.groups[group], &[], None)?;
        Ok(self.documents[group].get_or_init(|| document).clone())
    }

    /// With `only`, it leaves out the other keys of an object, where values may conflict.
    fn group(&self, group: &Group, arguments: &[Value], only: Option<&Value>) -> Outcome {
        let is_single = matches!(group.kind, Kind::Value | Kind::Function(_));
        let is_settled = is_single && group.has_one_value;
        let mut leaves = Vec::<Leaf>::new();
        for definition in &group.definitions {
            let before = leaves.len();
            for branch in &definition.branches {
                self.branch(branch, arguments, is_settled, &mut |head| {
                    leaves.push((head, definition.is_member))
                })?;
                if leaves.len() > before {
                    break;
                }
            }
            if is_settled && !leaves.is_empty() {
                break;
            }
        }
        if let Some(default) = group.default.as_ref().filter(|_| leaves.is_empty()) {
            self.branch(default, arguments, true, &mut |head| {
                leaves.push((head, false))
            })?;
        }
        match group.kind {
            Kind::Set => return Ok(Some(Value::set(leaves.into_iter().flat_map(|it| it.0)))),
            Kind::Object => {
                leaves.retain(|it| only.is_none_or(|key| it.0[0] == *key));
                leaves.sort();
            }
            _ if leaves.is_empty() => return Ok(None),
            _ => {}
        }
        let conflict = || {
            format!(
                "`{}` gave different values where it may have only one",
                group.path.join(".")
            )
        };
        assemble(&leaves, 0).map(Some).ok_or_else(conflict)
    }

    /// Hands over the head for each solution, or for the first alone.
    fn branch(
        &self,
        branch: &Branch,
        arguments: &[Value],
        is_one_enough: bool,
        take: &mut dyn FnMut(Vec<Value>),
    ) -> Outcome<()> {
        let mut frame = Vec::with_capacity(branch.slots);
        frame.extend_from_slice(arguments);
        frame.resize(branch.slots, Value::Null);
        self.solve(&branch.body, &mut frame, &mut |frame| {
            take(defined!(self.values(&branch.head, frame), Continue(())));
            Ok(if is_one_enough {
                Break(())
            } else {
                Continue(())
            })
        })
        .map(drop)
    }

    fn holds(&self, steps: &[Step], frame: &mut [Value]) -> Outcome<bool> {
        Ok(self.solve(steps, frame, &mut |_| Ok(Break(())))?.is_break())
    }

    fn solve(
        &self,
        mut steps: &[Step],
        frame: &mut [Value],
        then: Then,
    ) -> Outcome<ControlFlow<()>> {
        const FAILED: ControlFlow<()> = Continue(());
        while let [step, rest @ ..] = steps {
            let holds = match step {
                Step::Test(expr) => {
                    !matches!(self.value(expr, frame)?, None | Some(Value::Bool(false)))
                }
                Step::Match(pattern, expr) => {
                    let value = defined!(self.value(expr, frame), FAILED);
                    self.matches(pattern, &value, frame)?
                }
                Step::Not(steps) => !self.holds(steps, frame)?,
                Step::Every(iteration, body) => self.every(iteration, body, frame)?,
                Step::Each(iteration) => {
                    let collection = defined!(self.value(&iteration.collection, frame), FAILED);
                    for entry in collection.entries() {
                        if self.visit(iteration, entry, frame)?
                            && self.solve(rest, frame, then)?.is_break()
                        {
                            return Ok(Break(()));
                        }
                    }
                    false
                }
                Step::With(replacements, steps) => {
                    let scope = defined!(self.replace(replacements, frame), FAILED);
                    return scope.solve(steps, frame, &mut |frame| self.solve(rest, frame, then));
                }
            };
            if !holds {
                return Ok(FAILED);
            }
            steps = rest;
        }
        then(frame)
    }

    fn visit(
        &self,
        iteration: &Iteration,
        (key, value): (Value, &Value),
        frame: &mut [Value],
    ) -> Outcome<bool> {
        Ok(self.matches(&iteration.key, &key, frame)?
            && self.matches(&iteration.value, value, frame)?)
    }

    fn every(&self, iteration: &Iteration, body: &[Step], frame: &mut [Value]) -> Outcome<bool> {
        let collection = defined!(self.value(&iteration.collection, frame), false);
        for entry in collection.entries() {
            if self.visit(iteration, entry, frame)? && !self.holds(body, frame)? {
                return Ok(false);
            }
        }
        Ok(!collection.is_scalar())
    }

    fn replace(&self, replacements: &[Replacement], frame: &mut [Value]) -> Outcome<Option<Self>> {
        let mut scope = Self::new(
            self.groups,
            self.host,
            self.input.clone(),
            self.inventory.clone(),
        );
        for Replacement {
            is_input,
            path,
            value,
        } in replacements
        {
            let value = defined!(self.value(value, frame), None);
            match is_input {
                true => scope.input = scope.input.with(path, value),
                false if path.is_empty() => scope.inventory = Some(value),
                false => scope.inventory = Some(scope.inventory(&[])?.with(path, value)),
            }
        }
        Ok(Some(scope))
    }

    fn inventory(&self, keys: &[Option<Value>]) -> Outcome<Value> {
        (self.inventory.clone()).map_or_else(|| self.host.inventory(keys), Ok)
    }

    fn matches(&self, pattern: &Pattern, value: &Value, frame: &mut [Value]) -> Outcome<bool> {
        match (pattern, value) {
            (Pattern::Bind(slot), _) => frame[*slot] = value.clone(),
            (Pattern::Equals(expr), _) => {
                return Ok(self.value(expr, frame)?.as_ref() == Some(value));
            }
            (Pattern::Array(patterns), Value::Array(items)) if patterns.len() == items.len() => {
                for (pattern, item) in patterns.iter().zip(items.iter()) {
                    if !self.matches(pattern, item, frame)? {
                        return Ok(false);
                    }
                }
            }
            (Pattern::Object(patterns), Value::Object(members))
                if patterns.len() == members.len() =>
            {
                for (key, pattern) in patterns {
                    match value.get(&defined!(self.value(key, frame), false)) {
                        Some(member) if self.matches(pattern, member, frame)? => {}
                        _ => return Ok(false),
                    }
                }
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn values(&self, exprs: &[Expr], frame: &mut [Value]) -> Outcome<Option<Vec<Value>>> {
        let mut values = Vec::with_capacity(exprs.len());
        for expr in exprs {
            values.push(defined!(self.value(expr, frame), None));
        }
        Ok(Some(values))
    }

    fn value(&self, expr: &Expr, frame: &mut [Value]) -> Outcome {
        Ok(match expr {
            Expr::Constant(value) => Some(value.clone()),
            Expr::Undefined => None,
            Expr::Variable(slot) => Some(frame[*slot].clone()),
            Expr::Input => Some(self.input.clone()),
            Expr::Now => Some(self.host.now().ok_or("the time is not known")?.into()),
            Expr::Inventory(keys) => {
                let mut known = Vec::new();
                for key in keys {
                    known.push(match key {
                        Some(key) => Some(defined!(self.value(key, frame), None)),
                        None => None,
                    });
                }
                Some(self.inventory(&known)?)
            }
            Expr::Index(collection, key) => {
                let (whole, key) = match (self.value(collection, frame), &**collection) {
                    // OPA evaluates only the key that is asked for.
                    (Err(_), Expr::Rule(group, _)) if self.groups[*group].kind == Kind::Object => {
                        let key = defined!(self.value(key, frame), None);
                        (
                            defined!(self.group(&self.groups[*group], &[], Some(&key)), None),
                            key,
                        )
                    }
                    (whole, _) => (
                        defined!(whole, None),
                        defined!(self.value(key, frame), None),
                    ),
                };
                whole.get(&key).cloned()
            }
            Expr::Rule(group, arguments) if arguments.is_empty() => self.document(*group)?,
            Expr::Rule(group, arguments) => self.group(
                &self.groups[*group],
                &defined!(self.values(arguments, frame), None),
                None,
            )?,
            Expr::Package(members) => {
                let mut defined = Vec::new();
                for (key, member) in members {
                    defined.extend(self.value(member, frame)?.map(|it| (key, it)));
                }
                Some(Value::object(defined))
            }
            Expr::Builtin(builtin, arguments) => {
                (builtin.run)(&defined!(self.values(arguments, frame), None))
                    .transpose()
                    .map_err(|cause| format!("`{}` has no answer: {cause}", builtin.name))?
            }
            Expr::Collection(kind, exprs) => {
                self.values(exprs, frame)?.map(|it| collect(*kind, it))
            }
            Expr::Comprehension(kind, head, body) => {
                Some(self.comprehension(*kind, head, body, frame)?)
            }
        })
    }

    fn comprehension(
        &self,
        kind: Collection,
        head: &[Expr],
        body: &[Step],
        frame: &mut [Value],
    ) -> Outcome<Value> {
        let mut leaves = Vec::<Leaf>::new();
        self.solve(body, frame, &mut |frame| {
            leaves.extend(self.values(head, frame)?.map(|it| (it, false)));
            Ok(Continue(()))
        })
        .map(drop)?;
        if kind != Collection::Object {
            return Ok(collect(
                kind,
                leaves.into_iter().flat_map(|it| it.0).collect(),
            ));
        }
        leaves.sort();
        assemble(&leaves, 0)
            .ok_or_else(|| "a comprehension gave different values for one key".to_owned())
    }
}
