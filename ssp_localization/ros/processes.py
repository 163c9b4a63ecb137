"""Starting nodes without `launch`, for the demo, the tests and the benchmarks."""

from __future__ import annotations

import json
import os
import random
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from itertools import filterfalse
from typing import Any

from domain_coordinator import domain_id

from ssp_localization.core.errors import SspError

_DOMAINS = range(50, 100)  # away from the low ids that robots tend to have
_FIRST_PORT, _PORTS = 7400, 250  # that of domain 0, and how many each domain has


@contextmanager
def private_domain() -> Iterator[None]:
    """Confine this process and its children to a DDS domain of their own on this computer."""
    before = dict(os.environ)
    others = [domain for domain in _DOMAINS if str(domain) != before.get("ROS_DOMAIN_ID")]
    random.SystemRandom().shuffle(others)
    # `closing` keeps errors out of `domain_id`, which takes any OSError for a taken domain.
    with closing(ExitStack()) as held:
        domain = held.enter_context(domain_id(partial(_next_unused, iter(others))))
        for name in ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER", "ROS_LOCALHOST_ONLY"):
            os.environ.pop(name, None)
        if os.environ.get("ROS_DISTRO") == "humble":
            os.environ["ROS_LOCALHOST_ONLY"] = "1"
        os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
        os.environ["ROS_DOMAIN_ID"] = str(domain)
        try:
            yield
        finally:
            os.environ.clear()
            os.environ.update(before)


def is_in_use(domain: int) -> bool:
    """Whether a node on this computer holds one of the UDP ports that DDS gives the domain."""
    for port in range(_FIRST_PORT + _PORTS * domain, _FIRST_PORT + _PORTS * (domain + 1)):
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                return True
    return False


def _next_unused(domains: Iterator[int]) -> int:
    for domain in filterfalse(is_in_use, domains):
        return domain
    raise SspError(f"every DDS domain from {_DOMAINS[0]} to {_DOMAINS[-1]} is in use")


def node_command(
    name: str,
    parameters: Mapping[str, Any],
    namespace: str = "",
    remap: Mapping[str, str] | None = None,
) -> list[str]:
    """The command line that runs one of this package's nodes under this Python."""
    program = (
        "import signal; signal.signal(signal.SIGINT, signal.SIG_DFL); "  # as in scripts/
        f"from {__package__}.{name}.node import main; raise SystemExit(main())"
    )
    command = [sys.executable, "-c", program, "--ros-args", "-r", f"__ns:=/{namespace.strip('/')}"]
    for key, value in parameters.items():
        command += ["-p", f"{key}:={json.dumps(value, default=str, ensure_ascii=False)}"]
    for old, new in (remap or {}).items():
        command += ["-r", f"{old}:={new}"]
    return command


def stop(process: subprocess.Popen[Any], patience: float = 60.0) -> int:
    """End a process as Ctrl-C would, and return its exit code."""
    process.send_signal(signal.SIGINT)
    try:
        return process.wait(patience)
    except subprocess.TimeoutExpired:
        process.kill()
        return process.wait()
