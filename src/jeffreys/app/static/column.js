// One column's settings: its type, the order of its levels, and its codes for missing values.

import { chips } from "./controls/picking.js";
import { fill, formatted, h, icon, iconButton, newId, problemBox, t } from "./dom.js";
import { describe } from "./grid.js";
import { edit } from "./server.js";

export function columnPanel(file, column, settings, onSaved, onClose) {
  const refusal = h("div");
  const header = h(
    "header",
    {},
    h("h2", {}, column.name),
    iconButton("close", t("close"), onClose),
  );
  const summary = h("p.hint", {}, describe(column).join(", "));
  const onkeydown = (event) => event.key === "Escape" && onClose();
  if (column.computed)
    return h("div.column", { onkeydown }, header, summary, h("p", {}, t("computedHint")));
  // What was refused stays in mind, since a column may need missing codes before it can be numbers.
  let wanted = { ...settings };

  async function save(changes) {
    wanted = { ...wanted, ...changes };
    const { problem } = await edit("set_column", { file, column: column.name, ...wanted });
    if (!problem) return onSaved();
    if (!problem.outdated) fill(refusal, problemBox({ ...problem, fixes: [] }));
    codes.update();
  }

  const group = newId();
  const type = (value) => {
    const onchange = () => save({ type: value, ...(value === "numbers" && { levels: [] }) });
    const input = h("input", {
      type: "radio",
      name: group,
      checked: column.type === value,
      onchange,
      "data-key": value,
    });
    return h("label", {}, input, icon(value), t(value));
  };

  const levels = column.type === "numbers" ? [] : column.levels;
  const level = (name, index) => {
    const mover = (symbol, key, other) =>
      iconButton(
        symbol,
        t(key, { name }),
        () => save({ levels: levels.with(index, levels[other]).with(other, name) }),
        {
          disabled: !(other in levels),
          "data-key": `${symbol}-${name}`,
        },
      );
    const count = h("small", {}, formatted(column.counts[index]));
    return h(
      "li",
      {},
      h("span", {}, name),
      count,
      mover("up", "levelUp", index - 1),
      mover("down", "levelDown", index + 1),
    );
  };

  const id = newId();
  const set = (missing) =>
    save({ missing, levels: wanted.levels?.filter((name) => !missing.includes(name)) });
  const offered = (chosen) =>
    column.levels && column.levels.length === column.levelCount
      ? column.levels.filter((one) => !chosen.includes(one)).map((one) => [one, one])
      : null;
  const codes = chips({ named: { id }, get: () => wanted.missing, set }, offered, {
    typable: true,
  });
  codes.update();

  return h(
    "div.column",
    { onkeydown },
    header,
    summary,
    h("h3", { id: group }, t("type")),
    h(
      "div.segments",
      { role: "radiogroup", "aria-labelledby": group },
      ["numbers", "labels", "ordinal"].map(type),
    ),
    refusal,
    h("h3", {}, h("label", { for: id }, t("missingCodes"))),
    codes.element,
    levels.length && [h("h3", {}, t("levelOrder")), h("ol.levels", {}, levels.map(level))],
    levels.length &&
      levels.length < column.levelCount &&
      h("p.hint", {}, t("moreLevels", { count: formatted(column.levelCount - levels.length) })),
  );
}
