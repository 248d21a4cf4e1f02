"""The `detector` command, and `python -m detector`: this process becomes the compiled program."""

import importlib.util
import os
import sys
from pathlib import Path
from typing import NoReturn


def main() -> NoReturn:
    # Not beside this file: an editable install keeps what was compiled apart from the sources.
    engine = importlib.util.find_spec("detector._engine")
    if engine is None or engine.origin is None:
        sys.exit(f"error: {Path(__file__).parent} holds only the package's sources; install it with pip")
    program = Path(engine.origin).with_name("detector")
    try:
        os.execv(program, ["detector", *sys.argv[1:]])
    except OSError as error:
        sys.exit(f"error: {program}: cannot start: {error.strerror}; install the package again")


if __name__ == "__main__":
    main()
