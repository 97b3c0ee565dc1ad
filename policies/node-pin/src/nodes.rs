//! Finding a Node by any of its ids.

use usher_sdk::prelude::*;

const NODE: &str = "core/Node";
const INDEXES: [&str; 2] = ["/metadata/uid", "/spec/providerID"];

pub fn need() -> LookupNeed {
    LookupNeed::kind(NODE).reads(INDEXES).indexes(INDEXES)
}

/// The name of the Node with this name, uid or provider id.
pub fn find(request: &Request, id: &str) -> Lookup<String> {
    let nodes = request.lookup(NODE);
    let may_be_name = usher_sdk::label::is_subdomain(id);
    if may_be_name && let Lookup::Found(_) = nodes.get(id) {
        return Lookup::Found(id.to_owned());
    }
    let mut miss = Lookup::Absent;
    for index in INDEXES {
        match nodes.list_where(index, id).as_deref() {
            Ok([node, ..]) => return Lookup::Found(node.name().to_owned()),
            Ok([]) => {}
            Err(reason) => miss = Lookup::Unknown(*reason),
        }
    }
    match may_be_name.then(|| nodes.get_confirmed(id)) {
        Some(Lookup::Found(_)) => Lookup::Found(id.to_owned()),
        Some(Lookup::Unknown(reason)) => Lookup::Unknown(reason),
        Some(Lookup::Absent) | None => miss,
    }
}
