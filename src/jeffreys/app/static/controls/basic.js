// Ticks, choices, numbers and text.

import { fill, h, language, select, t } from "../dom.js";

// A study has decimal points, so in German the two marks are swapped. A German "1.000" becomes
// "1,000", which the server refuses as ambiguous. Any other point is taken for a decimal point.
const THOUSANDS = /(?<![\d.,])[1-9]\d{0,2}(\.\d{3})+(?!\d)/;
const swapped = (text) => text.replace(/(?<=\d)[.,](?=\d)/g, (mark) => (mark === "." ? "," : "."));

export function withPoint(typed) {
  if (language !== "de") return typed.trim();
  return (THOUSANDS.test(typed) ? swapped(typed) : typed.replace(/(?<=\d),(?=\d)/g, ".")).trim();
}

export const shown = (stored) => (language === "de" ? swapped(stored) : stored);
export const brief = (stored) =>
  /^-?\d*\.\d{6,}$/.test(stored) ? `${+(+stored).toPrecision(4)}` : stored;

export const textInput = (attributes) =>
  h("input", { type: "text", autocomplete: "off", spellcheck: "false", ...attributes });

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
    const none = field.default ? [] : [["", field.required ? t("choose") : t("automatic")]];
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
    const old = withPoint(input.value || input.placeholder);
    if (!sign || !/^-?\d+(\.\d{1,15})?$/.test(old)) return;
    event.preventDefault();
    const decimals = old.split(".")[1]?.length ?? 0;
    input.value = shown((+old + sign * 10 ** -decimals).toFixed(decimals));
    onValue(withPoint(input.value));
  }
  const input = textInput({
    value: shown(value),
    oninput: () => onValue(withPoint(input.value)),
    onkeydown,
    ...attributes,
  });
  return input;
}

export function number(field, own, form) {
  if (field.orColumn && form.values.file) return text(field, own, form);
  const placeholder = field.default
    ? shown(brief(field.default))
    : field.kind === "numbers"
      ? t("severalNumbers")
      : "";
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
    if (before === (before = JSON.stringify(offered)) || element.querySelector("input:focus"))
      return;
    const value = own.get() ?? "";
    if (field.among && offered.length) {
      const options = [...new Set(["", ...offered, value])].map((one) => [one, one || "–"]);
      return fill(
        element,
        select(options, { value, onchange: ({ target }) => own.set(target.value), ...own.named }),
      );
    }
    const read = (typed) => (field.orColumn && !offered.includes(typed) ? withPoint(typed) : typed);
    const oninput = ({ target }) => own.set(read(target.value));
    fill(
      element,
      textInput({
        value,
        placeholder: field.default,
        oninput,
        list: offered.length ? list : null,
        ...own.named,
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
