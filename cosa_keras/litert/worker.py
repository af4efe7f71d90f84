"""The process that converts: `python -m cosa_keras.litert.worker MODULE:function FOLDER`."""

import pkgutil
import sys
from pathlib import Path

from cosa_keras.backend import start_tensorflow
from cosa_keras.errors import CosaError
from cosa_keras.litert.cache import PROGRAM, REFUSAL, USERS_MISTAKE


def main(job: str, folder: Path) -> None:
    start_tensorflow()
    from cosa_keras.litert.converter import UnconvertibleError

    try:
        (folder / PROGRAM).write_bytes(pkgutil.resolve_name(job)(folder))
    except UnconvertibleError as error:
        (folder / REFUSAL).write_text(str(error))
    except CosaError:
        sys.exit(USERS_MISTAKE)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
