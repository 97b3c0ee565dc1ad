//! Regular expressions. Those written as constants are compiled once, at load.

use std::cell::RefCell;
use std::rc::Rc;

use cel_lang::common::types::{CelInt, CelList, CelString, INT_TYPE, STRING_TYPE};
use cel_lang::common::value::{CowVal, Val};
use cel_lang::{Env, ExecutionError};
use regex_lite::Regex;

use crate::functions::{Answer, Declared, argument, boolean, function, method};

/// The functions whose second operand is a pattern.
pub const FUNCTIONS: [&str; 3] = ["matches", "find", "findAll"];

thread_local! {
    // The crate's functions are plain pointers, with nowhere else to keep state.
    static COMPILED: RefCell<Vec<Rc<Regex>>> = const { RefCell::new(Vec::new()) };
}

pub fn prepare(pattern: &str) -> Result<Rc<Regex>, String> {
    COMPILED.with_borrow_mut(|compiled| {
        if let Some(known) = compiled.iter().find(|known| known.as_str() == pattern) {
            return Ok(Rc::clone(known));
        }
        let regex = Regex::new(pattern).map_err(|error| format!("bad pattern: {error}"))?;
        // The first search allocates what later ones reuse.
        regex.find("");
        let regex = Rc::new(regex);
        compiled.push(Rc::clone(&regex));
        Ok(regex)
    })
}

pub fn declare(env: &mut Env) -> Declared {
    let strings = || vec![STRING_TYPE, STRING_TYPE];
    function(env, "matches", strings(), matches)?;
    method(env, "matches", strings(), matches)?;
    method(env, "find", strings(), |args| {
        let (text, regex) = operands("find", &args)?;
        Ok(string(regex.find(text).map_or("", |found| found.as_str())).into())
    })?;
    method(env, "findAll", strings(), find_all)?;
    let limited = vec![STRING_TYPE, STRING_TYPE, INT_TYPE];
    method(env, "findAll", limited, find_all)
}

fn operands<'a>(name: &str, args: &'a [CowVal]) -> Result<(&'a str, Rc<Regex>), ExecutionError> {
    let regex = prepare(argument::<CelString>(&args[1])?);
    let regex = regex.map_err(|error| ExecutionError::function_error(name, error))?;
    Ok((argument::<CelString>(&args[0])?.inner(), regex))
}

fn string<'v>(text: &str) -> Box<dyn Val + 'v> {
    Box::new(CelString::from(text.to_owned()))
}

fn matches<'b, 'v>(args: Vec<CowVal<'b, 'v>>) -> Answer<'b, 'v> {
    let (text, regex) = operands("matches", &args)?;
    boolean(regex.is_match(text))
}

fn find_all<'b, 'v>(args: Vec<CowVal<'b, 'v>>) -> Answer<'b, 'v> {
    let (text, regex) = operands("findAll", &args)?;
    let limit = args.get(2).map(argument::<CelInt>).transpose()?;
    let limit = limit.and_then(|limit| usize::try_from(*limit.inner()).ok());
    let found = regex.find_iter(text).take(limit.unwrap_or(usize::MAX));
    let found: Vec<_> = found.map(|found| string(found.as_str())).collect();
    Ok(CowVal::owned(CelList::from(found)))
}
