//! The virtual machine. It can reach nothing, and only two of its ports are forwarded, to loopback.

use std::fs;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use usher_testkit::{Command, Daemon, Port, Scratch, repository};

const PROGRAMS: [&str; 4] = ["etcd", "kube-apiserver", "kubelet", "kube-proxy"];

/// What scripts/node-tools.sh has made.
pub fn node_tool(path: &str) -> PathBuf {
    repository().join(".tools/node").join(path)
}

/// One of the Kubernetes programs. The VM and the host must run the same version.
pub fn kubernetes(program: &str) -> PathBuf {
    repository().join(".tools/kubernetes/bin").join(program)
}

/// qemu, which is killed on drop or when this process dies.
pub struct Vm {
    pub qemu: Daemon,
    api_port: Port,
    registry_port: Port,
    _disk: Scratch,
}

impl Vm {
    /// Boots it with `files` in `/mnt`, beside those of tests/node/guest.
    pub fn boot(files: &Scratch, console: &Path) -> Self {
        let disk = Scratch::new();
        let disk_file = disk.path().join("mnt.ext4");
        make_disk(files.path(), &disk_file);
        let (api_port, registry_port) = (Port::reserve(), Port::reserve());
        let (api, registry) = (api_port.address(), registry_port.address());
        let network =
            format!("user,id=net,restrict=on,hostfwd=tcp:{api}-:6443,hostfwd=tcp:{registry}-:5000");
        let drive = |id: &str, file: &Path| {
            let file = file.display().to_string().replace(',', ",,");
            format!("id={id},file={file},format=raw,if=none,snapshot=on")
        };
        let cores = std::thread::available_parallelism().map_or(2, |cores| cores.get().min(4));
        let libraries = node_tool("qemu/usr/lib/x86_64-linux-gnu");
        let qemu = Command::new(node_tool("qemu/usr/bin/qemu-system-x86_64"))
            .env("LD_LIBRARY_PATH", &libraries)
            .env("QEMU_MODULE_DIR", libraries.join("qemu"))
            .arg("-L")
            .arg(node_tool("qemu/usr/share/qemu"))
            .arg("-L")
            .arg(node_tool("qemu/usr/share/seabios"))
            .args(["-nodefaults", "-no-reboot", "-display", "none"])
            .args(["-accel", "tcg,thread=multi", "-cpu", "max", "-m", "4G"])
            .args(["-smp", &cores.to_string(), "-serial", "stdio"])
            .arg("-kernel")
            .arg(node_tool("kernel"))
            .arg("-append")
            .arg("root=/dev/nvme0n1 rootwait rw init=/init console=ttyS0 quiet panic=-1 mitigations=off")
            // The kernel has NVMe built in, so it needs no initial RAM disk.
            .args(["-drive", &drive("root", &node_tool("root.ext4"))])
            .args(["-device", "nvme,drive=root,serial=root"])
            .args(["-drive", &drive("mnt", &disk_file)])
            .args(["-device", "virtio-blk-pci,drive=mnt"])
            .args(["-netdev", &network])
            .args(["-device", "virtio-net-pci,netdev=net,romfile="])
            .spawn(console);
        Self {
            qemu,
            api_port,
            registry_port,
            _disk: disk,
        }
    }

    pub fn api_address(&self) -> SocketAddr {
        self.api_port.address()
    }

    pub fn registry_address(&self) -> SocketAddr {
        self.registry_port.address()
    }
}

fn make_disk(folder: &Path, disk: &Path) {
    let guest = repository().join("tests/node/guest/.");
    (Command::new("cp").arg("-R").args([&guest, folder]))
        .run()
        .success();
    fs::create_dir(folder.join("bin")).expect("a folder for the programs");
    for program in PROGRAMS {
        fs::copy(kubernetes(program), folder.join("bin").join(program))
            .unwrap_or_else(|error| panic!("cannot copy {program}: {error}"));
    }
    (Command::new("mkfs.ext4").args(["-q", "-d"]))
        .args([folder, disk])
        .arg("2G")
        .run()
        .success();
}
