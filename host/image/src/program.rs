//! A Linux program, and the shared libraries that it loads on this machine.

use std::path::{Path, PathBuf};
use std::process::Command;

use object::read::elf::{ElfFile64, ProgramHeader};
use object::{Architecture, Endianness, Object};

use crate::{Error, Files};

/// Where the libraries go. Distributions differ in where they keep them, so the image's
/// `LD_LIBRARY_PATH` names this folder.
pub(crate) const LIBRARY_FOLDER: &str = "/usr/lib";

/// From this version on, libc itself reads `/etc/hosts` and asks DNS. Earlier ones open further
/// libraries for that, which the loader does not list.
const GLIBC_WITH_RESOLVER: &[u8] = b"GLIBC_2.34\0";

/// The files that it takes to run a program.
pub struct Program {
    /// As OCI names it.
    pub architecture: &'static str,
    pub files: Files,
}

impl Program {
    /// Reads `binary`, which will be at `path` in the image.
    pub fn read(binary: &Path, path: &str) -> Result<Self, Error> {
        let bytes = read(binary)?;
        let (architecture, loader) =
            architecture_and_loader(&bytes).ok_or_else(|| Error::NotLinux(binary.to_owned()))?;
        let mut files = Files::default();
        files.add_executable(path, bytes);
        if let Some(loader) = loader {
            for (name, source) in libraries(&loader, binary)? {
                let library = read(&source)?;
                if name == "libc.so.6" && !contains(&library, GLIBC_WITH_RESOLVER) {
                    return Err(Error::OldGlibc(source));
                }
                files.add(Path::new(LIBRARY_FOLDER).join(name), library);
            }
            files.add_executable(&loader, read(&loader)?);
        }
        Ok(Self {
            architecture,
            files,
        })
    }
}

fn read(path: &Path) -> Result<Vec<u8>, Error> {
    std::fs::read(path).map_err(|error| Error::Read(path.to_owned(), error))
}

fn contains(bytes: &[u8], part: &[u8]) -> bool {
    bytes.windows(part.len()).any(|window| window == part)
}

/// A statically linked program has no dynamic loader.
fn architecture_and_loader(bytes: &[u8]) -> Option<(&'static str, Option<PathBuf>)> {
    let elf = ElfFile64::<Endianness>::parse(bytes).ok()?;
    let architecture = match elf.architecture() {
        Architecture::X86_64 => "amd64",
        Architecture::Aarch64 => "arm64",
        _ => return None,
    };
    for header in elf.elf_program_headers() {
        if let Some(loader) = header.interpreter(elf.endian(), bytes).ok()? {
            return Some((architecture, Some(str::from_utf8(loader).ok()?.into())));
        }
    }
    Some((architecture, None))
}

/// Asks the loader, as `ldd` does, for each library's name and file.
fn libraries(loader: &Path, binary: &Path) -> Result<Vec<(String, PathBuf)>, Error> {
    let fault = |cause| Error::Libraries(binary.to_owned(), cause);
    let listed = std::path::absolute(binary)
        .and_then(|binary| {
            // Nothing that this shell preloads belongs in the image.
            let mut command = Command::new(loader);
            command.env_clear().arg("--list").arg(binary).output()
        })
        .map_err(|error| fault(format!("cannot run {}: {error}", loader.display())))?;
    if !listed.status.success() {
        return Err(fault(String::from_utf8_lossy(&listed.stderr).trim().into()));
    }
    let mut libraries = Vec::new();
    // Each is `NAME => FILE (ADDRESS)`. The loader itself is named by its path.
    for line in String::from_utf8_lossy(&listed.stdout).lines() {
        let line = line.trim();
        if let Some((name, place)) = line.split_once(" => ")
            && !name.starts_with('/')
        {
            let (file, _) = place.rsplit_once(" (").ok_or_else(|| fault(line.into()))?;
            libraries.push((name.to_owned(), file.into()));
        }
    }
    Ok(libraries)
}
