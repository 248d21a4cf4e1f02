"""The page of `map -out_dir` in Chromium, on pictures whose errors are known."""

from __future__ import annotations

import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path
from typing import Any

from service_rig import CELLS, DETECTOR, ROOT, cell_picture, write_cell_model
from video_browser import Page, browser
from video_rig import require, scratch

GREEN, DIM_GREEN, RED, DIM_RED = (0, 255, 0), (0, 150, 0), (255, 0, 0), (170, 0, 0)
KINDS = ["Missed", "False", "Wrong class", "Poorly placed", "Duplicate"]
ATTACK = "</script><img src=x onerror=document.title='broken'><!--"
HOSTILE_NAMES = [
    (ATTACK.encode(), b"__proto__"),
    (b'"it\'s", $(touch x)=1\\', "\u202e\u05e9\u05dc\u05d5\u05dd\u2028".encode()),
    (b"caf\xe9 \xff", b"W" * 3000),
    (b"1", b"traffic light"),
]
HOSTILE_FILE = b"<img src=x onerror=alert(1)>\"'&amp;\xff\xe2\x80\xae" + b"W" * 150


def label(class_id: int, cell: int, right: float = 0, width: float = 1) -> str:
    """On a cell, unless it is moved or widened by so many cells."""
    x, y = cell % CELLS + 0.5 + right, cell // CELLS + 0.5
    return f"{class_id} {x / CELLS} {y / CELLS} {width / CELLS} {1 / CELLS}\n"


# At an IoU of 0.4, so that a label of two cells has two boxes.
PICTURES = {
    b"right": ({9: GREEN, 20: RED}, label(0, 9) + label(1, 20)),
    b"missed-once": ({}, label(0, 5)),
    b"missed-twice": ({}, label(0, 10) + label(0, 30)),
    b"false": ({18: DIM_GREEN, 44: DIM_RED}, ""),
    b"placed": ({27: RED}, label(1, 27, right=0.6)),
    b"duplicate": ({34: GREEN, 35: DIM_GREEN}, label(0, 34, right=0.5, width=2)),
    HOSTILE_FILE: ({50: DIM_RED}, label(0, 50)),
}
COUNTS = [[2, 3, 1, 1, 0, 1], [1, 0, 1, 0, 1, 0]]  # Found, then KINDS.
MATRIX = [[2, 1, 3], [0, 1, 1], [2, 2, 0]]


def run(folder: Path, command: str, *words: str) -> str:
    line = [DETECTOR, command, "m.names", "m.cfg", "m.weights", "-device", "cpu", "-dont_show", *words]
    return subprocess.run(line, cwd=folder, capture_output=True, check=True).stdout.decode(errors="replace")


def open_report(page: Page, folder: Path, names: tuple[bytes, bytes]) -> None:
    """Alone in a folder, as if it had been mailed."""
    (folder / "m.names").write_bytes(b"\n".join(names) + b"\n")
    run(folder, "map", "set", "-iou_thresh", "0.4", "-out_dir", "report")
    mailed = folder / "mail" / "report.html"
    mailed.parent.mkdir(exist_ok=True)
    shutil.move(folder / "report/report.html", mailed)
    page.value("window.old = true")
    page.call("Page.navigate", url=mailed.as_uri())
    page.expect("!window.old && document.querySelectorAll('#gallery img').length == 6", "the page lists the pictures")


def values(page: Page, selector: str, expression: str) -> Any:
    return json.loads(
        page.value(f"JSON.stringify([...document.querySelectorAll('{selector}')].map(e => {expression}))")
    )


def numbers(page: Page, table: str) -> Any:
    return values(page, f"#{table} tbody tr", "[...e.cells].slice(1).map(cell => parseFloat(cell.textContent) || 0)")


def listed(page: Page) -> Any:
    return values(page, "#gallery .name", "e.textContent.replace('.ppm', '')")


def press(page: Page, key: str, code: int) -> None:
    for kind in ("keyDown", "keyUp"):
        text = "\r" if key == "Enter" and kind == "keyDown" else ""
        page.call("Input.dispatchKeyEvent", type=kind, key=key, windowsVirtualKeyCode=code, text=text)


def tab_to(page: Page, selector: str) -> None:
    for _ in range(80):
        press(page, "Tab", 9)
        if page.value(f"document.activeElement.matches('{selector}')"):
            return
    require(False, f"Tab reaches {selector}")


