//! One walk of each expression, which checks its names and finds what it reads.

use std::sync::Arc;

use cel_lang::common::ast::operators::{
    ADD, CONDITIONAL, EQUALS, IN, INDEX, NOT_EQUALS, OPT_INDEX, OPT_SELECT,
};
use cel_lang::common::ast::{CallExpr, ComprehensionExpr, EntryExpr, Expr, LiteralValue};
use cel_lang::{Env, IdedExpr};
use usher_sdk::rule::{CONTAINER_PREFIX, EACH, PRESENCE};

use crate::parse::{Fault, parse};
use crate::reads::{NAMESPACE, Origins, REQUEST, Reads};
use crate::{functions, pattern};

/// The interpreter recurses, and a policy's stack is small.
const MAX_DEPTH: usize = 100;

/// What the request gives to expressions.
#[derive(Clone, Copy)]
pub enum Input {
    Object,
    OldObject,
    Request,
    Namespace,
    PodSpec,
    Container,
    ContainerType,
}

/// Each input's name, and where it starts in the declared paths.
pub const INPUTS: [(Input, &str, Option<&str>); 7] = [
    (Input::Object, "object", Some("")),
    (Input::OldObject, "oldObject", Some("")),
    (Input::Request, "request", Some(REQUEST)),
    (Input::Namespace, "namespaceObject", Some(NAMESPACE)),
    (Input::PodSpec, "podSpec", Some("template:/spec")),
    (Input::Container, "container", Some(CONTAINER_PREFIX)),
    (Input::ContainerType, "containerType", None),
];

/// A set of [`Input`]s.
#[derive(Clone, Copy, Default)]
pub struct Inputs(u8);

impl Inputs {
    /// Whether it has a value for each container.
    pub fn is_per_container(self) -> bool {
        self.has(Input::Container) || self.has(Input::ContainerType)
    }

    pub fn has(self, input: Input) -> bool {
        self.0 & (1 << input as u8) != 0
    }
}

pub struct Expression {
    pub tree: IdedExpr,
    /// What it uses, itself or through variables.
    pub inputs: Inputs,
    pub reads: Reads,
}

pub struct Variable {
    /// `variables.NAME`, which the compiled trees hold as one identifier.
    pub name: String,
    pub expression: Expression,
    origins: Origins,
}

pub struct Compiler {
    env: Arc<Env>,
    /// What any expression so far uses.
    pub inputs: Inputs,
    pub all_reads: Reads,
    /// Whether one has the string `Scale`, and so tells that kind from others itself.
    pub names_scale: bool,
    pub variables: Vec<Variable>,
    /// What the expression that is being walked uses.
    current: Inputs,
    reads: Reads,
    locals: Vec<(String, Origins)>,
    /// For each local, the strings that it goes through, if those are written out.
    choices: Vec<Option<Vec<String>>>,
    depth: usize,
}

type Walked = Result<Origins, Fault>;

impl Compiler {
    pub fn new(env: &Arc<Env>) -> Self {
        Self {
            env: Arc::clone(env),
            reads: Reads::default(),
            all_reads: Reads::default(),
            names_scale: false,
            inputs: Inputs::default(),
            variables: Vec::new(),
            current: Inputs::default(),
            locals: Vec::new(),
            choices: Vec::new(),
            depth: 0,
        }
    }

    /// Adds a variable. An error starts with the name of the setting at fault.
    pub fn define(&mut self, name: &str, source: &str) -> Result<(), String> {
        if !parse(name).is_ok_and(|tree| ident(&tree) == Some(name)) || name.starts_with('.') {
            return Err(format!("name: {name:?} is not an identifier"));
        }
        let name = format!("variables.{name}");
        if self.variables.iter().any(|known| known.name == name) {
            return Err(format!("name: `{name}` is defined twice"));
        }
        let (expression, origins) = self.analyse("expression", source)?;
        self.variables.push(Variable {
            name,
            expression,
            origins,
        });
        Ok(())
    }

    /// Compiles an expression whose result is a scalar.
    pub fn compile(&mut self, setting: &str, source: &str) -> Result<Expression, String> {
        let (expression, _) = self.analyse(setting, source)?;
        Ok(expression)
    }

    fn analyse(&mut self, setting: &str, source: &str) -> Result<(Expression, Origins), String> {
        let named = |error| format!("{setting}: {error}");
        let mut tree = parse(source).map_err(named)?;
        let origins = (self.walk(&mut tree)).map_err(|fault| named(fault.locate(source)))?;
        let inputs = std::mem::take(&mut self.current);
        self.inputs.0 |= inputs.0;
        let reads = std::mem::take(&mut self.reads);
        self.all_reads.include(&reads);
        Ok((
            Expression {
                tree,
                inputs,
                reads,
            },
            origins,
        ))
    }

