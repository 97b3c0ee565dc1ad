//! `format.dns1123Label().validate(…)` and the other named formats.

use super::{Library, time, url};
use crate::Value::{self, *};
use crate::{Map, Outcome};
use usher_expressions::pattern::prepare;

const TYPE: &str = "kubernetes.NamedFormat";
const LABEL: &str = "[a-z0-9]([-a-z0-9]*[a-z0-9])?";
const LABEL_1035: &str = "[a-z]([-a-z0-9]*[a-z0-9])?";
const NAME: &str = "([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]";
const UUID: &str = "(?i)[0-9a-f]{8}-?[0-9a-f]{4}-?[0-9a-f]{4}-?[0-9a-f]{4}-?[0-9a-f]{12}";
const BASE64: &str = "([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=|[A-Za-z0-9+/]{4})";
const CLOCK: &str = "([01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](.[0-9]+)?(z|[+-][0-9]{2}:[0-9]{2})";

pub(super) const LIBRARY: Library = overloads! {
    fn "format.dns1123Label" () => named("dns1123Label"),
    fn "format.dns1123Subdomain" () => named("dns1123Subdomain"),
    fn "format.dns1035Label" () => named("dns1035Label"),
    fn "format.dns1123LabelPrefix" () => named("dns1123LabelPrefix"),
    fn "format.dns1123SubdomainPrefix" () => named("dns1123SubdomainPrefix"),
    fn "format.dns1035LabelPrefix" () => named("dns1035LabelPrefix"),
    fn "format.qualifiedName" () => named("qualifiedName"),
    fn "format.labelValue" () => named("labelValue"),
    fn "format.uri" () => named("uri"),
    fn "format.uuid" () => named("uuid"),
    fn "format.byte" () => named("byte"),
    fn "format.date" () => named("date"),
    fn "format.datetime" () => named("datetime"),
    fn "format.named" (Str(name)) => {
        let is_known = NAMES.split(' ').any(|known| known == &**name);
        Value::optional(is_known.then(|| named(name)))
    },
    . "validate" (Record(format), Str(text)) if &*format.type_name == TYPE => {
        let faults = faults(format.fields.field("name").and_then(Value::as_str).unwrap_or_default(), text)?;
        Value::optional((!faults.is_empty()).then(|| Value::from_iter(faults)))
    },
};

const NAMES: &str = "dns1123Label dns1123Subdomain dns1035Label dns1123LabelPrefix dns1123SubdomainPrefix \
    dns1035LabelPrefix qualifiedName labelValue uri uuid byte date datetime";

/// Whether a text has one of the named formats.
pub fn has_format(format: &str, text: &str) -> bool {
    faults(format, text).is_ok_and(|it| it.is_empty())
}

fn named(name: &str) -> Value {
    Value::record(TYPE, Map::from_iter([("name", name.into())]))
}

fn is(pattern: &str, text: &str) -> Outcome<bool> {
    Ok(prepare(&format!("^(?:{pattern})$"))?.is_match(text))
}

/// As many faults as the API server finds, though not in its words.
fn faults(format: &str, text: &str) -> Outcome<Vec<String>> {
    let unless =
        |holds: bool, what: &str| Vec::from_iter((!holds).then(|| format!("must be {what}")));
    let name = |pattern: &str, longest: usize, what: &str| {
        let length = unless(
            text.len() <= longest,
            &format!("no more than {longest} characters"),
        );
        Ok([
            length,
            unless(is(pattern, text)?, &format!("{what}, matching {pattern}")),
        ]
        .concat())
    };
    if let Some(format) = format.strip_suffix("Prefix") {
        // A trailing dash, and the character before it, stand for the suffix that is to come.
        return match text.strip_suffix('-').filter(|start| !start.is_empty()) {
            Some(start) => faults(
                format,
                &format!("{}a", &start[..start.floor_char_boundary(start.len() - 1)]),
            ),
            None => faults(format, text),
        };
    }
    match format {
        "dns1123Label" => name(LABEL, 63, "a lowercase RFC 1123 label"),
        "dns1035Label" => name(LABEL_1035, 63, "a DNS-1035 label"),
        "dns1123Subdomain" => name(
            &format!("{LABEL}(\\.{LABEL})*"),
            253,
            "a lowercase RFC 1123 subdomain",
        ),
        "labelValue" => name(&format!("({NAME})?"), 63, "a label's value"),
        "namePart" => Ok([
            unless(!text.is_empty(), "a name that is not empty"),
            name(NAME, 63, "a name")?,
        ]
        .concat()),
        "qualifiedName" => match text.split('/').collect::<Vec<_>>()[..] {
            [name] => faults("namePart", name),
            ["", name] => Ok([
                unless(false, "without an empty prefix"),
                faults("namePart", name)?,
            ]
            .concat()),
            [prefix, name] => Ok([
                faults("dns1123Subdomain", prefix)?,
                faults("namePart", name)?,
            ]
            .concat()),
            _ => Ok(unless(false, "a name with at most one prefix")),
        },
        "uri" => Ok(unless(url::is_url(text), "a URI")),
        "uuid" => Ok(unless(is(UUID, text)?, "a UUID")),
        "byte" => Ok(unless(is(BASE64, text)?, "base64")),
        "date" => Ok(unless(time::parse_date(text).is_some(), "a date")),
        _ => {
            let text = text.to_lowercase();
            let mut parts = text.split('t');
            let (day, clock) = (
                parts.next().and_then(time::parse_date),
                parts.next().unwrap_or_default(),
            );
            Ok(unless(
                day.is_some() && is(CLOCK, clock)?,
                "a date and time",
            ))
        }
    }
}
