"""What kind of disk a folder is on."""

from pathlib import Path

# As Linux and macOS name them. A virtual machine's shared folders lack shared memory and locks in the same way.
NETWORK_FILE_SYSTEMS = {
    *("nfs", "nfs4", "cifs", "smb3", "smbfs", "afpfs", "afs", "webdav", "davfs", "ceph", "glusterfs", "lustre"),
    *("gpfs", "beegfs", "sshfs", "rclone", "s3fs", "gcsfuse", "gvfsd-fuse", "9p", "vboxsf", "vmhgfs-fuse", "prl_fs"),
}


def is_on_network(path: Path) -> bool:
    import psutil

    path = path.resolve()
    if path.drive.startswith("\\\\"):  # on Windows a mapped drive resolves to its share
        return True
    above = {str(each) for each in (path, *path.parents)}
    mounts = [each for each in psutil.disk_partitions(all=True) if each.mountpoint in above]
    # Of two mounts on one folder, the later hides the earlier.
    nearest = max(reversed(mounts), key=lambda each: len(each.mountpoint), default=None)
    return nearest is not None and nearest.fstype.removeprefix("fuse.") in NETWORK_FILE_SYSTEMS
