"""Starting or joining Ray so that it contacts nothing but its own nodes."""

from __future__ import annotations

import logging
import os
import signal
import socket
import threading
from contextlib import ExitStack, contextmanager
from typing import Iterator
from unittest import mock
from urllib.parse import urlsplit

import ray

from .._errors import Error
from ._pool import count_gpus

# Ray then takes the loopback address for its own, and does not look for the route to a public DNS server.
LOOPBACK_SWITCH = "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"
CONNECT_SECONDS = 20


@contextmanager
def keeping_to_itself() -> Iterator[None]:
    """Ray has no switch for the two probes. If a release moves them, patching fails, and Ray does not start."""
    with ExitStack() as stack:
        stack.enter_context(mock.patch.dict(os.environ, RAY_USAGE_STATS_ENABLED="0"))
        # Even without a dashboard or statistics, this process asks three clouds' metadata services where it runs,
        # and under `ray start` it reports that statistics are off.
        stack.enter_context(mock.patch("ray._private.node.Node.start_api_server"))
        # What looks like a TPU would be looked up in Google's metadata service.
        tpus = "ray._private.accelerators.tpu.TPUAcceleratorManager.get_current_node_num_accelerators"
        stack.enter_context(mock.patch(tpus, return_value=0))
        yield


def _knock(address: str) -> None:
    """Ray itself would keep trying for minutes."""
    place = urlsplit("//" + address)
    try:
        socket.create_connection((place.hostname, place.port or 0), CONNECT_SECONDS).close()
    except OSError as error:
        raise Error(
            f"{address}: no cluster answers ({error.strerror or error}); check the head node's address and port"
        ) from error


@contextmanager
def session(address: str | None, device: str = "auto") -> Iterator[None]:
    """A Ray that the caller has started is used as it is, and left running."""
    if ray.is_initialized():
        if address is not None:
            raise ValueError("this process is connected to Ray already; leave out the address")
        yield
        return
    if address not in (None, "auto"):
        _knock(str(address))
    with ExitStack() as stack:
        stack.enter_context(keeping_to_itself())
        stack.enter_context(mock.patch.dict(os.environ, {LOOPBACK_SWITCH: "0"}))
        stack.enter_context(mock.patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False))
        stack.callback(ray.shutdown)
        on_termination = signal.getsignal(signal.SIGTERM)
        # Where the engine sees none, Ray counts, so that the plan can warn of GPUs that the package cannot use.
        gpus = (count_gpus() or None) if address is None and device != "cpu" else None
        try:
            ray.init(
                address or "local",
                num_gpus=gpus,
                include_dashboard=False,
                log_to_driver=False,
                logging_level=logging.ERROR,
            )
        except Exception as error:
            if address is None:
                raise Error(
                    f"cannot start Ray ({error}); try when the machine is less busy, or see the logs in /tmp/ray"
                ) from error
            raise Error(
                f"{address}: cannot join the cluster ({error.__cause__ or error}); "
                "run this on one of its nodes, with the same Python, Ray and token"
            ) from error
        finally:
            if on_termination is not None and threading.current_thread() is threading.main_thread():
                signal.signal(signal.SIGTERM, on_termination)  # Ray has put its own in place.
        yield
