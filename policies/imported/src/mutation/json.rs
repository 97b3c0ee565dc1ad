//! JSON Patch as the API server applies it, which is more lenient than RFC 6902.

use json_patch::PatchOperation;
use serde::Deserialize;
use serde_json::{Value, json};
use usher_cel::library::Library;
use usher_cel::{Outcome, overloads};
use usher_sdk::pointer;
use usher_sdk::rule::reads_secret_value;

pub const LIBRARY: Library = overloads! {
    fn "jsonpatch.escapeKey" (usher_cel::Value::Str(key)) => key.replace('~', "~0").replace('/', "~1"),
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Step {
    op: String,
    #[serde(default)]
    path: String,
    #[serde(default)]
    from: String,
    #[serde(default)]
    value: Value,
}

/// The patched object or, if a `test` fails, the same one.
pub fn apply(object: &Value, patch: &usher_cel::Value, is_secret: bool) -> Outcome<Value> {
    let usher_cel::Value::List(steps) = patch else {
        return Err(format!("it gave {}, not a list of JSONPatch", patch.type_name()).into());
    };
    let mut patched = object.clone();
    for step in steps.iter().map(read).collect::<Outcome<Vec<_>>>()? {
        let read = if step.op == "test" {
            &step.path
        } else {
            &step.from
        };
        if is_secret && !read.is_empty() && reads_secret_value(read) {
            return Err("it reads a Secret's values, which Usher shows to no policy".into());
        }
        let (path, from) = (
            from_the_end(&patched, &step.path, step.op == "add"),
            from_the_end(&patched, &step.from, false),
        );
        let parent = path
            .rsplit_once('/')
            .and_then(|(parent, _)| patched.pointer(parent));
        // An absent member of a map counts as null.
        let is_absent = parent.is_some_and(Value::is_object) && patched.pointer(&path).is_none();
        let op = match step.op.as_str() {
            "test" => match patched.pointer(&path).or(is_absent.then_some(&Value::Null)) {
                Some(found) if *found == step.value => continue,
                Some(_) => return Ok(object.clone()),
                None => {
                    return Err(format!(
                        "cannot test {}: there is no such field",
                        pointer::to_field(&path)
                    )
                    .into());
                }
            },
            "replace" if is_absent => "add",
            op => op,
        };
        let operation = PatchOperation::deserialize(
            json!({"op": op, "path": path, "from": from, "value": step.value}),
        )?;
        json_patch::patch_unsafe(&mut patched, &[operation]).map_err(|error| {
            format!(
                "cannot {op} {path}: {}; add its parent first, or test for it",
                error.kind
            )
        })?;
    }
    Ok(patched)
}

fn read(step: &usher_cel::Value) -> Outcome<Step> {
    match step {
        usher_cel::Value::Record(record) if &*record.type_name == "JSONPatch" => {
            if let Some(value @ usher_cel::Value::Record(it)) = record.fields.field("value") {
                super::check_type_names(value, &it.type_name)?;
            }
            Ok(Step::deserialize(step.to_json()?)?)
        }
        other => Err(format!("the list has {}, not a JSONPatch", other.type_name()).into()),
    }
}

/// The path with each negative index counted from the end of its list.
fn from_the_end(object: &Value, path: &str, is_adding: bool) -> String {
    let (mut plain, mut segments) = (String::new(), path.split('/').peekable());
    plain.extend(segments.next());
    while let Some(segment) = segments.next() {
        let back = segment
            .strip_prefix('-')
            .and_then(|it| it.parse::<usize>().ok());
        let room = usize::from(is_adding && segments.peek().is_none());
        let index = back
            .and_then(|back| (object.pointer(&plain)?.as_array()?.len() + room).checked_sub(back));
        plain = format!(
            "{plain}/{}",
            index.map_or(segment.to_owned(), |it| it.to_string())
        );
    }
    plain
}
