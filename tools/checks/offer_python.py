"""Lets uv "download" a Python on a machine with no network. A copy of the one that runs this stands in for uv's own."""

import hashlib
import json
import platform
import sys
import tarfile
from pathlib import Path


def _without_absolute_links(entry: tarfile.TarInfo) -> tarfile.TarInfo | None:
    return None if entry.linkname.startswith("/") else entry


def offer_python(root: Path) -> None:
    if sys.base_prefix == "/usr":
        sys.exit("The system's own Python cannot be copied. Name a standalone one in PYTHON.")
    archive = root / "root/python.tar.gz"
    with tarfile.open(archive, "w:gz", compresslevel=1) as tar:
        tar.add(Path(sys.base_prefix).resolve(), "python", filter=_without_absolute_links)
    major, minor, patch = sys.version_info[:3]
    download = {
        "name": "cpython",
        "arch": {"family": platform.machine(), "variant": None},
        "os": "linux",
        "libc": "gnu",
        "major": major,
        "minor": minor,
        "patch": patch,
        "prerelease": "",
        "variant": None,
        "url": "file:///root/python.tar.gz",
        "sha256": hashlib.sha256(archive.read_bytes()).hexdigest(),
    }
    (root / "root/pythons.json").write_text(json.dumps({"stand-in": download}))
    (root / "etc/uv").mkdir()
    (root / "etc/uv/uv.toml").write_text('python-downloads-json-url = "/root/pythons.json"\n')


if __name__ == "__main__":
    offer_python(Path(sys.argv[1]))
