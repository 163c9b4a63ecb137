// Building elements and talking to the server. Names only ever become text nodes, never markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function shape(tag, attributes = {}, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/** A list's row: a title with a detail under it, and a button for each action. */
export function row(title, detail, actions = {}) {
  const text = element("span", {}, title, element("small", {}, detail));
  const buttons = Object.entries(actions).map(([label, onclick]) =>
    element("button", { type: "button", onclick }, label));
  return element("li", {}, text, ...buttons);
}

export function showLines(list, lines) {
  const pair = ([label, text]) => [element("dt", {}, label), element("dd", {}, text)];
  list.replaceChildren(...Object.entries(lines).flatMap(pair));
}

/** Show a problem as a sentence, or hide the place for it if there is none. */
export function alertIn(place, text) {
  place.hidden = !text;
  place.textContent = text ? `${text.replace(/\.$/, "")}.` : "";
}

export function address(path, query) {
  const known = Object.entries(query).filter(([, value]) => value !== null);
  return `${path}?${new URLSearchParams(known)}`;
}

/** GET, or POST if there is a body. A refusal is thrown with the server's own words. */
export async function ask(path, body) {
  const payload = body instanceof FormData ? body : JSON.stringify(body);
  const response = await fetch(path, body === undefined ? {} : { method: "POST", body: payload })
    .catch(() => {
      throw new Error("the server does not answer");
    });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** Run an action, and show why if it fails. */
export async function attempt(what, action) {
  alertIn(byId("message"), "");
  try {
    await action();
  } catch (error) {
    alertIn(byId("message"), `Could not ${what}: ${error.message}`);
  }
}
