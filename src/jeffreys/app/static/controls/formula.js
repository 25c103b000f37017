// A model, built from an outcome, predictors and their interactions. Its formula can be typed too.

import { h, labelled, newId, refill, t } from "../dom.js";
import { view } from "../server.js";
import { textInput } from "./basic.js";
import { quoted } from "./expressions.js";
import { chips, columnOptions, columnSelect } from "./picking.js";

// With up to this many predictors, every interaction is listed; with up to the second, the pairs.
const [ALL_ORDERS, PAIRS] = [4, 8];
const within = (small, large) => small.every((name) => large.includes(name));
const same = (a, b) => a.length === b.length && within(a, b);
const subsets = (names) =>
  names.reduce((found, name) => [...found, ...found.map((one) => [...one, name])], [[]]).slice(1);
const byOrder = (terms) => terms.toSorted((a, b) => a.length - b.length);

export function formula(field, own, form) {
  let outcome = "";
  let functions = [];
  let read;
  const predictors = () => [...new Set(form.terms.flat())];
  const isFull = () => form.terms.length === 2 ** predictors().length - 1;
  const input = textInput({
    value: own.get() ?? "",
    class: "code",
    placeholder: "y ~ a + b + a:b",
    oninput: () => own.set(input.value),
    ...own.named,
  });
  const interactions = h("div.interactions", { role: "group", "aria-label": t("interactions") });

  function write(terms) {
    const spelt = (name) => (functions.includes(name) ? name : quoted(name));
    form.terms = byOrder(terms);
    const right = isFull()
      ? predictors().map(spelt).join(" * ")
      : form.terms.map((term) => term.map(spelt).join(":")).join(" + ");
    input.value = outcome || right ? `${outcome && spelt(outcome)} ~ ${right}`.trim() : "";
    read = [input.value, form.columns];
    own.set(input.value);
  }

  function setPredictors(names) {
    const crossed =
      names.length <= ALL_ORDERS &&
      isFull() &&
      (form.description.crossed || predictors().length > 1);
    const kept = form.terms.filter((term) => within(term, names));
    write(
      crossed
        ? subsets(names)
        : [...kept, ...names.filter((name) => !kept.flat().includes(name)).map((name) => [name])],
    );
  }

  /** An interaction comes with its lower terms, and takes its higher ones with it when it goes. */
  function toggle(term, on) {
    const lower = subsets(term).filter((one) => !form.terms.some((other) => same(one, other)));
    write(on ? [...form.terms, ...lower] : form.terms.filter((other) => !within(term, other)));
  }

  const outcomes = columnSelect(form, {
    named: { id: newId() },
    get: () => outcome,
    set(name) {
      outcome = name;
      write(form.terms);
    },
  });
  const free = (chosen) =>
    columnOptions(form.columns.filter(({ name }) => name !== outcome && !chosen.includes(name)));
  const id = newId();
  const picker = chips({ named: { id }, get: predictors, set: setPredictors }, free, {
    typable: true,
  });

  function drawInteractions() {
    const names = predictors();
    const pairs = () => names.flatMap((a, i) => names.slice(i + 1).map((b) => [a, b]));
    const possible =
      names.length <= ALL_ORDERS ? subsets(names) : names.length <= PAIRS ? pairs() : [];
    const listed = [
      ...possible,
      ...form.terms.filter((term) => !possible.some((one) => same(one, term))),
    ];
    const box = (term) => {
      const checked = form.terms.some((one) => same(one, term));
      const onchange = ({ target }) => toggle(term, target.checked);
      return h(
        "label",
        {},
        h("input", { type: "checkbox", checked, onchange, "data-key": term.join(":") }),
        term.join(" × "),
      );
    };
    refill(interactions, byOrder(listed.filter((term) => term.length > 1)).map(box));
    interactions.parentNode.hidden = !interactions.firstChild;
  }

  /** The server takes a typed formula apart. Either side may still be empty. */
  async function parse() {
    const asked = (read = [input.value, form.columns]);
    const text = input.value.trim() || "~";
    const whole = `${text.startsWith("~") ? "outcome_ " : ""}${text}${text.endsWith("~") ? " 1" : ""}`;
    const found = await view("terms", {
      formula: whole,
      columns: form.columns.map(({ name }) => name),
    });
    if (asked !== read || found.problem) return;
    ({ functions, terms: form.terms } = found);
    outcome = text.startsWith("~") ? "" : found.outcome;
    form.update();
  }

  function update() {
    if (read?.[0] !== input.value || read[1] !== form.columns) parse();
    form.outcome = outcome;
    outcomes.update();
    picker.update();
    drawInteractions();
  }

  const element = h(
    "div.builder",
    {},
    labelled(t("outcome"), outcomes.element),
    h("div.row", {}, h("label", { for: id }, t("predictors")), picker.element),
    h("div.row", {}, h("span", {}, t("interactions")), interactions),
    input,
  );
  return { element, update };
}