    fn walk(&mut self, tree: &mut IdedExpr) -> Walked {
        if self.depth == MAX_DEPTH {
            let message = format!("it is more than {MAX_DEPTH} operations deep: use variables");
            return Err(fault(tree.id, message));
        }
        self.depth += 1;
        let origins = self.step(tree);
        self.depth -= 1;
        origins
    }

    fn step(&mut self, tree: &mut IdedExpr) -> Walked {
        let node = tree.id;
        self.names_scale |= string(tree) == Some("Scale");
        match &mut tree.expr {
            Expr::Literal(_) => Ok(Origins::default()),
            Expr::Ident(name) => self.name(node, name),
            Expr::Select(select) if self.free_name(&select.operand) == Some("variables") => {
                let name = format!("variables.{}", select.field);
                let origins = self.name(select.operand.id, &name)?;
                tree.expr = match select.test {
                    true => Expr::Literal(LiteralValue::Boolean(true.into())),
                    false => Expr::Ident(name),
                };
                Ok(origins)
            }
            Expr::Select(select) => {
                let parent = self.walk(&mut select.operand)?;
                let child = self.reads.reach(parent.child(literal_key(&select.field)));
                if !select.test {
                    return Ok(child);
                }
                self.reads.test(child);
                Ok(Origins::default())
            }
            Expr::Call(call) => self.call(node, call),
            Expr::Comprehension(fold) => self.comprehension(fold),
            Expr::List(list) => (list.elements.iter_mut())
                .try_fold(Origins::default(), |all, item| {
                    Ok(all.or(self.walk(item)?.listed()))
                }),
            Expr::Map(map) => {
                for entry in &mut map.entries {
                    if let EntryExpr::MapEntry(entry) = &mut entry.expr {
                        for part in [&mut entry.key, &mut entry.value] {
                            let origins = self.walk(part)?;
                            self.reads.consume(origins);
                        }
                    }
                }
                Ok(Origins::default())
            }
            Expr::Struct(_) | Expr::Unspecified => {
                Err(fault(node, "there are no message types: write a map"))
            }
        }
    }

    fn local(&self, name: &str) -> Option<&Origins> {
        let found = self.locals.iter().rfind(|(local, _)| local == name);
        found.map(|(_, origins)| origins)
    }

