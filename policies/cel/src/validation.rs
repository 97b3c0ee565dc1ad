//! One validation: its settings, and its verdict on a request.

use cel_lang::common::types::{CelBool, CelString};
use usher_sdk::prelude::*;

use crate::bindings::Bindings;
use crate::compile::{Compiler, Expression, Input};
use crate::field::Field;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Validation {
    /// True if the request is allowed.
    expression: String,
    /// The rule id in findings and exceptions. By default `validation-N`, from 0.
    name: Option<String>,
    /// Another spelling of `name`.
    rule: Option<String>,
    /// What is wrong and how to fix it.
    message: Option<String>,
    /// An expression for the message. If it fails or is blank, `message` is used.
    message_expression: Option<String>,
    /// The field at fault, such as `spec.replicas` or `podSpec.hostNetwork`.
    field_path: Option<String>,
}

impl Validation {
    /// An error starts with the name of the setting at fault.
    pub fn compile(&self, index: usize, compiler: &mut Compiler) -> Result<Rule, String> {
        let name = match (&self.name, &self.rule) {
            (Some(_), Some(_)) => return Err("rule: give `name` or `rule`, not both".to_owned()),
            (Some(name), _) | (_, Some(name)) if !name.is_empty() => name.clone(),
            _ => format!("validation-{index}"),
        };
        let message_expression = (self.message_expression.as_deref())
            .map(|source| compiler.compile("messageExpression", source));
        let field = self.field_path.as_deref().map(Field::parse);
        Ok(Rule {
            name,
            expression: compiler.compile("expression", &self.expression)?,
            message_expression: message_expression.transpose()?,
            message: self.message.clone().unwrap_or_else(|| {
                let words: Vec<_> = self.expression.split_whitespace().collect();
                format!("failed expression: {}", words.join(" "))
            }),
            field: field.transpose()?.unwrap_or_default(),
        })
    }
}

pub struct Rule {
    name: String,
    expression: Expression,
    message: String,
    message_expression: Option<Expression>,
    field: Field,
}

impl Rule {
    pub fn is_for_workloads(&self) -> bool {
        self.expression.inputs.has(Input::PodSpec)
    }

    /// Whether the rule holds. If it does not, the reply says so.
    pub fn judge(
        &self,
        request: &Request,
        bindings: &Bindings,
        reply: &mut Reply,
    ) -> Result<bool, String> {
        let workload = request.workload().or(request.old_workload());
        if workload.is_none() && self.is_for_workloads() {
            return Ok(true);
        }
        // Otherwise the wrong requester would be excused as an old violation.
        if self.expression.inputs.has_requester() && request.is_recheck() {
            return Ok(true);
        }
        let holds = (self.holds(bindings))
            .map_err(|cause| format!("{} could not be evaluated: {cause}", self.name))?;
        if !holds {
            let message = self.computed_message(bindings);
            let message = message.unwrap_or_else(|| self.message.clone());
            reply.deny(&self.name, self.field.path(workload), message);
        }
        Ok(holds)
    }

    fn holds(&self, bindings: &Bindings) -> Result<bool, String> {
        let value = bindings.evaluate(&self.expression)?;
        match value.downcast_ref::<CelBool>() {
            Some(holds) => Ok(*holds.inner()),
            None => Err(format!("it gave {}, not bool", value.get_type().name())),
        }
    }

    fn computed_message(&self, bindings: &Bindings) -> Option<String> {
        let value = bindings.evaluate(self.message_expression.as_ref()?).ok()?;
        let message = value.downcast_ref::<CelString>()?.trim();
        (!message.is_empty()).then(|| message.to_owned())
    }
}
