//! Kubernetes' functions for quantities.

use std::any::Any;

use cel_lang::common::types::{CelDouble, CelInt, CelString, DYN_TYPE, INT_TYPE, Kind, Type};
use cel_lang::common::value::{CowVal, StaticVal, Val};
use cel_lang::{Env, ExecutionError};
use usher_sdk::quantity::Quantity;

use crate::functions::{Answer, Declared, argument, boolean, function, integer, method};

const QUANTITY: Type = Type::simple_type(Kind::Opaque, "quantity");
const UNIT: i128 = 1_000_000_000;

/// A quantity, in billionths.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Amount(i128);

impl StaticVal for Amount {}

impl Val for Amount {
    fn get_type(&self) -> &Type {
        Self::cel_type()
    }

    fn cel_type() -> &'static Type {
        static TYPE: Type = QUANTITY;
        &TYPE
    }

    fn equals(&self, other: &dyn Val) -> bool {
        other.downcast_ref() == Some(self)
    }

    fn clone_as_boxed<'v>(&self) -> Box<dyn Val + 'v> {
        Box::new(*self)
    }

    fn as_any(&self) -> Option<&dyn Any> {
        Some(self)
    }
}

pub fn declare(env: &mut Env) -> Declared {
    function(env, "isQuantity", vec![DYN_TYPE], |args| {
        boolean(parse(&args[0]).is_ok())
    })?;
    function(env, "quantity", vec![DYN_TYPE], |args| {
        amount(parse(&args[0])?.nanos())
    })?;
    declare_conversions(env)?;
    declare_operations(env)
}

fn declare_conversions(env: &mut Env) -> Declared {
    method(env, "sign", vec![QUANTITY], |args| {
        integer(nanos(&args[0])?.signum() as i64)
    })?;
    method(env, "isInteger", vec![QUANTITY], |args| {
        boolean(whole(nanos(&args[0])?).is_some())
    })?;
    method(env, "asInteger", vec![QUANTITY], |args| {
        let inexact = || ExecutionError::function_error("asInteger", "it is not a 64-bit integer");
        integer(whole(nanos(&args[0])?).ok_or_else(inexact)?)
    })?;
    method(env, "asApproximateFloat", vec![QUANTITY], |args| {
        let units = nanos(&args[0])? as f64 / UNIT as f64;
        Ok(CowVal::owned(CelDouble::from(units)))
    })
}

fn declare_operations(env: &mut Env) -> Declared {
    method(env, "isLessThan", vec![QUANTITY, QUANTITY], |args| {
        boolean(nanos(&args[0])? < nanos(&args[1])?)
    })?;
    method(env, "isGreaterThan", vec![QUANTITY, QUANTITY], |args| {
        boolean(nanos(&args[0])? > nanos(&args[1])?)
    })?;
    method(env, "compareTo", vec![QUANTITY, QUANTITY], |args| {
        integer(nanos(&args[0])?.cmp(&nanos(&args[1])?) as i64)
    })?;
    for operand in [|| QUANTITY, || INT_TYPE] {
        method(env, "add", vec![QUANTITY, operand()], |args| {
            amount(nanos(&args[0])?.saturating_add(nanos(&args[1])?))
        })?;
        method(env, "sub", vec![QUANTITY, operand()], |args| {
            amount(nanos(&args[0])?.saturating_sub(nanos(&args[1])?))
        })?;
    }
    Ok(())
}

/// It takes numbers too, since a manifest or a custom resource may say `cpu: 1`.
fn parse(value: &CowVal) -> Result<Quantity, ExecutionError> {
    let parsed = if let Some(units) = value.downcast_ref::<CelInt>() {
        Ok(Quantity::from(*units.inner()))
    } else if let Some(units) = value.downcast_ref::<CelDouble>() {
        units.inner().to_string().parse()
    } else {
        argument::<CelString>(value)?.parse()
    };
    parsed.map_err(|error| ExecutionError::function_error("quantity", error))
}

fn nanos(value: &CowVal) -> Result<i128, ExecutionError> {
    match value.downcast_ref::<CelInt>() {
        Some(units) => Ok(i128::from(*units.inner()) * UNIT),
        None => Ok(argument::<Amount>(value)?.0),
    }
}

fn whole(nanos: i128) -> Option<i64> {
    (i64::try_from(nanos / UNIT).ok()).filter(|_| nanos % UNIT == 0)
}

fn amount<'b, 'v>(nanos: i128) -> Answer<'b, 'v> {
    Ok(CowVal::owned(Amount(nanos)))
}
