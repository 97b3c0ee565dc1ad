#!/bin/sh
# Process 1 of the test node. /mnt holds this folder, the programs, the keys and the images.
# If it fails, the kernel panics and qemu exits.
set -eu
address=10.0.2.15

busybox mount -t proc proc /proc
busybox mkdir -p /busybox /dev/pts /dev/shm
busybox --install -s /busybox
export PATH=/mnt/bin:/usr/sbin:/usr/bin:/busybox
mount -t sysfs sys /sys
mount -t cgroup2 cgroup /sys/fs/cgroup
mount -t devpts pts /dev/pts
mount -t tmpfs shm /dev/shm
mount -t tmpfs run /run
mount --make-rshared /

modprobe -a virtio_net overlay bridge br_netfilter veth nf_conntrack
echo 1 >/proc/sys/net/ipv4/ip_forward
ip link set lo up
ip link set eth0 up
ip address add "$address/24" dev eth0
ip route add default via 10.0.2.2
# As on private GKE, the control plane cannot reach Pods on this port.
iptables -A OUTPUT -d 10.244.0.0/24 -p tcp --dport 9443 -j DROP
hostname node
echo root:x:0:0::/:/bin/sh >/etc/passwd
echo root:x:0: >/etc/group
echo 0123456789abcdef0123456789abcdef >/etc/machine-id
printf '127.0.0.1 localhost\n%s node registry.test\n' "$address" >/etc/hosts
: >/etc/resolv.conf
# containerd trusts the registry by this.
export SSL_CERT_FILE=/mnt/tls.crt

# start PROGRAM ARGUMENT...: runs it with its name before each line, and powers off if it ends.
start() {
  {
    "$@" 2>&1 | while IFS= read -r line; do printf '%s: %s\n' "$1" "$line"; done
    echo "init: $1 ended"
    poweroff -f
  } &
}

start etcd --data-dir=/run/etcd --unsafe-no-fsync --logger=zap --log-level=error \
  --heartbeat-interval=500 --election-timeout=2500
# etcd 3.4 lacks what the watch cache and that feature need.
start kube-apiserver --etcd-servers=http://127.0.0.1:2379 \
  --watch-cache=false --feature-gates=SizeBasedListCostEstimate=false \
  --advertise-address="$address" --service-cluster-ip-range=10.96.0.0/16 \
  --tls-cert-file=/mnt/tls.crt --tls-private-key-file=/mnt/tls.key \
  --service-account-key-file=/mnt/accounts.pub --service-account-signing-key-file=/mnt/accounts.key \
  --service-account-issuer=test --token-auth-file=/mnt/tokens.csv --authorization-mode=RBAC \
  --kubelet-preferred-address-types=InternalIP --allow-privileged=true
start containerd --config=/mnt/containerd.toml --log-level=warn
start docker-registry serve /mnt/registry.yaml
# The Pods' DNS server. It knows only the names in /etc/hosts.
start dnsmasq --no-daemon --user=root --no-resolv --local=/#/

for image in /mnt/images/*.tar; do
  ctr --connect-timeout=10m --namespace=k8s.io images import "$image"
done
start kubelet --config=/mnt/kubelet.yaml --kubeconfig=/mnt/kubeconfig --node-ip="$address"
start kube-proxy --kubeconfig=/mnt/kubeconfig --cluster-cidr=10.244.0.0/24 --conntrack-max-per-core=0
wait
