// One analysis: its form beside its result. Each change is saved, and then computed.

import { offerOf } from "./chooser.js";
import { button, fill, h, iconButton, labelled, menu, problemBox, select, t } from "./dom.js";
import { Form } from "./form.js";
import { grid } from "./grid.js";
import { Results } from "./results.js";
import { edit, follow, mergingEdit, store, view } from "./server.js";
import { analysisActions, textControl } from "./study.js";

// While someone types, a half-written value is no error yet.
const PATIENCE_MS = 600;
let showsData = false;
// After an undo, the form is drawn anew, and returns to where it was.
let scrolled = {};

export function analysisView(index, leaving) {
  const { command, name, values, notes } = store.study.analyses[index];
  const offer = offerOf(command);
  const question = h("p.hint");
  const fields = h("div");
  const peek = h("section.peek", { "aria-label": t("data") });
  const toggle = values.file && button(t("data"), togglePeek, { kind: "quiet", symbol: "table" });
  const widen = iconButton("widen", t("widen"), toggleWidth, { "aria-pressed": false });
  const results = new Results(
    index,
    leaving,
    [toggle, widen],
    textControl("notes", index, { placeholder: t("addNote"), rows: notes ? 4 : 1 }),
  );
  let form, changed, timer, tableKey, table;

  const save = mergingEdit("set_options", () => ({
    index,
    command,
    values: form.read(),
    field: changed.name,
  }));
  let latest = 0;

  async function onChange(field) {
    const own = ++latest;
    changed = field;
    clearTimeout(timer);
    results.outdate();
    const { problem } = await save();
    if (own !== latest || leaving.aborted || problem?.outdated) return;
    if (problem) return refuse(problem);
    compute(field);
  }

  function compute(field) {
    loadTable();
    results.show({ reveal: field?.followUp, onAnswer, onProblem: refuse });
  }

  function onAnswer({ terms }) {
    form.show(null);
    if (terms.length) form.setFittedTerms(terms);
  }

  function refuse(problem) {
    const typing = document.activeElement.matches(".form input[type=text]");
    timer = setTimeout(
      () => {
        const faulty = form.show(problem, changed?.name);
        const box = problemBox(problem, (fix) => form.fix(fix), faulty ? undefined : "notice");
        if (problem.changedData)
          box.append(button(t("acceptData"), () => follow(edit("accept_data"))));
        const example =
          offer.example &&
          button(t("tryExample"), () => follow(edit("add_example", { name: command })));
        results.replace(
          faulty || !form.isUntouched() || problem.changedData
            ? box
            : h(
                "div.empty",
                {},
                h("p", {}, t(values.file ? "pickColumns" : "typeNumbers")),
                example,
              ),
        );
      },
      typing ? PATIENCE_MS : 0,
    );
  }

  /** The columns, which depend on the analysis's own filter and computed columns too. */
  async function loadTable() {
    const source = values.file && { file: values.file, values: form.tableOptions() };
    const key = JSON.stringify(source);
    if (!source || key === tableKey) return;
    tableKey = key;
    const found = await view("table", source);
    if (key !== tableKey || (found.problem && table)) return;
    if (found.problem) {
      const { columns } = await view("table", { file: values.file });
      if (columns && !table) form.setColumns(columns);
      return;
    }
    table = { ...found, source };
    form.setColumns(table.columns);
    drawPeek();
  }

  function toggleWidth() {
    widen.ariaPressed = widen.closest(".analysis").classList.toggle("wide");
  }

  function togglePeek() {
    showsData = !showsData;
    drawPeek();
  }

  function drawPeek() {
    toggle.setAttribute("aria-pressed", showsData);
    fill(peek, showsData && table && grid(table));
  }

  /** Other data keep the choices that mean the same there. */
  async function useFile(file) {
    const other = await view("form", { command, withFile: Boolean(file) });
    follow(
      edit("set_options", {
        index,
        command,
        values: { ...form.sharedWith(other), ...(file && { file }) },
      }),
    );
  }

  view("form", { command, withFile: Boolean(values.file) }).then((description) => {
    if (leaving.aborted) return;
    if (description.problem) return results.replace(problemBox(description.problem));
    question.innerHTML = description.question;
    form = new Form(description, values, onChange);
    fill(fields, form.element);
    const pane = fields.parentNode;
    if (scrolled.index === index && scrolled.command === command) pane.scrollTop = scrolled.top;
    scrolled = { index, command, top: pane.scrollTop };
    pane.addEventListener("scroll", () => (scrolled.top = pane.scrollTop));
    compute();
  });

  const sources = [
    ...(offer.takesFile ? store.study.files.map((file) => [file.name, file.name]) : []),
    ...(offer.takesSummary ? [["", t("summaryStatistics")]] : []),
  ];
  const onchange = (event) => useFile(event.target.value);
  return h(
    "div.analysis",
    {},
    h(
      "div.side",
      {},
      h(
        "section.form",
        { "aria-label": t("options") },
        h(
          "header",
          {},
          textControl("title", index, { placeholder: name }),
          iconButton(
            "more",
            t("actions"),
            menu(() => analysisActions(index)),
            { "aria-haspopup": "menu" },
          ),
        ),
        question,
        sources.length > 1 &&
          labelled(t("dataFrom"), select(sources, { value: values.file ?? "", onchange })),
        fields,
      ),
    ),
    results.element,
    peek,
  );
}
