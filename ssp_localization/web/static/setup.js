// Setting up the site. An edit names the entry that it replaces, so it cannot undo another's.

import { address, ask, attempt, byId, row } from "./dom.js";
import { cornersOf, map, picture } from "./scene.js";
import { currentFloor, isOnFloor, on, redraw, state, takeSite } from "./state.js";

const POINTER_LENGTH = 1.5; // m of the line that shows a point's heading

on("site", showOverview);
byId("add-plan").onclick = () => byId("upload").click();
byId("upload").onchange = upload;
byId("place-plan").onclick = startPlacing;
byId("remove-plan").onclick = () => remove("plans", currentFloor().plan.entry, "this floor's plan");
byId("add-room").onclick = () => start({ section: "rooms", before: null, marks: [] });
byId("add-point").onclick = () => start({ section: "points", before: null, marks: [] });
byId("undo").onclick = () => setMarks(state.draft.marks.slice(0, -1));
byId("restart").onclick = () => setMarks([]);
byId("cancel").onclick = () => attempt("cancel", () => start(null));
byId("name").oninput = showDraft;
byId("draft").onsubmit = save;
map.onClick = (position) => mark("position", position);
picture.onClick = (pixel) => mark("pixel", pixel);

function showOverview() {
  const { site } = state;
  const { plan } = currentFloor();
  byId("plan-state").textContent = plan ? plan.problem ?? plan.verdict : "This floor has no plan yet.";
  byId("plan-state").classList.toggle("poor", Boolean(plan?.problem || plan?.poor));
  byId("add-plan").textContent = plan ? "Replace" : "Add a plan";
  byId("place-plan").hidden = !plan?.size;
  byId("remove-plan").hidden = !plan;
  byId("upload-limit").textContent = site.limits.upload / 1e6;
  byId("site-file").textContent = site.file;
  for (const section of ["rooms", "points"]) {
    byId(section).replaceChildren(...site[section].filter(isOnFloor).map((entry) =>
      row(entry.name, "", {
        Edit: () => start({ section, before: entry, marks: entry.corners ?? pointMarks(entry) }),
        Delete: () => remove(section, entry, entry.name),
      })));
  }
}

function pointMarks({ position: [x, y], yaw }) {
  const ahead = [x + POINTER_LENGTH * Math.cos(yaw), y + POINTER_LENGTH * Math.sin(yaw)];
  return yaw === undefined ? [[x, y]] : [[x, y], ahead];
}

function remove(section, before, name) {
  if (!confirm(`Remove ${name}?`)) return;
  attempt("remove it", async () => takeSite(await ask("edit", { section, before, after: null })));
}

async function upload() {
  const files = [...byId("upload").files];
  const limit = state.site.limits.upload;
  const form = new FormData();
  form.append("before", JSON.stringify(currentFloor().plan?.entry ?? null));
  for (const file of files) form.append("file", file);
  byId("upload").value = "";
  if (!files.length) return;
  if (currentFloor().plan?.matrix && !confirm("Replace the plan and its placement?")) return;
  byId("plan-state").textContent = "Uploading…";
  await attempt("add the plan", async () => {
    if (files.some((file) => file.size > limit)) {
      throw new Error(`the file is over ${limit / 1e6} MB; scale it down`);
    }
    takeSite(await ask(address("plan", { floor: state.floor }), form));
    if (!currentFloor().plan.matrix) startPlacing();
  });
  showOverview();
}

function startPlacing() {
  const { plan } = currentFloor();
  start({ section: "plans", before: plan.entry, marks: plan.entry.pairs, fit: plan });
  picture.fit(cornersOf(plan.size));
}

