fn main() {
    if let Err(error) = usher_guest_build::embed("policies") {
        println!("cargo::error={error}");
    }
}
