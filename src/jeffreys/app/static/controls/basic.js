// Ticks, choices, numbers and text.

import { fill, h, select, t } from "../dom.js";
import { shownExpression, shownNumber, storedExpression, storedNumber } from "./notation.js";

export const brief = (stored) =>
  /^-?\d*\.\d{6,}$/.test(stored) ? `${+(+stored).toPrecision(4)}` : stored;

export const textInput = (attributes) =>
  h("input", { type: "text", autocomplete: "off", spellcheck: "false", ...attributes });

/** A box for an expression. `onValue` is called at each key, or with `lazy` once it is left. */
export function expressionInput(value, onValue, { lazy = false, ...attributes }) {
  const input = textInput({ value: shownExpression(value), class: "code", ...attributes });
  const apply = () => onValue(storedExpression(input.value.trim()));
  input.addEventListener(lazy ? "change" : "input", apply);
  // Until then, its colour says that the result does not yet follow it.
  for (const name of lazy ? ["input", "change", "blur"] : []) {
    input.addEventListener(name, () => input.toggleAttribute("data-unapplied", name === "input"));
  }
  return input;
}

export function flag(field, own) {
  const onchange = ({ target }) =>
    own.set(target.checked === Boolean(field.default) ? undefined : target.checked);
  return {
    element: h("input", {
      type: "checkbox",
      checked: Boolean(own.get() ?? field.default),
      onchange,
      ...own.named,
    }),
  };
}

export function choice(field, own) {
  const value = own.get() ?? field.default ?? "";
  const onchange = ({ target }) =>
    own.set(target.value === field.default ? undefined : target.value);
  const length = field.choices.map(([, label]) => label).join("").length;
  if (!field.default || field.choices.length > 3 || length > 27) {
    const unset = field.unset ?? t(field.required ? "choose" : "automatic");
    const none = field.default ? [] : [["", unset]];
    return { element: select([...none, ...field.choices], { value, onchange, ...own.named }) };
  }
  const radio = ([one, label]) =>
    h(
      "label",
      {},
      h("input", {
        type: "radio",
        name: own.named.id,
        value: one,
        checked: one === value,
        onchange,
      }),
      label,
    );
  return {
    element: h("div.segments", { role: "radiogroup", ...own.named }, field.choices.map(radio)),
  };
}

/** The arrow keys step the number's last digit. */
export function numberInput(value, onValue, attributes) {
  function onkeydown(event) {
    const sign = { ArrowUp: 1, ArrowDown: -1 }[event.key];
    const old = storedNumber(input.value || input.placeholder);
    if (!sign || !/^-?\d+(\.\d{1,15})?$/.test(old)) return;
    event.preventDefault();
    const decimals = old.split(".")[1]?.length ?? 0;
    input.value = shownNumber((+old + sign * 10 ** -decimals).toFixed(decimals));
    onValue(storedNumber(input.value));
  }
  const input = textInput({
    value: shownNumber(value),
    oninput: () => onValue(storedNumber(input.value)),
    onkeydown,
    ...attributes,
  });
  return input;
}

export function number(field, own, form) {
  if (field.orColumn && form.values.file) return text(field, own, form);
  let placeholder = "";
  if (field.default) placeholder = shownNumber(brief(field.default));
  else if (field.kind === "numbers") placeholder = t("severalNumbers");
  else if (field.ofModel && !field.required) placeholder = t("automatic");
  return { element: numberInput(own.get() ?? "", own.set, { placeholder, ...own.named }) };
}

/** Where there is something to pick, it is a list. A field that may name a column suggests those. */
export function text(field, own, form) {
  const element = h("div.control");
  const list = `${own.named.id}-list`;
  let before;
  function update() {
    const offered = field.among
      ? form.candidates(field)
      : field.orColumn
        ? form.columns.map((one) => one.name)
        : [];
    if (before === JSON.stringify(offered) || element.querySelector("input:focus")) return;
    before = JSON.stringify(offered);
    const value = own.get() ?? "";
    if (field.among && offered.length) {
      const options = [...new Set(["", ...offered, value])].map((one) => [one, one || "–"]);
      return fill(
        element,
        select(options, { value, onchange: ({ target }) => own.set(target.value), ...own.named }),
      );
    }
    const attributes = { placeholder: field.default, ...own.named };
    const isName =
      field.among || field.listsLevels || form.description.shapesTable.includes(field.name);
    if (!field.orColumn && !isName)
      return fill(element, expressionInput(value, own.set, attributes));
    const isNumber = (text) => field.orColumn && !offered.includes(text);
    fill(
      element,
      textInput({
        value: isNumber(value) ? shownNumber(value) : value,
        oninput: ({ target: { value: typed } }) =>
          own.set(isNumber(typed) ? storedNumber(typed) : typed),
        list: offered.length ? list : null,
        ...attributes,
      }),
      h(
        "datalist",
        { id: list },
        offered.map((one) => h("option", { value: one })),
      ),
    );
  }
  return { element, update };
}
