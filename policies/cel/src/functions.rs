//! The functions that expressions may call: the crate's, and Kubernetes' for lists and sets.

use std::cmp::Ordering;
use std::sync::Arc;

use cel_lang::common::ast::{CallExpr, Expr, LiteralValue};
use cel_lang::common::functions::Function;
use cel_lang::common::types::{CelBool, CelInt, CelList, DYN_TYPE, LIST_TYPE, Type};
use cel_lang::common::value::{CowVal, FromVal, Val};
use cel_lang::{Context, DeclarationError, Env, ExecutionError, IdedExpr, extensions};

use crate::{bindings, pattern, quantity};

pub type Answer<'b, 'v> = Result<CowVal<'b, 'v>, ExecutionError>;
pub type Declared = Result<(), DeclarationError>;

pub fn environment() -> Result<Env, DeclarationError> {
    let mut env = Env::default().with_stdlib();
    extensions::strings(&mut env)?;
    extensions::lists(&mut env)?;
    pattern::declare(&mut env)?;
    quantity::declare(&mut env)?;
    declare_lists(&mut env)?;
    declare_sets(&mut env)?;
    Ok(env)
}

/// The crate does not list its functions, so this calls one with no arguments
/// and sees what it objects to.
pub fn exists(env: &Arc<Env>, name: &str, is_method: bool) -> bool {
    let tree = |expr| IdedExpr { id: 0, expr };
    let call = tree(Expr::Call(CallExpr {
        func_name: name.to_owned(),
        target: is_method.then(|| Box::new(tree(Expr::Literal(LiteralValue::Null)))),
        args: Vec::new(),
    }));
    let context = Context::with_env(Arc::clone(env));
    let error = bindings::resolve(&call, &context).err();
    !matches!(error, Some(ExecutionError::UndeclaredReference(_)))
}

fn overload_id(name: &str, types: &[Type]) -> String {
    let names: Vec<_> = types.iter().map(Type::name).collect();
    [name, "/", &names.join(",")].concat()
}

pub fn function(env: &mut Env, name: &str, types: Vec<Type>, body: Function) -> Declared {
    env.add_overload(name, &overload_id(name, &types), types, body)
}

/// The first type is the receiver's.
pub fn method(env: &mut Env, name: &str, mut types: Vec<Type>, body: Function) -> Declared {
    let id = [".", &overload_id(name, &types)].concat();
    let receiver = types.remove(0);
    env.add_member_overload(name, &id, receiver, types, body)
}

/// An argument, as the type that its function declared.
pub fn argument<'a, 'v, T: FromVal<'a, 'v>>(
    value: &'a CowVal<'_, 'v>,
) -> Result<&'a T, ExecutionError> {
    (value.downcast_ref()).ok_or_else(|| unexpected(value.as_ref(), "the declared type"))
}

fn unexpected(value: &dyn Val, want: &str) -> ExecutionError {
    ExecutionError::UnexpectedType {
        got: value.get_type().name().to_owned(),
        want: want.to_owned(),
    }
}

pub fn boolean<'b, 'v>(value: bool) -> Answer<'b, 'v> {
    Ok(CowVal::owned(CelBool::from(value)))
}

pub fn integer<'b, 'v>(value: i64) -> Answer<'b, 'v> {
    Ok(CowVal::owned(CelInt::from(value)))
}

fn items<'a, 'v>(list: &'a CowVal<'_, 'v>) -> Result<&'a [Box<dyn Val + 'v>], ExecutionError> {
    Ok(argument::<CelList>(list)?.inner())
}

fn declare_lists(env: &mut Env) -> Declared {
    method(env, "isSorted", vec![LIST_TYPE], |args| {
        for pair in items(&args[0])?.windows(2) {
            if compare(&*pair[0], &*pair[1])?.is_gt() {
                return boolean(false);
            }
        }
        boolean(true)
    })?;
    method(env, "sum", vec![LIST_TYPE], |args| sum(items(&args[0])?))?;
    method(env, "min", vec![LIST_TYPE], |args| {
        extreme("min", items(&args[0])?, Ordering::Less)
    })?;
    method(env, "max", vec![LIST_TYPE], |args| {
        extreme("max", items(&args[0])?, Ordering::Greater)
    })?;
    method(env, "indexOf", vec![LIST_TYPE, DYN_TYPE], |args| {
        let found = (items(&args[0])?.iter()).position(|item| item.equals(&*args[1]));
        integer(found.map_or(-1, |at| at as i64))
    })?;
    method(env, "lastIndexOf", vec![LIST_TYPE, DYN_TYPE], |args| {
        let found = (items(&args[0])?.iter()).rposition(|item| item.equals(&*args[1]));
        integer(found.map_or(-1, |at| at as i64))
    })
}

fn compare(left: &dyn Val, right: &dyn Val) -> Result<Ordering, ExecutionError> {
    let comparer = left.as_comparer();
    (comparer.ok_or_else(|| unexpected(left, "an ordered type"))?).compare(right)
}

fn sum<'b, 'v>(items: &[Box<dyn Val + 'v>]) -> Answer<'b, 'v> {
    let Some((first, rest)) = items.split_first() else {
        return integer(0);
    };
    let mut total = first.clone();
    for item in rest {
        let adder = total.as_adder();
        let adder = adder.ok_or_else(|| unexpected(&*total, "a number"))?;
        total = adder.add(&**item)?.into_owned();
    }
    Ok(total.into())
}

fn extreme<'b, 'v>(name: &str, items: &[Box<dyn Val + 'v>], wanted: Ordering) -> Answer<'b, 'v> {
    let empty = || ExecutionError::function_error(name, "the list is empty");
    let mut best = items.first().ok_or_else(empty)?;
    for item in items {
        if compare(&**item, &**best)? == wanted {
            best = item;
        }
    }
    Ok(best.clone().into())
}

fn declare_sets(env: &mut Env) -> Declared {
    let lists = || vec![LIST_TYPE, LIST_TYPE];
    function(env, "sets.contains", lists(), |args| {
        boolean(includes(items(&args[0])?, items(&args[1])?))
    })?;
    function(env, "sets.equivalent", lists(), |args| {
        let (left, right) = (items(&args[0])?, items(&args[1])?);
        boolean(includes(left, right) && includes(right, left))
    })?;
    function(env, "sets.intersects", lists(), |args| {
        let (left, right) = (items(&args[0])?, items(&args[1])?);
        boolean(right.iter().any(|item| left.contains(item)))
    })
}

fn includes<'v>(all: &[Box<dyn Val + 'v>], part: &[Box<dyn Val + 'v>]) -> bool {
    part.iter().all(|item| all.contains(item))
}
