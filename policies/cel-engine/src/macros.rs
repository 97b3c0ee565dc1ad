//! The macros: calls that bind names for one of their arguments.

use cel_lang::IdedExpr;
use cel_lang::common::ast::{self, CallExpr, ComprehensionExpr, LiteralValue, operators};

use crate::compile::{Lowered, ident};
use crate::expr::{Expr, Item, Loop, LoopKind};
use crate::parse::Fault;
use crate::{Compiler, Dialect};

/// A loop as it was written.
struct Written<'a> {
    kind: LoopKind,
    range: &'a IdedExpr,
    names: &'a [&'a str],
    filter: Option<&'a IdedExpr>,
    body: &'a IdedExpr,
}

impl Compiler {
    /// The parser has turned `all`, `exists`, `exists_one`, `map` and `filter` into folds.
    /// This takes one apart again, since a fold would copy its list for each item.
    pub(crate) fn standard_macro(&mut self, tree: &IdedExpr, fold: &ComprehensionExpr) -> Lowered {
        let step = arguments(&fold.loop_step);
        let parts = match (&fold.accu_init.expr, step) {
            (ast::Expr::Literal(LiteralValue::Boolean(start)), [_, body]) => {
                let kind = if *start.inner() {
                    LoopKind::All
                } else {
                    LoopKind::Exists
                };
                Some((kind, None, body))
            }
            (ast::Expr::Literal(_), [body, _, _]) => Some((LoopKind::ExistsOne, None, body)),
            (ast::Expr::List(_), [filter, append, _]) => {
                appended(append).map(|it| (LoopKind::List, Some(filter), it))
            }
            _ => appended(&fold.loop_step).map(|it| (LoopKind::List, None, it)),
        };
        let (kind, filter, body) = parts.ok_or_else(|| Fault::at(tree, "it is not CEL"))?;
        self.repeat(Written {
            kind,
            range: &fold.iter_range,
            names: &[&fold.iter_var],
            filter,
            body,
        })
    }

    /// Expands a call if it is one of the macros that the parser does not know.
    pub(crate) fn other_macro(
        &mut self,
        tree: &IdedExpr,
        call: &CallExpr,
    ) -> Lowered<Option<Expr>> {
        let Some(range) = call.target.as_deref() else {
            return Ok(None);
        };
        if self.language.dialect == Dialect::Kyverno
            && let Some(expanded) = self.kyverno_macro(tree, range, call)?
        {
            return Ok(Some(expanded));
        }
        let (kind, names) = match (call.func_name.as_str(), &call.args[..]) {
            ("all", [_, _, _]) => (LoopKind::All, 2),
            ("exists", [_, _, _]) => (LoopKind::Exists, 2),
            ("existsOne" | "exists_one", [_, _, _]) => (LoopKind::ExistsOne, 2),
            ("existsOne", [_, _]) => (LoopKind::ExistsOne, 1),
            ("transformList", [_, _, _] | [_, _, _, _]) => (LoopKind::List, 2),
            ("transformMap", [_, _, _] | [_, _, _, _]) => (LoopKind::MapValues, 2),
            ("transformMapEntry", [_, _, _] | [_, _, _, _]) => (LoopKind::MapEntries, 2),
            ("sortBy", [_, _]) => (LoopKind::SortBy, 1),
            (name @ ("optMap" | "optFlatMap"), [bound, body]) => {
                return self
                    .map_optional(tree, range, bound, body, name == "optMap")
                    .map(Some);
            }
            _ => return Ok(None),
        };
        let (names, rest) = call.args.split_at(names);
        let names = names.iter().map(name_of).collect::<Lowered<Vec<_>>>()?;
        if names.get(1) == names.first() {
            return Err(Fault::at(tree, "its two variables have the same name"));
        }
        let (body, filter) = (
            &rest[rest.len() - 1],
            rest.first().filter(|_| rest.len() == 2),
        );
        self.repeat(Written {
            kind,
            range,
            names: &names,
            filter,
            body,
        })
        .map(Some)
    }

    fn kyverno_macro(
        &mut self,
        tree: &IdedExpr,
        target: &IdedExpr,
        call: &CallExpr,
    ) -> Lowered<Option<Expr>> {
        let prefix = self.free_name(target).unwrap_or_default();
        Ok(Some(
            match (prefix.as_str(), call.func_name.as_str(), &call.args[..]) {
                ("cel", "bind", [name, value, body]) => {
                    let value = self.lower(value)?;
                    self.locals.push(name_of(name)?.to_owned());
                    let body = self.lower(body)?;
                    self.locals.pop();
                    Expr::Bind(Box::new([value, body]))
                }
                ("math", name @ ("greatest" | "least"), all @ [_, _, ..]) => {
                    let item = |it| {
                        Ok(Item {
                            value: self.lower(it)?,
                            is_optional: false,
                        })
                    };
                    let list = Expr::List(all.iter().map(item).collect::<Lowered<_>>()?);
                    self.apply(tree, &format!("math.{name}"), false, vec![list])?
                }
                _ => return Ok(None),
            },
        ))
    }

    fn repeat(&mut self, written: Written) -> Lowered {
        let (range, outer) = (self.lower(written.range)?, self.locals.len());
        self.locals
            .extend(written.names.iter().map(|name| name.to_string()));
        let each = Loop {
            kind: written.kind,
            range,
            has_two_names: written.names.len() == 2,
            filter: written.filter.map(|it| self.lower(it)).transpose()?,
            body: self.lower(written.body)?,
        };
        self.locals.truncate(outer);
        Ok(Expr::Loop(Box::new(each)))
    }

    /// `optional.hasValue() ? BODY : optional.none()`, with the name bound to the value.
    fn map_optional(
        &mut self,
        tree: &IdedExpr,
        optional: &IdedExpr,
        name: &IdedExpr,
        body: &IdedExpr,
        wraps: bool,
    ) -> Lowered {
        let (optional, outer) = (self.lower(optional)?, self.locals.len());
        self.locals
            .extend([String::new(), name_of(name)?.to_owned()]);
        let mut body = self.lower(body)?;
        self.locals.truncate(outer);
        if wraps {
            body = self.apply(tree, "optional.of", false, vec![body])?;
        }
        let method = |name| self.apply(tree, name, true, vec![Expr::Local(outer)]);
        let none = self.apply(tree, "optional.none", false, Vec::new())?;
        let parts = vec![
            method("hasValue")?,
            Expr::Bind(Box::new([method("value")?, body])),
            none,
        ];
        let choice = self.apply(tree, operators::CONDITIONAL, false, parts)?;
        Ok(Expr::Bind(Box::new([optional, choice])))
    }
}

fn name_of(tree: &IdedExpr) -> Lowered<&str> {
    ident(tree).ok_or_else(|| Fault::at(tree, "this must be the name of a variable"))
}

fn arguments(tree: &IdedExpr) -> &[IdedExpr] {
    match &tree.expr {
        ast::Expr::Call(call) => &call.args,
        _ => &[],
    }
}

/// The item in `result + [item]`.
fn appended(tree: &IdedExpr) -> Option<&IdedExpr> {
    match &arguments(tree).get(1)?.expr {
        ast::Expr::List(list) => list.elements.first(),
        _ => None,
    }
}
