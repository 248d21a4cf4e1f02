"""The keyword `show`: one call's drawings in a window, or in a notebook's cell."""

from __future__ import annotations

import sys
import time
from typing import TYPE_CHECKING, Any

from . import _pictures
from ._errors import log

if TYPE_CHECKING:
    from ._pictures import Pixels

SHARE_OF_SCREEN = 0.9
STILL_SECONDS = 0.3


def in_notebook() -> bool:
    return "IPython" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel")


class Screen:
    """This one shows nothing."""

    dismissed = False  # By Q, Escape or the window's button.

    def show(self, pixels: Pixels, title: str, still: bool) -> None:
        pass

    def close(self) -> None:
        pass


class _Cell(Screen):
    def __init__(self) -> None:
        self._handle: Any = None

    def show(self, pixels: Pixels, title: str, still: bool) -> None:
        module = sys.modules["IPython.display"]
        picture = module.Image(_pictures.notebook_jpeg(pixels))
        if still or self._handle is None:
            self._handle = module.display(picture, display_id=True)
        else:
            self._handle.update(picture)


class _Window(Screen):
    def __init__(self, root: Any, label: Any) -> None:
        self._root, self._label = root, label
        label.pack()
        root.protocol("WM_DELETE_WINDOW", self._dismiss)
        for key in ("q", "<Escape>"):
            root.bind(key, self._dismiss)

    def _dismiss(self, *event: object) -> None:
        self.dismissed = True

    def show(self, pixels: Pixels, title: str, still: bool) -> None:
        from tkinter import PhotoImage

        picture, root = _pictures.to_pillow(pixels), self._root
        picture.thumbnail((SHARE_OF_SCREEN * root.winfo_screenwidth(), SHARE_OF_SCREEN * root.winfo_screenheight()))
        photo = PhotoImage(master=root, data=b"P6 %d %d 255 " % picture.size + picture.tobytes())
        self._label.configure(image=photo)
        self._photo = photo  # Tk holds only its name.
        root.title(title.encode(errors="replace").decode())
        root.update()
        if still:
            time.sleep(STILL_SECONDS)
            root.update()

    def close(self) -> None:
        self._root.destroy()
        del self._root, self._label  # Tcl aborts if the garbage collector frees it on another thread.
        self.__dict__.pop("_photo", None)


def open_screen() -> Screen:
    """Where no window can open, scripts go on, as they do with Ultralytics."""
    if in_notebook():
        return _Cell()
    try:
        import tkinter
    except ImportError:
        log.warning("show=True needs tkinter; install it (python3-tk on Debian and Ubuntu), or use save=True")
        return Screen()
    try:
        root = tkinter.Tk()
    except tkinter.TclError as error:
        log.warning("show=True cannot open a window (%s); use save=True", error)
        return Screen()
    return _Window(root, tkinter.Label(root, borderwidth=0))
