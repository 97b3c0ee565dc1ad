//! The fields of an example that take one of a few words. A slip in one would make every workload invalid.

use usher_sdk::pointer;
use usher_sdk::prelude::*;

const PROFILES: &[&str] = &["RuntimeDefault", "Localhost", "Unconfined"];

/// A field's parent, its name and its words. With `""` among them it may be left out.
#[rustfmt::skip]
const CHOICES: [(&str, &str, &[&str]); 10] = [
    ("appArmorProfile", "type", PROFILES),
    ("seccompProfile", "type", PROFILES),
    ("os", "name", &["linux", "windows"]),
    ("securityContext", "fsGroupChangePolicy", &["", "Always", "OnRootMismatch"]),
    ("securityContext", "procMount", &["", "Default", "Unmasked"]),
    ("spec", "preemptionPolicy", &["", "Never", "PreemptLowerPriority"]),
    ("tolerations", "effect", &["", "NoSchedule", "PreferNoSchedule", "NoExecute"]),
    ("tolerations", "operator", &["", "Equal", "Exists", "Gt", "Lt"]),
    ("topologySpreadConstraints", "whenUnsatisfiable", &["DoNotSchedule", "ScheduleAnyway"]),
    ("volumeMounts", "mountPropagation", &["", "None", "HostToContainer", "Bidirectional"]),
];

/// Checks the value of the field `name`, which is at `path`. An error has a pointer and a cause.
pub fn check(value: &Value, name: &str, path: &str) -> Result<(), (String, String)> {
    match value {
        Value::Array(items) => (items.iter().enumerate())
            .try_for_each(|(at, item)| check(item, name, &format!("{path}/{at}"))),
        Value::Object(members) => {
            for (_, field, words) in CHOICES.iter().filter(|it| it.0 == name) {
                if !words.contains(&crate::filling::text(&value[field])) {
                    return Err((
                        pointer::join(path, field),
                        format!("give one of {}", words.join(", ").trim_start_matches(", ")),
                    ));
                }
            }
            members
                .iter()
                .try_for_each(|(key, member)| check(member, key, &pointer::join(path, key)))
        }
        _ => Ok(()),
    }
}