    /// The identifier, if the tree is one that no macro has bound.
    fn free_name<'t>(&self, tree: &'t IdedExpr) -> Option<&'t str> {
        ident(tree).filter(|name| self.local(name).is_none())
    }

    fn name(&mut self, node: u64, name: &str) -> Walked {
        if let Some(origins) = self.local(name) {
            return Ok(origins.clone());
        }
        if let Some(variable) = self.variables.iter().find(|known| known.name == name) {
            self.current.0 |= variable.expression.inputs.0;
            self.reads.include(&variable.expression.reads);
            return Ok(variable.origins.clone());
        }
        if let Some((input, _, path)) = INPUTS.iter().find(|(_, known, _)| *known == name) {
            self.current.0 |= 1 << *input as u8;
            return Ok(self.reads.reach(path.map(Origins::at).unwrap_or_default()));
        }
        if self.env.types().find_type(name).is_some() {
            return Ok(Origins::default());
        }
        let mut known: Vec<_> = INPUTS.iter().map(|(_, name, _)| *name).collect();
        known.extend(self.variables.iter().map(|variable| variable.name.as_str()));
        let message = format!("unknown variable `{name}`: there are {}", known.join(", "));
        Err(fault(node, message))
    }

    /// Only the standard macros make these, and they never look inside the accumulator.
    fn comprehension(&mut self, fold: &mut ComprehensionExpr) -> Walked {
        let range = self.walk(&mut fold.iter_range)?;
        let item = self.reads.reach(range.child(EACH));
        let outer = self.locals.len();
        self.locals
            .push((fold.accu_var.clone(), Origins::default()));
        self.locals.push((fold.iter_var.clone(), item));
        let written = match &fold.iter_range.expr {
            Expr::List(list) => list
                .elements
                .iter()
                .map(|it| Some(string(it)?.to_owned()))
                .collect(),
            _ => None,
        };
        self.choices.extend([None, written]);
        let gathered = self.walk(&mut fold.loop_step);
        self.choices.truncate(outer);
        self.locals.truncate(outer);
        gathered
    }

    /// Turns `sets.contains(…)` from a method of `sets` into one function.
    fn qualify(&self, call: &mut CallExpr) {
        if let Some(prefix) = call.target.as_ref().and_then(|tree| self.free_name(tree)) {
            let name = format!("{prefix}.{}", call.func_name);
            if functions::exists(&self.env, &name, false) {
                (call.func_name, call.target) = (name, None);
            }
        }
    }

    fn call(&mut self, node: u64, call: &mut CallExpr) -> Walked {
        self.qualify(call);
        let (name, is_method) = (call.func_name.as_str(), call.target.is_some());
        let is_operator = name.contains(|c| !is_name_part(c));
        if !is_operator && !functions::exists(&self.env, name, is_method) {
            let message = match (name, is_method) {
                // In its proper form, the parser would have expanded it.
                ("all" | "exists" | "exists_one" | "filter" | "map", true) => {
                    format!("`{name}` takes one variable, as in `list.{name}(x, …)`")
                }
                (_, true) => format!("unknown method `{name}`"),
                (_, false) => format!("unknown function `{name}`"),
            };
            return Err(fault(node, message));
        }
        let mut trees: Vec<_> = call.target.as_deref_mut().into_iter().collect();
        trees.extend(&mut call.args);
        let mut operands = Vec::new();
        for tree in &mut trees {
            operands.push(self.walk(tree)?);
        }
        if let Some(tree) = trees.get(1).filter(|_| pattern::FUNCTIONS.contains(&name))
            && let Some(text) = string(tree)
        {
            pattern::prepare(text).map_err(|message| fault(tree.id, message))?;
        }
        Ok(self.apply(name, &trees, operands))
    }

    /// What a function reads of its operands, and which of them its result may hold.
    fn apply(&mut self, name: &str, trees: &[&mut IdedExpr], operands: Vec<Origins>) -> Origins {
        let is_null = |at: usize| matches!(trees[at].expr, Expr::Literal(LiteralValue::Null));
        let is_empty = |at: usize| match &trees[at].expr {
            Expr::List(list) => list.elements.is_empty(),
            Expr::Map(map) => map.entries.is_empty(),
            _ => false,
        };
        match (name, &operands[..]) {
            (INDEX | OPT_INDEX | OPT_SELECT, [parent, key]) => {
                self.reads.consume(key.clone());
                let keys = match &trees[1].expr {
                    Expr::Literal(LiteralValue::Int(index)) => {
                        Some(vec![index.inner().to_string()])
                    }
                    _ => self.keys(trees[1]),
                };
                let children = keys.unwrap_or(vec!["*".to_owned()]).into_iter();
                let children = children.map(|key| parent.clone().child(&key));
                return self
                    .reads
                    .reach(children.fold(Origins::default(), Origins::or));
            }
            (IN, [sought, within]) => {
                self.reads.consume(sought.clone());
                // In a list, a string of digits would be taken for an index.
                let is_word = |key: &String| !key.starts_with(|c: char| c.is_ascii_digit());
                match self.keys(trees[0]).filter(|keys| keys.iter().all(is_word)) {
                    Some(keys) => keys
                        .iter()
                        .for_each(|key| self.reads.search(within.clone(), key)),
                    None => self.reads.consume(within.clone().child(EACH)),
                }
                return Origins::default();
            }
            _ => {}
        }
        let any = operands.into_iter().fold(Origins::default(), Origins::or);
        match name {
            ADD => return any.joined(),
            CONDITIONAL | "or" | "orValue" | "value" | "dyn" | "optional.of" => return any,
            "hasValue" | "type" => self.reads.test(any),
            EQUALS | NOT_EQUALS if is_null(0) || is_null(1) => self.reads.test(any),
            EQUALS | NOT_EQUALS if is_empty(0) || is_empty(1) => {
                drop(self.reads.reach(any.child(EACH)))
            }
            "size" => drop(self.reads.reach(any.child(EACH))),
            _ => self.reads.consume(any),
        }
        Origins::default()
    }

    /// Every key that the tree can stand for, if they are written out.
    fn keys(&self, tree: &IdedExpr) -> Option<Vec<String>> {
        let keys = string(tree).map(|key| vec![key.to_owned()]).or_else(|| {
            let name = ident(tree)?;
            self.choices[self.locals.iter().rposition(|(local, _)| local == name)?].clone()
        })?;
        Some(keys.iter().map(|key| literal_key(key).to_owned()).collect())
    }
}

/// A key that would mean something else in a path stands for any key.
fn literal_key(key: &str) -> &str {
    if key == EACH || key == PRESENCE {
        "*"
    } else {
        key
    }
}

fn is_name_part(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '.'
}

fn fault(node: u64, message: impl Into<String>) -> Fault {
    let message = message.into();
    Fault { node, message }
}

fn ident(tree: &IdedExpr) -> Option<&str> {
    match &tree.expr {
        Expr::Ident(name) => Some(name),
        _ => None,
    }
}

fn string(tree: &IdedExpr) -> Option<&str> {
    match &tree.expr {
        Expr::Literal(LiteralValue::String(text)) => Some(text.inner()),
        _ => None,
    }
}
