// From wide form to long, or back. The result is a new file in the study.

import { textInput } from "./controls/basic.js";
import { chips, columnOptions } from "./controls/picking.js";
import { button, dialog, fill, h, labelled, newId, problemBox, select, t } from "./dom.js";
import { edit, follow } from "./server.js";

export function reshapeDialog(file, columns, to) {
  const chosen = { wide: [], subject: [], factors: to === "long" ? [t("conditionName")] : [] };
  const numbers = columns.filter(({ type }) => type === "numbers");
  const refusal = h("div");

  function picker(key, label, among) {
    const id = newId();
    function set(names) {
      chosen[key] = names;
      control.update();
    }
    const offered = (names) =>
      among && columnOptions(among.filter(({ name }) => !names.includes(name)));
    const control = chips({ named: { id }, get: () => chosen[key], set }, offered);
    control.update();
    return h("div.row", {}, h("label", { for: id }, label), control.element);
  }

  const value =
    to === "long" ? textInput({ value: t("valueName") }) : select(columnOptions(numbers), {});
  const rows =
    to === "long"
      ? [
          picker("wide", t("columnsToStack"), numbers),
          picker("factors", t("newFactors")),
          labelled(t("newOutcome"), value),
        ]
      : [
          picker("subject", t("subject"), columns),
          picker("factors", t("factors"), columns),
          labelled(t("outcome"), value),
        ];

  async function apply() {
    const complete =
      value.value && chosen.factors.length && chosen[to === "long" ? "wide" : "subject"].length;
    const answer = complete
      ? await edit("reshape", { file, value: value.value, ...chosen })
      : { problem: { text: t("fillAll"), fixes: [] } };
    if (answer.problem && !answer.problem.outdated)
      return fill(refusal, problemBox(answer.problem));
    box.close();
    follow(answer);
  }
  const box = dialog(
    t(to === "long" ? "toLong" : "toWide"),
    "reshape",
    h("p.hint", {}, t(to === "long" ? "toLongHint" : "toWideHint"), " ", t("reshapeHint")),
    rows,
    refusal,
    h("p.buttons", {}, button(t("makeTable"), apply, { kind: "primary" })),
  );
}
