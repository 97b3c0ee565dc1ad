# shellcheck shell=bash
# Makes qemu and the test node's root disk in .tools/node, from the Debian packages that this
# machine's apt offers. It installs nothing and needs no root. Source it after tools.sh.

node_tools=${tools:?}/node
guest_packages=(
  busybox-static conntrack containerd containernetworking-plugins dnsmasq-base docker-registry
  iproute2 iptables kmod linux-image-cloud-amd64 mount runc
)

# private_apt FOLDER ARGUMENT...: apt-get with the machine's sources, and its state in FOLDER.
private_apt() {
  local folder=$1
  shift
  mkdir -p "$folder/lists/partial" "$folder/archives/partial"
  apt-get -qq -o Dir::State::lists="$folder/lists" -o Dir::Cache="$folder" -o Debug::NoLocking=1 \
    -o APT::Sandbox::User="$(id -un)" "$@" >&2
}

# unpack_packages FOLDER ARGUMENT...: unpacks in FOLDER what `apt-get install ARGUMENT...` would fetch.
unpack_packages() {
  local folder=$1 apt=$node_tools/work/apt name package
  shift
  private_apt "$apt" install --download-only --no-install-recommends "$@" ||
    die "apt-get cannot download $*. The node needs Debian 12 or later."
  for name in bin sbin lib lib64; do
    mkdir -p "$folder/usr/$name"
    ln -s "usr/$name" "$folder/$name"
  done
  for package in "$apt"/archives/*.deb; do
    dpkg-deb --fsys-tarfile "$package" | tar -x --keep-directory-symlink -C "$folder"
    rm "$package"
  done
}

make_qemu() {
  # The firmware is named too, so that it is unpacked even if the machine has it.
  unpack_packages "$node_tools/qemu" --reinstall qemu-system-x86 qemu-system-common qemu-system-data seabios
}

make_root_disk() {
  local root=$node_tools/work/root kernel name
  # With an empty status file, apt fetches every library that the packages need.
  : >"$node_tools/work/status"
  unpack_packages "$root" -o Dir::State::status="$node_tools/work/status" "${guest_packages[@]}"
  kernel=$(basename "$root"/lib/modules/*)
  # What the packages' own scripts would have done.
  ln -s "$root/bin/kmod" "$node_tools/work/depmod"
  "$node_tools/work/depmod" --basedir "$root" "$kernel"
  ln -sf busybox "$root/bin/sh"
  for name in iptables iptables-restore iptables-save; do
    ln -s xtables-nft-multi "$root/sbin/$name"
  done
  mkdir -p "$root"/{dev,mnt,proc,run,sys,tmp}
  # All that differs between runs is on a second disk, so that this one can be kept.
  install /dev/stdin "$root/init" <<'END'
#!/bin/sh -e
busybox mount -t devtmpfs dev /dev
/sbin/modprobe -a virtio_pci virtio_blk
busybox mount -t ext4 /dev/vda /mnt
exec /bin/sh /mnt/init.sh
END
  cp "$root/boot/vmlinuz-$kernel" "$node_tools/kernel"
  cp "$root/bin/busybox" "$node_tools/busybox"
  mkfs.ext4 -q -d "$root" "$node_tools/root.ext4" 4G >&2
}

set_up_node() {
  # Debian keeps mkfs.ext4 off a user's PATH.
  export PATH=$PATH:/usr/sbin
  if [[ $(uname -sm) != "Linux x86_64" ]] || ! have apt-get; then
    die "The node is made of Debian's packages, so it needs Debian on x86-64."
  fi
  have mkfs.ext4 || die "The node needs mkfs.ext4: install e2fsprogs."
  # The stamp is written last, so a set-up that was cut short or has changed starts again.
  local stamp
  stamp=$(sha256sum <scripts/node-tools.sh)
  [[ $(cat "$node_tools/.stamp" 2>/dev/null) == "$stamp" ]] && return
  echo "Unpacking qemu and the node's Debian packages into $node_tools" >&2
  rm -rf "$node_tools"
  # A source that cannot be reached matters only if a package is then missing.
  private_apt "$node_tools/work/apt" update || true
  make_qemu
  make_root_disk
  rm -rf "$node_tools/work"
  echo "$stamp" >"$node_tools/.stamp"
}
