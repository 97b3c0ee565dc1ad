//! One validation: its settings, and its verdict on a request.

use usher_cel::{Activation, Compiler, Error, Expression};
use usher_sdk::prelude::*;

use crate::field::Field;
use crate::scope::Scope;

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
    /// The field at fault, such as `spec.replicas`, `podSpec.hostNetwork` or `container.image`.
    field_path: Option<String>,
}

impl Validation {
    pub fn sources(&self) -> impl Iterator<Item = &String> {
        [&self.expression]
            .into_iter()
            .chain(&self.message_expression)
    }

    /// An error starts with the name of the setting at fault.
    pub fn compile(&self, index: usize, compiler: &mut Compiler) -> Result<Rule, String> {
        let name = match (&self.name, &self.rule) {
            (Some(_), Some(_)) => return Err("rule: give `name` or `rule`, not both".to_owned()),
            (Some(name), _) | (_, Some(name)) if !name.is_empty() => name.clone(),
            _ => format!("validation-{index}"),
        };
        let message_expression = (self.message_expression.as_deref())
            .map(|source| compiler.compile("messageExpression", source));
        let expression = compiler.compile_rule("expression", &self.expression)?;
        let (scope, message_expression) = (Scope::of(&expression), message_expression.transpose()?);
        let names_container =
            (message_expression.as_ref()).is_some_and(|it| it.inputs.is_per_container());
        if names_container && !scope.is_per_container() {
            return Err(
                "messageExpression: it uses `container`, and `expression` does not".to_owned(),
            );
        }
        let field = self.field_path.as_deref().unwrap_or_default();
        Ok(Rule {
            name,
            expression,
            message_expression,
            message: self.message.clone().unwrap_or_else(|| {
                let words: Vec<_> = self.expression.split_whitespace().collect();
                format!("failed expression: {}", words.join(" "))
            }),
            field: Field::parse(field, scope.is_per_container())?,
            scope,
        })
    }
}

pub struct Rule {
    pub name: String,
    expression: Expression,
    message: String,
    message_expression: Option<Expression>,
    field: Field,
    pub scope: Scope,
}

impl Rule {
    /// The path and message of the finding, unless the rule holds.
    pub fn judge(
        &self,
        workload: Option<Workload>,
        container: Option<Node>,
        activation: &Activation,
    ) -> Result<Option<(String, String)>, String> {
        let holds = activation.holds(&self.expression).map_err(|Error(cause)| {
            let name = container.map(|it| format!(" for container {}", it.get("name")));
            let name = name.unwrap_or_default();
            format!("{} could not be evaluated{name}: {cause}", self.name)
        })?;
        Ok((!holds).then(|| {
            let message = self.computed_message(activation);
            let message = message.unwrap_or_else(|| self.message.clone());
            (self.field.path(workload, container), message)
        }))
    }

    fn computed_message(&self, activation: &Activation) -> Option<String> {
        let value = activation
            .evaluate(self.message_expression.as_ref()?)
            .ok()?;
        let message = value.as_str()?.trim();
        (!message.is_empty()).then(|| message.to_owned())
    }
}
