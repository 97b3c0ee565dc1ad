//! `make demo`: one workload defaulted and one refused, first by `usher check`
//! and then by `usher serve`. It fails if either goes another way.

use std::error::Error;
use std::{env, fs};

use usher_testkit::{Answer, Server, Usher, repository, review};

const BARE: &str = "examples/bare.yaml";
const BAD: &str = "examples/bad.yaml";
const STATE: &str = "examples/state.yaml";

fn main() -> Result<(), Box<dyn Error>> {
    // This program is target/debug/examples/demo.
    let demo = env::current_exe()?;
    let build = demo.ancestors().nth(2).ok_or("run this with `make demo`")?;
    let usher = Usher::new(build.join("usher"), build.with_file_name("tmp"));
    env::set_current_dir(repository())?;

    heading("1. A bare Deployment is filled in");
    println!("$ cat {BARE}\n{}", fs::read_to_string(BARE)?);
    check(&usher, &[BARE, "--state", STATE], 0);
    check(&usher, &[BARE, "--state", STATE, "-o", "diff"], 0);

    heading("2. A bad one is refused, with every reason");
    check(&usher, &[BAD, "--state", STATE], 1);

    heading("3. The webhook gives the same answers over TLS");
    let server = usher.serve().arg("--state").arg(STATE).start();
    println!(
        "$ usher serve --listen {} --state {STATE} …\n",
        server.address()
    );
    admit(&server, BARE)?.expect_allowed();
    admit(&server, BAD)?.expect_denied("selector-mismatch");

    println!("Try your own: {} check FILE", build.join("usher").display());
    Ok(())
}

fn heading(text: &str) {
    println!("\n== {text}\n");
}

fn check(usher: &Usher, arguments: &[&str], exit_code: i32) {
    println!("$ usher check {}", arguments.join(" "));
    let output = usher.command().arg("check").args(arguments).run();
    let output = output.expect_code(exit_code);
    println!(
        "{}{}(exit code {exit_code})\n",
        output.stdout, output.stderr
    );
}

/// Does as an API server would: mutates, applies the patch, and validates.
fn admit(server: &Server, file: &str) -> Result<Answer, Box<dyn Error>> {
    let manifests = usher_manifest::parse(&fs::read_to_string(file)?)?;
    let manifest = manifests.first().ok_or("an example is empty")?;
    let mutated = server.mutate(&review::create(manifest)).expect_allowed();
    show("/mutate", file, &mutated);
    let validated = server.validate(&review::create(&mutated.object));
    show("/validate", file, &validated);
    println!();
    Ok(validated)
}

fn show(path: &str, file: &str, answer: &Answer) {
    let verdict = if answer.allowed { "allowed" } else { "denied" };
    println!("POST {path} with {file}: {verdict}");
    for operation in &answer.patch {
        let [op, path] = ["op", "path"].map(|key| operation[key].as_str().unwrap_or_default());
        println!("  {op} {path} {}", operation["value"]);
    }
    for warning in &answer.warnings {
        println!("  warning: {warning}");
    }
    for line in answer.message.lines() {
        println!("  {line}");
    }
}
