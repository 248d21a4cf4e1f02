"""A whole run, as the driver sees it. Ray is imported late, so that help and usage errors need none."""

from __future__ import annotations

import dataclasses
import itertools
import os
import re
from collections import Counter
from contextlib import closing
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, Callable, Iterable, Sequence

from .. import _engine
from .._checks import choice, class_ids, whole
from .._detector import Detector
from .._errors import Error, log
from .._files import FilePath, OutputGuard
from ._inputs import find_inputs, split
from ._parts import Part
from ._reorder import ReorderBuffer
from ._shipping import read_model

if TYPE_CHECKING:
    from ._cluster import Cluster
    from ._output import Output

MOST_THREADS = 1024
TESTED_RAY = "2.61"  # As in pyproject.toml. _session.py patches private names, which another release may use otherwise.


@dataclasses.dataclass
class Summary:
    inputs: int  # Files in all.
    done: int = 0  # Files that have come back, failed ones included.
    records: int = 0  # Pictures and frames.
    boxes: int = 0
    failures: list[str] = dataclasses.field(default_factory=list)  # A message for each input that failed.
    nodes: Counter[str] = dataclasses.field(default_factory=Counter)  # Records, by Ray's id of the node.


def require_ray() -> None:
    for package in ("ray", "pyarrow", "pandas"):
        if find_spec(package) is None:
            raise Error(f"batch runs need the package {package}; in detector's source folder, run pip install '.[ray]'")
    if not version("ray").startswith(f"{TESTED_RAY}."):
        raise Error(
            f"batch runs are tested with Ray {TESTED_RAY} only, but this is Ray {version('ray')}; "
            "in detector's source folder, run pip install '.[ray]'"
        )


def _check(out: str, address: str | None, device: str, num_gpus: float | None) -> None:
    if Path(out).suffix.lower() not in (".jsonl", ".parquet"):
        raise ValueError(f"{out}: the extension chooses the format; end the name with .parquet or .jsonl")
    if address not in (None, "auto"):
        match = re.fullmatch(r"(?:[\w.-]+|\[[0-9a-fA-F:]+\]):([0-9]{1,5})", str(address))
        if not match or int(match[1]) > 0xFFFF:
            raise ValueError("the address is not HOST:PORT or auto; give the head node's, without ray://")
    if device not in ("auto", "cpu", "cuda"):
        raise ValueError(f"the device is {device!r}; give auto, cpu or cuda, since Ray chooses each worker's GPU")
    if num_gpus is None:
        return
    if not (num_gpus == 0 or 0.01 <= num_gpus <= 1):
        raise ValueError(f"num_gpus is {num_gpus!r}; give 0, or a worker's share of one GPU from 0.01 to 1")
    if device == ("cpu" if num_gpus else "cuda"):
        raise ValueError(f"num_gpus is {num_gpus:g}, but the device is {device}; leave out one of them")


def _collect(
    cluster: Cluster, paths: list[str], output: Output, summary: Summary, progress: Callable[[Summary], object] | None
) -> None:
    """Submits what is missing until nothing is, which takes one round unless Ray's own retries leave a gap."""
    from ._cluster import ClusterError

    def accept(part: Part) -> None:
        output.write(part.data)
        summary.records += part.records
        summary.boxes += part.boxes
        summary.nodes[part.node] += part.records
        _report(part.failures, summary)

    reorder = ReorderBuffer(paths, output.spool, accept)
    while gaps := list(reorder.gaps()):
        advanced = False
        try:
            with closing(cluster.parts(list(split(gaps, cluster.pool.workers)))) as parts:
                for part in parts:
                    with output.explaining_failures():
                        if not reorder.add(part):
                            continue
                    advanced = True
                    summary.done = min(summary.done + part.end.input - part.start.input, summary.inputs)
                    if progress is not None:
                        progress(summary)
        except ClusterError as error:
            if not advanced:
                raise
            log.warning("%s. Going on with what is missing.", error)
        if not advanced:
            raise Error(f"{gaps[0].paths[0]}: Ray gave no result for it and no reason; see Ray's logs")


