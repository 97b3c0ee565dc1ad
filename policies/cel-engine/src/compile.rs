//! Resolves the names and functions of a parsed expression.

use cel_lang::IdedExpr;
use cel_lang::common::ast::{self, CallExpr, EntryExpr, IdedEntryExpr, LiteralValue, operators};

use usher_expressions::pattern;
use usher_sdk::Needs;

use crate::expr::{Access, Expr, Item};
use crate::library::{self, Library, Overload};
use crate::parse::{Fault, parse};
use crate::reads::{Origins, Reads};
use crate::walk::{HostCall, Walk};
use crate::{Error, Input, Inputs, Value};

/// The evaluator recurses, and a policy's stack is small.
const MAX_DEPTH: usize = 250;
const TYPES: [&str; 13] = [
    "bool",
    "bytes",
    "double",
    "int",
    "list",
    "map",
    "null_type",
    "optional_type",
    "string",
    "type",
    "uint",
    "google.protobuf.Duration",
    "google.protobuf.Timestamp",
];
/// The fields of `request` that the API server leaves out when they are empty.
const OFTEN_EMPTY: [&str; 3] = ["name", "namespace", "subResource"];

/// Whose answer to give, where `builtin:cel` has promised another than the API server's.
#[derive(Clone, Copy, Eq, PartialEq)]
pub enum Dialect {
    Kubernetes,
    /// The API server's, with the macros `cel.bind`, `math.greatest` and `math.least`.
    Kyverno,
    /// A null member is absent, and some of the API server's errors have a value.
    Usher,
}

/// What expressions may use.
#[derive(Clone, Copy)]
pub struct Language {
    pub dialect: Dialect,
    pub inputs: &'static [Input],
    /// Functions besides Kubernetes' own, which they take precedence over.
    pub libraries: &'static [Library],
    /// Whether `Object{…}` and `JSONPatch{…}` can be written.
    pub has_patch_types: bool,
}

pub struct Expression {
    pub(crate) tree: Expr,
    /// What it uses, itself or through variables.
    pub inputs: Inputs,
    pub reads: Reads,
}

pub struct Variable {
    pub name: String,
    pub expression: Expression,
    pub(crate) origins: Origins,
}

/// Compiles the expressions of one policy.
pub struct Compiler {
    pub(crate) language: Language,
    pub variables: Vec<Variable>,
    /// What any expression so far uses.
    pub inputs: Inputs,
    pub reads: Reads,
    pub calls: Vec<HostCall>,
    /// The names that the macros around the present node bind.
    pub(crate) locals: Vec<String>,
    depth: usize,
}

pub(crate) type Lowered<T = Expr> = Result<T, Fault>;

impl Compiler {
    pub fn new(language: Language) -> Self {
        Self {
            language,
            variables: Vec::new(),
            inputs: Inputs::default(),
            reads: Reads::default(),
            calls: Vec::new(),
            locals: Vec::new(),
            depth: 0,
        }
    }

    /// Adds all that the expressions so far need of the host.
    pub fn declare(&self, mut needs: Needs) -> Needs {
        needs.checks_access |= self.inputs.has(Input::Authorizer);
        self.reads.declare(needs)
    }

    /// Adds a variable. An error starts with the name of the setting at fault.
    pub fn define(&mut self, name: &str, source: &str) -> Result<(), String> {
        if !parse(name).is_ok_and(|tree| ident(&tree) == Some(name)) || name.starts_with('.') {
            return Err(format!("name: {name:?} is not an identifier"));
        }
        if self.variables.iter().any(|known| known.name == name) {
            return Err(format!("name: `variables.{name}` is defined twice"));
        }
        let (expression, origins) = self.analyse("expression", source, false)?;
        let name = name.to_owned();
        self.variables.push(Variable {
            name,
            expression,
            origins,
        });
        Ok(())
    }

    /// Compiles an expression whose result is a scalar.
    pub fn compile(&mut self, setting: &str, source: &str) -> Result<Expression, String> {
        Ok(self.analyse(setting, source, false)?.0)
    }

    /// Compiles a rule whose old violations an update may keep.
    pub fn compile_rule(&mut self, setting: &str, source: &str) -> Result<Expression, String> {
        let mut expression = self.compile(setting, source)?;
        expression.reads.consume_banned();
        self.reads.include(&expression.reads);
        Ok(expression)
    }

