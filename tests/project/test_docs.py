"""The docs' links lead somewhere, and their flags, variables, files and messages are those that exist."""

import re
import subprocess
import sys
import unittest
from pathlib import Path

from test_layers import ROWS

ROOT = Path(__file__).resolve().parents[2]
README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").glob("*.md"))]

# For each program: the file that declares its flags, the form of a declaration, and the page that must name them all.
PROGRAMS = {
    "detector": ("src/cli/flags.cpp", r'\{\s*"(\w+)",\s*"', "docs/commands.md"),
    "detector-train": ("python/detector/train/cli.py", r'\bflag\(\s*"(\w+)"', "docs/training.md"),
    "detector-batch": ("python/detector/batch/_command.py", r'\bflag\(\s*"(\w+)"(?!.*SUPPRESS)', "docs/ray.md"),
}


def read(path):
    return (ROOT / path).read_text("utf-8")


def prose(text):
    return re.sub(r"^```.*?^```", "", text, flags=re.MULTILINE | re.DOTALL)


def anchors(text):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.+)", prose(text), re.MULTILINE)
    names = [re.sub(r"[^\w\- ]", "", heading.strip().lower()).replace(" ", "-") for heading in headings]
    return {f"{name}-{names[:at].count(name)}" if name in names[:at] else name for at, name in enumerate(names)}


def relative_links(text):
    return [link for link in re.findall(r"\]\((.+?)\)", re.sub(r"`[^`]*`", "", prose(text))) if "://" not in link]


def resolves(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(read(target)))


def figures(text):
    """Times and ratios with two decimals or more. Limits and defaults are rounder than that."""
    return set(re.findall(r"(\d+\.\d\d+)(?:×|\s+times\b|\s+m?s\b)", prose(text)))


def flags_in(text):
    return set(re.findall(r"(?:^|(?<=[\s`]))--?([A-Za-z]\w*)", text))


def flags_of(program):
    source, declaration, _ = PROGRAMS[program]
    parts = (ROOT / source).with_suffix("").glob("*.cpp")  # A folder of the file's name continues its table.
    return {flag for path in (source, *parts) for flag in re.findall(declaration, read(path))}


def examples(text):
    """Each line that is a call of one of the programs, as its name and its flags."""
    calls = re.findall(r'^[ "]*(?:\./)?(detector(?:-train|-batch)?) (.+)', text, re.MULTILINE)
    return [(program, flags_in(words.partition(" #")[0])) for program, words in calls]


class Docs(unittest.TestCase):
    def test_links_and_anchors_resolve(self):
        links = [(page, link) for page in PAGES for link in relative_links(read(page))]
        self.assertIn((README, "docs/building.md"), links)
        self.assertEqual([f"{page.name}: {link}" for page, link in links if not resolves(page, link)], [])

    def test_a_broken_link_is_noticed(self):
        for link in ("docs/absent.md", "docs/building.md#absent", "#absent", "docs/building.md#Switches"):
            with self.subTest(link):
                self.assertEqual(relative_links(f"See [`this`]({link})."), [link])
                self.assertFalse(resolves(README, link))

    def test_the_readme_lists_every_page(self):
        pages = {page.relative_to(ROOT).as_posix() for page in PAGES if page != README}
        listed = set(relative_links(read(README).partition("\n## Documentation\n")[2]))
        self.assertEqual(pages - listed, set())

    def test_every_flag_is_documented(self):
        for program, (_, _, page) in PROGRAMS.items():
            with self.subTest(program):
                self.assertIn("threads", flags_of(program))
                self.assertEqual(flags_of(program) - flags_in(read(page)), set(), f"describe these in {page}")

    def test_examples_use_only_flags_that_exist(self):
        calls = [(path, *call) for path in (*PAGES, ROOT / "src/cli/help.cpp") for call in examples(read(path))]
        self.assertEqual({program for _, program, _ in calls}, set(PROGRAMS))
        known = {program: flags_of(program) for program in PROGRAMS}
        self.assertEqual([(path.name, flag) for path, name, flags in calls for flag in flags - known[name]], [])

    def test_every_variable_is_documented(self):
        sources = "".join(read(path) for path in (ROOT / "src").rglob("*.cpp"))
        variables = set(re.findall(r'"(DETECTOR_[A-Z_]*[A-Z])"', sources))
        self.assertIn("DETECTOR_CACHE_DIR", variables)
        self.assertEqual(variables - set(re.findall(r"DETECTOR_\w+", "".join(map(read, PAGES)))), set())

    def test_the_cpu_figures_are_those_of_the_data_file(self):
        done = subprocess.run(
            [sys.executable, "-B", ROOT / "bench/cpu_report.py", "--check"], capture_output=True, text=True
        )
        self.assertEqual(done.returncode, 0, done.stderr)

    def test_measured_figures_stand_in_the_benchmarks_alone(self):
        benchmarks = ROOT / "docs/benchmarks.md"
        self.assertEqual(
            figures("It takes 0.97 ms, 1.86\ntimes or 2.06× less; the limit is 1.2 times."), {"0.97", "1.86", "2.06"}
        )
        strays = [(page.name, figure) for page in set(PAGES) - {README, benchmarks} for figure in figures(read(page))]
        self.assertEqual(strays, [], "move these to docs/benchmarks.md, and link there")
        self.assertEqual(figures(read(README)) - set(re.findall(r"\d+\.\d+", read(benchmarks))), set())

    def test_the_architecture_has_the_layers_that_are_enforced(self):
        page = read("docs/architecture.md")
        table = page.partition("| In `src/` |")[2].partition("\n\n")[0]
        rows = [set(re.findall(r"`(\w+)", cell)) for cell in re.findall(r"^\| (`.*?) \|", table, re.MULTILINE)]
        self.assertEqual(rows, [{layer.partition("/")[0] for layer in row} for row in ROWS if row != ["include"]])
        files = re.findall(r"`(\w+/[\w/]+\.(?:h|cpp))`", page)
        self.assertIn("engine/scheduler.h", files)
        self.assertEqual([path for path in files if not (ROOT / "src" / path).is_file()], [])

    def test_troubleshooting_quotes_messages_that_exist(self):
        sources = "".join(read(path) for path in (ROOT / "src").rglob("*") if path.suffix in (".cpp", ".h"))
        sources = re.sub(r'"\s+"', "", sources)  # A long literal is split over lines.
        # Four words or more. A message with a number or a file's name in it is put together at run time.
        quotes = re.findall(r"`((?:[A-Za-z']+ ){3,}[A-Za-z']+)`", prose(read("docs/troubleshooting.md")))
        self.assertIn("this model has not been downloaded", quotes)
        self.assertEqual([quote for quote in quotes if quote not in sources], [])

    def test_named_scripts_exist(self):
        script = r"(?<![\w/])(?:scripts|bench|tools|tests/checks)/[\w/]+\.\w+"
        named = {path for page in (*PAGES, ".ci/run") for path in re.findall(script, read(page))}
        self.assertLessEqual({"scripts/quickstart.sh", "bench/compare_cpu.py", "tests/checks/fuzz.sh"}, named)
        self.assertEqual([path for path in sorted(named) if not (ROOT / path).is_file()], [])


if __name__ == "__main__":
    unittest.main()
