"""Builds the virtual machine's disks, once for each recipe, in the user's cache folder."""

import hashlib
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import platformdirs

CACHE = platformdirs.user_cache_path("flickerlab", appauthor=False) / "scanout"
HOST_PACKAGES = {
    "mmdebstrap": "mmdebstrap",
    "qemu-system-x86_64": "qemu-system-x86",
    "qemu-img": "qemu-utils",
    "mkfs.ext4": "e2fsprogs",
}
GUEST_PACKAGES = """
    linux-image-amd64 linux-headers-amd64 initramfs-tools make xz-utils zstd kmod udev e2fsprogs
    systemd-sysv dbus libpam-systemd sudo procps iproute2 python3 python3-venv
    xserver-xorg-core xserver-xorg-input-libinput x11-xserver-utils xauth kbd picom mutter weston xwayland
    libgl1 libglu1-mesa libgl1-mesa-dri libxrandr2 libxinerama1 libfontconfig1 fonts-dejavu-core
"""
# Debian's kernels lack vkms. Its checksums are this rig's photodiode, so they must not queue behind a busy program.
RECIPE = r"""
cd /tmp
kernel=$(ls /lib/modules)
apt-get download linux-source-6.1
dpkg-deb --fsys-tarfile linux-source-6.1_*.deb | tar -xO ./usr/src/linux-source-6.1.tar.xz |
    tar -xJ --strip-components=4 linux-source-6.1/drivers/gpu/drm/vkms
sed -i 's/"vkms_composer", 0/"vkms_composer", WQ_HIGHPRI/' vkms/vkms_crtc.c
make -C /lib/modules/$kernel/build M=/tmp/vkms CONFIG_DRM_VKMS=m CONFIG_DEBUG_INFO_BTF_MODULES= modules
install -D vkms/vkms.ko /lib/modules/$kernel/extra/vkms.ko
depmod $kernel
rm -r vkms linux-source-6.1_*.deb
python3 -m venv --without-pip /opt/flickerlab
python3 -m venv --without-pip /opt/psychopy
useradd --create-home experimenter
echo 'experimenter ALL=(ALL) NOPASSWD: ALL' > /etc/sudoers.d/experimenter
echo station > /etc/hostname
echo '127.0.0.1 localhost station' > /etc/hosts
"""
SMALL_INITRAMFS = r"""
mkdir -p "$1/etc/initramfs-tools/conf.d" "$1/usr/share/initramfs-tools/modules.d"
echo MODULES=list > "$1/etc/initramfs-tools/conf.d/small"
printf 'virtio_pci\nvirtio_blk\next4\ncrc32c_generic\n' > "$1/usr/share/initramfs-tools/modules.d/disk"
"""


def require_host():
    """The guest is made from this machine's apt sources, and runs the libraries of this environment."""
    system = platform.freedesktop_os_release().get("VERSION_CODENAME"), platform.machine(), sys.version_info[:2]
    if system != ("bookworm", "x86_64", (3, 11)) or os.geteuid():
        sys.exit("The scanout benchmark builds a virtual machine, and needs root on x86-64 Debian 12 with Python 3.11.")
    if missing := [package for program, package in HOST_PACKAGES.items() if not shutil.which(program)]:
        print("Installing", *missing, file=sys.stderr)
        subprocess.run(["apt-get", "update", "-qq"], check=True)
        subprocess.run(["apt-get", "install", "-qqy", "--no-install-recommends", *missing], check=True, stdout=2)


def debian_root():
    """The folder of the root's files, with its kernel and initramfs."""
    return _cached("debian", GUEST_PACKAGES + RECIPE + SMALL_INITRAMFS, _bootstrap)


def root_disk(extra_files):
    """A disk of that root, with these files (path: text) laid over it."""
    root = debian_root()

    def build(draft):
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            subprocess.run(["cp", "-al", root, tree := Path(scratch, "root")], check=True)
            for name, text in extra_files.items():
                path = tree / name.lstrip("/")
                path.parent.mkdir(parents=True, exist_ok=True)
                path.unlink(missing_ok=True)  # it is a hard link into the cache
                path.write_text(text)
            make_disk(tree, draft, journal=True)

    return _cached("root", root.name + repr(extra_files), build)


def library_disk(name, environment):
    """A disk of what is installed in a Python environment. A shared folder would make imports several times slower."""
    libraries = environment / "lib" / "python3.11" / "site-packages"
    installed = sorted(path.name for path in libraries.glob("*.dist-info"))
    return _cached(name, repr(installed), lambda draft: make_disk(libraries, draft))


def make_disk(folder, path, *, journal=False):
    features = [] if journal else ["-O", "^has_journal"]
    options = ["-q", "-E", "lazy_itable_init=0,lazy_journal_init=0", *features, "-d", folder]
    subprocess.run(["mkfs.ext4", *options, path, "4G"], check=True, stdout=subprocess.DEVNULL)


def _cached(kind, recipe, build):
    product = CACHE / f"{kind}-{hashlib.sha256(recipe.encode()).hexdigest()[:12]}"
    if not product.exists():
        print(f"Building {product}", file=sys.stderr)
        CACHE.mkdir(parents=True, exist_ok=True)
        subprocess.run(["rm", "-rf", "--one-file-system", *CACHE.glob(f"{kind}-*")], check=True)
        build(draft := product.with_suffix(".draft"))
        draft.rename(product)
    return product


def _bootstrap(draft):
    def lines(*command):
        return sorted(set(subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()))

    sources = lines("apt-get", "indextargets", "--format", "deb $(REPO_URI) $(RELEASE) main", "Origin: Debian")
    settings = ("Acquire::http", "Acquire::https", "Acquire::Check-Valid-Until", "Acquire::Check-Date")
    subprocess.run(
        [
            "mmdebstrap",
            "--variant=apt",
            f"--include={','.join(GUEST_PACKAGES.split())}",
            *(f"--aptopt={line}" for line in lines("apt-config", "dump", "--no-empty", *settings)),
            f"--essential-hook={SMALL_INITRAMFS}",
            '--customize-hook=chroot "$1" env -u APT_CONFIG sh -ec "$RECIPE"',
            "bookworm",
            draft,
            *sources,
        ],
        env=os.environ | {"RECIPE": RECIPE},
        check=True,
        stdin=subprocess.DEVNULL,
        stdout=2,
    )
