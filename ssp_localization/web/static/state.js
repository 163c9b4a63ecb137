// What the page shows now. Whoever changes it calls `redraw` or `announce`.

export const state = {
  site: null, // as the server describes it
  floor: null, // the number of the floor that is shown; null on a map without floors
  tab: "robots",
  robots: [], // live, or those of a recorded drive at the slider's time
  routes: [], // the whole tracks of that drive
  weakPlaces: [],
  draft: null, // the plan, room or point that is being edited
};

const events = new EventTarget();

/** The events are "site", when the site or the floor has changed, and "draw". */
export const on = (name, listener) => events.addEventListener(name, listener);
export const announce = (name) => events.dispatchEvent(new Event(name));

let isDrawPending = false;

export function redraw() {
  if (isDrawPending) return;
  isDrawPending = true;
  requestAnimationFrame(() => {
    isDrawPending = false;
    if (state.site) announce("draw");
  });
}

export const currentFloor = () => state.site.floors.find(({ floor }) => floor === state.floor);
export const isOnFloor = (thing) => (thing.floor ?? null) === state.floor;

export function showFloor(floor) {
  const floors = state.site.floors.map((each) => each.floor);
  state.floor = floors.includes(floor) ? floor : floors[0];
  announce("site");
  redraw();
}

export function takeSite(site) {
  state.site = site;
  showFloor(state.floor);
}