def _report(failures: list[str], summary: Summary) -> None:
    summary.failures += failures
    for failure in failures:
        log.error("%s", failure)


def run(
    inputs: FilePath | Iterable[FilePath],
    out: FilePath,
    cfg: FilePath | None = None,
    weights: FilePath | None = None,
    names: FilePath | None = None,
    *,
    address: str | None = None,
    workers: int | None = None,
    threads: int | None = None,
    num_gpus: float | None = None,
    device: str = "auto",
    half: bool | None = None,
    kernels: str | None = None,
    imgsz: int | Sequence[int] | None = None,
    letterbox: bool = False,
    task: str | None = None,
    fit: str | None = None,
    channel_order: str | None = None,
    pixel_range: float | None = None,
    track: bool = False,
    progress: Callable[[Summary], object] | None = None,
    **options: Any,
) -> Summary:
    """Writes a record for each picture and frame to `out`, a .parquet or .jsonl file, in the order of the inputs.

    An input that fails is logged and listed in the summary. Any other failure raises, and leaves `out` as it was.

    inputs: pictures, videos, folders, glob patterns and .txt lists, which every node must see at the same path.
    cfg, weights, names: the model, as for `Detector`. Only this machine needs the files.
    half, kernels, imgsz, letterbox, task, fit, channel_order, pixel_range: as for `Detector`.
    address: a cluster's HOST:PORT, or "auto". None starts Ray on this machine, unless the caller has.
    workers, threads, num_gpus: how many engines run, and each one's CPUs and share of a GPU. None fills the cluster.
    device: "auto", "cpu" or "cuda".
    track: give the objects of each video ids.
    progress: called with the summary so far, whenever results come in.
    options: the keywords of `Detector.predict`, such as conf and classes.
    """
    out = os.path.expanduser(os.fsdecode(out))
    named = [inputs] if isinstance(inputs, (str, os.PathLike)) else inputs
    sources = [os.path.expanduser(os.fsdecode(name)) for name in named]
    _check(out, address, device, num_gpus)
    workers = None if workers is None else whole("workers", workers, 1)
    threads = None if threads is None else whole("threads", threads, 1, MOST_THREADS)
    choice("kernels", kernels, _engine.Kernels.__members__)
    require_ray()

    settings: dict[str, Any] = {
        "imgsz": imgsz,
        "letterbox": letterbox,
        "task": task,
        "fit": fit,
        "channel_order": channel_order,
        "pixel_range": pixel_range,
    }
    # Loaded here too, so that a fault in the model or the options shows before Ray starts.
    with Detector(cfg, weights, names, device="cpu", **settings) as model:
        if options.get("classes") is not None:
            options["classes"] = class_ids(options["classes"], model.names)
        model.predict([], **options)
        contents = read_model(model)
    paths, failures = find_inputs(sources)
    if os.path.exists(out):
        guard = OutputGuard()
        for path in itertools.chain(model._traits.files, sources, paths):
            guard.protect(path)
        guard.check(out)
    summary = Summary(len(paths))
    _report(failures, summary)
    if not paths:
        raise Error(f"{out}: not written, since there is no input; name pictures, videos, folders or lists")

    from ._output import Output

    with Output(out, model.task) as output:
        from ._cluster import Cluster, plan
        from ._session import session
        from ._worker import Job

        with session(address, device):
            pool = plan(len(paths), device, workers, threads, num_gpus)
            log.info("%d inputs; %d workers, each with %d CPU and %g GPU", len(paths), *pool)
            device = device if pool.num_gpus else "cpu"
            setup = {"device": device, "half": half, "kernels": kernels, "threads": pool.threads, **settings}
            class_names = list(model.names.values())
            job = Job(class_names, setup, options, track, Path(out).suffix.lower(), os.getcwd())
            cluster = Cluster(job, contents, pool)
            _collect(cluster, paths, output, summary, progress)
        if not summary.records:
            raise Error(f"{out}: not written, since no input could be read; see the errors above")
        output.commit()
    return summary