/** Begin a draft, or end it with null. Its marks are pairs, corners, or a point and its heading. */
function start(draft) {
  const isPlacing = draft?.section === "plans";
  const hasParts = [...state.site.rooms, ...state.site.points].some(isOnFloor);
  state.draft = draft;
  document.body.classList.toggle("editing", Boolean(draft));
  document.body.classList.toggle("placing", isPlacing);
  byId("floor").disabled = byId("overview").hidden = Boolean(draft);
  byId("draft").hidden = !draft;
  byId("plan-pane").hidden = byId("map-caption").hidden = !isPlacing;
  byId("naming").hidden = isPlacing;
  byId("carrying").hidden = !(isPlacing && hasParts && draft.fit.matrix);
  byId("name").value = draft?.before?.name ?? "";
  if (draft) showDraft();
  redraw();
}

const isWhole = (pair) => Boolean(pair.pixel && pair.position);

/** `side` is "position" for a click on the map, and "pixel" for one on the plan's picture. */
function mark(side, spot) {
  if (!state.draft) return;
  const { section, marks } = state.draft;
  if (section === "rooms") setMarks([...marks, spot]);
  else if (section === "points") setMarks(marks.length === 1 ? [marks[0], spot] : [spot]);
  else if (marks.every(isWhole)) setMarks([...marks, { [side]: spot }]);
  else setMarks([...marks.slice(0, -1), { ...marks.at(-1), [side]: spot }]);
}

async function setMarks(marks) {
  const { draft } = state;
  draft.marks = marks;
  showDraft();
  if (draft.section !== "plans") return;
  await attempt("place the plan", async () => {
    const fit = await ask(address("fit", { floor: state.floor }), marks.filter(isWhole));
    if (draft.marks === marks) draft.fit = fit;
  });
  if (state.draft === draft) showDraft();
}

function instruction({ section, marks }) {
  if (section === "rooms") return "Click the room's corners in order, and give it a name.";
  if (section === "points") {
    return marks.length === 1
      ? "For a dock, also click a spot that the robot faces."
      : "Click the point, and give it a name.";
  }
  if (marks.every(isWhole)) {
    return "Click a spot that you recognize, such as a turn, on the plan and on the driven path.";
  }
  return `Now click the same spot on the ${marks.at(-1).pixel ? "driven path" : "plan"}.`;
}

function showDraft() {
  const { section, marks, fit } = state.draft;
  const pairs = section === "plans" ? marks.filter(isWhole) : [];
  const isNamed = byId("name").value.trim() !== "";
  const canSave = {
    plans: pairs.length >= 2,
    rooms: isNamed && marks.length >= 3,
    points: isNamed && marks.length >= 1,
  };
  byId("instruction").textContent = instruction(state.draft);
  byId("save").disabled = !canSave[section];
  byId("undo").disabled = byId("restart").disabled = !marks.length;
  byId("verdict").textContent = fit?.verdict ?? "";
  byId("verdict").classList.toggle("poor", Boolean(fit?.poor));
  byId("pairs").replaceChildren(...pairs.map((pair, index) => {
    const miss = fit.misses[index];
    return row(`Pair ${index + 1}`, miss === undefined ? "" : `${miss.toFixed(2)} m apart`, {
      Remove: () => setMarks(marks.filter((other) => other !== pair)),
    });
  }));
  redraw();
}

function entryOf({ section, before, marks }) {
  if (section === "plans") return { ...before, pairs: marks.filter(isWhole) };
  const named = { name: byId("name").value, floor: state.floor };
  if (section === "rooms") return { ...named, corners: marks };
  const [position, ahead] = marks;
  const yaw = ahead && Math.atan2(ahead[1] - position[1], ahead[0] - position[0]);
  return { ...named, position, yaw };
}

async function save(event) {
  event.preventDefault();
  const { draft } = state;
  const carry = draft.section === "plans" && byId("carry").checked;
  const edit = { section: draft.section, before: draft.before, after: entryOf(draft), carry };
  byId("save").disabled = true;
  await attempt("save", async () => {
    const site = await ask("edit", edit);
    start(null);
    takeSite(site);
  });
  if (state.draft) showDraft();
}
