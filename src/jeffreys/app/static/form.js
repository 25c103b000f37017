// A form from its description. It shows and sends only the fields that have an effect.

import { controlFor } from "./controls/index.js";
import { fill, fixed, h, newId, plain, problemBox, t } from "./dom.js";

// These controls are too large to stand beside their label. The help of some is about typing them.
const SELF_EXPLAINING = ["loss", "formula", "condition", "definitions", "table"];
const LARGE = ["prior", ...SELF_EXPLAINING];
const MOST_LISTED = 12;
const isSet = (value) => value !== undefined && value !== "" && value?.length !== 0;

export class Form {
  columns = [];
  /** The terms of the formula, each a list of names. */
  terms = [];
  outcome = "";
  /** Those of the last result, for a model that has no formula, such as one of wide data. */
  #fittedTerms = [];
  #rows = new Map();

  /** `onChange` is called with the field that the user changed. */
  constructor(description, values, onChange) {
    Object.assign(this, { description, values: structuredClone(values), onChange });
    this.fields = description.sections.flatMap((section) => section.fields);
    const sections = description.sections.map(({ title, folded, fields }) => {
      const open = !folded || fields.some((field) => isSet(values[field.name]));
      const rows = fields.map((field) => this.#row(field));
      return title ? h("details", { open }, h("summary", {}, title), rows) : rows;
    });
    this.element = h("div.fields", {}, sections);
    this.update();
  }

  #row(field) {
    const element = h("div.field", { "data-field": field.name, "data-kind": field.kind });
    this.#rows.set(field.name, { field, element });
    this.#build(field.name);
    return element;
  }

  #build(name) {
    const row = this.#rows.get(name);
    const { field, element } = row;
    const id = newId();
    const named = {
      id,
      "aria-labelledby": `${id}-label`,
      "aria-describedby": `${id}-help ${id}-problem`,
    };
    const own = { named, get: () => this.values[name], set: (value) => this.#set(field, value) };
    row.control = controlFor(field, own, this);
    row.levels = field.listsLevels && h("p.help.levels-listed");
    row.problem = h("div", { id: `${id}-problem` });
    const large = LARGE.includes(field.kind);
    // A flag's help says what it means to depart from the default, which a tick does not.
    const help =
      !(SELF_EXPLAINING.includes(field.kind) || (field.kind === "flag" && field.default)) &&
      h("p.help", { id: `${id}-help`, html: field.help });
    const label = h("label", { id: `${id}-label`, for: id, html: field.label });
    fill(
      element,
      h(large ? "div.stack" : "div.row", {}, label, row.control.element),
      row.levels && h("div", {}, row.levels),
      help,
      row.problem,
    );
  }

  #set(field, value) {
    if (isSet(value)) this.values[field.name] = value;
    else delete this.values[field.name];
    // The levels of one column mean nothing for another.
    for (const other of this.fields.filter((one) => this.#levelSources(one).includes(field.name))) {
      delete this.values[other.name];
      this.#build(other.name);
    }
    this.update();
    this.onChange(field);
  }

  fix(fix) {
    const row = this.#rows.get(fix.field);
    if (!row) return;
    this.#set(row.field, fixed(fix, this.values[fix.field]));
    this.#build(fix.field);
    this.update();
  }

  setColumns(columns) {
    this.columns = columns;
    this.update();
  }

  setFittedTerms(terms) {
    if (`${terms}` === `${this.#fittedTerms}`) return;
    this.#fittedTerms = terms;
    this.update();
  }

