//! What `make image` writes and pushes. Any small program stands in for `usher`.
#![cfg(target_os = "linux")]

use std::collections::BTreeMap;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use flate2::read::GzDecoder;
use serde_json::{Value, json};
use usher_registry::Digest;
use usher_testkit::{Client, Command, Endpoint, Registry, Scratch, chart};

const PROGRAM: &str = "/bin/echo";
const VERSION: &str = env!("CARGO_PKG_VERSION");

fn packer(binary: impl AsRef<Path>, archive: &Path) -> Command {
    Command::new(env!("CARGO_BIN_EXE_usher-image"))
        .args([binary.as_ref(), archive])
        // A folder with no logins.
        .env("DOCKER_CONFIG", archive.with_extension("docker"))
}

/// The files of an OCI archive, by name.
struct Archive(BTreeMap<PathBuf, Vec<u8>>);

impl Archive {
    fn pack() -> Self {
        let scratch = Scratch::new();
        let path = scratch.path().join("image.tar");
        let printed = packer(PROGRAM, &path).run().success().stdout;
        assert_eq!(Path::new(printed.trim()), path);
        Self::read(&path)
    }

    fn read(path: &Path) -> Self {
        Self(files(&fs::read(path).expect("the archive")))
    }

    fn json(&self, name: &str) -> Value {
        serde_json::from_slice(&self.0[Path::new(name)]).expect("JSON")
    }

    /// Checks the descriptor's digest and size on the way.
    fn blob(&self, descriptor: &Value) -> &[u8] {
        let digest = descriptor["digest"].as_str().expect("a digest");
        let bytes = &self.0[&Path::new("blobs").join(digest.replace(':', "/"))];
        assert_eq!(Digest::of(bytes).to_string(), digest);
        assert_eq!(descriptor["size"], bytes.len());
        bytes
    }

    fn entry(&self) -> Value {
        self.json("index.json")["manifests"][0].take()
    }

    fn manifest(&self) -> Value {
        serde_json::from_slice(self.blob(&self.entry())).expect("a manifest")
    }

    fn config(&self) -> Value {
        serde_json::from_slice(self.blob(&self.manifest()["config"])).expect("a config")
    }

    fn layer(&self) -> Vec<u8> {
        let mut tar = Vec::new();
        let mut gzip = GzDecoder::new(self.blob(&self.manifest()["layers"][0]));
        gzip.read_to_end(&mut tar).expect("gzip");
        let listed = &self.config()["rootfs"]["diff_ids"];
        assert_eq!(*listed, json!([Digest::of(&tar)]));
        tar
    }

    fn variable(&self, name: &str) -> String {
        let variables = self.config()["config"]["Env"].take();
        (variables.as_array().into_iter().flatten())
            .find_map(|text| text.as_str()?.strip_prefix(&format!("{name}=")))
            .expect("the variable")
            .to_owned()
    }
}

/// The regular files of a tar, in which everything must be root's, undated and read-only to others.
fn files(tar: &[u8]) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut files = BTreeMap::new();
    for entry in tar::Archive::new(tar).entries().expect("a tar") {
        let mut entry = entry.expect("an entry");
        let (path, header) = (entry.path().expect("a path").into_owned(), entry.header());
        let stamps = [header.uid(), header.gid(), header.mtime()].map(Result::ok);
        assert_eq!(stamps, [Some(0); 3], "{path:?}");
        assert!(matches!(header.mode(), Ok(0o644 | 0o755)), "{path:?}");
        if header.entry_type().is_file() {
            let contents = files.entry(path).or_default();
            entry.read_to_end(contents).expect("its contents");
        }
    }
    files
}

#[test]
fn the_same_program_gives_the_same_bytes() {
    let scratch = Scratch::new();
    let pack = |binary: &Path| {
        let archive = scratch.path().join("image.tar");
        packer(binary, &archive).run().success();
        Digest::of(fs::read(archive).unwrap())
    };
    // The copy has another name, date and mode.
    let copy = scratch.write("copy", fs::read(PROGRAM).unwrap());
    assert_eq!(pack(Path::new(PROGRAM)), pack(&copy));
    assert_ne!(pack(Path::new("/bin/sh")), pack(&copy));
}

#[test]
fn it_does_not_run_as_root() {
    let config = Archive::pack().config();
    assert_eq!(config["os"], "linux");
    assert_eq!(config["config"]["User"], "65532:65532");
    let entrypoint = &config["config"]["Entrypoint"];
    assert_eq!(*entrypoint, json!(["/usr/local/bin/usher"]));
}

#[test]
fn it_is_imported_under_the_name_that_the_chart_expects() {
    let described = fs::read_to_string(chart().join("Chart.yaml")).unwrap();
    assert!(described.contains(&format!("\nappVersion: {VERSION}\n")));
    let archive = Archive::pack();
    assert_eq!(archive.json("oci-layout")["imageLayoutVersion"], "1.0.0");
    assert_eq!(
        archive.entry()["annotations"]["io.containerd.image.name"],
        format!("docker.io/library/usher:{VERSION}")
    );
    let docker = archive.json("manifest.json")[0].take();
    assert_eq!(docker["RepoTags"], json!([format!("usher:{VERSION}")]));
    assert_eq!(
        archive.json(docker["Config"].as_str().unwrap()),
        archive.config()
    );
    assert_eq!(
        archive.0[Path::new(docker["Layers"][0].as_str().unwrap())],
        archive.blob(&archive.manifest()["layers"][0])
    );
}

