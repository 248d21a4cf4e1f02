"""YOLOX behind FastAPI and ONNX Runtime, as a careful user would write it. compare_service.py starts it."""

from __future__ import annotations

import os
from typing import Any

import cv2
import numpy as np
import onnxruntime
from fastapi import FastAPI, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse

THRESHOLD, NMS = 0.25, 0.45
THREADS = int(os.environ["PEER_THREADS"])  # 0 is the plain form: the default session, called in the event loop.

cv2.setNumThreads(1)
onnxruntime.disable_telemetry_events()
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = THREADS
session = onnxruntime.InferenceSession(os.environ["PEER_MODEL"], options, providers=["CPUExecutionProvider"])
entry = session.get_inputs()[0]
height, width = entry.shape[2:]
CELLS = np.array([(x, y, s) for s in (8, 16, 32) for y in range(height // s) for x in range(width // s)], np.float32)
app = FastAPI()


def find(file: bytes) -> list[dict[str, Any]]:
    picture: Any = cv2.imdecode(np.frombuffer(file, np.uint8), cv2.IMREAD_COLOR)
    scale = min(height / picture.shape[0], width / picture.shape[1])
    fitted = cv2.resize(picture, (int(picture.shape[1] * scale), int(picture.shape[0] * scale)))
    tensor = np.full((1, 3, height, width), 114, np.float32)
    tensor[0, :, : fitted.shape[0], : fitted.shape[1]] = fitted.transpose(2, 0, 1)
    rows = session.run(None, {entry.name: tensor})[0][0]
    likely = rows[:, 4] > THRESHOLD
    rows, cells = rows[likely], CELLS[likely]
    sizes = np.exp(rows[:, 2:4]) * cells[:, 2:] / scale
    boxes = np.hstack([(rows[:, :2] + cells[:, :2]) * cells[:, 2:] / scale - sizes / 2, sizes]).tolist()
    scores = (rows[:, 4] * rows[:, 5:].max(1)).tolist()
    classes = rows[:, 5:].argmax(1).tolist()
    kept = cv2.dnn.NMSBoxes(boxes, scores, THRESHOLD, NMS)
    return [{"class_id": classes[at], "confidence": scores[at], "box": boxes[at]} for at in kept]


async def detect(request: Request) -> JSONResponse:
    file = await request.body()
    return JSONResponse({"objects": await run_in_threadpool(find, file) if THREADS else find(file)})


app.post("/detect")(detect)
