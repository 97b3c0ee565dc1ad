//! Puts the policies' changes into words.

use serde_json::Value;
use usher_contract::{Edit, pointer};

use usher_dry_run::Checked;

/// Longer values are cut. The other formats have them whole.
const MAX_VALUE_CHARS: usize = 120;

/// One line for each change. Only the final object is known, so this goes
/// backwards and takes each change out of it: a policy is never credited with
/// what a later one wrote.
pub fn describe(result: &Checked) -> Vec<String> {
    let (before, after) = (result.written.unpack(), result.object.unpack());
    let mut object = after.clone();
    let mut lines = Vec::new();
    for change in result.changes.iter().rev() {
        let field = pointer::to_field(&change.path);
        let written = before.pointer(&change.path).is_some();
        lines.push(match object.pointer(&change.path) {
            None if written && after.pointer(&change.path).is_none() => {
                format!("removed {field}")
            }
            Some(value) if !value.is_null() && result.identity.kind != "Secret" => {
                format!("set {field} = {}", preview(value))
            }
            _ => format!("changed {field}"),
        });
        take_out(&mut object, &change.path);
    }
    lines.reverse();
    lines
}

/// An item of a list is blanked, so that the others keep their indexes.
fn take_out(object: &mut Value, path: &str) {
    let parent = path
        .rsplit_once('/')
        .and_then(|(parent, _)| object.pointer(parent));
    if !parent.is_some_and(Value::is_array) {
        Edit::Remove(path.to_owned()).apply(object).ok();
    } else if let Some(item) = object.pointer_mut(path) {
        item.take();
    }
}

fn preview(value: &Value) -> String {
    let text = value.to_string();
    match text.char_indices().nth(MAX_VALUE_CHARS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}
