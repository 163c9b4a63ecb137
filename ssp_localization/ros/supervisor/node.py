"""The supervisor node. docs/navigation.md is its guide."""

from __future__ import annotations

import math
from typing import Any

from action_msgs.msg import GoalStatus, GoalStatusArray
from action_msgs.srv import CancelGoal

from ssp_localization import msg
from ssp_localization.core.settings import Settings
from ssp_localization.ros.node import LATCHED, SspNode, run
from ssp_localization.ros.supervisor.find_pose import FindPoseServer

SILENCE = 2.0  # s without a word from the localizer, after which it counts as not ready
NAVIGATION = ("navigate_to_pose", "navigate_through_poses")  # Nav2's actions that need a pose
_ACTIVE = (GoalStatus.STATUS_ACCEPTED, GoalStatus.STATUS_EXECUTING)


class Supervisor(SspNode[Settings]):
    """Without map -> odom Nav2 stops by itself, but not beside AMCL, nor when odometry freezes."""

    def __init__(self) -> None:
        super().__init__("supervisor", Settings)
        self._latest: Any = None
        self._heard = -math.inf
        self._goal_guards = [_GoalGuard(self, action) for action in NAVIGATION]
        readiness = self.listen(msg.Readiness, "localizer/ready", self._take, LATCHED)
        self._find_pose = FindPoseServer(self, self._readiness)
        self.every(0.1, self._stop_unless_ready)
        self.diagnose("localizer", readiness.health)

    def close(self) -> None:
        self._find_pose.halt()

    def _readiness(self) -> Any:
        if self.now() - self._heard > SILENCE:
            return msg.Readiness(reason="the localizer is silent")
        return self._latest

    def _take(self, readiness: Any) -> None:
        self._latest, self._heard = readiness, self.now()
        self._stop_unless_ready()

    def _stop_unless_ready(self) -> None:
        if not (readiness := self._readiness()).ready:
            for guard in self._goal_guards:
                guard.cancel(readiness.reason)


class _GoalGuard:
    """Cancels an action's goals, whoever sent them."""

    def __init__(self, node: SspNode[Any], action: str) -> None:
        self._node, self._action, self._has_goal = node, action, False
        self._client = node.create_client(CancelGoal, f"{action}/_action/cancel_goal")
        node.listen(GoalStatusArray, f"{action}/_action/status", self._take_statuses, LATCHED)

    def cancel(self, reason: str) -> None:
        if self._has_goal and self._client.service_is_ready():
            self._has_goal = False  # until the next status says otherwise
            self._client.call_async(CancelGoal.Request())  # without an id, it means every goal
            self._node.get_logger().warning(f"cancelled the goal of {self._action}: {reason}")

    def _take_statuses(self, message: Any) -> None:
        self._has_goal = any(goal.status in _ACTIVE for goal in message.status_list)


def main() -> int:
    return run(Supervisor)
