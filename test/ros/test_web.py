import asyncio
import re

import aiohttp
from ssp_localization.msg import RssiScan

from ssp_localization.ros import convert

SITE = "rooms: [{name: Everywhere, corners: [[-50, -50], [50, -50], [50, 50], [-50, 50]]}]"


async def robots_at(url):
    async with aiohttp.ClientSession() as session, session.ws_connect(f"{url}live") as socket:
        return {robot["name"]: robot for robot in (await socket.receive_json())["robots"]}


def test_the_page_shows_the_robots_of_every_namespace(ros, building, tmp_path):
    (tmp_path / "site.yaml").write_text(SITE)
    web = ros.start("web", map=building.file, site=tmp_path / "site.yaml", port=0)
    walks = {"": iter(building.run.scans), "fleet/two": iter(building.run.scans[60:])}
    for namespace in walks:
        ros.start("localizer", f"/{namespace}", map=building.file, odometry=False)
    topics = {name: ros.publisher(RssiScan, f"{name}/wifi/scan") for name in walks}
    url = ros.wait(lambda: re.search(r"http://\S+", web.output))[0]

    def drive():
        for name, scans in walks.items():
            topics[name].publish(convert.scan_message(next(scans)))

    def both_shown():
        robots = asyncio.run(robots_at(url))
        return sum("room" in robot for robot in robots.values()) == 2 and robots

    robots = ros.wait(both_shown, drive)
    assert {name: robot["room"] for name, robot in robots.items()} == dict.fromkeys(
        walks, "Everywhere"
    )
    assert robots[""]["readiness"] == ""  # without odometry
    assert robots[""]["position"] != robots["fleet/two"]["position"]
    assert web.stop() == 0


def test_the_page_says_whether_a_robot_is_ready(ros, building):
    web = ros.start("web", map=building.file, port=0)
    ros.start("localizer", map=building.file, use_sim_time=True)
    ros.start("simulator", drive="cmd_vel")
    url = ros.wait(lambda: re.search(r"http://\S+", web.output))[0]

    def readiness():
        return asyncio.run(robots_at(url)).get("", {}).get("readiness", "")

    ros.wait(lambda: readiness().startswith("not ready: the heading is unknown"))
