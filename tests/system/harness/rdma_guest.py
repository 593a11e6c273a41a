"""A host with RDMA devices: Debian's kernel with Soft-RoCE, emulated by QEMU. It says nothing of speed."""

import os
import select
import shutil
import subprocess
import time
from pathlib import Path

import pytest

PARTS = Path.home() / ".cache/tileyard/rdma-guest"

# The guest has no card that leads out of it, and no /etc/libibverbs.d. It runs the scripts that are named on
# its console, and goes off when that closes.
_INIT = """#!/bin/busybox sh
/bin/busybox --install -s /bin
mount -t proc proc /proc; mount -t sysfs sys /sys; mount -t devtmpfs dev /dev
mkdir /dev/shm /package /work; mount -t tmpfs shm /dev/shm; mount -t tmpfs tmp /tmp
for module in /modules/*.ko; do insmod "$module"; done
mount -t 9p -o trans=virtio,version=9p2000.L,ro,cache=loose,msize=1048576 package /package
mount -t 9p -o trans=virtio,version=9p2000.L,cache=mmap,msize=1048576 work /work
hostname guest
echo "127.0.0.1 localhost guest" >/etc/hosts
echo "user:x:1000:1000::/tmp/home:/bin/sh" >/etc/passwd
mkdir /tmp/home; chown 1000 /tmp/home; chmod 755 /
ln -sf iproute /bin/ip
/bin/ip link set lo up; /bin/ip link add v0 type veth peer name v1
/bin/ip address add 10.9.0.1/24 dev v0; /bin/ip link set v0 up; /bin/ip link set v1 up
sleep 1; rdma link add rxe0 type rxe netdev v0
chmod 666 /dev/infiniband/*
echo; echo "guest: 0"
while read -r name limit; do
  (ulimit -l "$limit"; su user -c "cd /work; PATH=/package/bin:/bin sh -e $name.sh") \\
    </dev/null >"/work/$name.out" 2>"/work/$name.err"
  echo "guest: $?"
done
"""


def need_rdma_guest():
    if not (PARTS / "vmlinuz").exists() or not shutil.which("qemu-system-x86_64"):
        pytest.skip("tools/install_rdma_guest.sh has not been run")


class RdmaGuest:
    """Two NUMA domains of one core each. It has `package` at /package, and the folder `work` at /work."""

    def __init__(self, package, folder):
        self.work = folder / "work"
        self.work.mkdir()
        self.work.chmod(0o777)
        self._scripts = 0
        tree = shutil.copytree(PARTS / "tree", folder / "tree", symlinks=True)
        (tree / "init").write_text(_INIT)
        (tree / "init").chmod(0o755)
        subprocess.run("find . | cpio -o -H newc -R 0:0 --quiet >../initrd", shell=True, cwd=tree, check=True)
        # An old processor is the quickest to emulate. setpriv ends QEMU if pytest is killed.
        command = ["setpriv", "--pdeathsig", "KILL", "qemu-system-x86_64", "-accel", "tcg,thread=multi"]
        command += ["-cpu", "Westmere", "-smp", "2,sockets=2", "-m", "2G", "-nic", "none", "-no-reboot"]
        for domain in range(2):
            command += ["-object", f"memory-backend-ram,id=m{domain},size=1G"]
            command += ["-numa", f"node,cpus={domain},memdev=m{domain}"]
        command += ["-virtfs", f"local,path={package},mount_tag=package,security_model=none,readonly=on"]
        command += ["-virtfs", f"local,path={self.work},mount_tag=work,security_model=none"]
        command += ["-kernel", PARTS / "vmlinuz", "-initrd", folder / "initrd", "-display", "none"]
        command += ["-serial", "stdio", "-append", "console=ttyS0 loglevel=0 panic=-1 mitigations=off"]
        self._qemu = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        try:
            self._await_exit_code()
        except BaseException:
            self.close()
            raise

    def _await_exit_code(self, timeout=240):
        console, deadline = b"", time.monotonic() + timeout
        while not (b"guest: " in console and console.endswith(b"\n")):
            ready = select.select([self._qemu.stdout], [], [], max(deadline - time.monotonic(), 0))[0]
            more = os.read(self._qemu.stdout.fileno(), 4096) if ready else b""
            assert more, f"the guest has hung or gone: {console.decode(errors='replace')}"
            console += more
        return int(console.partition(b"guest: ")[2].split()[0])

    def __call__(self, script, locked_kib="unlimited"):
        """Runs a shell script in /work as an ordinary user with that `ulimit -l`, and asserts its success."""
        self._scripts += 1
        name = self.work / f"script-{self._scripts}"
        name.with_suffix(".sh").write_text(script)
        self._qemu.stdin.write(f"{name.name} {locked_kib}\n".encode())
        code = self._await_exit_code()
        stdout, stderr = (name.with_suffix(end).read_text() for end in (".out", ".err"))
        assert code == 0, f"{script}\nexited with {code}:\n{stdout}{stderr}"
        return subprocess.CompletedProcess(script, code, stdout, stderr)

    def close(self):
        with self._qemu:
            self._qemu.kill()
