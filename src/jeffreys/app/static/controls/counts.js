// A table of counts, with a box for each cell.

import { button, h, refill, t } from "../dom.js";
import { numberInput } from "./basic.js";

export function counts(field, own) {
  const rows = Array.isArray(own.get())
    ? structuredClone(own.get())
    : [
        ["", ""],
        ["", ""],
      ];
  const element = h("div.counts", { role: "group", ...own.named });
  const save = () => own.set(rows.flat().some(Boolean) ? structuredClone(rows) : undefined);

  function draw() {
    const cell = (row, i) => (value, j) => {
      function onValue(typed) {
        row[j] = typed;
        save();
      }
      return numberInput(value, onValue, {
        "aria-label": t("cell", { row: i + 1, column: j + 1 }),
      });
    };
    const resized = (change) => () => {
      change();
      draw();
      save();
    };
    const resize = (key, change, disabled) =>
      button(t(key), resized(change), {
        kind: "quiet",
        disabled,
        "data-key": key,
      });
    refill(
      element,
      rows.map((row, i) => h("div", {}, row.map(cell(row, i)))),
      h(
        "p.buttons",
        {},
        resize("addRow", () => rows.push(rows[0].map(() => ""))),
        resize("dropRow", () => rows.pop(), rows.length <= 2),
        resize("addColumn", () => rows.forEach((row) => row.push(""))),
        resize("dropColumn", () => rows.forEach((row) => row.pop()), rows[0].length <= 2),
      ),
    );
  }
  draw();
  return { element };
}
