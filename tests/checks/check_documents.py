#!/usr/bin/env python3
"""The installed man page and completions agree with --help. Real shells complete, on a terminal.

PREFIX=/usr/local tests/checks/check_documents.py
"""

from __future__ import annotations

import os
import pty
import re
import select
import subprocess
import tempfile
import unittest
from pathlib import Path

PREFIX = Path(os.environ["PREFIX"]).resolve()
PROGRAM = PREFIX / "bin/detector"
PATIENCE_SECONDS = 60

# Each loads the completion, and makes Ctrl-T print the line as it stands and clear it.
BASH = """source "$PREFIX/share/bash-completion/completions/detector"
show() { printf '<%s>\\n' "$READLINE_LINE"; READLINE_LINE=; }; bind -x '"\\C-t": show'"""
ZSH_SHOW = """show() { print -r -- "<$BUFFER>"; BUFFER=; }; zle -N show; bindkey -e '^T' show"""
ZSH = f"""fpath=("$PREFIX/share/zsh/site-functions" $fpath); autoload compinit; compinit -uD; {ZSH_SHOW}"""
ZSH_SOURCED = f"""autoload compinit; compinit -uD; source <("$PREFIX/bin/detector" completion zsh); {ZSH_SHOW}"""

# What is typed before the tab key, and the line after it.
COMPLETIONS = [
    ("ser", "serve"),
    ("completion z", "completion zsh"),
    ("test -agno", "test -agnostic_nms"),
    ("detect -agno", "detect -agnostic_nms"),
    ("demo -mjpeg", "demo -mjpeg_port"),
    ("test -mjpeg", "test -mjpeg"),  # A flag of another command.
    ("test -device op", "test -device opencl"),
    ("test -precision=ha", "test -precision=half"),
    ("test -fit top", "test -fit top_left"),
    ("test -model yolox-n", "test -model yolox-nano"),
    ("pull yolox-t", "pull yolox-tiny"),
    ("test stre", "test street\\ 1.jpg"),
    ("test -dont_show stre", "test -dont_show street\\ 1.jpg"),
    ("test -out stre", "test -out street\\ 1.jpg"),
    ("test -out_dir st", "test -out_dir store"),
    ("test -thresh stre", "test -thresh stre"),  # A number is no file.
]


def listed(*words: str) -> list[str]:
    """The first words of the list of commands or of flags in a help text."""
    text = subprocess.check_output([str(PROGRAM), *words, "--help"], text=True)
    return re.findall(r"^  (?!detector )(\S+) ", text, re.MULTILINE)


def complete(shell: list[str], setup: str, lines: list[str]) -> list[str]:
    """Types each line and a tab into the shell, and returns what the lines became."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "street 1.jpg").touch()
        Path(folder, "store").mkdir()
        child, terminal = pty.fork()
        if child == 0:
            os.chdir(folder)
            os.execvpe(shell[0], shell, {**os.environ, "PREFIX": str(PREFIX), "HOME": folder, "TERM": "dumb"})

        def answer(keys: str, pattern: str) -> str:
            os.write(terminal, keys.encode())
            shown = ""
            while not (found := re.search(pattern, shown)):
                if not select.select([terminal], [], [], PATIENCE_SECONDS)[0]:
                    raise TimeoutError(f"{shell[0]} answered {keys!r} with only {shown!r}")
                shown += os.read(terminal, 65536).decode(errors="replace")
            return found[1]

        try:
            answer(setup.replace("\n", "; ") + "; PS1=$((6 * 7))ready\n", "(42ready)")
            # bash lends the terminal to `show`, so the next keys must wait for its prompt.
            end = "[\\s\\S]*42ready" if shell[0] == "bash" else ""
            return [answer(f"detector {line}\t\x14", f"<detector (.*?)[ /=]?>{end}") for line in lines]
        finally:
            os.close(terminal)
            os.waitpid(child, 0)


class Documents(unittest.TestCase):
    def test_the_man_page_has_each_command_with_its_flags(self) -> None:
        command = ["man", "--warnings=w", "--local-file", str(PREFIX / "share/man/man1/detector.1")]
        page = subprocess.run(command, capture_output=True, text=True, env={**os.environ, "MANWIDTH": "80"}, check=True)
        self.assertEqual(page.stderr, "")
        sections = dict(re.findall(r"^   (\w+)\n((?:    .*\n|\n)*)", page.stdout, re.MULTILINE))
        self.assertEqual(list(sections), listed())
        self.assertIn("-thresh", listed("test"))
        for name in sections.keys() - {"completion", "manual"}:
            with self.subTest(name):
                self.assertLessEqual(set(listed(name)), set(re.findall(r"^ +(-\w+)", sections[name], re.MULTILINE)))

    def test_the_shells_complete(self) -> None:
        for shell, setup in (["bash", "--norc"], BASH), (["zsh", "-f"], ZSH), (["zsh", "-f"], ZSH_SOURCED):
            with self.subTest(setup):
                typed, expected = map(list, zip(*COMPLETIONS))
                self.assertEqual(complete(shell, setup, typed), expected)

    def test_bash_completes_flags_with_two_dashes(self) -> None:
        lines = complete(["bash", "--norc"], BASH, ["test --agno", "test --device op", "--ver"])
        self.assertEqual(lines, ["test --agnostic_nms", "test --device opencl", "--version"])


if __name__ == "__main__":
    unittest.main()
