// The list of all analyses, by the question that each answers.

import { button, dialog, fill, h, plain, setup, t } from "./dom.js";
import { edit, follow, store } from "./server.js";

export function offerOf(command) {
  const { analyses, workflows } = setup.catalogue;
  return [...analyses, ...workflows.flatMap((one) => one.commands)].find(
    (one) => one.command === command,
  );
}

/** The file that the page shows, or else the one that was used last. */
function presentFile() {
  const { files, analyses } = store.study;
  const [, kind, name] = decodeURI(location.hash).match(/^#([^/]*)\/?(.*)$/s);
  if (kind === "data") return name;
  return (kind === "analysis" && analyses[+name].values.file) || files.at(-1)?.name;
}

/** With `fresh`, the analysis begins a new study, which has no data. */
export function chooseAnalysis({ fresh = false } = {}) {
  const file = fresh ? undefined : presentFile();
  const usable = (offer) => offer.takesSummary || file;
  const add = (offer) => () => {
    box.close();
    follow(
      edit("add_analysis", {
        command: offer.command,
        values: offer.takesFile ? { file } : {},
        fresh,
      }),
    );
  };
  const list = h("div.offers");
  function onkeydown(event) {
    if (event.key !== "Enter") return;
    event.preventDefault();
    list.querySelector("button")?.click();
  }
  const search = h("input", {
    type: "search",
    placeholder: t("search"),
    "aria-label": t("search"),
    oninput: show,
    onkeydown,
  });
  const box = dialog(t("whatQuestion"), "chooser", search, list);

  /** With `deeply`, the words may also be those of an analysis's options. */
  function sections(deeply) {
    const words = search.value.toLowerCase().split(/\s+/);
    const fitting = (offers, ...more) =>
      offers.filter((one) => {
        const texts = [
          one.command,
          one.title,
          one.alsoCalled,
          plain(one.question),
          deeply ? one.keywords : "",
          ...more,
        ];
        const text = texts.join(" ").toLowerCase();
        return usable(one) && words.every((word) => text.includes(word));
      });
    const section = (title, cards) => cards.length && h("section", {}, h("h3", {}, title), cards);
    const card = (offer) =>
      h(
        "button.offer",
        { type: "button", onclick: add(offer), "data-command": offer.command },
        h("b", {}, offer.title),
        h("span", { html: offer.question }),
      );
    const topics = setup.catalogue.topics.map(([topic, title]) => {
      const own = setup.catalogue.analyses.filter((one) => one.topic === topic);
      return section(title, fitting(own, title).map(card));
    });
    const workflows = setup.catalogue.workflows.map(({ title, question, commands }) => {
      const found = fitting(commands, title, plain(question));
      const chip = (offer) => button(offer.title, add(offer), { "data-command": offer.command });
      const summary = h("summary", {}, h("b", {}, title), h("span", { html: question }));
      const chips = h("p.buttons", {}, found.map(chip));
      const ontoggle = ({ target }) => search.value || target.scrollIntoView({ block: "nearest" });
      return (
        found.length &&
        h("details.workflow", { open: Boolean(search.value), ontoggle }, summary, chips)
      );
    });
    return [...topics, section(t("workflows"), workflows.filter(Boolean))].filter(Boolean);
  }

  function show() {
    let found = sections(false);
    if (!found.length) found = sections(true);
    fill(list, found.length ? h("div.topics", {}, found) : h("p.hint", {}, t("nothingFound")));
  }
  show();
  search.focus();
}
