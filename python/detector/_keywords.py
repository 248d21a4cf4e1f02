"""Checking a method's keywords, among them those of Ultralytics that leave no choice here."""

from __future__ import annotations

from typing import Any, Collection, Mapping, NamedTuple


class Fixed(NamedTuple):
    """A keyword that may only ask for what is done anyway. None is always allowed."""

    value: object
    advice: str

    def allows(self, value: object) -> bool:
        return value is None or (self.value is not None and value == self.value)


# They steer PyTorch, its data loader or another runtime, and so cannot change a result.
WITHOUT_EFFECT = {"workers", "cache", "dnn", "compile", "channels_last", "deterministic", "amp", "profile"}

DETECTING = {
    "augment": Fixed(False, "there is no test-time augmentation; tile=True helps with small objects"),
    "visualize": Fixed(False, "no feature maps are drawn; `detector dump` writes a layer's output"),
    "embed": Fixed(None, "`detector dump` writes a layer's output"),
    "int8": Fixed(False, "half=True is the fastest arithmetic"),
    **dict.fromkeys(("end2end", "nms"), Fixed(None, "the ONNX file decides it, so give it to `yolo export`")),
}


def checked(
    given: Mapping[str, Any], known: Collection[str], fixed: Mapping[str, Fixed], ignored: Collection[str] = ()
) -> dict[str, Any]:
    """Those of `given` that are `known` and not None. `quantize`, as Ultralytics now calls it, becomes `half`."""
    keywords = {name: value for name, value in given.items() if value is not None or name not in known}
    if "half" in known and (bits := keywords.pop("quantize", None)) is not None:
        if str(bits).lower() not in ("16", "fp16", "32", "fp32"):
            raise TypeError(f"quantize can only be 16 or 32; {DETECTING['int8'].advice}")
        keywords["half"] = str(bits).endswith("16")
    for name, value in keywords.items():
        if name in fixed and name not in ignored and not fixed[name].allows(value):
            limit = "is not offered" if fixed[name].value is None else f"can only be {fixed[name].value!r}"
            raise TypeError(f"{name} {limit}, so leave it out; {fixed[name].advice}")
        if not any(name in group for group in (known, fixed, ignored, WITHOUT_EFFECT)):
            raise TypeError(f"there is no keyword {name}; choose from {', '.join(known)}, or leave it out")
    return {name: value for name, value in keywords.items() if name in known}
