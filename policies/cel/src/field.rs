//! A validation's `fieldPath`.

use cel_lang::IdedExpr;
use cel_lang::common::ast::{Expr, LiteralValue, operators};
use usher_sdk::{Workload, pointer};

use crate::parse::parse;

/// Where a finding points. The default is the object as a whole.
#[derive(Default)]
pub struct Field {
    in_pod_spec: bool,
    pointer: String,
}

impl Field {
    /// Reads a JSON Pointer, or a chain of fields such as `.metadata.labels['a/b']`.
    pub fn parse(text: &str) -> Result<Self, String> {
        let pointer = if pointer::is_valid(text) {
            Some(text.to_owned())
        } else {
            let tree = parse(text.strip_prefix('.').unwrap_or(text)).ok();
            tree.as_ref().and_then(to_pointer)
        };
        let pointer = pointer.ok_or_else(|| {
            format!("fieldPath: {text:?} is not a path such as `spec.replicas` or `metadata.labels['a/b']`")
        })?;
        let below = |root: &str| {
            pointer::is_within(&pointer, root).then(|| pointer[root.len()..].to_owned())
        };
        let in_pod_spec = below("/podSpec");
        Ok(Self {
            in_pod_spec: in_pod_spec.is_some(),
            pointer: in_pod_spec.or(below("/object")).unwrap_or(pointer),
        })
    }

    pub fn path(&self, workload: Option<Workload>) -> String {
        match workload {
            _ if !self.in_pod_spec => self.pointer.clone(),
            Some(workload) => [workload.kind().template_path(), "/spec", &self.pointer].concat(),
            None => String::new(),
        }
    }
}

fn to_pointer(tree: &IdedExpr) -> Option<String> {
    let (parent, key) = match &tree.expr {
        Expr::Ident(name) => return Some(pointer::join("", name)),
        Expr::Select(select) if !select.test => (&*select.operand, select.field.clone()),
        Expr::Call(call) if call.func_name == operators::INDEX => match &call.args.last()?.expr {
            Expr::Literal(LiteralValue::String(key)) => (&call.args[0], key.inner().to_owned()),
            Expr::Literal(LiteralValue::Int(index)) => (&call.args[0], index.inner().to_string()),
            _ => return None,
        },
        _ => return None,
    };
    Some(pointer::join(&to_pointer(parent)?, &key))
}
