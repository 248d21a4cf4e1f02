"""Real runs: on a Ray of the command's own, and on a cluster of two nodes on loopback.

The order matters: one test kills the second node, and those after it need only the head.
"""

import fcntl
import os
import signal
import socket
import subprocess
import sys
import types
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

import psutil
import pytest
from archive import MODEL, assert_same, read_records, single_process, write_pictures, write_video
from onnx_spots import spot_and_dot, write_onnx
from PIL import Image
from processes import TIMEOUT_SECONDS, actors, family, kill, listening_addresses, readers, started, wait_for

COMMAND = str(Path(sys.executable).with_name("detector-batch"))
DRIVERS_MODEL = [f"/proc/self/cwd/{name}" for name in MODEL]  # For a worker, there are no such files.
FRAMES = 3000
LOOPBACK = {"127.0.0.1", "::1"}


class Cluster(NamedTuple):
    address: str
    nodes: list


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder, port, nodes = tmp_path_factory.mktemp("nodes"), free_port(), []
    start = [sys.executable, "-um", "detector.batch.start", "--node-ip-address=127.0.0.1", "--block", "--num-cpus=1"]
    start += ["--object-store-memory=100000000", "--min-worker-port=0", "--max-worker-port=0"]
    start += ["--dashboard-agent-listen-port=0", "--include-log-monitor=false"]
    roles = [
        ["--head", f"--port={port}", "--num-gpus=1", "--no-monitor"],
        [f"--address=127.0.0.1:{port}", "--num-gpus=0"],
    ]
    with ExitStack() as stack:
        for role in roles:
            log = folder / f"{len(nodes)}.log"
            node = stack.enter_context(
                started(*start, *role, cwd=folder, stdout=log.open("w"), stderr=subprocess.STDOUT)
            )
            wait_for(
                "a node", lambda log=log, node=node: "runtime started" in log.read_text() or node.poll() is not None
            )
            assert node.poll() is None, log.read_text()
            nodes.append(node)
        yield Cluster(f"127.0.0.1:{port}", nodes)


class Run:
    def __init__(self, process):
        self.process = process

    def wait_for(self, what, find):
        def find_while_running():
            assert self.process.poll() is None, f"it ended before {what}:\n{Path('log').read_text()}"
            return find()

        return wait_for(what, find_while_running)

    def halfway_through(self, video, *roots):
        half = os.path.getsize(video) // 2
        return self.wait_for(f"the middle of {video}", lambda: readers(video, half, *roots))

    def finish(self, status):
        assert self.process.wait(TIMEOUT_SECONDS) == status, Path("log").read_text()
        assert not list(Path().glob(".*"))  # No draft stays behind.
        return Path("log").read_text()


@contextmanager
def running(*words):
    with open("log", "w") as log, started(COMMAND, *DRIVERS_MODEL, *words, stderr=log) as process:
        yield Run(process)


def write_archive():
    videos = [write_video("a.y4m", FRAMES), write_video("b.y4m", FRAMES + 1)]
    return [*videos, *write_pictures("photos", 300)]


def hold_one_video_on_each_node(run, cluster):
    """Stops each worker in the middle of its video, so that neither can finish the job alone."""
    held = []
    half = os.path.getsize("a.y4m") // 2

    def both_are_held():
        for worker in readers("a.y4m", half, *cluster.nodes) + readers("b.y4m", half, *cluster.nodes):
            if worker not in held:
                worker.suspend()
                held.append(worker)
        return len(held) == 2

    run.wait_for("a video on each node", both_are_held)
    return [next(worker for worker in held if worker in family(node)) for node in cluster.nodes]


def test_by_default_it_starts_a_ray_on_loopback_and_ends_it():
    paths = [*write_pictures("photos", 20), write_video("clip.y4m", 30), "absent.png", "photos/0001.png"]
    os.truncate(paths[3], 40)
    Path("more.txt").write_bytes(b"\xef\xbb\xbfclip.y4m\r\n\r\nabsent.png\r\n")
    Path("out.parquet").write_text("an older run")
    flags = ["--classes=1", "-thresh", "0.5", "-workers", "1", "-threads", "1", "-device", "cpu", "-out", "out.parquet"]
    flags += ["-track"]
    with running("photos", "more.txt", "photos/*1.p?g", *flags) as run:
        run.wait_for("a worker", lambda: actors(run.process))
        everyone, addresses = family(run.process), listening_addresses(run.process)
        log = run.finish(1)
    assert addresses and addresses <= LOOPBACK
    wait_for("Ray's end", lambda: not any(p.is_running() and p.status() != psutil.STATUS_ZOMBIE for p in everyone))
    assert "0003.png: " in log and "absent.png: " in log and "failed inputs: 2" in log
    assert_same(read_records("out.parquet"), single_process([*paths, "photos/0011.png"], True, classes=[1], conf=0.5))


def test_an_address_without_a_cluster_fails_at_once():
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        with running(*write_pictures("photos", 1), "-address", address, "-out", "out.jsonl") as run:
            assert "no cluster answers" in run.finish(1)


def test_two_nodes_give_the_results_of_one_process(cluster):
    paths = write_archive()
    with running("a.y4m", "b.y4m", "photos", "-address", cluster.address, "-out", "out.parquet") as run:
        workers = hold_one_video_on_each_node(run, cluster)
        assert listening_addresses(run.process, *cluster.nodes) <= LOOPBACK
        for worker in workers:
            worker.resume()
        log = run.finish(0)
    assert "nodes: 2" in log and "runs on CPUs" in log  # The head's GPU exists only for Ray.
    assert_same(read_records("out.parquet"), single_process(paths))


