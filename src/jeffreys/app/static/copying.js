// Copying and saving a sentence, a table, a plot or a listing.

import { button, h, menu, t, toast } from "./dom.js";
import { download, made } from "./server.js";

const RULE = "1px solid black";

async function copy(contents) {
  try {
    await navigator.clipboard.write([new ClipboardItem(contents)]);
    toast(t("copied"));
  } catch {
    toast(t("notCopied"), { seconds: 8 });
  }
}

const blob = (text, type) => ({ [type]: new Blob([text], { type }) });
const copyText = (text) => copy(blob(text, "text/plain"));

/** A word processor ignores our style sheet, so the rules of an APA table go inline. */
function copyRich(content) {
  const clone = content.cloneNode(true);
  const style = (selector, values) =>
    clone.querySelectorAll(selector).forEach((one) => Object.assign(one.style, values));
  style("table", { borderCollapse: "collapse" });
  style("th, td", { padding: "2pt 6pt", textAlign: "left", fontWeight: "normal" });
  style(".number", { textAlign: "right" });
  style("table > :is(thead, tbody) > tr:first-child > *", { borderTop: RULE });
  style("tbody > tr:last-child > *", { borderBottom: RULE });
  style("caption", { fontStyle: "italic", textAlign: "left" });
  copy({
    ...blob(`<meta charset="utf-8">${clone.innerHTML}`, "text/html"),
    ...blob(content.innerText.trim(), "text/plain"),
  });
}

/** The clipboard is given a promise, since it must be written within the click. */
function copyPlot(plot) {
  copy({
    "image/png": made("picture", { plot, suffix: ".png" }).then(async ({ address }) => {
      return new Blob([await (await fetch(address)).arrayBuffer()], { type: "image/png" });
    }),
  });
}

export function toolsFor({ kind, plot, markdown, latex }, content) {
  const opener = (label, symbol, items) =>
    button(
      label,
      menu(() => items),
      { kind: "quiet", symbol, "aria-haspopup": "menu" },
    );
  const tools = (...buttons) => h("div.tools", {}, buttons);
  const direct = (action) => button(t("copy"), action, { kind: "quiet", symbol: "copy" });
  if (kind === "listing") return tools(direct(() => copyText(content.textContent.trim())));
  if (kind === "references") return tools(direct(() => copyRich(content)));
  if (plot) {
    const formats = [".png", ".svg", ".pdf", ".tiff"].map((suffix) => [
      suffix.slice(1).toUpperCase(),
      () => download("picture", { plot, suffix }),
    ]);
    return tools(
      direct(() => copyPlot(plot)),
      opener(t("save"), "save", formats),
    );
  }
  if (markdown === undefined) return null;
  const ways = [
    [t("forWord"), () => copyRich(content)],
    ["Markdown", () => copyText(markdown)],
    ["LaTeX", () => copyText(latex)],
  ];
  return tools(opener(t("copy"), "copy", ways));
}
