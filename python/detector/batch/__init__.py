"""Detection in many pictures and videos on Ray, on this machine or a cluster. The command is `detector-batch`.

>>> import detector.batch
>>> summary = detector.batch.run("photos", "boxes.parquet", "yolov4-tiny")
"""

from ._run import Summary, run

__all__ = ["Summary", "run"]