#[test]
fn it_holds_the_program_its_libraries_and_public_cas_and_no_more() {
    let archive = Archive::pack();
    let files = files(&archive.layer());
    let others: Vec<_> = (files.keys().filter_map(|path| path.to_str()))
        .filter(|path| !path.contains(".so"))
        .collect();
    let expected = [
        "etc/nsswitch.conf",
        "etc/ssl/certs/ca-certificates.crt",
        "usr/local/bin/usher",
        "usr/share/doc/usher/LICENSE",
    ];
    assert_eq!(others, expected);
    assert!(files[Path::new("usr/local/bin/usher")] == fs::read(PROGRAM).unwrap());

    let bundle = &files[Path::new(&archive.variable("SSL_CERT_FILE")[1..])];
    let certificates = pem::parse_many(bundle).unwrap();
    let mozilla = webpki_root_certs::TLS_SERVER_ROOT_CERTS.iter();
    assert!(certificates.len() > 100);
    assert!((certificates.iter().map(pem::Pem::contents)).eq(mozilla.map(AsRef::as_ref)));
}

#[test]
fn the_program_runs_on_the_libraries_in_the_image() {
    let (archive, root) = (Archive::pack(), Scratch::new());
    let layer = archive.layer();
    tar::Archive::new(&*layer).unpack(root.path()).unwrap();
    let (loaders, libraries): (Vec<_>, Vec<_>) = (files(&layer).into_keys())
        .filter(|path| path.to_string_lossy().contains(".so"))
        .map(|path| root.path().join(path))
        .partition(|path| path.to_string_lossy().contains("/ld-"));
    let folder = root.path().join(&archive.variable("LD_LIBRARY_PATH")[1..]);
    let loader = || Command::new(&loaders[0]).env("LD_LIBRARY_PATH", &folder);
    let program = root.path().join("usr/local/bin/usher");

    let listed = loader().arg("--list").arg(&program).run().success().stdout;
    let mut loaded: Vec<_> = (listed.lines().filter(|line| !line.contains("/ld-")))
        .filter_map(|line| Some(Path::new(line.split_once(" => ")?.1.split_once(" (")?.0)))
        .collect();
    loaded.sort();
    assert_eq!(loaded, libraries, "{listed}");
    let echoed = loader().arg(&program).arg("hello").run().success();
    assert_eq!(echoed.stdout, "hello\n");
}

#[test]
fn what_could_not_run_is_not_packed() {
    let scratch = Scratch::new();
    let archive = scratch.path().join("image.tar");
    let refused = |binary: PathBuf, reason| packer(binary, &archive).run().failure(reason);
    refused(scratch.path().join("absent"), "cannot read");
    let script = scratch.write("script", "#!/bin/sh\n");
    refused(script, "is not a Linux program");

    let mut program = fs::read(PROGRAM).unwrap();
    let at = program.windows(9).position(|name| name == b"libc.so.6");
    program[at.unwrap()..][..4].copy_from_slice(b"libX");
    refused(scratch.write("unlinked", program), "libX.so.6");
    assert!(!archive.exists());
}

#[test]
fn a_bad_destination_is_explained() {
    let scratch = Scratch::new();
    let archive = scratch.path().join("image.tar");
    for (destination, reason) in [
        ("usher", "does not start with a registry's host"),
        ("team/usher:1", "does not start with a registry's host"),
        ("localhost/Usher", "lower-case"),
        ("localhost/usher@sha256:0", "a tag and no digest"),
    ] {
        let packer = packer(PROGRAM, &archive).args(["--push", destination]);
        packer.run().failure(reason);
    }
}

#[test]
fn a_registry_serves_what_the_archive_holds() {
    let Some(registry) = Registry::plain() else {
        return;
    };
    let scratch = Scratch::new();
    let path = scratch.path().join("image.tar");
    let repository = format!("{}/team/usher", registry.host());
    let packer = packer(PROGRAM, &path).args(["--push", &repository]);
    let printed = packer.run().success().stdout;

    let archive = Archive::read(&path);
    let (entry, manifest) = (archive.entry(), archive.manifest());
    let digest = entry["digest"].as_str().unwrap();
    assert_eq!(printed, format!("{repository}@{digest}\n"));
    let served = Client::new(Endpoint::plain(registry.host().parse().unwrap()))
        .header("accept", entry["mediaType"].as_str().unwrap())
        .get(&format!("/v2/team/usher/manifests/{VERSION}"));
    assert_eq!(served.body.as_bytes(), archive.blob(&entry));
    for blob in [&manifest["config"], &manifest["layers"][0]] {
        let stored = fs::read(registry.blob_file(blob["digest"].as_str().unwrap())).unwrap();
        assert!(stored == archive.blob(blob), "{blob}");
    }
}

#[test]
fn a_push_takes_the_login_and_ca_that_modules_take() {
    let Some(registry) = Registry::secured() else {
        return;
    };
    let scratch = Scratch::new();
    let path = scratch.path().join("image.tar");
    let destination = format!("{}/usher:rc1", registry.host());
    let push = || packer(PROGRAM, &path).args(["--push", &destination]);
    let trusting = || push().env("USHER_REGISTRY_CA", registry.ca_file());
    push().run().failure("is not trusted");
    trusting().run().failure("has no credentials");
    let logged_in = trusting().env("DOCKER_CONFIG", registry.docker_config());
    logged_in.run().success();
    let digest = Archive::read(&path).entry()["digest"].take();
    assert_eq!(registry.tagged("usher", "rc1"), digest);
}