    /// Compiles an expression whose result is used whole, as a patch is.
    pub fn compile_whole(&mut self, setting: &str, source: &str) -> Result<Expression, String> {
        Ok(self.analyse(setting, source, true)?.0)
    }

    fn analyse(
        &mut self,
        setting: &str,
        source: &str,
        is_whole: bool,
    ) -> Result<(Expression, Origins), String> {
        let named = |error| format!("{setting}: {error}");
        let parsed = parse(source).map_err(named)?;
        (self.locals, self.depth) = Default::default();
        let tree = self
            .lower(&parsed)
            .map_err(|fault| named(fault.locate(source)))?;
        let mut walk = Walk::new(&self.variables);
        let origins = walk.origins(&tree);
        let Walk {
            inputs,
            mut reads,
            calls,
            ..
        } = walk;
        if is_whole {
            reads.consume(origins.clone());
        }
        self.calls.extend(calls);
        self.inputs.include(inputs);
        self.reads.include(&reads);
        Ok((
            Expression {
                tree,
                inputs,
                reads,
            },
            origins,
        ))
    }

    pub(crate) fn lower(&mut self, tree: &IdedExpr) -> Lowered {
        if self.depth == MAX_DEPTH {
            let message = format!("it is more than {MAX_DEPTH} operations deep: use variables");
            return Err(Fault::at(tree, message));
        }
        self.depth += 1;
        let lowered = match &tree.expr {
            ast::Expr::Literal(literal) => Ok(Expr::Constant(constant(literal))),
            ast::Expr::Ident(name) => self.name(tree, name),
            ast::Expr::Select(select) => {
                let access = if select.test {
                    Access::Test
                } else {
                    Access::Plain
                };
                self.field(tree, &select.operand, &select.field, access)
            }
            ast::Expr::Call(call) => self.call(tree, call),
            ast::Expr::Comprehension(expanded) => self.standard_macro(tree, expanded),
            ast::Expr::List(list) => self.list(list),
            ast::Expr::Map(map) => Ok(Expr::Map(None, self.entries(&map.entries)?)),
            ast::Expr::Struct(record) if self.is_patch_type(&record.type_name) => {
                let type_name = Some(record.type_name.as_str().into());
                Ok(Expr::Map(type_name, self.entries(&record.entries)?))
            }
            _ => Err(Fault::at(
                tree,
                "there is no such message type: write a map",
            )),
        };
        self.depth -= 1;
        lowered
    }

    fn is_patch_type(&self, name: &str) -> bool {
        let is_known = matches!(name, "JSONPatch" | "Object") || name.starts_with("Object.");
        self.language.has_patch_types && is_known
    }

    fn name(&self, tree: &IdedExpr, name: &str) -> Lowered {
        if let Some(at) = self.locals.iter().rposition(|local| local == name) {
            return Ok(Expr::Local(at));
        }
        let (inputs, name) = (self.language.inputs, name.trim_start_matches('.'));
        if let Some(input) = inputs.iter().find(|input| input.name() == name) {
            return Ok(Expr::Input(*input));
        }
        if TYPES.contains(&name) || self.is_patch_type(name) {
            return Ok(Expr::Constant(Value::Type(name.into())));
        }
        let variables = self
            .variables
            .iter()
            .map(|it| format!("variables.{}", it.name));
        let known = Vec::from_iter(
            inputs
                .iter()
                .map(|it| it.name().to_owned())
                .chain(variables),
        );
        let message = format!("unknown variable `{name}`: there are {}", known.join(", "));
        Err(Fault::at(tree, message))
    }

    /// The dotted name that a tree spells, unless it starts with one that a macro has bound.
    pub(crate) fn free_name(&self, tree: &IdedExpr) -> Option<String> {
        let (mut tree, mut parts) = (tree, Vec::new());
        while let ast::Expr::Select(select) = &tree.expr
            && !select.test
            && parts.len() < 2
        {
            parts.insert(0, select.field.as_str());
            tree = &select.operand;
        }
        parts.insert(
            0,
            ident(tree).filter(|name| !self.locals.iter().any(|it| it == name))?,
        );
        Some(parts.join("."))
    }

