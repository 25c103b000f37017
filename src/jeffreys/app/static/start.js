// The first page: open data, reopen a study, type in statistics, or try a lesson or an example.

import { chooseAnalysis } from "./chooser.js";
import { button, fill, h, icon, language, setup, t } from "./dom.js";
import { browse, openPath, pickFile } from "./files.js";
import { edit, follow, store, view } from "./server.js";

const example = (name) => () => follow(edit("add_example", { name, fresh: true }));

function drawing(name) {
  const dots = (count, marked, perRow, gap, left, top) =>
    Array.from({ length: count }, (_, i) =>
      h(`svg:circle.${marked(i) ? "marked" : "other"}`, {
        cx: left + gap * (i % perRow),
        cy: top + gap * Math.floor(i / perRow),
        r: 0.42 * gap,
      }),
    );
  const urn = () => [
    h("svg:path", {
      d: "M24 6h32M28 6c0 14-20 16-20 40 0 16 8 28 18 28h28c10 0 18-12 18-28 0-24-20-26-20-40",
    }),
    dots(6, (i) => i === 1, 3, 16, 24, 43),
  ];
  const content = name === "urn" ? urn() : dots(100, (i) => i < 57, 10, 7.6, 6, 6);
  return h(
    "svg:svg.drawing",
    { viewBox: "0 0 80 80", "aria-hidden": "true", "data-lesson": name },
    content,
  );
}

function recentStudies() {
  const list = h("div.recent");
  view("recent").then(({ studies = [] }) => {
    const when = (time) =>
      new Date(1000 * time).toLocaleString(language, { dateStyle: "medium", timeStyle: "short" });
    const entry = ({ path, title, time }) => {
      const onclick = () =>
        path === store.study?.path ? (location.hash = "study") : openPath(path, false);
      return h(
        "button.quiet",
        { type: "button", title: path, onclick },
        icon("file"),
        h("b", {}, title),
        h("small", {}, when(time)),
      );
    };
    fill(list, studies.length ? studies.map(entry) : h("p.hint", {}, t("noStudies")));
  });
  return list;
}

export function startView() {
  const { lessons, analyses } = setup.catalogue;
  const card = (title, ...content) => h("section.card", {}, h("h2", {}, title), content);
  return h(
    "div.start",
    {},
    h("h1", {}, t("welcome")),
    h(
      "p.lead",
      {},
      t("welcomeMore"),
      " ",
      store.study &&
        h("a", { href: "#study" }, t("backTo", { name: store.study.title || store.study.name })),
    ),
    h(
      "div.cards",
      {},
      card(
        t("openData"),
        h(
          "div.target",
          {},
          h("p", {}, t("dropOr")),
          h(
            "p.buttons",
            {},
            button(t("chooseFile"), () => pickFile(false), { kind: "primary", symbol: "folder" }),
          ),
          h("p.hint", {}, t("formats")),
        ),
        h(
          "p.buttons",
          {},
          button(t("typeSummary"), () => chooseAnalysis({ fresh: true }), { symbol: "note" }),
          button(t("browse"), () => browse(false), { symbol: "folder" }),
        ),
      ),
      card(t("reopen"), recentStudies()),
    ),
    h("h2", {}, t("lessons")),
    h(
      "div.cards",
      {},
      lessons.map(({ name, title, story }) =>
        h(
          "button.card.lesson",
          { type: "button", onclick: example(name) },
          drawing(name),
          h("span", {}, h("b", {}, title), story),
        ),
      ),
    ),
    h("h2", {}, t("examples")),
    h(
      "p.buttons.examples",
      {},
      analyses.filter((one) => one.example).map((one) => button(one.title, example(one.command))),
    ),
  );
}
