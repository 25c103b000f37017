// A row filter and computed columns, typed or put together by picking. Enter applies them.

import { button, fill, h, iconButton, refill, select, t } from "../dom.js";
import { expressionInput, textInput } from "./basic.js";
import { shownExpression, storedExpression, storedNumber } from "./notation.js";
import { columnOptions } from "./picking.js";

const WORDS = /^(and|or|not|in|if|true|false|na|pi|inf)$/i;
const RELATIONS = { "==": "=", "!=": "≠", "<": "<", "<=": "≤", ">": ">", ">=": "≥" };
const FUNCTIONS = [
  "log(x)",
  "sqrt(x)",
  "exp(x)",
  "abs(x)",
  "z(x)",
  "center(x)",
  "round(x, 1)",
  "mean(x, …)",
  "sum(x, …)",
  "if(x > 0, 'a', 'b')",
  "factor(x)",
];

/** A column's name as expressions and formulas spell it. */
export const quoted = (name) =>
  /^[\p{L}_][\p{L}\d_]*$/u.test(name) && !WORDS.test(name)
    ? name
    : `\`${name.replaceAll("`", "``")}\``;

export function condition(field, own, form) {
  const input = expressionInput(own.get() ?? "", own.set, {
    lazy: true,
    placeholder: t("conditionExample"),
    ...own.named,
  });
  const columns = select([], { "aria-label": t("column"), onchange: draw });
  const rest = h("span.line");
  let before;

  function draw() {
    const column = form.columns.find(({ name }) => name === columns.value);
    if (!column) return fill(rest);
    const labels = column.type !== "numbers";
    const signs = Object.entries(RELATIONS).slice(0, column.type === "labels" ? 2 : 6);
    const relation = select([...signs, ["present", t("isPresent")]], {
      "aria-label": t("relation"),
      onchange: () => (value.hidden = relation.value === "present"),
    });
    const listed = labels && column.levels.length === column.levelCount;
    const named = { "aria-label": t("value") };
    const value = listed
      ? select(
          column.levels.map((one) => [one, one]),
          named,
        )
      : textInput({ ...named, onkeydown: ({ key }) => key === "Enter" && add() });

    function add() {
      if (!value.hidden && !value.value.trim()) return value.focus();
      const name = quoted(column.name);
      const literal = labels ? `'${value.value.replaceAll("'", "''")}'` : storedNumber(value.value);
      const part = value.hidden ? `not missing(${name})` : `${name} ${relation.value} ${literal}`;
      const old = storedExpression(input.value.trim());
      const whole = old ? `${/\bor\b|\|/i.test(old) ? `(${old})` : old} and ${part}` : part;
      input.value = shownExpression(whole);
      columns.value = "";
      draw();
      columns.focus();
      own.set(whole);
    }
    fill(rest, relation, value, button(t("keepThese"), add));
  }

  function update() {
    if (before === form.columns) return;
    before = form.columns;
    fill(columns, h("option", { value: "" }, t("pickCondition")), columnOptions(form.columns));
    draw();
  }
  const clear = iconButton("close", t("clearFilter"), () => own.set((input.value = "")));
  return {
    element: h(
      "div.expression",
      {},
      h("div.line", {}, input, clear),
      h("div.line.wrap", {}, columns, rest),
    ),
    update,
  };
}

export function definitions(field, own, form) {
  const rows = [own.get() ?? []]
    .flat()
    .map((text) => text.match(/^\s*(`(?:[^`]|``)*`|[^=]*?)\s*=\s*(.*)$/s)?.slice(1) ?? ["", text]);
  const element = h("div.expression", { role: "group", ...own.named });
  // Definitions that shape the table are in its columns. Others, such as losses, are not.
  const ofColumns = form.description.shapesTable.includes(field.name);
  const spelt = (name) => (name.startsWith("`") ? name : quoted(name));
  const save = () =>
    own.set(
      rows.filter((row) => row.every(Boolean)).map(([name, value]) => `${spelt(name)} = ${value}`),
    );

  function row(parts, index) {
    const box = (side, label) => {
      const onValue = (value) => {
        parts[side] = value;
        save();
      };
      return expressionInput(parts[side], onValue, {
        lazy: true,
        placeholder: label,
        "aria-label": label,
        "data-key": `${side}-${index}`,
      });
    };
    const value = box(1, t("expression"));
    const remove = iconButton("close", t("remove"), () => {
      rows.splice(index, 1);
      draw();
      save();
      element.lastChild.focus();
    });
    return h(
      "div.definition",
      {},
      box(0, t("name")),
      "=",
      value,
      ofColumns && inserter(value),
      remove,
    );
  }

  /** It puts a column or a function at the cursor, and selects the function's argument. */
  function inserter(input) {
    const fillList = () =>
      fill(
        list,
        h("option", { value: "" }, "ƒ"),
        columnOptions(form.columns),
        h(
          "optgroup",
          { label: t("functions") },
          FUNCTIONS.map((one) => h("option", { value: `\n${one}` }, one)),
        ),
      );
    function onchange() {
      const { selectionStart: start, selectionEnd: end } = input;
      const call = list.value.startsWith("\n") && list.value.slice(1).replace("…", "");
      const inside = input.value.slice(start, end);
      input.setRangeText(
        call ? call.replace("(x", () => `(${inside}`) : quoted(list.value),
        start,
        end,
        "end",
      );
      list.value = "";
      input.focus();
      if (call && !inside)
        input.selectionStart = input.selectionEnd = start + call.indexOf("(") + 1;
      else input.dispatchEvent(new Event("change"));
    }
    const list = select([], {
      "aria-label": t("insert"),
      title: t("insert"),
      onfocus: fillList,
      onchange,
    });
    return fillList();
  }

  function draw() {
    function add() {
      rows.push(["", ""]);
      draw();
      element.querySelector(`[data-key="0-${rows.length - 1}"]`).focus();
    }
    refill(
      element,
      !ofColumns && h("p.help", { html: field.help }),
      rows.map(row),
      button(t("add"), add, { kind: "quiet", symbol: "plus" }),
    );
  }
  draw();
  return { element };
}
