// A file of data: its grid, and beside it the filter, the computed columns or one column's settings.

import { chooseAnalysis } from "./chooser.js";
import { columnPanel } from "./column.js";
import { button, fill, formatted, h, iconButton, menu, problemBox, setup, t } from "./dom.js";
import { Form } from "./form.js";
import { grid } from "./grid.js";
import { reshapeDialog } from "./reshape.js";
import { edit, follow, store, view } from "./server.js";

export function dataView(name, leaving) {
  const file = () => store.study.files.find((one) => one.name === name);
  const size = h("span.hint");
  const notices = h("div.notices");
  const place = h("div.place", {}, h("p.empty", {}, t("reading")));
  const side = h("aside.form");
  const position = {};
  let table, opened;

  const fields = setup.catalogue.fileFields;
  const preparing = fields.filter(({ kind }) => kind === "condition" || kind === "definitions");
  const sections = [
    { fields: preparing },
    {
      title: t("howToRead"),
      folded: true,
      fields: fields.filter((field) => !preparing.includes(field)),
    },
  ];
  const form = new Form(
    { sections, shapesTable: fields.map((field) => field.name) },
    file().values,
    async (field) => {
      const { problem } = await edit("set_data", {
        file: name,
        field: field.name,
        value: form.values[field.name],
      });
      if (problem?.outdated || leaving.aborted) return;
      if (!form.show(problem && { ...problem, fields: [] }, field.name) && problem)
        fill(notices, problemBox(problem));
      if (!problem) load();
    },
  );

  function openColumn(column) {
    opened = column.name;
    drawSide();
    (side.querySelector("input:checked") ?? side.querySelector("button")).focus();
  }

  function closeColumn() {
    opened = null;
    drawSide();
    place.firstChild.focus();
  }

  function drawSide() {
    const column = table?.columns.find((one) => one.name === opened);
    const settings = file().columns[opened] ?? {};
    const focused = side.contains(document.activeElement) && document.activeElement.dataset.key;
    if (!column && side.contains(form.element)) return;
    fill(
      side,
      column
        ? columnPanel(name, column, settings, load, closeColumn)
        : [h("h2", {}, t("forAllAnalyses")), form.element, h("p.hint", {}, t("columnHint"))],
    );
    if (focused) side.querySelector(`[data-key="${CSS.escape(focused)}"]`)?.focus();
  }

  async function load() {
    const { key } = file();
    const found = await view("table", { file: name });
    if (leaving.aborted || key !== file().key) return;
    reshape.disabled = Boolean(found.problem);
    const onFix = (fix) => form.fix(fix);
    if (found.problem) {
      table = null;
      form.element.querySelector("details").open = true;
      fill(
        place,
        h(
          "div.question",
          {},
          h("h2", {}, t("cannotRead")),
          problemBox(found.problem, onFix, "notice"),
        ),
      );
      fill(notices);
      size.textContent = "";
    } else {
      table = { ...found, source: { file: name } };
      fill(place, grid(table, { onColumn: openColumn, position }));
      fill(
        notices,
        found.notices.map((notice) => problemBox(notice, onFix, "notice")),
      );
      size.textContent = t("size", {
        rows: formatted(found.rows),
        columns: formatted(found.columns.length),
      });
      form.setColumns(found.columns);
    }
    drawSide();
  }

  const reshapes = () => [
    [t("toLong"), () => reshapeDialog(name, table.columns, "long")],
    [t("toWide"), () => reshapeDialog(name, table.columns, "wide")],
  ];
  const reshape = button(t("wideOrLong"), menu(reshapes), {
    "aria-haspopup": "menu",
    disabled: true,
  });
  const actions = () => [
    [t("resetFile"), () => follow(edit("reset_file", { file: name }))],
    [t("removeFile"), () => follow(edit("remove_file", { file: name }))],
  ];
  drawSide();
  load();
  return h(
    "div.data",
    {},
    h(
      "header",
      {},
      h("h1", {}, name.split("/").at(-1)),
      size,
      h("span.space"),
      reshape,
      button(t("analyse"), () => chooseAnalysis(), { kind: "primary", symbol: "curve" }),
      iconButton("more", t("actions"), menu(actions), { "aria-haspopup": "menu" }),
    ),
    notices,
    place,
    h("div.side", {}, side),
  );
}
