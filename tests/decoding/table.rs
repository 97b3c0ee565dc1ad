//! Makes the committed table of Kubernetes' types from a real API server.

use std::collections::BTreeMap;
use std::{env, fs};

use serde_json::Value;
use usher_testkit::{ControlPlane, Recorder, repository};

use super::{KINDS, probe};

const TABLE: &str = "host/kubernetes/src/schema/types.txt";
const MERGING: &str = "host/kubernetes/src/schema/merging.txt";
const HEADER: &str = "\
# The types of Kubernetes 1.34, generated from kube-apiserver's OpenAPI documents
# (The Kubernetes Authors, Apache-2.0) and from what it sends to webhooks.
# table.rs and merge.rs explain the formats. To update:
# USHER_UPDATE=1 cargo test --workspace --test usher decoding::table
";

/// The type of each field of each struct.
pub type Structs = BTreeMap<String, BTreeMap<String, String>>;

#[derive(Default)]
pub struct Table {
    /// The struct of each kind.
    pub kinds: BTreeMap<String, String>,
    pub structs: Structs,
}

impl Table {
    pub fn committed() -> Self {
        let text = fs::read_to_string(repository().join(TABLE)).expect("the table");
        let mut table = Self::default();
        for (name, rest) in text.lines().filter_map(|line| line.split_once(' ')) {
            if name.contains('/') {
                table.kinds.insert(name.into(), rest.into());
            } else if name != "#" {
                let fields = rest.split(' ').filter_map(|field| field.split_once(':'));
                let fields = fields.map(|(field, shape)| (field.into(), shape.into()));
                table.structs.insert(name.into(), fields.collect());
            }
        }
        table
    }
}

/// The schemas of the groups that are built in, whatever CRDs other tests made.
fn schemas(plane: &ControlPlane) -> BTreeMap<String, Value> {
    let index = plane.api().get("/openapi/v3").success();
    let paths = index["paths"].as_object().expect("paths").keys();
    let built_in = paths.filter(|path| match path.split('/').collect::<Vec<_>>()[..] {
        ["api", _] => true,
        ["apis", group, _] => !group.contains('.') || group.ends_with(".k8s.io"),
        _ => false,
    });
    let mut schemas = BTreeMap::new();
    for path in built_in {
        let mut document = plane.api().get(&format!("/openapi/v3/{path}")).success();
        if let Value::Object(found) = document["components"]["schemas"].take() {
            schemas.extend(found);
        }
    }
    schemas
}

/// `io.k8s.api.core.v1.Pod` is `core.Pod`.
fn short(name: &str) -> String {
    let parts: Vec<_> = name.split('.').collect();
    parts[parts.len() - 3..].join(".").replace(".v1.", ".")
}

fn type_of(schema: &Value, schemas: &BTreeMap<String, Value>) -> String {
    if let Some(reference) = schema["$ref"]
        .as_str()
        .or(schema["allOf"][0]["$ref"].as_str())
    {
        let name = reference.trim_start_matches("#/components/schemas/");
        return match name.rsplit('.').next().expect("a name") {
            scalar @ ("Quantity" | "IntOrString" | "Time" | "MicroTime") => scalar.to_lowercase(),
            _ if schemas[name]["properties"].is_object() => short(name),
            _ => "any".to_owned(),
        };
    }
    match (schema["type"].as_str(), schema["format"].as_str()) {
        (Some("array"), _) => format!("[]{}", type_of(&schema["items"], schemas)),
        (Some("object"), _) => format!("{{}}{}", type_of(&schema["additionalProperties"], schemas)),
        (_, Some(format @ ("int32" | "int64" | "byte"))) => format.to_owned(),
        (Some(name @ ("string" | "boolean" | "number")), _) => name.to_owned(),
        (None, _) => "any".to_owned(),
        other => panic!("a type that the table cannot hold: {other:?}"),
    }
}

/// Each kind that can be stored, and its struct.
fn kinds(schemas: &BTreeMap<String, Value>) -> BTreeMap<String, String> {
    let kind = |(name, schema): (&String, &Value)| {
        let named = schema["x-kubernetes-group-version-kind"].get(0)?;
        let [group, version, kind] = ["group", "version", "kind"].map(|key| named[key].as_str());
        let key = format!("{}/{}/{}", group?, version?, kind?);
        (type_of(&schema["properties"]["metadata"], schemas) == "meta.ObjectMeta")
            .then(|| (key.trim_start_matches('/').to_owned(), short(name)))
    };
    schemas.iter().filter_map(kind).collect()
}

