// Getting a file: by dropping it, by the browser's own dialog, or from a list of this computer's.

import { button, dialog, fill, h, setup, t, toast } from "./dom.js";
import { edit, follow, upload, view } from "./server.js";

/** With `add`, data join the open study. A study comes first, so that its data land beside it. */
async function take(files, add) {
  const isStudy = (file) => file.name.toLowerCase().endsWith(".toml");
  for (const file of [...files].sort((a, b) => isStudy(b) - isStudy(a))) {
    if (file.size > setup.mostBytes) {
      toast(setup.tooLarge, { seconds: 12 });
      return;
    }
    const hide = toast(t("opening", { name: file.name }), { seconds: Infinity });
    if (!(await follow(upload(file, add)))) return;
    hide();
    add = true;
  }
}

export function pickFile(add) {
  h("input", {
    type: "file",
    multiple: true,
    onchange: (event) => take(event.target.files, add),
  }).click();
}

export const openPath = (path, add) => follow(edit("open_file", { path, add }));

export const fileActions = (add) => [
  [t("chooseFile"), () => pickFile(add)],
  [t("browse"), () => browse(add)],
];

export function browse(add) {
  const list = h("div.entries");
  const onkeydown = (event) => event.key === "Enter" && show(address.value);
  const address = h("input", { type: "text", "aria-label": t("folder"), onkeydown });
  const box = dialog(t("browse"), "browser", h("p.hint", {}, t("browseHint")), address, list);

  function open(path) {
    box.close();
    openPath(path, add);
  }

  async function show(path) {
    const found = await view("browse", { path });
    if (found.problem) return fill(list, h("div.problem", { role: "alert" }, found.problem.text));
    address.value = found.path;
    const entry = ({ name, path, folder }) =>
      button(name, () => (folder ? show(path) : open(path)), {
        kind: "quiet",
        symbol: folder ? "folder" : "file",
      });
    fill(
      list,
      [{ name: t("folderAbove"), path: found.parent, folder: true }, ...found.entries].map(entry),
    );
    list.firstChild.focus();
  }
  show("");
}

export function acceptDrops(shouldAdd) {
  const cover = document.getElementById("drop");
  const hasFiles = (event) => event.dataTransfer.types.includes("Files");
  addEventListener("dragover", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    cover.hidden = false;
  });
  cover.addEventListener("dragleave", () => (cover.hidden = true));
  addEventListener("drop", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    cover.hidden = true;
    take(event.dataTransfer.files, shouldAdd());
  });
}
