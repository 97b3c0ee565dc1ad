//! The misbehaving policies in `tests/guests`, compiled by this crate's build.

static GUESTS: &[(&str, &[u8])] = &include!(concat!(env!("OUT_DIR"), "/guests.rs"));

/// The core module of a test guest.
pub fn guest(name: &str) -> &'static [u8] {
    let found = GUESTS.iter().find(|(own, _)| *own == name);
    found.unwrap_or_else(|| panic!("no test guest {name}")).1
}
