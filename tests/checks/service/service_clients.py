"""DeepStack's and CodeProject.AI's clients get the program's boxes, and others' parsers accept what describes us."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

import service_rig as rig
from codeprojectai.core import CodeProjectAIObject
from deepstack.core import DeepstackObject
from openapi_schema_validator import OAS30Validator
from openapi_spec_validator import validate
from PIL import Image
from prometheus_client.parser import text_string_to_metric_families
from video_rig import require, scratch

KEY = "sesame"
SPELLINGS = {"aeroplane": "airplane", "motorbike": "motorcycle", "sofa": "couch", "tvmonitor": "tv"}
SPELLINGS |= {"diningtable": "dining table", "pottedplant": "potted plant"}


def agree(predictions: list[dict[str, Any]], frame: Any, size: tuple[int, int]) -> bool:
    """The same labels and scores, the best first, with each edge on the nearest pixel inside the picture."""
    objects = sorted(frame["objects"], key=lambda each: -each["confidence"])
    for given, found in zip(predictions, objects):
        x, y, width, height = found["relative_coordinates"].values()
        edges = zip((x - width / 2, y - height / 2, x + width / 2, y + height / 2), size * 2)
        pixels = [given[key] for key in ("x_min", "y_min", "x_max", "y_max")]
        if any(abs(min(max(edge, 0), 1) * side - pixel) > 0.51 for (edge, side), pixel in zip(edges, pixels)):
            return False
        if (given["label"], given["confidence"]) != (SPELLINGS.get(found["name"], found["name"]), found["confidence"]):
            return False
    return len(predictions) == len(objects) > 0


def check_clients(folder: Path, photograph: Path, cells: list[Path]) -> None:
    with Image.open(photograph) as image:
        image.convert("RGB").resize((320, 320)).save(folder / "crop.jpg")
        image.convert("RGB").resize((700, 500)).save(folder / "wide.jpg")
    (folder / "cells.ppm").write_bytes(rig.cell_picture({3: (0, 200, 0), 40: (255, 0, 0)}))
    cases: list[tuple[Path, str, list[Path], float]] = [
        (photograph, "", [], 0.45),
        (folder / "crop.jpg", "", [], 0.1),
        (folder / "wide.jpg", "builtin", [], 0.05),
        (folder / "cells.ppm", "cells", cells, 0.45),
    ]
    models = ("builtin", *cells)
    with rig.serving(*models) as plain, rig.serving(*models, env={"DETECTOR_API_KEY": KEY}) as guarded:
        for path, name, files, least in cases:
            frame = rig.frame_of_the_program(folder, *files, path, "-thresh", least)
            with Image.open(path) as image:
                size = image.size
            for client in (
                DeepstackObject("127.0.0.1", plain.port, min_confidence=least, custom_model=name),
                DeepstackObject("127.0.0.1", guarded.port, KEY, min_confidence=least, custom_model=name),
                CodeProjectAIObject("127.0.0.1", plain.port, min_confidence=least, custom_model=name),
            ):
                predictions = client.detect(path.read_bytes())
                what = f"{type(client).__name__} gets the program's {len(predictions)} boxes of {path.name}"
                require(agree(predictions, frame, size), what)


def check_descriptions(service: rig.Service) -> None:
    description = service.call("/openapi.json").json
    validate(description)
    picture = rig.cell_picture({3: (0, 200, 0), 40: (255, 0, 0)})
    for path, methods in description["paths"].items():
        for method, operation in methods.items():
            for body in [picture, b"no picture"] if method == "post" else [None]:
                reply = service.call(path.replace("{model}", "cells"), body)
                response = operation["responses"].get(str(reply.status), operation["responses"]["default"])
                if "$ref" in response:
                    response = description["components"]["responses"][response["$ref"].rpartition("/")[2]]
                schema = response["content"][reply.headers.get_content_type()]["schema"]
                value = reply.json if schema.get("type") != "string" else reply.body.decode()
                OAS30Validator({**schema, "components": description["components"]}).validate(value)
                print(f"ok: {method} {path} gives a {reply.status} as described")
    families = text_string_to_metric_families(service.call("/metrics").body.decode())
    classes = {each.labels["class"] for family in families for each in family.samples if "class" in each.labels}
    require(classes == {'a "b"\\', "кот"}, "Prometheus' parser reads the metrics, with the classes' names")


if __name__ == "__main__":
    with scratch() as scratch_folder:
        check_clients(scratch_folder, Path(sys.argv[1]), rig.write_cell_model(scratch_folder / "cells"))
        with rig.serving(*rig.write_cell_model(scratch_folder / "cells", ('a "b"\\', "кот"))) as odd:
            check_descriptions(odd)