    fn field(
        &mut self,
        tree: &IdedExpr,
        parent: &IdedExpr,
        field: &str,
        access: Access,
    ) -> Lowered {
        let is_usher = self.language.dialect == Dialect::Usher;
        let select = |access, parent, key: &str| {
            Expr::Select(access, Box::new([parent, Expr::Constant(key.into())]))
        };
        match self.free_name(parent).as_deref() {
            Some("variables") => match (
                self.variables.iter().position(|it| it.name == field),
                access,
            ) {
                (None, _) => self.name(parent, &format!("variables.{field}")),
                (Some(at), Access::Plain) => Ok(Expr::Variable(at)),
                (Some(at), Access::Optional) => {
                    self.apply(tree, "optional.of", false, vec![Expr::Variable(at)])
                }
                (Some(_), Access::Test) => Ok(Expr::Constant(true.into())),
            },
            Some("google.protobuf") => self.name(parent, &format!("google.protobuf.{field}")),
            Some("request")
                if is_usher && access == Access::Plain && OFTEN_EMPTY.contains(&field) =>
            {
                let optional = select(Access::Optional, self.lower(parent)?, field);
                Ok(Expr::Fallback(
                    true,
                    Box::new([optional, Expr::Constant("".into())]),
                ))
            }
            _ if is_usher => Ok(select(access, self.lower(parent)?, &unescape(field))),
            _ => Ok(select(access, self.lower(parent)?, field)),
        }
    }

    fn list(&mut self, list: &ast::ListExpr) -> Lowered {
        let mut items = Vec::new();
        for (at, element) in list.elements.iter().enumerate() {
            let (value, is_optional) = (self.lower(element)?, list.optional_indices.contains(&at));
            items.push(Item { value, is_optional });
        }
        let is_plain = list.optional_indices.is_empty();
        let folded = constants(items.iter().map(|it| &it.value)).filter(|_| is_plain);
        Ok(folded.map_or(Expr::List(items), |all| Expr::Constant(all.into())))
    }

    fn entries(&mut self, entries: &[IdedEntryExpr]) -> Lowered<Vec<(Expr, Item)>> {
        let entry = |entry: &IdedEntryExpr| {
            let (key, value, is_optional) = match &entry.expr {
                EntryExpr::MapEntry(it) => (self.lower(&it.key)?, &it.value, it.optional),
                EntryExpr::StructField(it) => (
                    Expr::Constant(it.field.as_str().into()),
                    &it.value,
                    it.optional,
                ),
            };
            let value = self.lower(value)?;
            Ok((key, Item { value, is_optional }))
        };
        entries.iter().map(entry).collect()
    }

    fn call(&mut self, tree: &IdedExpr, call: &CallExpr) -> Lowered {
        if let Some(expanded) = self.other_macro(tree, call)? {
            return Ok(expanded);
        }
        if let (operators::OPT_SELECT, [parent, field]) = (call.func_name.as_str(), &call.args[..])
            && let ast::Expr::Literal(LiteralValue::String(field)) = &field.expr
        {
            return self.field(tree, parent, field.inner(), Access::Optional);
        }
        // `sets.contains(…)` is one function, and not a method of `sets`.
        let prefix = call.target.as_ref().and_then(|it| self.free_name(it));
        let qualified = prefix.map(|prefix| format!("{prefix}.{}", call.func_name));
        let qualified = qualified.filter(|name| self.overloads(name, false).next().is_some());
        let target = call.target.as_deref().filter(|_| qualified.is_none());
        let (name, mut operands) = (qualified.as_ref().unwrap_or(&call.func_name), Vec::new());
        for operand in target.into_iter().chain(&call.args) {
            operands.push(self.lower(operand)?);
        }
        if let (Some(Expr::Constant(Value::Str(pattern))), Some(place)) = (
            operands.get(1),
            call.args.get(usize::from(target.is_none())),
        ) && library::PATTERN_FUNCTIONS.contains(&name.as_str())
        {
            pattern::prepare(pattern).map_err(|cause| Fault::at(place, cause))?;
        }
        self.apply(tree, name, target.is_some(), operands)
    }

