// The result of an analysis, part by part as the server sends it.

import { toolsFor } from "./copying.js";
import { button, fill, h, iconButton, refill, setup, t, walk } from "./dom.js";
import { download, edit, follow, job, store } from "./server.js";

const MOST_REMEMBERED = 40;
/** The pieces of finished results, by the analysis's key and the workflow. */
const remembered = new Map();

export class Results {
  #control = new AbortController();
  #parts = new Map();
  #workflow = "";
  #workflows = [];

  constructor(index, leaving, buttons, notes) {
    Object.assign(this, { index, leaving });
    leaving.addEventListener("abort", () => this.#control.abort());
    this.tabs = h("div.tabs", { role: "tablist", onkeydown: walk });
    this.progress = h("div.progress", { hidden: true });
    this.report = h("div.report", { role: "tabpanel", "aria-label": t("result") });
    const save = iconButton("save", t("saveWorkbook"), () =>
      download("workbook", { index, workflow: this.#workflow }),
    );
    this.element = h(
      "section.results",
      { "aria-label": t("result") },
      h("header", {}, this.tabs, h("span.space"), buttons, save),
      h("div.scroller", {}, notes, this.report),
      this.progress,
    );
    this.#drawTabs();
  }

  #drawTabs() {
    const titleOf = (name) =>
      setup.catalogue.workflows.find((one) => one.name === name)?.title ?? t("result");
    const choose = (name) => () => {
      this.#workflow = name;
      this.replace();
      this.#drawTabs();
      this.show({ ...this.listeners, reveal: false });
    };
    const tab = (name) =>
      button(titleOf(name), choose(name), {
        kind: "tab",
        role: "tab",
        "aria-selected": name === this.#workflow,
        "data-key": `tab-${name}`,
      });
    refill(this.tabs, ["", ...this.#workflows].map(tab));
  }

  /** What is shown no longer belongs to the form. It is faded until its successor arrives. */
  outdate() {
    this.#control.abort();
    for (const part of this.report.children) part.dataset.stale = "";
    this.report.ariaBusy = "true";
  }

  replace(...content) {
    this.#parts.clear();
    fill(this.report, content);
    this.report.ariaBusy = "false";
    this.progress.hidden = true;
  }

  /** With `reveal`, the answer to a follow-up question is scrolled into view. */
  async show(listeners) {
    this.listeners = listeners;
    this.outdate();
    const { signal } = (this.#control = new AbortController());
    const key = `${store.study.analyses[this.index].key} ${this.#workflow}`;
    const pieces = [];
    let last;
    this.#showProgress();
    try {
      for await (const piece of remembered.get(key) ??
        job("analysis", { index: this.index, workflow: this.#workflow }, signal)) {
        signal.throwIfAborted();
        if (piece.problem) return this.#fail(piece.problem, last);
        if (piece.progress) this.#showProgress(piece);
        else pieces.push(piece);
        if (piece.workflows) {
          this.#workflows = piece.workflows;
          this.#drawTabs();
        }
        if (piece.part === "answer") listeners.onAnswer(piece);
        const part = piece.part && this.#place(piece, last);
        last = part ?? last;
        if (part && piece.part === "asked" && listeners.reveal) part.scrollIntoView();
      }
    } catch (error) {
      if (signal.aborted) return;
      if (!(error instanceof TypeError)) throw error;
      return this.#fail({ text: t("unreachable"), fields: [], fixes: [] }, last);
    }
    if (!last) return;
    remembered.delete(key);
    remembered.set(key, pieces);
    if (remembered.size > MOST_REMEMBERED) remembered.delete(remembered.keys().next().value);
    this.#finish();
  }

  /** A later part that fails, or is cancelled, leaves the earlier ones. */
  #fail(problem, answered) {
    if (!answered) return this.listeners.onProblem(problem);
    this.#finish(h("div.problem", { role: "alert" }, problem.text));
  }

  #cancel() {
    this.#control.abort();
    const again = button(t("runAgain"), () => this.show(this.listeners));
    this.#finish(h("div.notice", { role: "status" }, h("p", {}, t("cancelled")), again));
    again.focus({ preventScroll: this.report.children.length > 1 });
  }

  #finish(...more) {
    for (const part of this.report.querySelectorAll(":scope > [data-stale]")) part.remove();
    this.report.append(...more);
    this.report.ariaBusy = "false";
    this.progress.hidden = true;
  }

  #showProgress({ progress, share } = {}) {
    if (!progress) {
      this.progress.hidden = false;
      fill(
        this.progress,
        h("span"),
        h("progress", { "aria-label": t("computing") }),
        button(t("cancel"), () => this.#cancel()),
      );
    }
    const [label, bar] = this.progress.children;
    label.textContent = progress ?? t("computing");
    if (typeof share === "number") bar.value = share;
  }

  #place(piece, previous) {
    const old = this.#parts.get(piece.part);
    if (!piece.blocks.length) {
      old?.remove();
      return null;
    }
    const blocks = piece.blocks.map((block) => {
      const content = h("div", { html: block.html });
      return h("div.block", { "data-kind": block.kind }, content, toolsFor(block, content));
    });
    const opening = piece.title && [
      h("h1", { html: piece.title }),
      piece.question && h("p.question", { html: piece.question }),
    ];
    const keep =
      piece.title &&
      this.#workflow &&
      button(
        t("addToStudy"),
        () => follow(edit("copy_analysis", { index: this.index, workflow: this.#workflow })),
        { symbol: "plus" },
      );
    const part = h(
      "section",
      {
        "data-part": piece.part,
        "data-leads": piece.leads || null,
        "data-awaits-plots": piece.awaitsPlots || null,
        "aria-live": piece.title ? "polite" : null,
      },
      opening,
      piece.heading && h("h2", { html: piece.heading }),
      blocks,
      piece.notices?.map((html) => h("p.note", { html })),
      keep,
    );
    if (piece.title) part.querySelector(".block p").classList.add("answer");
    if (previous) previous.after(part);
    else this.report.prepend(part);
    old?.remove();
    // A message that stood in place of the result goes as soon as there is one.
    for (const other of this.report.querySelectorAll(":scope > :not(section)")) other.remove();
    this.#parts.set(piece.part, part);
    return part;
  }
}
