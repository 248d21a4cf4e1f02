#!/usr/bin/env python3
"""Take each file of a real cuDNN away in turn: loading must then work or name the file, and never abort.

It needs no GPU. The files are links in a temporary folder, so the installation is not touched.
"""

from __future__ import annotations

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from rig import exit_status, judge, skip

# What a forward convolution uses, in cuDNN 8 and 9. The other parts are for training, RNNs and attention.
NEEDED = re.compile(r"libcudnn_((ops|cnn)(_infer)?|graph|heuristic|engines_(pre|runtime_)compiled)\.so")


def require(condition: object, failure: str) -> None:
    if not condition:
        sys.exit(f"FAILED: {failure}")


def run(*command: str | Path) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    require(done.returncode in (0, 1), f"{command} ended with status {done.returncode}: {done.stderr}")
    return done


def check_loaded(done: subprocess.CompletedProcess[str], folder: Path) -> None:
    """All that cuDNN would look for later is loaded, and no part is from another installation."""
    require(done.returncode == 0, f"the cuDNN in {folder} did not load: {done.stderr}")
    heading, *lines = done.stdout.splitlines()
    loaded = [Path(line) for line in lines]
    wanted = [path.name for path in libraries(folder) if NEEDED.match(path.name)]
    wanted += [f"{name}.so.{heading.split()[1]}" for name in ("libcublas", "libcublasLt")]
    for name in wanted:
        require(any(path.name == name for path in loaded), f"{name} was left for cuDNN to find")
    for path in loaded:
        require(not path.name.startswith("libcudnn") or path.parent == folder, f"{path} is not from {folder}")


def libraries(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if re.fullmatch(r"libcu(dnn_\w+|blas(Lt)?)\.so\.\d+", path.name))


def check_without(missing: Path, probe: Path, dispatcher: Path) -> None:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        shutil.copy(dispatcher, folder)  # Through a link, the parts beside the original would be found.
        for path in libraries(dispatcher.parent):
            if path != missing:
                (folder / path.name).symlink_to(path)
        done = run(probe, "cudnn", folder / dispatcher.name)
        # cuBLAS may also be found elsewhere.
        if NEEDED.match(missing.name) or (done.returncode != 0 and "cublas" in missing.name):
            require(done.returncode == 1, f"cuDNN loaded without {missing.name}")
            for words in (missing.name, "LD_LIBRARY_PATH"):
                require(words in done.stderr, f"the error does not say {words}: {done.stderr}")
        else:
            check_loaded(done, folder)
    print(f"without {missing.name}: {done.stderr.strip() or 'loads'}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("probe", type=Path, help="a build's cudnn-probe")
    parser.add_argument("others", type=Path, nargs="*", help="further libcudnn.so.N, of the build's major version")
    arguments = parser.parse_args()
    probe = arguments.probe

    require(not re.search("libcu(dnn|blas)", run(probe, "nothing").stdout), "a library was loaded before its use")
    alone = run(probe, "cublas").stdout
    require("libcublas" in alone and "libcudnn" not in alone, f"cuBLAS did not load alone: {alone}")
    done = run(probe, "cudnn")
    found = re.search(r"^.*/libcudnn\.so\.\d+$", done.stdout, re.MULTILINE)
    if not found:
        sys.exit(f"FAILED: the build's cuDNN did not load: {done.stderr}")
    check_loaded(done, Path(found[0]).parent)

    own, results = Path(found[0]), []
    for dispatcher in (own, *(other.absolute() for other in arguments.others)):
        if dispatcher.name != own.name:
            results.append(skip(str(dispatcher), f"this build is for {own.name}"))
            continue
        files = libraries(dispatcher.parent)
        require(any(NEEDED.match(path.name) for path in files), f"there is no part beside {dispatcher}")
        for missing in files:
            check_without(missing, probe, dispatcher)
        with tempfile.TemporaryDirectory() as temporary:
            link = Path(temporary, dispatcher.name)
            link.symlink_to(dispatcher)
            done = run(probe, "cudnn", link)
            require(done.returncode == 0, f"the parts were not found through a link to {dispatcher}: {done.stderr}")
        results.append(judge(True, str(dispatcher)))
    return exit_status(results)


if __name__ == "__main__":
    sys.exit(main())
