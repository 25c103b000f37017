// The study as a whole: its title and notes, the order of its analyses, and its export.

import { button, h, t, toast } from "./dom.js";
import { download, edit, follow, mergingEdit, store } from "./server.js";

const FORMATS = { ".docx": "Word", ".html": "HTML", ".tex": "LaTeX", ".md": "Markdown" };

export const exportActions = () =>
  Object.entries(FORMATS).map(([suffix, name]) => [
    `${name} (${suffix})`,
    () => download("document", { suffix }),
  ]);

export const detailOf = ({ title, name, columns }) =>
  [title && name, ...columns.flat()].filter(Boolean).join(", ");

const positions = () => store.study.analyses.map((_, index) => index);

export function move(from, to) {
  const order = positions();
  order.splice(to, 0, ...order.splice(from, 1));
  return follow(edit("rearrange", { order, place: `analysis/${from}` }), `analysis/${to}`);
}

async function remove(index) {
  const order = positions().filter((other) => other !== index);
  const place = `analysis/${index}`;
  if (await follow(edit("rearrange", { order, place }), place)) {
    toast(t("removed"), { seconds: 8, action: [t("undo"), () => follow(edit("undo"))] });
  }
}

export const analysisActions = (index) => [
  index > 0 && [t("moveUp"), () => move(index, index - 1)],
  index < store.study.analyses.length - 1 && [t("moveDown"), () => move(index, index + 1)],
  [t("duplicate"), () => follow(edit("copy_analysis", { index }))],
  [t("remove"), () => remove(index)],
];

/** A control for the "title" or the "notes" of an analysis, or without an index of the study. */
export function textControl(field, index, attributes) {
  const owner = index === undefined ? store.study : store.study.analyses[index];
  const save = mergingEdit("set_text", () => ({ index, field, text: control.value }));
  const oninput = async () => {
    const { problem } = await save();
    if (problem && !problem.outdated) toast(problem.text, { seconds: 10 });
  };
  const common = { value: owner[field], oninput, "aria-label": t(field), ...attributes };
  const control =
    field === "title" ? h("input.title", { type: "text", ...common }) : h("textarea.notes", common);
  return control;
}

export function studyView() {
  const { study } = store;
  return h(
    "div.sheet",
    {},
    textControl("title", undefined, { placeholder: t("studyTitle") }),
    textControl("notes", undefined, { placeholder: t("studyNotes"), rows: 8 }),
    h("h2", {}, t("export")),
    h("p", {}, t("exportHint")),
    h(
      "p.buttons",
      {},
      exportActions().map(([label, action]) =>
        button(label, action, { symbol: "save", disabled: !study.analyses.length }),
      ),
    ),
    h("h2", {}, t("studyFile")),
    h("p", {}, t("studyFileHint")),
    h("pre", {}, study.path),
  );
}
