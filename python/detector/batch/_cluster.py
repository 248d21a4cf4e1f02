"""Running tasks on Ray Data, with one engine in each actor."""

from __future__ import annotations

import pickle
from contextlib import contextmanager
from typing import Any, Generator, Iterator, Mapping, Sequence

import pyarrow as pa
import ray
import ray.data

from .._errors import Error, log
from ._crashes import CrashCounter
from ._inputs import is_named_like_video
from ._parts import Part, Position, Task
from ._pool import Pool, choose_pool, count_gpus, room
from ._shipping import ShippedDetector
from ._worker import Job, Worker

DEATHS_WHILE_LOADING = 3
SILENT_WAIT_SECONDS = 15


class ClusterError(Error):
    """Ray gave up, but the tasks may succeed if they are submitted again."""


def _pack(value: object) -> pa.Table:
    """A block of one row, which Ray can neither split nor needs to understand."""
    return pa.table({"value": pa.array([pickle.dumps(value)], pa.large_binary())})


def _unpack(block: Any) -> Iterator[Any]:
    return (pickle.loads(row["value"]) for row in block.to_pylist())


class _RemoteCrashCounter:
    def __init__(self) -> None:
        beside_driver = {"ray.io/node-id": ray.get_runtime_context().get_node_id()}
        settings = ray.remote(num_cpus=0, max_restarts=-1, max_task_retries=-1, label_selector=beside_driver)
        self._actor: Any = settings(CrashCounter).remote()

    def is_retry(self, start: Position) -> bool:
        return bool(ray.get(self._actor.is_retry.remote(start)))

    def may_open(self, input_index: int) -> bool:
        return bool(ray.get(self._actor.may_open.remote(input_index)))

    def survived(self, input_index: int) -> None:
        ray.get(self._actor.survived.remote(input_index))


class Detect:
    """The actor. An Error travels as a result, which keeps its message free of Ray's tracebacks."""

    def __init__(self, job: Job, model: dict[str, ray.ObjectRef[bytes]], crashes: _RemoteCrashCounter) -> None:
        self._node = ray.get_runtime_context().get_node_id()
        self._worker: Worker | Error
        try:
            contents = {name: ray.get(file) for name, file in model.items()}
            self._worker = Worker(job, ShippedDetector(contents, **job.setup), crashes, self._node)
        except Error as error:
            self._worker = error

    def __call__(self, block: Any) -> Iterator[pa.Table]:
        try:
            if isinstance(self._worker, Error):
                raise self._worker
            for task in _unpack(block):
                yield from map(_pack, self._worker.parts(task))
        except Error as error:
            address = ray.util.get_node_ip_address()  # type: ignore[no-untyped-call]
            yield _pack(Error(f"on the node {address}: {error}"))


def _engine_gets_a_gpu(share: float) -> bool:
    """Waits until that share of a GPU is free, as a worker would, but says so."""
    # The sum of what is free may be spread over several GPUs, so it shows only some of the waits in advance.
    taken = ray.available_resources().get("GPU", 0) < share
    count = ray.remote(num_cpus=0, num_gpus=share)(count_gpus).remote()
    if taken or not ray.wait([count], timeout=SILENT_WAIT_SECONDS)[0]:
        log.warning(
            "waiting for %s; if other jobs hold the GPUs, ask for a smaller share with -num_gpus, or give -device cpu",
            "a whole GPU" if share == 1 else f"{share:g} of a GPU",
        )
    return bool(ray.get(count))


def plan(inputs: int, device: str, workers: int | None, threads: int | None, num_gpus: float | None) -> Pool:
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]  # type: ignore[no-untyped-call]
    may_fall_back = num_gpus is None and device == "auto"
    if num_gpus is None:
        num_gpus = 0 if device == "cpu" or (device == "auto" and not room(nodes, 1, 1)) else 1
    if num_gpus and room(nodes, 1, num_gpus) and not _engine_gets_a_gpu(num_gpus) and may_fall_back:
        log.warning("the cluster has GPUs, but the package cannot use them, so it runs on CPUs; build it with CUDA")
        num_gpus = 0
    pool = choose_pool(nodes, inputs, workers, threads, num_gpus)
    if not room(nodes, pool.threads, pool.num_gpus):
        need = f"no node has room for a worker of {pool.threads} CPU and {pool.num_gpus:g} GPU"
        if workers is None:
            raise Error(f"{need}; ask for less, or give the number of workers to wait for such nodes")
        log.warning("%s; waiting for one", need)
    return pool


@contextmanager
def _data_settings() -> Iterator[None]:
    settings = ray.data.DataContext.get_current().copy()
    settings.target_max_block_size = 1  # Each part leaves its worker at once.
    settings.execution_no_progress_timeout_s = -1  # A part of large, tiled pictures may take hours.
    settings.max_consecutive_actor_init_deaths = DEATHS_WHILE_LOADING
    settings.enable_progress_bars = False
    settings.print_on_execution_start = False
    with ray.data.DataContext.current(settings):
        yield


class Cluster:
    def __init__(self, job: Job, model: Mapping[str, bytes], pool: Pool) -> None:
        self._arguments = job, {name: ray.put(file) for name, file in model.items()}, _RemoteCrashCounter()
        self.pool = pool

    def parts(self, tasks: Sequence[Task]) -> Generator[Part, None, None]:
        """In any order. After a worker's death, some may be missing or come twice."""
        workers = min(self.pool.workers, len(tasks))
        # A second task in line hides the time between two, but could wait long behind a video.
        in_line = 1 if any(is_named_like_video(path) for task in tasks for path in task.paths) else 2
        # Of a fixed size: given a range, Ray Data drops workers that are still loading the model.
        actors = ray.data.ActorPoolStrategy(size=workers, max_tasks_in_flight_per_actor=in_line)
        try:
            with _data_settings():
                results = ray.data.from_blocks([_pack(task) for task in tasks]).map_batches(
                    Detect,
                    fn_constructor_args=self._arguments,
                    batch_size=1,
                    batch_format="pyarrow",
                    compute=actors,
                    num_cpus=self.pool.threads,
                    num_gpus=self.pool.num_gpus,
                )
            for block in results.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
                for part in _unpack(block):
                    if isinstance(part, Error):
                        raise part
                    yield part
        # Ray Data fails an assertion if a worker dies between a block and its metadata, and the task's next attempt
        # yields fewer blocks, as one that gives a file up does.
        except (ray.exceptions.RayError, AssertionError) as error:
            cause = (str(error).strip() or repr(error)).splitlines()[-1]
            raise ClusterError(
                f"the workers failed ({cause}); check that each node has this package and enough memory"
            ) from error
