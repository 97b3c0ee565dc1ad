//! Hashes, encodings and the other functions that need only their arguments.

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD};
use sha2::Digest;
use usher_cel::Value::{self, Bytes, Double, Duration, Int, List, Str, Timestamp};
use usher_cel::library::{Library, Time};
use usher_cel::{Map, Outcome, overloads};

pub const LIBRARY: Library = overloads! {
    fn "md5" (Str(text)) => format!("{:x}", md5::Md5::digest(&**text)),
    fn "sha1" (Str(text)) => format!("{:x}", sha1::Sha1::digest(&**text)),
    fn "sha256" (Str(text)) => format!("{:x}", sha2::Sha256::digest(&**text)),
    fn "base64.encode" (Bytes(bytes)) => BASE64_STANDARD.encode(bytes),
    fn "base64.decode" (Str(text)) => Bytes(decode(&text.replace(['\r', '\n'], ""))?.into()),
    fn "json.unmarshal" (Str(text)) => of_document(&serde_json::from_str(text)?),
    fn "yaml.parse" (Str(text)) => of_document(&usher_manifest::read_value(text)?),
    fn "parseServiceAccount" (Str(user)) => service_account(user),
    fn "listObjToMap" (List(keys), List(values), key @ Str(_), value @ Str(_)) => zip(keys, values, key, value)?,
    fn "time.toCron" (Timestamp(time)) => {
        let it = time.civil(time.offset())?;
        format!("{} {} {} {} {}", it.minute(), it.hour(), it.day(), it.month(), it.weekday().to_sunday_zero_offset())
    },
    fn "time.truncate" (Timestamp(time), Duration(unit)) => truncate(time, *unit)?,
};

fn decode(text: &str) -> Outcome<Vec<u8>> {
    Ok(BASE64_STANDARD
        .decode(text)
        .or_else(|_| BASE64_STANDARD_NO_PAD.decode(text))?)
}

/// As Go decodes a document, every number is a double.
pub fn of_document(json: &serde_json::Value) -> Value {
    match json {
        serde_json::Value::Array(items) => items.iter().map(of_document).collect(),
        serde_json::Value::Object(members) => Map::from_iter(
            members
                .iter()
                .map(|(key, it)| (key.as_str(), of_document(it))),
        )
        .into(),
        scalar => match Value::of_json(scalar) {
            Int(number) => Double(number as f64),
            other => other,
        },
    }
}

fn service_account(user: &str) -> Map {
    let parts = user
        .strip_prefix("system:serviceaccount:")
        .and_then(|it| it.split_once(':'));
    let (namespace, name) = parts.unwrap_or_default();
    Map::from_iter([("Namespace", namespace.into()), ("Name", name.into())])
}

/// A map from one field of the items of a list to one of another list's.
fn zip(keys: &[Value], values: &[Value], key: &Value, value: &Value) -> Outcome<Map> {
    if keys.len() != values.len() {
        return Err("listObjToMap must take lists of equal length".into());
    }
    let field = |item: &Value, name: &Value| {
        match item {
            Value::Map(map) => map.get(name).cloned(),
            _ => None,
        }
        .ok_or_else(|| format!("an item has no field {}", name.as_str().unwrap_or_default()))
    };
    let entries = keys
        .iter()
        .zip(values)
        .map(|(one, other)| Ok((field(one, key)?, field(other, value)?)));
    Map::new(entries.collect::<Outcome<_>>()?)
}

/// Go counts the units from the year 1.
fn truncate(time: &Time, unit: i64) -> Outcome<Time> {
    const YEAR_ONE: i128 = -62_135_596_800_000_000_000;
    Time::at(
        time.nanos() - (time.nanos() - YEAR_ONE) % i128::from(unit.max(1)),
        time.offset(),
    )
}