/// The structs that those kinds are made of.
fn structs(kinds: &BTreeMap<String, String>, schemas: &BTreeMap<String, Value>) -> Structs {
    let by_name: BTreeMap<_, _> = schemas
        .iter()
        .map(|(name, schema)| (short(name), schema))
        .collect();
    let mut structs = Structs::new();
    let mut pending: Vec<String> = kinds.values().cloned().collect();
    while let Some(name) = pending.pop() {
        let Some(schema) = by_name.get(&name).filter(|_| !structs.contains_key(&name)) else {
            continue;
        };
        let mut fields = BTreeMap::new();
        let required = schema["required"].as_array().cloned().unwrap_or_default();
        for (field, schema) in schema["properties"].as_object().expect("properties") {
            let shape = type_of(schema, schemas);
            pending.push(shape.trim_start_matches(['[', ']', '{', '}']).to_owned());
            let is_always_sent = ["{}", "\"\"", "0", "false"]
                .contains(&&*schema["default"].to_string())
                || (["intorstring", "quantity"].contains(&&*shape)
                    && required.contains(&field.as_str().into()));
            fields.insert(field.clone(), shape + if is_always_sent { "!" } else { "" });
        }
        structs.insert(name, fields);
    }
    structs
}

/// How a field merges, unless that is in the default way.
fn merge_rule(field: &Value, schemas: &BTreeMap<String, Value>) -> Option<String> {
    if field["type"] != "array" {
        return field["x-kubernetes-map-type"].as_str().map(str::to_owned);
    }
    let patches =
        (field["x-kubernetes-patch-strategy"].as_str()).is_some_and(|it| it.contains("merge"));
    let keys = match (
        field["x-kubernetes-list-type"].as_str(),
        field.get("x-kubernetes-patch-merge-key"),
    ) {
        (Some("map"), _) => field["x-kubernetes-list-map-keys"].as_array()?.clone(),
        (None, Some(key)) if patches => vec![key.clone()],
        (Some("set"), _) => return Some("set".to_owned()),
        (list_type, _) => return (list_type.is_none() && patches).then(|| "set".to_owned()),
    };
    let item = field["items"]["allOf"][0]["$ref"]
        .as_str()?
        .rsplit('/')
        .next()?;
    let key = |name: &str| match schemas[item]["properties"][name].get("default") {
        Some(default) => format!("{name}={default}"),
        None => name.to_owned(),
    };
    Some(Vec::from_iter(keys.iter().filter_map(Value::as_str).map(key)).join(","))
}

fn merging(structs: &Structs, schemas: &BTreeMap<String, Value>) -> String {
    let line = |(name, schema): (&String, &Value)| {
        let fields = schema["properties"].as_object()?.iter();
        let own = schema["x-kubernetes-map-type"]
            .as_str()
            .map(|it| format!(" *:{it}"));
        let rules =
            fields.filter_map(|(key, it)| Some(format!(" {key}:{}", merge_rule(it, schemas)?)));
        let (name, rules) = (short(name), String::from_iter(own.into_iter().chain(rules)));
        (structs.contains_key(&name) && !rules.is_empty()).then(|| format!("{name}{rules}\n"))
    };
    HEADER.to_owned() + &String::from_iter(schemas.iter().filter_map(line))
}

#[test]
fn the_table_is_the_api_servers() {
    let Some(plane) = ControlPlane::shared() else {
        return;
    };
    let schemas = schemas(plane);
    let kinds = kinds(&schemas);
    let structs = structs(&kinds, &schemas);
    let mut table = Table { kinds, structs };
    probe::mark(
        &mut table,
        &KINDS,
        &Recorder::start(&plane.namespace("table")),
    );
    let Table { kinds, structs } = table;

    let mut table = HEADER.to_owned();
    table.extend(kinds.iter().map(|(kind, name)| format!("{kind} {name}\n")));
    for (name, fields) in &structs {
        let fields: String = fields
            .iter()
            .map(|(field, shape)| format!(" {field}:{shape}"))
            .collect();
        table += &format!("{name}{fields}\n");
    }
    expect_committed(TABLE, &table);
    expect_committed(MERGING, &merging(&structs, &schemas));
}

fn expect_committed(file: &str, table: &str) {
    let path = repository().join(file);
    if env::var_os("USHER_UPDATE").is_some() {
        fs::write(&path, table).expect("a writable table");
    }
    let committed = fs::read_to_string(path).expect("the table");
    let difference = table
        .lines()
        .zip(committed.lines())
        .find(|(new, old)| new != old);
    assert!(
        table == committed,
        "{file} is out of date, first at {difference:#?}"
    );
}
