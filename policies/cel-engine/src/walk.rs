//! One walk of an expression, which finds what it reads.

use cel_lang::common::ast::operators::{
    ADD, EQUALS, IN, LESS, LESS_EQUALS, LOGICAL_NOT, NOT_EQUALS,
};
use usher_sdk::rule::{EACH, PRESENCE};

use crate::expr::{Access, Expr, Item, Loop, LoopKind};
use crate::reads::{Origins, RESULT, Reads};
use crate::{Inputs, Value, Variable};

/// A call of a function that the host runs.
#[derive(Clone)]
pub struct HostCall {
    pub function: &'static str,
    /// Each argument, if it is known at load.
    pub arguments: Vec<Option<Value>>,
    /// Where the fields of its result start among the paths that are read.
    pub origin: String,
}

pub(crate) struct Walk<'a> {
    variables: &'a [Variable],
    pub inputs: Inputs,
    pub reads: Reads,
    pub calls: Vec<HostCall>,
    locals: Vec<Local>,
}

#[derive(Default)]
struct Local {
    origins: Origins,
    /// The strings that it goes through, if those are written out.
    choices: Option<Vec<String>>,
}

/// Whether a call is true when its operand is false, absent or without items.
fn negates(function: &str, operands: &[Expr]) -> bool {
    let is_nothing = |operand: &Expr| match operand {
        Expr::Constant(Value::List(items)) => items.is_empty(),
        Expr::Constant(value) => matches!(value, Value::Null | Value::Bool(false) | Value::Int(0)),
        _ => false,
    };
    match (function, operands) {
        (LOGICAL_NOT, _) | (LESS, [_, Expr::Constant(Value::Int(1))]) => true,
        (EQUALS | LESS_EQUALS, _) => operands.iter().any(is_nothing),
        _ => false,
    }
}

impl<'a> Walk<'a> {
    pub fn new(variables: &'a [Variable]) -> Self {
        Self {
            variables,
            inputs: Inputs::default(),
            reads: Reads::default(),
            calls: Vec::new(),
            locals: Vec::new(),
        }
    }

    /// Notes what an expression reads, and gives the places that its value may have come from.
    pub fn origins(&mut self, expr: &Expr) -> Origins {
        match expr {
            Expr::Constant(_) => Origins::default(),
            Expr::Local(at) => self.locals[*at].origins.clone(),
            Expr::Input(input) => {
                self.inputs.include((*input).into());
                (self.reads).reach(input.origin().map(Origins::at).unwrap_or_default())
            }
            Expr::Variable(at) => {
                let variable = &self.variables[*at];
                self.inputs.include(variable.expression.inputs);
                self.reads.include(&variable.expression.reads);
                variable.origins.clone()
            }
            Expr::Select(access, parts) => self.select(*access, &parts[0], &parts[1]),
            Expr::Logical(true, parts) => {
                self.within(|it| it.consume_all(&parts[..]), Reads::without_guards)
            }
            Expr::Logical(false, parts) => self.within(
                |it| it.consume_all(&parts[..]),
                |reads| reads.negated().without_guards().negated(),
            ),
            Expr::Conditional(parts) => {
                self.consume_all(&parts[..1]);
                self.origins(&parts[1]).or(self.origins(&parts[2]))
            }
            Expr::Fallback(_, parts) => self.origins(&parts[0]).or(self.origins(&parts[1])),
            Expr::Bind(parts) => {
                let origins = self.origins(&parts[0]);
                self.locals.push(Local {
                    origins,
                    choices: None,
                });
                let origins = self.origins(&parts[1]);
                self.locals.pop();
                origins
            }
            Expr::List(items) => self.contained(items.iter()),
            Expr::Map(_, entries) => {
                self.consume_all(entries.iter().map(|(key, _)| key));
                self.contained(entries.iter().map(|(_, item)| item))
            }
            Expr::Call(overloads, operands) if overloads[0].body.is_none() => {
                self.host_call(overloads[0].name, operands)
            }
            Expr::Call(overloads, operands) if negates(overloads[0].name, operands) => {
                self.within(|it| it.call(overloads[0].name, operands), Reads::negated)
            }
            Expr::Call(overloads, operands) => self.call(overloads[0].name, operands),
            Expr::Loop(each) => self.repeat(each),
        }
    }

    /// Adjusts what one part of an expression reads.
    fn within(
        &mut self,
        walk: impl FnOnce(&mut Self) -> Origins,
        adjust: fn(Reads) -> Reads,
    ) -> Origins {
        let outer = std::mem::take(&mut self.reads);
        let origins = walk(self);
        let inner = std::mem::replace(&mut self.reads, outer);
        self.reads.include(&adjust(inner));
        origins
    }

