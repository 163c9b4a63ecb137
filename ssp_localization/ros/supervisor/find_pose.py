"""The action `~/find_pose`: drive in straight legs until the localizer is ready."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Point
from lifecycle_msgs.msg import State
from lifecycle_msgs.srv import GetState
from nav_msgs.msg import OccupancyGrid, Odometry
from rclpy.action import ActionClient, ActionServer, CancelResponse, GoalResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.qos import qos_profile_sensor_data
from rclpy.task import Future
from sensor_msgs.msg import LaserScan

from ssp_localization.action import FindPose
from ssp_localization.core.errors import SspError
from ssp_localization.core.pose import Pose
from ssp_localization.formats.occupancy import OccupancyMap
from ssp_localization.ros import convert
from ssp_localization.ros.node import BEST_EFFORT, LATCHED, SspNode
from ssp_localization.ros.supervisor.legs import best_turn, room_ahead

TICK = 0.1  # s
SETTLE = 3.0  # s in which a remembered pose, the dock or the laser may spare the drive
PATIENCE = 30.0  # s of waiting for something that driving does not bring
SENSOR_SILENCE = 2.0  # s
MAX_FAILURES = 5  # legs in a row that get the robot nowhere
PROGRESS = 0.1  # m that count as getting somewhere
BACK_UP, BACK_UP_SPEED = 0.3, 0.15  # m and m/s, as in Nav2's own recovery


class FindPoseServer:
    """`readiness` gives the localizer's latest Readiness message."""

    def __init__(self, node: SspNode[Any], readiness: Callable[[], Any]) -> None:
        self._node, self._readiness = node, readiness
        self._goal: Any = None  # the handle of the one goal that is being worked on
        self._is_busy = False
        self._behaviour: Any = None  # the handle of Nav2's goal
        self._tick: Any = None
        self._costmap: Any = None
        self._odometry: Pose | None = None
        self._distance = 0.0
        node.listen(OccupancyGrid, "local_costmap/costmap", self._take_costmap, LATCHED)
        node.listen(Odometry, "odom", self._take_odometry, BEST_EFFORT)
        self._sensed = -math.inf  # when the obstacle sensor last reported
        node.create_subscription(
            LaserScan, "scan", self._note_sensor, qos_profile_sensor_data, raw=True
        )
        node.every(TICK, self._wake)
        self._spin, self._drive = _behaviour_clients(node)
        self._navigator = node.create_client(GetState, "bt_navigator/get_state")
        self._server = ActionServer(
            node,
            FindPose,
            "~/find_pose",
            self._execute,
            callback_group=ReentrantCallbackGroup(),
            goal_callback=self._admit,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
        )

    def halt(self) -> None:
        if self._behaviour:
            self._behaviour.cancel_goal_async()
            self._behaviour = None

    def _take_costmap(self, message: Any) -> None:
        self._costmap = message

    def _note_sensor(self, _: bytes) -> None:
        self._sensed = self._node.now()

    def _take_odometry(self, message: Any) -> None:
        before, self._odometry = self._odometry, convert.pose_from_message(message)
        self._distance += before.distance_to(self._odometry) if before else 0.0

    def _wake(self) -> None:
        tick, self._tick = self._tick, None
        if tick:
            tick.set_result(None)

    def _admit(self, request: Any) -> Any:
        if self._is_busy or not (request.max_distance > 0 and 0 < request.speed < math.inf):
            return GoalResponse.REJECT
        self._is_busy = True
        return GoalResponse.ACCEPT

    async def _execute(self, goal: Any) -> Any:
        self._goal, self._distance, message = goal, 0.0, "the robot is ready"
        try:
            await self._search()
            await self._let_navigator_start()
            goal.succeed()
        except SspError as error:
            message = str(error)
            (goal.canceled if goal.is_cancel_requested else goal.abort)()
        finally:
            self.halt()
            self._is_busy = False
        self._node.get_logger().info(f"find_pose ended after {self._distance:.1f} m: {message}")
        return FindPose.Result(message=message, distance=self._distance)

    async def _search(self) -> None:
        request, failures = self._goal.request, 0
        await self._wait(lambda: not self._hindrance(), self._hindrance)
        settled = self._node.now() + SETTLE
        await self._wait(lambda: self._node.now() > settled, self._hindrance)
        while True:
            await self._wait(lambda: not self._hindrance(), self._hindrance)
            if (readiness := self._readiness()).ready:
                return
            if self._distance_left < PROGRESS:
                raise SspError(f"the robot has driven max_distance, and still {readiness.reason}")
            if failures >= MAX_FAILURES:
                raise SspError("the robot has no room to drive; move it, or give it a pose")
            before = self._distance
            if turn := best_turn(*self._surroundings()):
                await self._behave(self._spin, PATIENCE, target_yaw=turn)
            # The turn may have overshot or been blocked, so the leg is measured only now.
            await self._drive_straight(room_ahead(*self._surroundings()), request.speed)
            failures = 0 if self._distance > before + PROGRESS else failures + 1
            if failures:
                await self._drive_straight(-BACK_UP, min(request.speed, BACK_UP_SPEED))

    async def _let_navigator_start(self) -> None:
        """Nav2 finishes starting only once it has a pose, and rejects goals until then."""
        deadline, asked = self._node.now() + PATIENCE, None
        while self._navigator.service_is_ready() and self._node.now() < deadline:
            if asked and asked.done():
                if asked.result().current_state.id == State.PRIMARY_STATE_ACTIVE:
                    return
                asked = None
            asked = asked or self._navigator.call_async(GetState.Request())
            await self._sleep()

    @property
    def _distance_left(self) -> float:
        return self._goal.request.max_distance - self._distance

    def _surroundings(self) -> tuple[OccupancyMap, Pose]:
        assert self._odometry
        return convert.occupancy_from_message(self._costmap), self._odometry

    async def _drive_straight(self, metres: float, speed: float) -> None:
        """Backwards if `metres` is negative."""
        if (length := min(abs(metres), self._distance_left)) > 0:
            target, velocity = Point(x=math.copysign(length, metres)), math.copysign(speed, metres)
            await self._behave(self._drive, 2 * length / speed, target=target, speed=velocity)

    def _hindrance(self) -> str:
        """What keeps the robot from driving; empty if nothing does."""
        if not (readiness := self._readiness()).needs_driving:
            return readiness.reason
        if not (self._spin and self._spin.server_is_ready() and self._drive.server_is_ready()):
            return "Nav2's behaviours spin and drive_on_heading are not running"
        if self._node.now() > self._sensed + SENSOR_SILENCE:  # the behaviours would drive blind
            return "the obstacle sensor on scan is silent"
        if not (self._costmap and self._odometry):
            return "local_costmap/costmap or odom is silent"
        return ""

    async def _behave(self, client: Any, seconds: float, **fields: Any) -> None:
        """Run a behaviour, until it ends, the robot is ready or something hinders it."""
        if self._readiness().ready or self._hindrance():
            return
        allowance = Duration(sec=math.ceil(min(seconds, 3600)) + 1)
        sent = client.send_goal_async(client.kind.Goal(time_allowance=allowance, **fields))
        deadline = self._node.now() + PATIENCE
        while not sent.done():  # nothing interrupts this, since only the answer can cancel it
            if self._node.now() > deadline:
                raise SspError("Nav2's behaviour server does not answer")
            await self._sleep()
        if not sent.result().accepted:  # Nav2 may still be starting
            resume = self._node.now() + SETTLE
            await self._wait(lambda: self._node.now() > resume, self._hindrance)
            return
        self._behaviour = sent.result()
        ended = self._behaviour.get_result_async()
        await self._wait(
            lambda: ended.done() or bool(self._hindrance()),
            lambda: "Nav2's behaviour server does not answer",
            seconds + PATIENCE,
        )
        if not ended.done():
            self.halt()
            deadline = self._node.now() + SETTLE
            while not ended.done() and self._node.now() < deadline:
                await self._sleep()
        self._behaviour = None

    async def _wait(
        self, is_over: Callable[[], bool], why: Callable[[], str], patience: float = PATIENCE
    ) -> None:
        """Wait until it is over or the robot is ready. `why` explains a wait in vain."""
        deadline = self._node.now() + patience
        while not ((readiness := self._readiness()).ready or is_over()):
            if self._goal.is_cancel_requested:
                raise SspError("cancelled")
            if self._node.now() > deadline:
                raise SspError(why())
            feedback = FindPose.Feedback(reason=readiness.reason, distance=self._distance)
            self._goal.publish_feedback(feedback)
            await self._sleep()

    async def _sleep(self) -> None:
        self._tick = Future(executor=self._node.executor)
        await self._tick


class _Client(ActionClient):
    def __init__(self, node: SspNode[Any], kind: Any, name: str) -> None:
        super().__init__(node, kind, name)
        self.kind = kind


def _behaviour_clients(node: SspNode[Any]) -> tuple[Any, Any]:
    """None for each where Nav2 is not installed."""
    try:
        from nav2_msgs.action import DriveOnHeading, Spin
    except ImportError:
        return None, None
    return _Client(node, Spin, "spin"), _Client(node, DriveOnHeading, "drive_on_heading")
