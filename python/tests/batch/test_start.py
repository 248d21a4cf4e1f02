"""What Ray is told as it starts, and which Rays may start. No Ray runs here."""

import os
import re
import sys
from pathlib import Path

import pytest
from detector import Error
from detector.batch import _run, _session, start

JETSON = ["cpu", "cuda:0", "opencl:0"]


@pytest.mark.parametrize(
    "devices, address, device, expected",
    [
        (JETSON, None, "auto", 1),
        (["cpu", "cuda:0", "cuda:1"], None, "cuda", 2),
        (["cpu", "opencl:0"], None, "auto", None),
        (JETSON, "auto", "auto", None),  # Ray refuses a count from whoever joins a cluster.
    ],
)
def test_a_local_ray_gets_the_engines_count_of_gpus(monkeypatch, devices, address, device, expected):
    calls = []
    monkeypatch.setattr("detector.batch._pool.devices", lambda: devices)
    monkeypatch.setattr("ray.init", lambda *arguments, **keywords: calls.append(keywords))
    with _session.session(address, device):
        assert [call["num_gpus"] for call in calls] == [expected]


@pytest.mark.parametrize("given, expected", [([], "--num-gpus=1"), (["--num-gpus=0"], "--num-gpus=0")])
def test_a_node_gets_the_engines_count_unless_it_is_given_one(monkeypatch, given, expected):
    flags = []
    monkeypatch.setattr("detector.batch._pool.devices", lambda: JETSON)
    monkeypatch.setattr("ray.scripts.scripts.start", lambda words, name: flags.extend(words))
    monkeypatch.setattr(sys, "argv", ["start", "--node-ip-address=127.0.0.1", *given])
    monkeypatch.setattr(os, "environ", dict(os.environ))
    start.main()
    assert [flag for flag in flags if "gpus" in flag] == [expected]


@pytest.mark.parametrize("release", ["2.60.1", "2.62.0", "2.610.0", "3.0.0.dev0"])
def test_only_the_tested_ray_is_allowed(monkeypatch, release):
    _run.require_ray()
    monkeypatch.setattr(_run, "version", lambda package: release)
    with pytest.raises(Error, match=f"this is Ray {release}"):
        _run.require_ray()


def test_pip_installs_the_tested_ray():
    project = (Path(__file__).parents[3] / "pyproject.toml").read_text()
    major, minor = _run.TESTED_RAY.split(".")
    assert re.findall(r'"ray\[data\](.*?)"', project) == [f">={major}.{minor},<{major}.{int(minor) + 1}"]
