"""`python -m detector.batch.start FLAG...` is `ray start FLAG...` without statistics, cloud detection or dashboard."""

from __future__ import annotations

import argparse
import ipaddress
import os
import sys
from contextlib import ExitStack
from unittest import mock

from .._errors import Error
from ._pool import count_gpus
from ._run import require_ray


def main() -> None:
    parser = argparse.ArgumentParser("python -m detector.batch.start", allow_abbrev=False, description=__doc__)
    parser.add_argument("--node-ip-address", required=True, type=ipaddress.ip_address, help="this node's own")
    parser.add_argument("--num-gpus", help="this node's GPUs (those that the engine can use)")
    given = parser.parse_known_args()[0]
    address = given.node_ip_address
    try:
        require_ray()
    except Error as error:
        sys.exit(f"error: {error}")
    from ray.scripts.scripts import start

    from ._session import LOOPBACK_SWITCH, keeping_to_itself

    gpus = count_gpus() if given.num_gpus is None else 0
    flags = [*sys.argv[1:], "--disable-usage-stats", *([f"--num-gpus={gpus}"] if gpus else [])]
    with ExitStack() as stack:
        stack.enter_context(keeping_to_itself())
        stack.enter_context(mock.patch("ray._private.services.get_node_ip_address", return_value=str(address)))
        if address.is_loopback:
            os.environ[LOOPBACK_SWITCH] = "0"  # For the children. Read by this process, it would forbid a second node.
        start(flags, parser.prog)


if __name__ == "__main__":
    main()
