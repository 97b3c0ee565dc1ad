//! What Usher's image holds, and how it runs. deploy/Dockerfile makes one that runs the same way.

use std::path::Path;

use pem::{EncodeConfig, LineEnding, Pem};
use serde_json::json;

use crate::program::LIBRARY_FOLDER;
use crate::{Error, Image, Program};

const BINARY: &str = "/usr/local/bin/usher";
const CERTIFICATES: &str = "/etc/ssl/certs/ca-certificates.crt";

/// The image of this `usher` binary.
pub fn usher_image(binary: &Path) -> Result<Image, Error> {
    let mut program = Program::read(binary, BINARY)?;
    let files = &mut program.files;
    files.add(CERTIFICATES, certificates());
    // Without this, glibc asks DNS before it reads a Pod's hostAliases.
    files.add("/etc/nsswitch.conf", "hosts: files dns\n");
    files.add(
        "/usr/share/doc/usher/LICENSE",
        include_str!("../../../LICENSE"),
    );
    let settings = json!({
        // A number, so that the kubelet can verify runAsNonRoot.
        "User": "65532:65532",
        "Entrypoint": [BINARY],
        "Cmd": ["--help"],
        "Env": [
            "PATH=/usr/local/bin",
            format!("LD_LIBRARY_PATH={LIBRARY_FOLDER}"),
            format!("SSL_CERT_FILE={CERTIFICATES}"),
        ],
        "ExposedPorts": {"8080/tcp": {}, "8443/tcp": {}},
        "Labels": {
            "org.opencontainers.image.title": "usher",
            "org.opencontainers.image.version": env!("CARGO_PKG_VERSION"),
            "org.opencontainers.image.licenses": env!("CARGO_PKG_LICENSE"),
        },
    });
    Image::new(&program, &settings)
}

/// Mozilla's CAs, as Cargo.lock pins them. This machine's own list may hold private ones.
fn certificates() -> String {
    let blocks: Vec<_> = (webpki_root_certs::TLS_SERVER_ROOT_CERTS.iter())
        .map(|der| Pem::new("CERTIFICATE", der.as_ref()))
        .collect();
    pem::encode_many_config(&blocks, EncodeConfig::new().set_line_ending(LineEnding::LF))
}
