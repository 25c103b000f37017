// Picking one column or file, or several columns, levels or terms.

import { fill, h, iconButton, refill, select, t } from "../dom.js";
import { store } from "../server.js";
import { textInput } from "./basic.js";

// No column has this name.
const OTHER = "\n";

/** Options for a select, under a heading for each type of column. */
export function columnOptions(columns, labelsFirst = false) {
  const group = (label, wanted) => {
    const own = columns.filter((column) => (column.type === "numbers") === wanted);
    return (
      own.length &&
      h(
        "optgroup",
        { label },
        own.map(({ name }) => h("option", { value: name }, name)),
      )
    );
  };
  const groups = [group(t("numbers"), true), group(t("labels"), false)];
  return (labelsFirst ? groups.reverse() : groups).filter(Boolean);
}

/** A select whose columns follow the form's. It keeps a value that is no column, to show it. */
export function columnSelect(form, own, labelsFirst) {
  const element = select([], { onchange: () => own.set(element.value), ...own.named });
  let before;
  function update() {
    const value = own.get() ?? "";
    const unknown = value && !form.columns.some((column) => column.name === value);
    if (before !== form.columns || unknown) {
      fill(
        element,
        h("option", { value: "" }, "–"),
        unknown && h("option", { value }, value),
        columnOptions(form.columns, labelsFirst),
      );
    }
    before = form.columns;
    element.value = value;
  }
  return { element, update };
}

export const column = (field, own, form) =>
  columnSelect(form, own, form.description.labelRoles?.includes(field.name));

export function file(field, own) {
  const options = [["", "–"], ...store.study.files.map(({ name }) => [name, name])];
  return {
    element: select(options, {
      value: own.get() ?? "",
      onchange: ({ target }) => own.set(target.value),
      ...own.named,
    }),
  };
}

/** The chosen names, and a list to add one. `offered(chosen)` gives that list's options, or null
 * where there is nothing to pick and names are typed. */
export function chips(own, offered, { typable = false } = {}) {
  const list = h("span.chosen");
  const adder = h("span.adder");
  const element = h("div.chips", {}, list, adder);
  const chosen = () => [own.get() ?? []].flat();
  const add = (name) => name && !chosen().includes(name) && own.set([...chosen(), name]);
  let typing = false;
  let before;

  function typed() {
    const commit = () => {
      const name = input.value.trim();
      input.value = "";
      add(name);
    };
    const input = textInput({
      placeholder: t("typeToAdd"),
      onchange: commit,
      "data-key": "add",
      ...own.named,
    });
    return input;
  }

  function picked(options) {
    // The arrow keys change a closed select at once, so they open it instead.
    function onkeydown(event) {
      if (!event.key.startsWith("Arrow") || !event.target.showPicker) return;
      event.preventDefault();
      event.target.showPicker();
    }
    function onchange({ target: { value } }) {
      if (value !== OTHER) return add(value);
      typing = true;
      update();
    }
    const all = [["", t("add")], ...options, ...(typable ? [[OTHER, t("otherName")]] : [])];
    return select(all, {
      onchange,
      onkeydown,
      disabled: all.length < 2,
      "data-key": "add",
      ...own.named,
    });
  }

  function update() {
    const without = (name) => () => {
      own.set(chosen().filter((one) => one !== name));
      adder.firstChild.focus();
    };
    fill(
      list,
      chosen().map((name) =>
        h(
          "span.chip",
          {},
          h("span", {}, name),
          iconButton("close", t("removeName", { name }), without(name)),
        ),
      ),
    );
    const options = typing ? null : offered(chosen());
    const fresh = options ? picked(options) : typed();
    if (!before?.isEqualNode(fresh)) refill(adder, (before = fresh));
  }
  return { element, update };
}

export function several(field, own, form) {
  function offered(chosen) {
    const candidates = field.among ? form.candidates(field) : [];
    const first = candidates.filter((name) => !chosen.includes(name)).map((name) => [name, name]);
    if (field.kind === "names") return candidates.length ? first : null;
    return [
      ...first,
      ...columnOptions(
        form.columns.filter(({ name }) => !chosen.includes(name) && !candidates.includes(name)),
      ),
    ];
  }
  return chips(own, offered, { typable: Boolean(field.among) });
}
