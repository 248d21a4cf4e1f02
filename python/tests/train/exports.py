"""One set of shapes, as labelling tools export it. Each function returns what to name in the command."""

import json

from toys import write_shapes

NAMES = ["a red one", "blue"]
WIDTH, HEIGHT = 96, 60
COUNTS = {"train": 24, "valid": 8, "test": 5}


def _take_objects(picture):
    """Class, left, top, right and bottom in pixels. The .txt file goes."""
    file = picture.with_suffix(".txt")
    rows = [list(map(float, line.split())) for line in file.read_text().splitlines()]
    file.unlink()
    return [
        (
            int(c),
            *(
                round(edge)
                for edge in ((x - w / 2) * WIDTH, (y - h / 2) * HEIGHT, (x + w / 2) * WIDTH, (y + h / 2) * HEIGHT)
            ),
        )
        for c, x, y, w, h in rows
    ]


def _parts(root, inner=""):
    for part, count in COUNTS.items():
        folder = write_shapes(root / part / inner, count=count)
        yield part, folder, {picture: _take_objects(picture) for picture in sorted(folder.glob("*.png"))}


def roboflow(root, keypoint=False):
    """With polygons, or with boxes and a keypoint."""
    for part, _, pictures in _parts(root, "images"):
        (root / part / "labels").mkdir()
        for picture, objects in pictures.items():
            lines = []
            for label, *edges in objects:
                x0, y0, x1, y1 = (edge / side for edge, side in zip(edges, (WIDTH, HEIGHT) * 2))
                box = ((x0 + x1) / 2, (y0 + y1) / 2, x1 - x0, y1 - y0)
                lines.append(" ".join(map(str, (label, *((*box, x0, y0) if keypoint else (x0, y0, x1, y0, x1, y1))))))
            (root / part / "labels" / f"{picture.stem}.txt").write_text("\n".join(lines))
    splits = "train: ../train/images\nval: ../valid/images\ntest: ../test/images\n"
    (root / "data.yaml").write_text(f"{splits}nc: 2\nnames: {NAMES}\n" + "kpt_shape: [1, 2]\n" * keypoint)
    return root / "data.yaml"


def coco(root, hard=False):
    """With `hard`, the first object of every third picture is a crowd."""
    for _, folder, pictures in _parts(root):
        images = [
            {"id": at, "file_name": one.name, "width": WIDTH, "height": HEIGHT} for at, one in enumerate(pictures)
        ]
        annotations = [
            {
                "image_id": at,
                "category_id": c + 1,
                "bbox": [x0, y0, x1 - x0, y1 - y0],
                "iscrowd": int(hard and at % 3 + n == 0),
            }
            for at, objects in enumerate(pictures.values())
            for n, (c, x0, y0, x1, y1) in enumerate(objects)
        ]
        categories = [{"id": number, "name": name} for number, name in enumerate(NAMES, 1)]
        file = {"images": images, "annotations": annotations, "categories": categories}
        (folder / "_annotations.coco.json").write_text(json.dumps(file))
    return root / "train/_annotations.coco.json"


def voc(root, hard=False):
    """With `hard`, the same objects are difficult."""
    for _, _, pictures in _parts(root):
        for at, (picture, objects) in enumerate(pictures.items()):
            text = f"<size><width>{WIDTH}</width><height>{HEIGHT}</height></size>"
            for n, (label, *edges) in enumerate(objects):
                box = "".join(
                    f"<{tag}>{edge + 1}</{tag}>" for tag, edge in zip(("xmin", "ymin", "xmax", "ymax"), edges)
                )
                difficult = f"<difficult>{int(hard and at % 3 + n == 0)}</difficult>"
                text += f"<object><name>{NAMES[label]}</name>{difficult}<bndbox>{box}</bndbox></object>"
            picture.with_suffix(".xml").write_text(f"<annotation>{text}</annotation>")
    return root
