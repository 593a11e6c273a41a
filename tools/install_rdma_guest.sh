#!/usr/bin/env bash
# Installs QEMU, and makes the kernel and the files of the guest that the RDMA tests boot. As root, on Debian.
set -euo pipefail

guest=$HOME/.cache/tileyard/rdma-guest
[[ ! -e $guest/vmlinuz ]] || ! command -v qemu-system-x86_64 >/dev/null || exit 0

apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
  qemu-system-x86 busybox-static iproute2 cpio kmod
rm -rf "$guest"
mkdir -p "$guest"/tree/{bin,dev,etc,modules,proc,sys,tmp}
cd "$guest"

apt-get download -qq "$(apt-cache depends linux-image-amd64 | awk '/Depends: linux-image/ {print $2}')"
dpkg-deb -x linux-image*.deb kernel
version=$(ls kernel/lib/modules)
depmod -b kernel "$version"
order=10
for module in $(modprobe -d kernel -S "$version" --show-depends -a \
  virtio_pci 9p 9pnet_virtio veth crc32_generic rdma_rxe rdma_ucm | awk '/^insmod/ && !seen[$2]++ {print $2}'); do
  cp "$module" "tree/modules/$((order++)).ko"
done

cp /bin/busybox "$(command -v rdma)" tree/bin/
cp "$(command -v ip)" tree/bin/iproute
for library in $(ldd tree/bin/{iproute,rdma} | grep -o '[[:space:]]/[^ ]*') \
  /lib/x86_64-linux-gnu/lib{m.so.6,dl.so.2,rt.so.1,pthread.so.0,util.so.1,resolv.so.2}; do
  cp -L --parents "$library" tree/
done

mv kernel/boot/vmlinuz-* vmlinuz
rm -rf kernel ./*.deb