    pub(crate) fn apply(
        &self,
        tree: &IdedExpr,
        name: &str,
        is_method: bool,
        operands: Vec<Expr>,
    ) -> Lowered {
        let operands = match Box::<[Expr; 2]>::try_from(operands) {
            Ok(pair) => match (name, is_method) {
                (operators::LOGICAL_AND, _) => return Ok(Expr::Logical(false, pair)),
                (operators::LOGICAL_OR, _) => return Ok(Expr::Logical(true, pair)),
                (operators::INDEX, _) => return Ok(Expr::Select(Access::Plain, pair)),
                (operators::OPT_INDEX, _) => return Ok(Expr::Select(Access::Optional, pair)),
                ("or" | "orValue", true) => return Ok(Expr::Fallback(name == "orValue", pair)),
                // The API server then does not evaluate the other side, which might fail.
                (operators::IN, _) if matches!(&pair[1], Expr::Constant(Value::List(all)) if all.is_empty()) =>
                {
                    return Ok(Expr::Constant(false.into()));
                }
                _ => Vec::from(*pair),
            },
            Err(operands) => operands,
        };
        if name == operators::CONDITIONAL {
            let parts = operands
                .try_into()
                .map_err(|_| Fault::at(tree, "it is not CEL"));
            return parts.map(Expr::Conditional);
        }
        let named = self.overloads(name, is_method);
        let overloads = Vec::from_iter(named.filter(|it| it.arity == operands.len()));
        if overloads.is_empty() {
            return Err(Fault::at(tree, self.unknown_function(name, is_method)));
        }
        let folded = constants(&operands).map(|all| library::call(&overloads, &all, None));
        match folded {
            Some(Ok(value)) => Ok(Expr::Constant(value)),
            Some(Err(Error(cause))) if matches!(name, "duration" | "timestamp") => {
                Err(Fault::at(tree, cause))
            }
            _ => Ok(Expr::Call(overloads, operands)),
        }
    }

    fn overloads(&self, name: &str, is_method: bool) -> impl Iterator<Item = &'static Overload> {
        let usher = Some(&library::LENIENT).filter(|_| self.language.dialect == Dialect::Usher);
        let libraries = self
            .language
            .libraries
            .iter()
            .chain(usher)
            .chain(library::KUBERNETES);
        let all = libraries.flat_map(|library| library.iter());
        all.filter(move |it| it.name == name && it.is_method == is_method)
    }

    fn unknown_function(&self, name: &str, is_method: bool) -> String {
        let counts = self
            .overloads(name, is_method)
            .map(|it| it.arity - usize::from(is_method));
        let counts = std::collections::BTreeSet::from_iter(counts.map(|it| it.to_string()));
        match (name, is_method) {
            ("all" | "exists" | "exists_one" | "filter" | "map", true) => {
                format!("`{name}` takes one variable and an expression, as in `list.{name}(x, …)`")
            }
            _ if !counts.is_empty() => format!(
                "`{name}` takes {} arguments",
                Vec::from_iter(counts).join(" or ")
            ),
            (_, true) => format!("unknown method `{name}`"),
            (_, false) => format!("unknown function `{name}`"),
        }
    }
}

fn constants<'a>(all: impl IntoIterator<Item = &'a Expr>) -> Option<Vec<Value>> {
    let constant = |expr: &Expr| match expr {
        Expr::Constant(value) => Some(value.clone()),
        _ => None,
    };
    all.into_iter().map(constant).collect()
}

fn constant(literal: &LiteralValue) -> Value {
    match literal {
        LiteralValue::Null => Value::Null,
        LiteralValue::Boolean(flag) => Value::Bool(*flag.inner()),
        LiteralValue::Int(number) => Value::Int(*number.inner()),
        LiteralValue::UInt(number) => Value::Uint(*number.inner()),
        LiteralValue::Double(number) => Value::Double(*number.inner()),
        LiteralValue::String(text) => text.inner().into(),
        LiteralValue::Bytes(bytes) => Value::Bytes(bytes.inner().into()),
    }
}

pub(crate) fn ident(tree: &IdedExpr) -> Option<&str> {
    match &tree.expr {
        ast::Expr::Ident(name) => Some(name),
        _ => None,
    }
}

/// The key that a field stands for in a CRD's rules, as `a-b` for `a__dash__b`.
fn unescape(field: &str) -> String {
    const RESERVED: &str = "true false null in as break const continue else for function if import let loop \
        package namespace return var void while";
    let word = field
        .strip_prefix("__")
        .and_then(|it| it.strip_suffix("__"));
    if let Some(word) = word.filter(|word| RESERVED.split(' ').any(|it| it == *word)) {
        return word.to_owned();
    }
    let escapes = [
        ("__dot__", "."),
        ("__dash__", "-"),
        ("__slash__", "/"),
        ("__underscores__", "__"),
    ];
    (escapes.iter()).fold(field.to_owned(), |key, (escape, text)| {
        key.replace(escape, text)
    })
}
