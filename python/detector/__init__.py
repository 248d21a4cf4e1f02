"""Object detection with YOLO models, from ONNX or Darknet's files.

>>> import detector
>>> for result in detector.Detector()("street.jpg"):
...     print(result.summary())
"""

from __future__ import annotations

import sys
from importlib import import_module
from typing import TYPE_CHECKING

from ._absent import OF_PACKAGE
from ._errors import Error

__all__ = [
    "OBB",
    "YOLO",
    "Boxes",
    "Config",
    "Counts",
    "Detector",
    "Error",
    "Event",
    "Keypoints",
    "Masks",
    "Metrics",
    "Result",
    "Tracker",
    "devices",
    "pull",
]

if TYPE_CHECKING:
    from ._boxes import Boxes
    from ._config import Config
    from ._detector import Detector
    from ._events import Event
    from ._keypoints import Keypoints
    from ._masks import Masks
    from ._metrics import Metrics
    from ._models import devices, pull
    from ._obb import OBB
    from ._results import Result
    from ._tracking import Counts, Tracker
    from ._yolo import YOLO

    __version__: str
else:
    # Loaded at first use, so that detector.train starts in a source tree, where it first has to compile the engine.
    _HOMES = {
        "Boxes": "_boxes",
        "Detector": "_detector",
        "Config": "_config",
        "Counts": "_tracking",
        "Event": "_events",
        "Keypoints": "_keypoints",
        "Masks": "_masks",
        "Metrics": "_metrics",
        "OBB": "_obb",
        "Result": "_results",
        "Tracker": "_tracking",
        "YOLO": "_yolo",
        "devices": "_models",
        "pull": "_models",
    }

    def __getattr__(name: str) -> object:
        if name == "__version__":
            return import_module("._engine", __name__).version()
        if name in OF_PACKAGE:
            # `from detector import` would drop the text of an AttributeError, which `hasattr` needs.
            is_imported = sys._getframe(1).f_code.co_name == "_handle_fromlist"
            raise (ImportError if is_imported else AttributeError)(f"detector has no {name}; {OF_PACKAGE[name]}")
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        try:
            import_module("._engine", __name__)
        except ModuleNotFoundError as error:
            raise ImportError(f"{__path__[0]} has no compiled engine; install the package with pip") from error
        return getattr(import_module("." + _HOMES[name], __name__), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
