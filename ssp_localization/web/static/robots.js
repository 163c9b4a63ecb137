// The robots: live from the server, or those of a recorded drive at the slider's time.

import { ask, attempt, byId, element, row, showLines } from "./dom.js";
import { map } from "./scene.js";
import { on, redraw, showFloor, state } from "./state.js";

const live = new Map(); // by name
const rows = new Map(); // the list's elements by name, kept so that a click on one is not lost
let drive = null; // the recorded drive that is shown in place of the live robots
let loadedFor = "";
let playedAt = null; // ms of the latest frame while the drive plays

on("site", listDrives);
on("draw", listRobots);
byId("drive").onchange = loadDrive;
byId("time").oninput = update;
byId("play").onclick = () => setPlaying(playedAt === null);
setInterval(() => drive || update(), 1000); // robots go stale even if the server is gone

export function takeNews({ names, robots, anew }) {
  for (const name of live.keys()) {
    if (anew || !names.includes(name)) live.delete(name);
  }
  for (const robot of robots) {
    const trail = [...live.get(robot.name)?.trail ?? [], ...robot.trail];
    const heard = Date.now() / 1000 - robot.age;
    live.set(robot.name, { ...robot, heard, trail: trail.slice(-state.site.limits.trail) });
  }
  if (!drive) update();
}

function update() {
  const robots = drive ? drive.tracks.map(recordedRobot) : [...live.values()].map(liveRobot);
  state.robots = robots.map((robot) => ({ ...robot, name: robot.name || "robot", key: robot.name }))
    .sort((one, other) => one.name.localeCompare(other.name, undefined, { numeric: true }));
  state.routes = drive ? drive.tracks.map((track) => track.frames) : [];
  byId("clock").value = `${clock(byId("time").valueAsNumber)} / ${clock(Number(byId("time").max))}`;
  redraw();
}

function liveRobot(robot) {
  const age = Date.now() / 1000 - robot.heard;
  return { ...robot, silence: age > robot.patience ? age : 0 };
}

function recordedRobot({ name, frames, patience }) {
  const now = byId("time").valueAsNumber;
  const later = frames.findIndex((frame) => frame.time > now);
  const count = later < 0 ? frames.length : later;
  const trail = frames.slice(Math.max(count - state.site.limits.trail, 0), count);
  const latest = trail.at(-1) ?? { status: "no fix", reason: "no scan yet", time: now };
  return { ...latest, name, trail, silence: now - latest.time > patience ? now - latest.time : 0 };
}

function clock(seconds) {
  return `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;
}

function duration(seconds) {
  if (seconds < 90) return `${Math.round(seconds)} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${Math.round(seconds / 3600)} h`;
}

function details({ status, reason, room, probability, floor, silence, readiness }) {
  const where = [];
  if (room) where.push(silence ? `last in ${room}` : `${room} (${Math.round(100 * probability)}%)`);
  if (Number.isInteger(floor)) where.push(`floor ${floor}`);
  const condition = reason ? `${status}: ${reason}` : status;
  const news = silence ? [`stale: no update for ${duration(silence)}`] : [condition, readiness];
  return [...news.filter(Boolean), ...where].join(" · ");
}

function listRobots() {
  const keys = state.robots.map((robot) => robot.key);
  if (JSON.stringify(keys) !== JSON.stringify([...rows.keys()])) {
    rows.clear();
    for (const { key, name } of state.robots) {
      rows.set(key, row(name, "", { Find: () => find(key) }));
      rows.get(key).prepend(element("i"));
    }
    byId("robots").replaceChildren(...rows.values());
  }
  for (const robot of state.robots) {
    const item = rows.get(robot.key);
    item.classList.toggle("stale", Boolean(robot.silence));
    item.style.setProperty("--colour", state.site.colours[robot.status]);
    item.querySelector("small").textContent = details(robot);
    item.querySelector("button").disabled = !robot.position;
  }
  byId("no-robots").hidden = keys.length > 0 || byId("drive").value !== "";
}

function find(key) {
  const { position, floor } = state.robots.find((robot) => robot.key === key);
  if (!state.draft) showFloor(floor);
  map.centreOn(position);
}

function listDrives() {
  const { drives, version } = state.site;
  const loading = JSON.stringify([drives, version]);
  if (loading === loadedFor) return;
  const chosen = loadedFor ? byId("drive").value : "0";
  loadedFor = loading;
  byId("drives").hidden = !drives.length;
  byId("drive").replaceChildren(
    new Option("Live robots", ""),
    ...drives.map((title, number) => new Option(title, number, false, `${number}` === chosen)));
  loadDrive();
}

async function loadDrive() {
  const number = byId("drive").value;
  let loaded = null;
  byId("locating").hidden = number === "";
  if (number !== "") {
    await attempt("locate the drive", async () => {
      loaded = await ask(`drives/${number}`);
    });
  }
  if (number !== byId("drive").value) return;
  drive = loaded;
  byId("locating").hidden = true;
  byId("player").hidden = !drive;
  byId("time").max = Math.max(0, ...drive?.tracks.map(({ frames }) => frames.at(-1).time) ?? []);
  showLines(byId("findings"), drive?.findings ?? {});
  setPlaying(false);
  update();
}

function setPlaying(isPlaying) {
  const slider = byId("time");
  byId("play").textContent = isPlaying ? "Pause" : "Play";
  playedAt = isPlaying ? performance.now() : null;
  if (!isPlaying) return;
  if (slider.valueAsNumber >= Number(slider.max)) slider.value = 0;
  requestAnimationFrame(advance);
}

function advance() {
  if (playedAt === null) return;
  const [slider, now] = [byId("time"), performance.now()];
  slider.valueAsNumber += Number(byId("speed").value) * (now - playedAt) / 1000;
  playedAt = now;
  update();
  if (slider.valueAsNumber >= Number(slider.max)) setPlaying(false);
  else requestAnimationFrame(advance);
}
