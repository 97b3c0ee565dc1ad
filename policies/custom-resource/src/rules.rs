//! `x-kubernetes-validations`.

use std::collections::BTreeMap;
use std::rc::Rc;

use usher_cel::{Activation, Compiler, Dialect, Expression, Host, Input, Language, Outcome, Value};
use usher_sdk::prelude::{Reply, Value as Json};

use crate::walk::{Site, items};
use crate::{UNCHECKED, VALIDATION, typed};

const LANGUAGE: Language = Language {
    dialect: Dialect::Kubernetes,
    inputs: &[Input::Own, Input::OldOwn],
    libraries: &[],
    has_patch_types: false,
};

/// A CRD may have hundreds, so each is compiled when an object first needs it.
#[derive(Default)]
pub struct Rules<'a>(BTreeMap<&'a str, Result<Rc<Expression>, String>>);

/// `self` and `oldSelf`.
struct Values<'a> {
    site: &'a Site<'a>,
    is_old_optional: bool,
}

impl Host for Values<'_> {
    fn input(&self, input: Input) -> Outcome {
        let Site {
            schema, value, old, ..
        } = *self.site;
        let old = || {
            old.filter(|it| !it.is_null())
                .map(|it| typed::convert(it, schema, value))
        };
        Ok(match input {
            Input::OldOwn if self.is_old_optional => Value::optional(old()),
            Input::OldOwn => old().unwrap_or(Value::Null),
            _ => typed::convert(value, schema, &Json::Null),
        })
    }

    fn call(&self, function: &str, _: &[Value]) -> Outcome {
        Err(format!("a CRD cannot use {function}").into())
    }
}

impl<'a> Rules<'a> {
    pub fn check(&mut self, site: &Site<'a>, reply: &mut Reply) {
        if site.value.is_null() {
            return;
        }
        let hosts = [false, true].map(|is_old_optional| Values {
            site,
            is_old_optional,
        });
        let activations = hosts.each_ref().map(|host| Activation::new(host, &[]));
        for rule in items(&site.schema["x-kubernetes-validations"]) {
            self.check_rule(
                rule,
                site,
                &activations[usize::from(rule["optionalOldSelf"] == true)],
                reply,
            );
        }
        site.each_child(|child| self.check(child, reply));
    }

    fn compile(&mut self, source: &'a str) -> Result<Rc<Expression>, String> {
        let compile = || Compiler::new(LANGUAGE).compile("rule", source).map(Rc::new);
        self.0.entry(source).or_insert_with(compile).clone()
    }

    fn check_rule(
        &mut self,
        rule: &'a Json,
        site: &Site,
        activation: &Activation,
        reply: &mut Reply,
    ) {
        let source = rule["rule"].as_str().unwrap_or_default().trim();
        let expression = match self.compile(source) {
            Ok(expression) => expression,
            Err(cause) => {
                return reply.advise(
                    UNCHECKED,
                    site.path.clone(),
                    format!("`{source}` was not checked: {cause}"),
                );
            }
        };
        let applies = match expression.inputs.has(Input::OldOwn) {
            true => rule["optionalOldSelf"] == true || site.old.is_some_and(|it| !it.is_null()),
            false => !site.is_unchanged,
        };
        if !applies {
            return;
        }
        let message = match activation.holds(&expression) {
            Ok(true) => return,
            Ok(false) => self
                .message(rule, activation)
                .unwrap_or_else(|| format!("failed rule: {source}")),
            Err(error) => format!("{} evaluating rule: {source}", error.0),
        };
        let below = rule["fieldPath"]
            .as_str()
            .and_then(|it| usher_cel::field_pointer(&format!("a{it}")));
        let below = below
            .as_deref()
            .and_then(|it| it.strip_prefix("/a"))
            .unwrap_or_default();
        reply.deny(VALIDATION, format!("{}{below}", site.path), message);
    }

    fn message(&mut self, rule: &'a Json, activation: &Activation) -> Option<String> {
        let computed = rule["messageExpression"]
            .as_str()
            .and_then(|it| activation.evaluate(&*self.compile(it).ok()?).ok());
        let candidates = [
            computed.as_ref().and_then(Value::as_str),
            rule["message"].as_str(),
        ];
        candidates
            .into_iter()
            .flatten()
            .find(|it| !it.trim().is_empty())
            .map(str::to_owned)
    }
}
