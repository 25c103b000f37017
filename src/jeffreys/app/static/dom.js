// Building elements. Strings always become text; only `html`, which the server escaped, is markup.

export const setup = JSON.parse(document.getElementById("setup").textContent);
export const language = document.documentElement.lang;

export function t(key, values = {}) {
  return setup.words[key].replace(/\{(\w+)\}/g, (_, name) => values[name]);
}

/** h("button.primary", {onclick}, "Save") */
export function h(name, attributes = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = tag.startsWith("svg:")
    ? document.createElementNS("http://www.w3.org/2000/svg", tag.slice(4))
    : document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  fill(element, children);
  for (const [key, value] of Object.entries(attributes)) {
    if (value === undefined || value === null) continue;
    if (key === "html") element.innerHTML = value;
    else if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (key === "value" || (typeof value === "boolean" && !key.includes("-")))
      element[key] = value;
    else element.setAttribute(key, value);
  }
  return element;
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

/** Like `fill`, but the focus stays on the element with the same `data-key`. */
export function refill(element, ...children) {
  const key = element.contains(document.activeElement) && document.activeElement.dataset.key;
  fill(element, children);
  if (key) element.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus();
}

let lastId = 0;
export const newId = () => `id-${++lastId}`;
export const plain = (html) => h("span", { html }).textContent;
export const formatted = (number, digits) =>
  number.toLocaleString(language, digits && { maximumSignificantDigits: digits }).replace("-", "−");

const ICONS = {
  undo: "M8 5 4 9l4 4M4 9h8a4 4 0 0 1 0 8H9",
  redo: "m12 5 4 4-4 4m4-4H8a4 4 0 0 0 0 8h3",
  plus: "M10 4v12M4 10h12",
  close: "m5.5 5.5 9 9m0-9-9 9",
  up: "m5 12 5-5 5 5",
  down: "m5 8 5 5 5-5",
  more: "M4.5 10h.1M10 10h.1m5.4 0h.1",
  copy: "M7 7h9v10H7zM4 13V3h9",
  save: "M10 3v10m-4-4 4 4 4-4M4 17h12",
  table: "M3 4h14v12H3zM3 8h14M8 4v12",
  folder: "M3 5h5l2 2h7v9H3z",
  file: "M5 3h7l3 3v11H5zM8 10h4m-4 3h4",
  curve: "M2 16c5 0 5-11 8-11s3 11 8 11",
  note: "m4 16 1-4 8-8 3 3-8 8zM11.5 5.5l3 3",
  widen: "M2 10h16M6 6l-4 4 4 4m8-8 4 4-4 4",
  filter: "M3 4h14l-5.5 7v5l-3-1.5V11z",
  numbers: "M2 7h16v6H2zM6 7v3m4-3v3m4-3v3",
  labels: "M4 4h5v5H4zM14 9a2.5 2.5 0 1 0-.1 0M10 11.5l3 5H7z",
  ordinal: "M3 16v-4h4v4m1-0V8h4v8m1 0V4h4v12M2 16h16",
};

export function icon(name) {
  const attributes = { viewBox: "0 0 20 20", "aria-hidden": "true", "data-icon": name };
  return h("svg:svg.icon", attributes, h("svg:path", { d: ICONS[name] }));
}

export function button(label, onclick, { kind = "plain", symbol, ...attributes } = {}) {
  return h(
    `button.${kind}`,
    { type: "button", onclick, ...attributes },
    symbol && icon(symbol),
    label,
  );
}

export function iconButton(symbol, label, onclick, attributes = {}) {
  return button("", onclick, {
    kind: "quiet",
    symbol,
    title: label,
    "aria-label": label,
    ...attributes,
  });
}

/** `options` are [value, label] pairs, or ready elements. */
export function select(options, attributes) {
  const items = options.map((one) =>
    Array.isArray(one) ? h("option", { value: one[0] }, one[1]) : one,
  );
  return h("select", attributes, items);
}

export function labelled(label, control) {
  control.id ||= newId();
  return h("div.row", {}, h("label", { for: control.id }, label), control);
}

/** A click handler that opens a menu of [label, action] pairs under its button. */
export function menu(items) {
  return ({ currentTarget: opener }) => {
    const list = h("div.menu", { popover: "auto", role: "menu", onkeydown: walk });
    const choose = (action) => () => {
      list.hidePopover();
      opener.focus();
      action();
    };
    fill(
      list,
      items()
        .filter(Boolean)
        .map(([label, action]) => button(label, choose(action), { role: "menuitem" })),
    );
    list.addEventListener("toggle", (event) => event.newState === "closed" && list.remove());
    document.body.append(list);
    list.showPopover();
    const { right, top, bottom } = opener.getBoundingClientRect();
    const fits = bottom + list.offsetHeight < innerHeight;
    list.style.left = `${Math.max(right - list.offsetWidth, 8)}px`;
    list.style.top = `${fits ? bottom + 4 : top - list.offsetHeight - 4}px`;
    list.firstChild.focus();
  };
}

/** The arrow keys move among the buttons of a menu or a row of tabs. */
export function walk(event) {
  const step = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1 }[event.key];
  if (!step) return;
  const buttons = [...event.currentTarget.querySelectorAll("button")];
  buttons.at((buttons.indexOf(event.target) + step) % buttons.length).focus();
  event.preventDefault();
}

export function dialog(title, kind, ...content) {
  const id = newId();
  const close = iconButton("close", t("close"), () => box.close());
  const box = h(
    `dialog.${kind}`,
    { "aria-labelledby": id, onclose: () => box.remove() },
    h("header", {}, h("h2", { id }, title), close),
    content,
  );
  document.body.append(box);
  box.showModal();
  return box;
}

let toastTimer;

/** A short message. One with an `action`, a [label, function] pair, has a button for it. */
export function toast(text, { seconds = 3, action } = {}) {
  const box = document.getElementById("toast");
  function run() {
    fill(box);
    action[1]();
  }
  fill(box, h("p", {}, text, action && button(action[0], run)));
  clearTimeout(toastTimer);
  if (seconds < Infinity) toastTimer = setTimeout(() => fill(box), 1000 * seconds);
  const shown = box.firstChild;
  return () => shown.remove();
}

/** An error or a notice, with a button for each answer that it offers. */
export function problemBox(problem, onFix, kind = problem.fixes.length ? "notice" : "problem") {
  const fixes = problem.fixes.map((fix) => button(fix.caption, () => onFix(fix)));
  return h(
    `div.${kind}`,
    { role: kind === "problem" ? "alert" : "status" },
    h("p", {}, problem.text),
    fixes,
  );
}

/** The value that a field takes when one of those buttons is pressed. */
export const fixed = (fix, old) =>
  fix.adds ? [...new Set([...(old ?? []), ...fix.value])] : fix.value;
