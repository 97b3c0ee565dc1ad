fn main() {
    if let Err(error) = usher_guest_build::embed("tests/guests") {
        println!("cargo::error={error}");
    }
}
