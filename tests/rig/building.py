"""Compiles the rig's C parts, once for each version of their source."""

import hashlib
import os
import subprocess
from pathlib import Path

HERE = Path(__file__).parent


def built(name, *flags):
    source = HERE / f"{name}.c"
    version = hashlib.sha256(source.read_bytes() + repr(flags).encode()).hexdigest()[:12]
    product = HERE / "__pycache__" / f"{name}-{version}"
    if not product.exists():
        product.parent.mkdir(exist_ok=True)
        draft = product.with_suffix(f".{os.getpid()}")  # parallel test workers may all get here
        subprocess.run(["gcc", "-O2", "-Wall", "-Werror", source, "-o", draft, *flags], check=True)
        draft.replace(product)
    return product
