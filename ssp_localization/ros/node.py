"""What every node shares: parameters from settings, diagnostics, and staying alive."""

from __future__ import annotations

import signal
import sys
import time
import traceback
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any, Generic, TypeVar

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.duration import Duration
from rclpy.executors import SingleThreadedExecutor, TimeoutException
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, HistoryPolicy, QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions
from rclpy.subscription import SubscriptionEventCallbacks
from std_srvs.srv import Trigger

from ssp_localization.core.errors import SspError
from ssp_localization.core.settings import Settings
from ssp_localization.ros.diagnostics import ERROR, Health, Input, diagnostic_status
from ssp_localization.ros.parameters import own_parameters

S = TypeVar("S", bound=Settings)

RELIABLE = QoSProfile(depth=1000)  # scans and poses: a burst waits rather than being lost
# A subscription that overwrites its oldest message does so silently. One that keeps all leaves
# any loss to the publisher, and DDS reports that.
QUEUED = QoSProfile(history=HistoryPolicy.KEEP_ALL)
LATCHED = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
STATUSES = QoSProfile(depth=RELIABLE.depth, durability=LATCHED.durability)  # none may be lost
# Hears reliable and best-effort publishers alike.
BEST_EFFORT = QoSProfile(depth=1000, reliability=ReliabilityPolicy.BEST_EFFORT)

CLOCK_JUMP = 0.5  # s backwards that mean a new timeline, not jitter
FAULT_SHOWN = 10.0  # s for which a failed callback stays on /diagnostics
DRAIN = 30.0  # s at most for the messages that are queued when a signal comes


