//! Evaluates expressions for one request.

use std::cell::OnceCell;
use std::rc::Rc;

use crate::expr::{Access, Expr, Item, Loop, LoopKind};
use crate::library::{self, Overload};
use crate::{Error, Expression, Input, Map, Outcome, Value, Variable};

/// What lies outside an expression.
pub trait Host {
    /// Asked at most once for each, and only if an expression gets to it.
    fn input(&self, input: Input) -> Outcome;

    /// Runs a function that has to ask the cluster.
    fn call(&self, function: &str, arguments: &[Value]) -> Outcome;
}

/// The inputs and variables of one request. Each is worked out when it is first used.
pub struct Activation<'a> {
    host: &'a dyn Host,
    definitions: &'a [Variable],
    inputs: [OnceCell<Outcome>; Input::COUNT],
    variables: Vec<OnceCell<Outcome>>,
}

impl<'a> Activation<'a> {
    pub fn new(host: &'a dyn Host, variables: &'a [Variable]) -> Self {
        Self {
            host,
            definitions: variables,
            inputs: Default::default(),
            variables: vec![OnceCell::new(); variables.len()],
        }
    }

    /// Gives an input this value, and forgets the variables that depend on it.
    pub fn set(&mut self, input: Input, value: Value) {
        self.replace(input, value);
        for (variable, definition) in self.variables.iter_mut().zip(self.definitions) {
            if definition.expression.inputs.has(input) {
                variable.take();
            }
        }
    }

    /// Gives an input this value. A variable that has been worked out keeps its own.
    pub fn replace(&mut self, input: Input, value: Value) {
        self.inputs[input as usize] = Ok(value).into();
    }

    pub fn input(&self, input: Input) -> Outcome {
        (self.inputs[input as usize].get_or_init(|| self.host.input(input))).clone()
    }

    pub fn evaluate(&self, expression: &Expression) -> Outcome {
        self.value(&expression.tree, &mut Vec::new())
    }

    /// Evaluates an expression that must be true or false.
    pub fn holds(&self, expression: &Expression) -> Outcome<bool> {
        truth(self.evaluate(expression))
    }

    fn variable(&self, at: usize) -> Outcome {
        let Variable {
            name, expression, ..
        } = &self.definitions[at];
        let named = |Error(cause)| Error(format!("variables.{name}: {cause}"));
        (self.variables[at].get_or_init(|| self.evaluate(expression).map_err(named))).clone()
    }

    fn value(&self, expr: &Expr, locals: &mut Vec<Outcome>) -> Outcome {
        match expr {
            Expr::Constant(value) => Ok(value.clone()),
            Expr::Input(input) => self.input(*input),
            Expr::Variable(at) => self.variable(*at),
            Expr::Local(at) => locals[*at].clone(),
            Expr::Select(access, parts) => {
                let parent = self.value(&parts[0], locals)?;
                match (&parent, access) {
                    (Value::Optional(None), Access::Test) => Ok(false.into()),
                    (Value::Optional(None), _) => Ok(parent),
                    _ => select(&parent, &self.value(&parts[1], locals)?, *access),
                }
            }
            Expr::Logical(decisive, parts) => {
                let sides = parts.iter().map(|side| truth(self.value(side, locals)));
                decide(*decisive, sides)
            }
            Expr::Conditional(parts) => {
                let holds = truth(self.value(&parts[0], locals))?;
                self.value(&parts[if holds { 1 } else { 2 }], locals)
            }
            Expr::Fallback(unwraps, parts) => match self.value(&parts[0], locals)? {
                Value::Optional(None) => self.value(&parts[1], locals),
                Value::Optional(Some(value)) if *unwraps => Ok(Rc::unwrap_or_clone(value)),
                value => Ok(value),
            },
            Expr::Bind(parts) => {
                // An error counts only if the name is used.
                let bound = self.value(&parts[0], locals);
                locals.push(bound);
                let value = self.value(&parts[1], locals);
                locals.pop();
                value
            }
            Expr::List(items) => {
                let items = items
                    .iter()
                    .filter_map(|it| self.item(it, locals).transpose());
                items.collect()
            }
            Expr::Map(type_name, entries) => self.map(type_name.as_deref(), entries, locals),
            Expr::Call(overloads, arguments) => self.call(overloads, arguments, locals),
            Expr::Loop(each) => self.repeat(each, locals),
        }
    }

    fn item(&self, item: &Item, locals: &mut Vec<Outcome>) -> Outcome<Option<Value>> {
        match (self.value(&item.value, locals)?, item.is_optional) {
            (value, false) => Ok(Some(value)),
            (Value::Optional(value), true) => Ok(value.map(Rc::unwrap_or_clone)),
            (other, true) => Err(wrong_type(&other, "an optional value")),
        }
    }

    fn map(
        &self,
        type_name: Option<&str>,
        entries: &[(Expr, Item)],
        locals: &mut Vec<Outcome>,
    ) -> Outcome {
        let mut all = Vec::new();
        for (key, item) in entries {
            let key = self.value(key, locals)?;
            all.extend(self.item(item, locals)?.map(|value| (key, value)));
        }
        Ok(match type_name {
            Some(name) => Value::record(name, Map::new(all)?),
            None => Map::new(all)?.into(),
        })
    }

    fn call(
        &self,
        overloads: &[&Overload],
        arguments: &[Expr],
        locals: &mut Vec<Outcome>,
    ) -> Outcome {
        let run = |arguments: &[Value]| library::call(overloads, arguments, Some(self.host));
        // Most calls have one or two arguments, which need no allocation.
        match arguments {
            [only] => run(&[self.value(only, locals)?]),
            [one, other] => run(&[self.value(one, locals)?, self.value(other, locals)?]),
            all => run(&all
                .iter()
                .map(|it| self.value(it, locals))
                .collect::<Outcome<Vec<_>>>()?),
        }
    }