    fn consume_all<'e>(&mut self, all: impl IntoIterator<Item = &'e Expr>) -> Origins {
        for expr in all {
            let origins = self.origins(expr);
            self.reads.consume(origins);
        }
        Origins::default()
    }

    fn contained<'e>(&mut self, items: impl Iterator<Item = &'e Item>) -> Origins {
        let mut all = Origins::default();
        for item in items {
            let origins = self.origins(&item.value);
            if item.is_optional {
                self.reads.test(origins.clone());
            }
            all = all.or(origins.contained());
        }
        all
    }

    fn select(&mut self, access: Access, parent: &Expr, key: &Expr) -> Origins {
        let parent = self.origins(parent);
        self.consume_all([key]);
        let keys = match key {
            Expr::Constant(Value::Int(index)) => Some(vec![index.to_string()]),
            _ => self.keys(key),
        };
        let children = keys.unwrap_or(vec!["*".to_owned()]).into_iter();
        let children = children.map(|key| parent.clone().child(&key));
        let child = self
            .reads
            .reach(children.fold(Origins::default(), Origins::or));
        if access != Access::Test {
            return child;
        }
        self.reads.test(child);
        Origins::default()
    }

    fn repeat(&mut self, each: &Loop) -> Origins {
        let (range, outer) = (self.origins(&each.range), self.locals.len());
        let (origins, choices) = (
            self.reads.reach(range.clone().child(EACH)),
            self.strings_in(&each.range),
        );
        if each.has_two_names {
            let origins = self.reads.reach(range.clone().child("*"));
            self.locals
                .extend([Local::default(), Local { origins, choices }]);
        } else {
            self.locals.push(Local { origins, choices });
        }
        self.consume_all(&each.filter);
        let results = match each.kind {
            LoopKind::List | LoopKind::MapValues => self.origins(&each.body).contained(),
            LoopKind::MapEntries => self.origins(&each.body),
            LoopKind::SortBy => self.consume_all([&each.body]).or(range.joined()),
            _ => self.consume_all([&each.body]),
        };
        self.locals.truncate(outer);
        results
    }

    /// What a function reads of its operands, and which of them its result may hold.
    fn call(&mut self, name: &str, operands: &[Expr]) -> Origins {
        if let (IN, [sought, within]) = (name, operands) {
            self.consume_all([sought]);
            let within = self.origins(within);
            // In a list, a string of digits would be taken for an index.
            let is_word = |key: &String| !key.starts_with(|c: char| c.is_ascii_digit());
            match self.keys(sought).filter(|keys| keys.iter().all(is_word)) {
                Some(keys) => keys
                    .iter()
                    .for_each(|key| self.reads.search(within.clone(), key)),
                None => self.reads.consume(within.child(EACH)),
            }
            return Origins::default();
        }
        let is_null = operands
            .iter()
            .any(|it| matches!(it, Expr::Constant(Value::Null)));
        let is_empty = operands.iter().any(|operand| match operand {
            Expr::Constant(Value::List(items)) => items.is_empty(),
            Expr::Map(_, entries) => entries.is_empty(),
            _ => false,
        });
        let any = (operands.iter()).fold(Origins::default(), |all, it| all.or(self.origins(it)));
        match name {
            ADD => return any.joined(),
            "value" | "dyn" | "optional.of" => return any,
            "flatten" if operands.len() == 1 => {
                let items = self.reads.reach(any.child(EACH));
                return self
                    .reads
                    .reach(items.clone().child(EACH))
                    .or(items)
                    .contained();
            }
            "hasValue" | "type" => self.reads.test(any),
            EQUALS | NOT_EQUALS if is_null => self.reads.test(any),
            EQUALS | NOT_EQUALS if is_empty => drop(self.reads.reach(any.child(EACH))),
            "size" => drop(self.reads.reach(any.child(EACH))),
            _ => self.reads.consume(any),
        }
        Origins::default()
    }

    fn host_call(&mut self, function: &'static str, operands: &[Expr]) -> Origins {
        self.consume_all(operands);
        let arguments = Vec::from_iter(operands.iter().map(|it| self.constant(it).cloned()));
        let known = arguments
            .iter()
            .map(|it| it.as_ref().and_then(|it| it.to_json().ok()));
        let origin = format!("{RESULT}{function}{}:", serde_json::Value::from_iter(known));
        let result = self.reads.reach(Origins::at(&origin));
        self.calls.push(HostCall {
            function,
            arguments,
            origin,
        });
        result
    }

    /// A value that is written out, here or as a variable.
    fn constant<'e>(&'e self, expr: &'e Expr) -> Option<&'e Value> {
        match expr {
            Expr::Constant(value) => Some(value),
            Expr::Variable(at) => self.constant(&self.variables[*at].expression.tree),
            _ => None,
        }
    }

    /// The strings of a list that is written out, here or as a variable.
    fn strings_in(&self, list: &Expr) -> Option<Vec<String>> {
        match self.constant(list)? {
            Value::List(items) => items
                .iter()
                .map(|it| Some(it.as_str()?.to_owned()))
                .collect(),
            _ => None,
        }
    }

    /// Every key that an expression can stand for, if they are written out.
    fn keys(&self, expr: &Expr) -> Option<Vec<String>> {
        let keys = match expr {
            Expr::Constant(key) => vec![key.as_str()?.to_owned()],
            Expr::Local(at) => self.locals[*at].choices.clone()?,
            _ => return None,
        };
        // A key that would mean something else in a path stands for any key.
        let literal = |key: String| {
            if key == EACH || key == PRESENCE {
                "*".to_owned()
            } else {
                key
            }
        };
        Some(keys.into_iter().map(literal).collect())
    }
}
