// Starting the page, and keeping it in step with the server.

import { alertIn, ask, byId } from "./dom.js";
import "./quality.js";
import { takeNews } from "./robots.js";
import "./setup.js";
import { currentFloor, on, redraw, showFloor, state, takeSite } from "./state.js";

const RETRY = 1000; // ms before connecting again
const SILENCE = 10000; // ms without a message that mean a dead connection; one comes each second

let listedFor = null;

on("site", showSite);
byId("floor").onchange = () => showFloor(Number(byId("floor").value));
byId("layers").onsubmit = (event) => event.preventDefault();
for (const button of byId("tabs").children) button.onclick = () => showTab(button.dataset.tab);
showTab("robots");
connect();

function showTab(name) {
  state.tab = name;
  document.querySelector("aside").scrollTop = 0;
  alertIn(byId("message"), "");
  for (const button of byId("tabs").children) {
    button.setAttribute("aria-current", button.dataset.tab === name);
    byId(`tab-${button.dataset.tab}`).hidden = button.dataset.tab !== name;
  }
  redraw();
}

function showSite() {
  const { title, floors, bssids, mapVersion, problem } = state.site;
  document.title = byId("title").textContent = title;
  const planProblem = currentFloor().plan?.problem;
  alertIn(byId("problem"), problem
    ? `The page shows the last version that it could read: ${problem}`
    : planProblem && `The floor plan is not shown: ${planProblem}`);
  byId("floor").hidden = state.floor === null;
  byId("floor").replaceChildren(...floors.map(({ floor }) =>
    new Option(`Floor ${floor}`, floor, false, floor === state.floor)));
  if (listedFor === mapVersion) return;
  listedFor = mapVersion;
  const list = byId("layers").elements.bssid;
  const chosen = list.value;
  list.replaceChildren(...bssids.map((bssid) => new Option(bssid, bssid, false, bssid === chosen)));
  list.disabled = document.querySelector("[value=level]").disabled = !bssids.length;
}

function showConnection(isConnected) {
  byId("connection").textContent = isConnected ? "Connected" : "No connection";
  byId("connection").classList.toggle("lost", !isConnected);
}

async function loadSite() {
  takeSite(await ask("site"));
}

async function connect() {
  try {
    await loadSite();
    await listen();
  } catch (error) {
    if (!state.site) alertIn(byId("problem"), `Could not open the site: ${error.message}`);
  }
  showConnection(false);
  setTimeout(connect, RETRY);
}

/** Take the server's news until the connection ends. */
function listen() {
  const socket = new WebSocket(new URL("live", location.href).href.replace(/^http/, "ws"));
  let loading = null;
  let watchdog;
  return new Promise((end) => {
    const expectMessage = () => {
      clearTimeout(watchdog);
      watchdog = setTimeout(end, SILENCE);
    };
    expectMessage();
    socket.onclose = end;
    socket.onmessage = ({ data }) => {
      const news = JSON.parse(data);
      expectMessage();
      showConnection(true);
      takeNews(news);
      if (news.version === state.site.version) return;
      loading ??= loadSite().catch(end).finally(() => {
        loading = null;
      });
    };
  }).finally(() => socket.close());
}