    fn repeat(&self, each: &Loop, locals: &mut Vec<Outcome>) -> Outcome {
        let range = self.value(&each.range, locals)?;
        let (list, map) = match &range {
            Value::List(items) => (&items[..], &[][..]),
            Value::Map(map) if each.kind != LoopKind::SortBy => (&[][..], map.iter().as_slice()),
            other => return Err(wrong_type(other, "a list or a map")),
        };
        let of_list = list
            .iter()
            .enumerate()
            .map(|(at, item)| (Value::from(at), item));
        let pairs = of_list.chain(map.iter().map(|(key, value)| (key.clone(), value)));
        let outer = locals.len();
        let steps = pairs.filter_map(|(key, value)| {
            if each.has_two_names || list.is_empty() {
                locals.push(Ok(key.clone()));
            }
            if each.has_two_names || !list.is_empty() {
                locals.push(Ok(value.clone()));
            }
            let is_kept =
                (each.filter.as_ref()).map_or(Ok(true), |it| truth(self.value(it, locals)));
            let result =
                is_kept.and_then(|it| it.then(|| self.value(&each.body, locals)).transpose());
            locals.truncate(outer);
            Some(result.transpose()?.map(|result| (key, result)))
        });
        gather(each.kind, list, steps)
    }
}

/// A loop's result, from each index or key and what the body gave for it.
fn gather(
    kind: LoopKind,
    list: &[Value],
    steps: impl Iterator<Item = Outcome<(Value, Value)>>,
) -> Outcome {
    let result = |step: Outcome<(Value, Value)>| step.map(|(_, result)| result);
    if let LoopKind::All | LoopKind::Exists = kind {
        return decide(kind == LoopKind::Exists, steps.map(result).map(truth));
    }
    let steps: Vec<_> = steps.collect::<Outcome<_>>()?;
    if kind == LoopKind::MapValues {
        return Ok(Map::new(steps)?.into());
    }
    let results = Vec::from_iter(steps.into_iter().map(|(_, result)| result));
    match kind {
        LoopKind::ExistsOne => {
            let count =
                |count, it: &Value| Ok::<_, Error>(count + usize::from(truth(Ok(it.clone()))?));
            Ok((results.iter().try_fold(0, count)? == 1).into())
        }
        LoopKind::SortBy => library::sort_by(list, &results),
        LoopKind::MapEntries => merge(&results),
        _ => Ok(results.into()),
    }
}

fn merge(maps: &[Value]) -> Outcome {
    let mut entries = Vec::new();
    for map in maps {
        match map {
            Value::Map(map) => entries.extend(map.iter().cloned()),
            other => return Err(wrong_type(other, "a map")),
        }
    }
    let (count, merged) = (entries.len(), Map::new(entries)?);
    match merged.iter().len() == count {
        true => Ok(merged.into()),
        false => Err("transformMapEntry gave the same key twice".into()),
    }
}

/// One decisive value settles it, whatever errors the others have.
fn decide(decisive: bool, all: impl Iterator<Item = Outcome<bool>>) -> Outcome {
    let mut first_error = None;
    for outcome in all {
        match outcome {
            Ok(value) if value == decisive => return Ok(decisive.into()),
            Ok(_) => {}
            Err(error) => first_error = first_error.or(Some(error)),
        }
    }
    first_error.map_or(Ok((!decisive).into()), Err)
}

fn truth(outcome: Outcome) -> Outcome<bool> {
    match outcome? {
        Value::Bool(holds) => Ok(holds),
        other => Err(wrong_type(&other, "bool")),
    }
}

fn wrong_type(value: &Value, wanted: &str) -> Error {
    Error(format!("it gave {}, not {wanted}", value.type_name()))
}

/// Null and scalars have no members, so to test for one is no error. To test a list for a field is.
fn select(parent: &Value, key: &Value, access: Access) -> Outcome {
    let found = match parent {
        Value::Map(map) => map.get(key),
        Value::Record(record) => record.fields.get(key),
        Value::List(items) => index(key)?.and_then(|at| items.get(at)),
        Value::Optional(Some(inner)) if access == Access::Test => {
            return select(inner, key, access);
        }
        Value::Optional(Some(inner)) => return select(inner, key, Access::Optional),
        _ => None,
    };
    match (access, found) {
        (Access::Test, _) => Ok(found.is_some().into()),
        (Access::Optional, _) => Ok(Value::optional(found.cloned())),
        (Access::Plain, Some(value)) => Ok(value.clone()),
        (Access::Plain, None) => {
            let key = library::to_text(key).unwrap_or_else(|_| key.type_name().to_owned());
            Err(Error(match parent {
                Value::List(_) => format!("index out of bounds: {key}"),
                _ => format!("no such key: {key} (use `has()` or `.?` for what may be absent)"),
            }))
        }
    }
}

/// None for a whole number that no list has as an index.
fn index(key: &Value) -> Outcome<Option<usize>> {
    match *key {
        Value::Int(at) => Ok(at.try_into().ok()),
        Value::Uint(at) => Ok(at.try_into().ok()),
        Value::Double(at) if at.fract() == 0.0 => Ok((at as i64).try_into().ok()),
        _ => Err(format!(
            "a list has no fields, and its index cannot be {}",
            key.type_name()
        )
        .into()),
    }
}