  update() {
    const given = this.read();
    for (const { field, element, control, levels } of this.#rows.values()) {
      element.hidden = !this.#applies(field) || !this.#fitsRoles(field, given);
      const rival =
        !(field.name in given) &&
        this.fields.find((other) => other.name in given && conflict(field, other));
      element.inert = Boolean(rival);
      element.dataset.reason = rival ? t("notWith", { label: plain(rival.label) }) : "";
      control.update?.();
      if (levels) fill(levels, this.#listedLevels(field));
    }
    for (const section of this.element.querySelectorAll(":scope > details")) {
      section.hidden = !section.querySelector(".field:not([hidden])");
    }
  }

  #applies(field) {
    const has = (name) =>
      isSet(this.values[name]) &&
      (!this.#rows.has(name) || this.#applies(this.#rows.get(name).field));
    if (field.needs.length && !field.needs.some(has)) return false;
    if (
      field.among === "levels" &&
      this.#levelSources(field).length &&
      !this.#levelSources(field).some(has)
    ) {
      return isSet(this.values[field.name]);
    }
    // Where a column holds measurements, there is no label to pick.
    const measured = (name) =>
      this.columns.some((one) => one.name === this.values[name] && !one.levels);
    const isLabel = field.kind === "text" && !isSet(this.values[field.name]);
    if (isLabel && this.#levelSources(field).some(measured)) return false;
    if (!field.onlyFor) return true;
    const [name, choices] = field.onlyFor;
    return choices.includes(this.values[name] ?? this.#rows.get(name)?.field.default);
  }

  /** Once some columns are chosen, those that cannot go with them are not offered. */
  #fitsRoles(field, given) {
    const sets = this.description.roleSets ?? [];
    const roles = sets.flat();
    if (!roles.includes(field.name) || field.name in given) return true;
    const chosen = [
      field.name,
      ...roles.filter((role) => role in given && typeof given[role] === "string"),
    ];
    return (
      !field.kind.startsWith("column") ||
      sets.some((set) => chosen.every((role) => set.includes(role)))
    );
  }

  #levelSources(field) {
    if (field.among !== "levels") return [];
    return field.needs.length
      ? field.needs.filter((name) => name !== "file")
      : (this.description.labelRoles ?? []).slice(0, 1);
  }

  /** What a field offers to pick, if anything. */
  candidates(field) {
    if (field.among === "terms")
      return this.terms.length ? this.terms.map((term) => term.join(":")) : this.#fittedTerms;
    if (field.among === "variables") return [...new Set(this.terms.flat())];
    const sources = this.#levelSources(field).map((name) => this.values[name]);
    return (
      (this.outcome ? [this.outcome] : sources).map((name) => this.#levelsOf(name)).find(Boolean) ??
      []
    );
  }

  #levelsOf(name) {
    return this.columns.find((column) => column.name === name)?.levels;
  }

  /** The levels of the factors that a field refers to, unless the form gives them another order. */
  #listedLevels(field) {
    if (this.fields.some(({ name }) => name === "levels" && isSet(this.values[name]))) return [];
    const term = field.needs
      .map((name) => this.values[name])
      .find((one) => this.terms.some((names) => names.join(":") === one));
    const roles = this.description.labelRoles.map((role) => this.values[role]);
    const names = term?.split(":") ?? [...new Set(this.terms.flat()), ...roles];
    return names
      .filter((name) => this.#levelsOf(name)?.length <= MOST_LISTED)
      .map((name) => h("span", {}, `${name}: ${this.#levelsOf(name).join(" · ")}`));
  }

  read() {
    const applying = ([name]) => !this.#rows.has(name) || this.#applies(this.#rows.get(name).field);
    return Object.fromEntries(Object.entries(this.values).filter(applying));
  }

  tableOptions() {
    return Object.fromEntries(
      Object.entries(this.read()).filter(([name]) => this.description.shapesTable.includes(name)),
    );
  }

  sharedWith(description) {
    const others = description.sections.flatMap((section) => section.fields);
    const shared = ([name]) =>
      others.some(
        (other) => other.name === name && other.kind === this.#rows.get(name)?.field.kind,
      );
    return Object.fromEntries(Object.entries(this.read()).filter(shared));
  }

  isUntouched() {
    return Object.keys(this.values).every((name) => name === "file");
  }

  /** Put a problem beside the filled field that it names or quotes, or else beside the one that was
   * changed last. False if there is none, or if the problem only asks for more to be filled in. */
  show(problem, changedLast) {
    for (const { problem: box, element } of this.#rows.values()) {
      fill(box);
      element.removeAttribute("data-invalid");
      const { field: name } = element.dataset;
      const wanted = !this.isUntouched() && problem?.fields.includes(name);
      element.toggleAttribute("data-wanted", Boolean(wanted) && !isSet(this.values[name]));
    }
    if (!problem) return false;
    const given = this.read();
    const quoted = (name) =>
      [given[name]].flat().some((value) => problem.text.includes(`'${value}'`));
    const filled = Object.keys(given).filter((name) => this.#rows.has(name));
    const asksForMore = problem.fields.some((name) => this.#rows.has(name) && !(name in given));
    const name =
      problem.fixes.map((fix) => fix.field).find((one) => this.#rows.has(one)) ??
      [changedLast, ...filled].find((one) => filled.includes(one) && quoted(one)) ??
      (asksForMore
        ? undefined
        : [...problem.fields, changedLast].find((one) => filled.includes(one)));
    if (!name) return false;
    const { problem: box, element } = this.#rows.get(name);
    fill(
      box,
      problemBox(problem, (fix) => this.fix(fix)),
    );
    if (!problem.fixes.length) element.dataset.invalid = "";
    element.closest("details")?.setAttribute("open", "");
    return true;
  }
}

const conflict = (a, b) => a.excludes.includes(b.name) || b.excludes.includes(a.name);