def check_figures(page: Page) -> None:
    require([row[4:] for row in numbers(page, "table")] == COUNTS, "the table counts each kind of error")
    require(numbers(page, "matrix") == MATRIX, "the matrix holds the same errors")
    require(all(values(page, "#gallery img", "e.naturalWidth > 0")), "the thumbnails are in the page")
    paths = values(page, ".charts path.first", "e.getAttribute('d')")
    require(len(paths) == 2 and not any("NaN" in path for path in paths), "both charts have curves")


def check_filters_by_keyboard(page: Page) -> None:
    tab_to(page, "#kind")
    for kind, names in zip(KINDS, (["missed-twice", "missed-once"], ["false"], None, ["placed"], ["duplicate"])):
        press(page, "ArrowDown", 40)
        require(listed(page) == names or (names is None and len(listed(page)) == 1), f"the filter {kind}")
    tab_to(page, "#table tbody tr:nth-child(2) td:nth-child(10) button")
    press(page, "Enter", 13)
    require(listed(page) == ["placed"], "a count leads to its pictures")
    tab_to(page, "#gallery button")
    press(page, "Enter", 13)
    picture, truth, box = values(page, "dialog[open] .scene > *", "e.getBoundingClientRect()")
    corners = [(each[side] - picture[side]) / picture["width"] * CELLS for each in (truth, box) for side in "xy"]
    require([round(each, 1) for each in corners] == [3.6, 3, 3, 3], "the label and the box lie where they should")
    press(page, "Escape", 27)
    page.expect("document.activeElement.matches('#gallery button')", "Escape returns to the picture")
    page.value("byId('class').value = 0; byId('class').onchange()")
    require(listed(page) == [], "the other class has no such error")


def check_thresholds(page: Page, folder: Path) -> None:
    flag = page.value("byId('flag').textContent")
    require(not set(flag) & set('$`"\\<>;') and len(words := shlex.split(flag)) == 2, f"{flag:.60} is inert in a shell")
    frames = [json.loads(line) for line in run(folder, "test", "set", *words, "-out", "-").splitlines()]
    found = [each["class_id"] for frame in frames for each in frame["objects"]]
    # The bright boxes stay: two on six labels, and two on two labels, one of them poorly placed.
    require(sorted(found) == [0, 0, 1, 1], "test takes the flag, and drops the dim boxes")
    require([row[2] for row in numbers(page, "table")] == [50, 50], "which gives the F1 in the table")


def check_phone(page: Page) -> None:
    page.call("Emulation.setDeviceMetricsOverride", width=360, height=740, deviceScaleFactor=1, mobile=False)
    require(page.value("document.documentElement.scrollWidth <= 360"), "the page fits a phone")
    page.save(ROOT / "build/report-phone.png")
    page.call("Emulation.clearDeviceMetricsOverride")


def check_hostile_names(page: Page, names: tuple[bytes, bytes]) -> None:
    shown = values(page, "#table tbody .name", "e.textContent")
    encoding = "cp1252" if b"\xff" in names[0] else "utf-8"  # As the program reads a names file that is not UTF-8.
    require(shown == [name.decode(encoding).strip() for name in names], "the classes' names stay text")
    require(HOSTILE_FILE.decode(errors="replace") in listed(page), "a file's name stays text")
    page.value("for (const at of listed.keys()) view(at); byId('viewer').close()")
    intact = page.value("document.title == 'Accuracy report' && document.scripts.length == 2")
    require(intact and all(values(page, "img", "e.src.startsWith('data:')")), "no name has added an element")


def main() -> None:
    with scratch() as folder, browser(folder) as page:
        write_cell_model(folder / "m")
        (folder / "set").mkdir()
        for name, (colours, labels) in PICTURES.items():
            (folder / "set" / os.fsdecode(name + b".ppm")).write_bytes(cell_picture(colours))
            (folder / "set" / os.fsdecode(name + b".txt")).write_text(labels)
        page.call("Network.enable")
        page.call("Runtime.enable")
        page.call("Page.enable")
        open_report(page, folder, (b"leaf", b"sofa"))
        page.save(ROOT / "build/report.png")
        check_figures(page)
        check_filters_by_keyboard(page)
        page.call("Page.setBypassCSP", enabled=True)  # The page must be safe without its policy too.
        for names in HOSTILE_NAMES:
            open_report(page, folder, names)
            check_figures(page)
            check_hostile_names(page, names)
            check_thresholds(page, folder)
            check_phone(page)
        urls = {each["params"]["request"]["url"] for each in page.events if each["method"].endswith("WillBeSent")}
        own = {(folder / "mail/report.html").as_uri()}
        require({url for url in urls if not url.startswith("data:")} == own, "the page makes no request")
        require(not any(each["method"] == "Runtime.exceptionThrown" for each in page.events), "no script fails")


if __name__ == "__main__":
    main()