class SspNode(Node, Generic[S]):
    """A node whose parameters are `settings`. Only those named in `live` can be set later."""

    def __init__(self, name: str, settings: type[S], live: Collection[str] = ()) -> None:
        super().__init__(name)
        given = {key: parameter.value for key, parameter in self._parameter_overrides.items()}
        self.settings: S = settings.from_mapping(own_parameters(given))
        self.on_settings_change: list[Callable[[], None]] = []
        self._declare(live)
        self.finished = False  # set it to end the process
        self._steady_clock = Clock(clock_type=ClockType.STEADY_TIME)
        self._latest_time = self.now()
        self._fault = (-FAULT_SHOWN, "")
        self._checks: dict[str, Callable[[], Health | None]] = {"faults": self._recent_fault}
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self.every(1.0, self.report)

    def now(self) -> float:
        """The node's clock in seconds: simulated time if `use_sim_time` is set."""
        return self.get_clock().now().nanoseconds / 10**9

    def listen(
        self, kind: type, topic: str, callback: Callable[[Any], None], qos: QoSProfile = QUEUED
    ) -> Input:
        """Subscribe. Pass the result's `health` to `diagnose` to have silence reported."""
        watched = Input(self, topic, qos)

        def receive(message: Any) -> None:
            watched.note(message)
            callback(message)

        def lose(event: Any) -> None:
            self.on_loss(watched.topic, event.total_count_change)

        events = SubscriptionEventCallbacks(message_lost=lose if qos is QUEUED else None)
        self.create_subscription(kind, topic, self.guard(receive), qos, event_callbacks=events)
        return watched

    def every(self, seconds: float, callback: Callable[[], None]) -> Any:
        """A timer that also runs while simulated time stands still."""
        return self.create_timer(seconds, self.guard(callback), clock=self._steady_clock)

    def serve(self, name: str, action: Callable[[], str]) -> None:
        """Offer a Trigger service. `action` returns its message, or refuses with SspError."""

        def answer(request: Any, response: Any) -> Any:
            try:
                response.message, response.success = action(), True
            except Exception as error:
                response.message = str(error)
                if not isinstance(error, SspError):
                    self._note_fault(error)
            return response

        self.create_service(Trigger, name, answer)

    def diagnose(self, name: str, check: Callable[[], Health | None]) -> None:
        """Report `check` on /diagnostics every second, unless it returns None."""
        self._checks[name] = check

    def report(self) -> None:
        message = DiagnosticArray()
        message.header.stamp = self.get_clock().now().to_msg()
        for name, check in self._checks.items():
            if health := check():
                message.status.append(diagnostic_status(self, name, health))
        self._diagnostics.publish(message)

    def guard(self, callback: Callable[..., None]) -> Callable[..., None]:
        """Wrap a callback so that its failure is reported and the node goes on."""

        def guarded(*message: Any) -> None:
            try:
                self._watch_clock()
                callback(*message)
            except Exception as error:
                self._note_fault(error)

        return guarded

    def deliver(self, patience: float) -> None:
        """Wait until what was published has arrived, for at most `patience` seconds in all."""
        deadline = time.monotonic() + patience
        for publisher in self.publishers:
            publisher.wait_for_all_acked(Duration(seconds=max(deadline - time.monotonic(), 0)))

    def on_clock_jump(self) -> None:
        """Called when the clock has gone back, as when a bag loops."""

    def on_loss(self, topic: str, count: int) -> None:
        """Called when messages were published that will never arrive."""
        self._note_fault(SspError(f"{count} messages on {topic} were dropped in a burst"))

    def adopt(self, settings: S) -> None:
        """Called before `settings` take the place of the node's. Raise SspError to refuse them."""

    def close(self) -> None:
        """Called once at the end, while the node can still publish."""

    def _declare(self, live: Collection[str]) -> None:
        for name, declaration in self.settings.declarations().items():
            value = getattr(self.settings, name)
            descriptor = ParameterDescriptor(
                description=declaration.help + f" [{declaration.unit}]" * bool(declaration.unit),
                additional_constraints=" | ".join(declaration.choices),
                read_only=name not in live,
                dynamic_typing=True,  # the settings check types, and take 1 for 1.0
            )
            value = list(value) if isinstance(value, tuple) else value
            self.declare_parameter(name, value, descriptor, ignore_override=True)
        self.add_on_set_parameters_callback(self._change_settings)

    def _change_settings(self, parameters: list[Any]) -> Any:
        try:
            changes = own_parameters({p.name: p.value for p in parameters})
            settings = replace(self.settings, **changes)
            self.adopt(settings)
        except (SspError, OSError) as error:
            return SetParametersResult(successful=False, reason=str(error))
        self.settings = settings
        for callback in self.on_settings_change:
            callback()
        return SetParametersResult(successful=True)

    def _watch_clock(self) -> None:
        before, self._latest_time = self._latest_time, self.now()
        if self._latest_time < before - CLOCK_JUMP:
            self.get_logger().info(f"the clock went back by {before - self._latest_time:.1f} s")
            self.on_clock_jump()

    def _note_fault(self, error: Exception) -> None:
        text = str(error) if isinstance(error, SspError) else f"{type(error).__name__}: {error}"
        self._fault = (time.monotonic(), text)
        self.get_logger().error(text, throttle_duration_sec=1.0)
        self.get_logger().debug(traceback.format_exc())

    def _recent_fault(self) -> Health | None:
        when, text = self._fault
        return Health(ERROR, text) if time.monotonic() - when < FAULT_SHOWN else None


def _drain(node: Node, executor: Any) -> None:
    """Deal with the messages that have arrived, so that stopping a busy node loses none."""
    for timer in node.timers:  # one that is always due would keep the node busy
        timer.cancel()
    deadline, idle = time.monotonic() + DRAIN, 0
    while idle < 2 and time.monotonic() < deadline:
        try:
            executor.wait_for_ready_callbacks(timeout_sec=0)[0]()
            idle = 0
        except TimeoutException:  # it ends every round, so two in a row mean an empty one
            idle += 1


def run(make_node: Callable[[], SspNode[Any]]) -> int:
    """Spin a node until it finishes or a signal comes, and return the exit code."""
    # A signal only ends the loop: it never cuts a callback short, and a second one is harmless.
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: signals.append(received))
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = make_node()
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        spin = node.guard(lambda: executor.spin_once(0.1))  # tf2_ros has callbacks of its own
        try:
            while not (signals or node.finished):
                spin()
            if signals:
                _drain(node, executor)
        finally:
            node.close()
        node.destroy_node()
    except (SspError, OSError) as error:
        print(f"ssp: {' '.join(str(error).split())}", file=sys.stderr)
        return 1
    finally:
        rclpy.try_shutdown()
    return 0
