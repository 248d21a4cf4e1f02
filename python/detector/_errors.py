"""What the package raises, beside TypeError and ValueError for a wrong argument."""

from __future__ import annotations

import logging

log = logging.getLogger("detector")


class Error(Exception):
    """A model, input, output or device that cannot be used. The message gives the place, the cause and the remedy."""

    __module__ = "detector"


class MissingFileError(Error, FileNotFoundError):
    """Scripts expect the built-in class."""
