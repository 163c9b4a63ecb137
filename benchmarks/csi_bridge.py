"""Whether the bridge node keeps up with CSI over TCP: `python -m benchmarks.csi_bridge`."""

import multiprocessing
import socket
import subprocess
import time

import numpy as np
import rclpy
from ssp_localization.msg import CsiFrame

from benchmarks.csi_decoder import real_log
from ssp_localization.ros.convert import seconds
from ssp_localization.ros.processes import node_command, private_domain, stop

RATES = (1000, 5000)  # packets a second
DURATION = 20  # s


def send(port: int, record: bytes, rate: int) -> None:
    """One write a packet, each with a true counter, as the card's computer would."""
    with socket.create_connection(("127.0.0.1", port)) as card:
        card.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        start = time.monotonic()
        for number in range(rate * DURATION):
            time.sleep(max(0.0, start + number / rate - time.monotonic()))
            counter = (number * 10**6 // rate).to_bytes(4, "little")
            card.sendall(record[:3] + counter + record[7:])


def main() -> None:
    log = real_log()
    record = log[: 2 + int.from_bytes(log[:2], "big")]
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    rclpy.init()
    node = rclpy.create_node("benchmark")
    frames: list[tuple[int, float]] = []  # packets, and seconds since their measurement

    def receive(frame: CsiFrame) -> None:
        frames.append((len(frame.rssi), time.time() - seconds(frame.header.stamp)))

    node.create_subscription(CsiFrame, "wifi/csi", receive, 1000)
    command = node_command("bridge", {"source": "csitool", "port": port})
    bridge = subprocess.Popen(command, stderr=subprocess.DEVNULL)

    def spin(duration: float) -> None:
        end = time.monotonic() + duration
        while time.monotonic() < end:
            rclpy.spin_once(node, timeout_sec=0.1)

    try:
        while not node.count_publishers("/wifi/csi") and bridge.poll() is None:
            spin(0.1)
        spin(2)
        print("| Packets per second | Sent | Received | Median delay, ms | Longest, ms |")
        print("|---" * 5 + "|")
        for rate in RATES:
            frames.clear()
            card = multiprocessing.get_context("spawn").Process(
                target=send, args=(port, record, rate)
            )
            card.start()
            while card.is_alive():
                spin(0.1)
            spin(2)
            packets, delays = np.array(frames).T
            median, longest = 1000 * np.percentile(delays, [50, 100])
            sent = rate * DURATION
            print(f"| {rate:,} | {sent:,} | {packets.sum():,.0f} | {median:.0f} | {longest:.0f} |")
    finally:
        stop(bridge)
        rclpy.shutdown()


if __name__ == "__main__":
    with private_domain():
        main()