def test_an_onnx_model_reaches_the_workers_with_its_external_weights(cluster):
    write_onnx("spot.onnx", "pose", external=True)
    Image.fromarray(spot_and_dot()[:, :, ::-1].copy()).save("in.png")
    words = ["/proc/self/cwd/spot.onnx", "in.png", "-address", cluster.address, "-device", "cpu", "-out", "out.parquet"]
    subprocess.run([COMMAND, *words], check=True, timeout=TIMEOUT_SECONDS)
    [record] = read_records("out.parquet")
    assert [(found["name"], len(found["keypoints"])) for found in record["objects"]] == [("spot", 2), ("dot", 2)]


def test_workers_killed_in_a_video_and_among_pictures_lose_and_double_nothing(cluster):
    paths = write_archive()
    expected = single_process(paths)
    signal.signal(signal.SIGIO, signal.SIG_IGN)
    with open(paths[200]) as gate:
        fcntl.fcntl(gate, fcntl.F_SETLEASE, fcntl.F_WRLCK)  # Whoever opens this picture waits, and shows in the lease.
        with running("a.y4m", "b.y4m", "photos", "-address", cluster.address, "-device=cpu", "-out=out.jsonl") as run:
            first, second = hold_one_video_on_each_node(run, cluster)
            second.kill()
            first.resume()
            run.wait_for("the picture", lambda: fcntl.fcntl(gate, fcntl.F_GETLEASE) != fcntl.F_WRLCK)
            kill(actors(*cluster.nodes))
            gate.close()
            run.finish(0)
    assert_same(read_records("out.jsonl"), expected)


def test_a_node_killed_midway_loses_and_doubles_nothing(cluster):
    paths = write_archive()
    with running("a.y4m", "b.y4m", "photos", "-address", cluster.address, "-device=cpu", "-out=out.parquet") as run:
        survivor, _ = hold_one_video_on_each_node(run, cluster)
        kill(family(cluster.nodes[1]))
        survivor.resume()
        assert "nodes: 2" in run.finish(0)
    assert_same(read_records("out.parquet"), single_process(paths))


def test_a_video_that_kills_every_worker_is_reported_and_the_rest_go_on(cluster):
    paths = [write_video("a.y4m", FRAMES), *write_pictures("photos", 9)]
    flags = ["-address", cluster.address, "-device=cpu", "-workers=1", "-out=out.jsonl"]
    with running("a.y4m", "photos", *flags) as run:
        half = os.path.getsize("a.y4m") // 2
        wait_for("the end", lambda: kill(readers("a.y4m", half, *cluster.nodes)) or run.process.poll() is not None)
        assert "a.y4m: workers keep dying" in run.finish(1)
    records, expected = read_records("out.jsonl"), single_process(paths)
    assert 9 < len(records) < FRAMES
    assert_same(records, expected[: len(records) - 9] + expected[-9:])


def test_an_assertion_within_ray_data_lets_the_tasks_be_submitted_again(monkeypatch):
    from detector.batch import _cluster, _pool

    def fail(_blocks):
        raise AssertionError("Above ray.get should raise an exception.")

    monkeypatch.setattr(_cluster.ray.data, "from_blocks", fail)
    idle = object.__new__(_cluster.Cluster)
    idle.pool = _pool.Pool(1, 1, 0)
    with pytest.raises(_cluster.ClusterError, match="Above ray.get"):
        next(idle.parts([types.SimpleNamespace(paths=[])]))


def test_a_stopped_run_leaves_the_older_file(cluster):
    Path("out.jsonl").write_text("an older run")
    with running(write_video("a.y4m", FRAMES), "-address", cluster.address, "-device=cpu", "-out=out.jsonl") as run:
        [worker] = run.halfway_through("a.y4m", *cluster.nodes)
        worker.suspend()
        run.process.terminate()
        run.finish(128 + signal.SIGTERM)
        kill([worker])
    assert Path("out.jsonl").read_text() == "an older run"


def test_a_wait_for_a_gpu_that_another_job_holds_is_announced(cluster):
    hold = f"""
import ray, time
from detector.batch._session import session
with session({cluster.address!r}):
    @ray.remote(num_cpus=0, num_gpus=0.5)
    def hold():
        open({os.path.abspath("held")!r}, "w").close()
        time.sleep({TIMEOUT_SECONDS})
    ray.get(hold.remote())
"""
    with started(sys.executable, "-c", hold) as other_job:
        wait_for("the other job", Path("held").exists)
        with running(*write_pictures("photos", 1), "-address", cluster.address, "-out=out.jsonl") as run:
            run.wait_for("the warning", lambda: "waiting for a whole GPU" in Path("log").read_text())
            other_job.terminate()
            run.finish(0)
    assert len(read_records("out.jsonl")) == 1


def test_a_named_device_that_a_worker_lacks_is_an_error(cluster):
    with running(*write_pictures("photos", 1), "-address", cluster.address, "-device=cuda", "-out=out.jsonl") as run:
        log = run.finish(1)
    assert "1 GPU" in log and "error: on the node 127.0.0.1: " in log and "Traceback" not in log
    assert not os.path.exists("out.jsonl")
