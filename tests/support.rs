//! Ties the test kit to the binary that cargo has just built.

use usher_testkit::Usher;

/// The binary under test.
pub fn usher() -> Usher {
    Usher::new(env!("CARGO_BIN_EXE_usher"), env!("CARGO_TARGET_TMPDIR"))
}
