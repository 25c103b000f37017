// The frame of the page: the bar, the study's outline, and the view that the address names.

import { analysisView } from "./analysis.js";
import { chooseAnalysis } from "./chooser.js";
import { dataView } from "./data.js";
import { button, fill, h, icon, iconButton, language, menu, refill, t } from "./dom.js";
import { acceptDrops, fileActions } from "./files.js";
import { edit, follow, load, store } from "./server.js";
import { startView } from "./start.js";
import { analysisActions, detailOf, exportActions, move, studyView } from "./study.js";

const [bar, outline, main] = ["bar", "outline", "main"].map((id) => document.getElementById(id));
let place = "";
let leaving = new AbortController();

/** The place in the address if the study has it, or else the nearest that it has. */
function placeOf(study) {
  const wanted = decodeURI(location.hash.slice(1));
  if (!study || wanted === "start") return "start";
  const [, kind, name] = wanted.match(/^([^/]*)\/?(.*)$/s);
  if (wanted === "notes" || (kind === "data" && study.files.some((file) => file.name === name)))
    return wanted;
  const index = kind === "analysis" ? Math.min(+name || 0, study.analyses.length - 1) : 0;
  if (study.analyses[index]) return `analysis/${index}`;
  return study.files.length ? `data/${study.files[0].name}` : "notes";
}

function draw() {
  leaving.abort();
  leaving = new AbortController();
  place = placeOf(store.study);
  history.replaceState(null, "", `#${encodeURI(place)}`);
  const [, kind, name] = place.match(/^([^/]*)\/?(.*)$/s);
  const views = { start: startView, notes: studyView, data: dataView, analysis: analysisView };
  document.body.dataset.view = kind;
  fill(main, views[kind](kind === "analysis" ? +name : name, leaving.signal));
  drawFrame();
}

function drawFrame() {
  const { study } = store;
  const open = place !== "start" && study;
  const title = study && (study.title || study.name);
  document.title = open ? `${title} – jeffreys` : "jeffreys";
  const status = store.lost ? "notSaved" : store.pending ? "saving" : study?.saved && "saved";
  const other = language === "de" ? ["en", "English"] : ["de", "Deutsch"];
  update(
    bar,
    h(
      "a.brand",
      { href: "#start", title: t("startPage") },
      h("img", { src: "static/icon.svg", alt: "" }),
      "jeffreys",
    ),
    open && h("span.study", { title: study.path }, title),
    open && status && h("span.status", { "data-status": status, title: study.path }, t(status)),
    h("span.space"),
    open && [
      iconButton("undo", t("undo"), () => step("undo"), {
        disabled: !study.canUndo,
        "data-key": "undo",
      }),
      iconButton("redo", t("redo"), () => step("redo"), {
        disabled: !study.canRedo,
        "data-key": "redo",
      }),
      button(t("export"), menu(exportActions), {
        kind: "primary",
        symbol: "save",
        disabled: !study.analyses.length,
        "aria-haspopup": "menu",
        "data-key": "export",
      }),
    ],
    h("a.language", { href: `?lang=${other[0]}${location.hash}`, lang: other[0] }, other[1]),
  );
  update(outline, open && outlineOf(study));
}

/** Only where something differs, since a button that is replaced between press and release is lost. */
function update(element, ...children) {
  const fresh = fill(h("div"), children);
  const old = [...element.children];
  if (old.length !== fresh.children.length) return refill(element, [...fresh.children]);
  const key = element.contains(document.activeElement) && document.activeElement.dataset.key;
  [...fresh.children].forEach(
    (child, index) => child.isEqualNode(old[index]) || old[index].replaceWith(child),
  );
  if (key) element.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus();
}

function outlineOf(study) {
  const link = (to, ...content) =>
    h(
      "a",
      { href: `#${encodeURI(to)}`, "aria-current": to === place ? "page" : null, "data-key": to },
      content,
    );
  const words = (name, detail) => h("span", {}, h("b", {}, name), detail && h("small", {}, detail));
  const analyses = study.analyses.map((analysis, index) =>
    h(
      "li",
      {
        ondragstart: (event) => event.dataTransfer.setData("text/x-analysis", index),
        ondragover: (event) =>
          event.dataTransfer.types.includes("text/x-analysis") && event.preventDefault(),
        ondrop(event) {
          event.preventDefault();
          if (!event.dataTransfer.types.includes("text/x-analysis")) return;
          move(+event.dataTransfer.getData("text/x-analysis"), index);
        },
      },
      link(
        `analysis/${index}`,
        h("i", {}, `${index + 1}`),
        words(analysis.title || analysis.name, detailOf(analysis)),
      ),
      iconButton(
        "more",
        t("actionsFor", { number: index + 1 }),
        menu(() => analysisActions(index)),
        {
          "aria-haspopup": "menu",
          "data-key": `actions-${index}`,
        },
      ),
    ),
  );
  return [
    h("ul", {}, h("li", {}, link("notes", icon("note"), words(t("titleAndNotes"))))),
    h(
      "h2",
      {},
      t("data"),
      iconButton(
        "plus",
        t("addData"),
        menu(() => fileActions(true)),
        { "aria-haspopup": "menu" },
      ),
    ),
    h(
      "ul",
      {},
      study.files.map(({ name }) =>
        h("li", {}, link(`data/${name}`, icon("table"), words(name.split("/").at(-1)))),
      ),
    ),
    h("h2", {}, t("analyses")),
    h("ol", {}, analyses),
    button(t("newAnalysis"), () => chooseAnalysis(), {
      kind: "primary",
      symbol: "plus",
      "data-key": "new",
    }),
  ];
}

const step = (name) => follow(edit(name));

addEventListener("keydown", (event) => {
  const typing = event.target.matches("textarea, input[type=text], input[type=search]");
  if (
    place === "start" ||
    typing ||
    !(event.ctrlKey || event.metaKey) ||
    document.querySelector("dialog")
  )
    return;
  const key = event.key.toLowerCase();
  if (key !== "z" && key !== "y") return;
  event.preventDefault();
  step(key === "z" && !event.shiftKey ? "undo" : "redo");
});
addEventListener("hashchange", draw);
store.addEventListener("reset", draw);
store.addEventListener("change", drawFrame);
acceptDrops(() => place !== "start");
load();
