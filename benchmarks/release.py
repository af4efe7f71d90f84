"""An earlier release of this repository, to measure beside the checkout."""

import os
import shutil
import subprocess
from pathlib import Path

CHECKOUT = Path(__file__).parent.parent
RELEASE = "218f060"  # 0.1.0


def unpacked(folder: Path, commit: str = RELEASE) -> Path:
    """That commit's files, in a new folder inside `folder`."""
    archive, tree = folder / f"{commit}.tar", folder / commit
    subprocess.run(["git", "archive", "--output", archive, commit], cwd=CHECKOUT, check=True)
    shutil.unpack_archive(archive, tree, filter="data")
    return tree


def importing_from(tree: Path) -> dict[str, str]:
    """The environment in which `python -P` finds that tree's `cosa_keras`."""
    return {**os.environ, "PYTHONPATH": str(tree)}
