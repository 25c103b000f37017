// A table of any size. Only the cells in sight exist; the scroll position says which those are.

import { fill, formatted, h, icon, newId, t } from "./dom.js";
import { view } from "./server.js";

// In pixels, as in the style sheet. Browsers cap an element's height, so a long table is compressed.
const [ROW, COLUMN, HEAD, NUMBERS, TALLEST] = [26, 136, 78, 68, 8e6];

export function describe({ type, range, levelCount, missing }) {
  const extent =
    type === "numbers"
      ? range && t("range", { low: formatted(range[0], 4), high: formatted(range[1], 4) })
      : t(levelCount === 1 ? "oneLevel" : "levelCount", { count: formatted(levelCount) });
  return [extent, missing && t("missingCount", { count: formatted(missing) })].filter(Boolean);
}

function heading(column) {
  const counts = column.counts?.slice(0, 30) ?? [];
  const [extent, missing] = describe(column);
  const bars = counts.map((count) =>
    h("i", { style: `height: ${(100 * count) / Math.max(...counts)}%` }),
  );
  return [
    h("b", {}, icon(column.type), column.computed && h("em", {}, "ƒ"), h("span", {}, column.name)),
    h("span.bars", { "aria-hidden": "true" }, bars),
    h("small", {}, h("span.unseen", {}, `${t(column.type)}, `), extent),
    h("small.missing", {}, missing),
  ];
}

/** `position` holds the first row and column in sight and the active cell, and outlasts the grid.
 * Row -1 is the header. `onColumn` is called with a column that the user opens. */
export function grid({ rows, columns, source }, { onColumn, position = {} } = {}) {
  const active = (position.active ??= { row: -1, column: 0 });
  const id = newId();
  const table = h("table", { role: "presentation" });
  const extent = h("div.extent", {}, table);
  const attributes = {
    role: "grid",
    tabindex: 0,
    "aria-label": t("data"),
    "aria-rowcount": rows + 1,
    "aria-colcount": columns.length + 1,
    "aria-readonly": true,
  };
  const element = h(
    "div.grid",
    { ...attributes, onscroll: () => position.restored && draw(), onkeydown },
    extent,
  );
  let loaded = { row: 0, column: 0, numbers: [], cells: [] };
  let busy = false;
  position.restored = false;

  const inSight = () => ({
    rows: Math.max(Math.floor((element.clientHeight - HEAD) / ROW), 1),
    columns: Math.max(Math.floor((element.clientWidth - NUMBERS) / COLUMN), 1),
  });
  const lastTop = () => Math.max(rows - inSight().rows, 0);
  const room = () => element.scrollHeight - element.clientHeight;

  function resize() {
    if (!element.isConnected) return observer.disconnect();
    extent.style.height = `${element.clientHeight + Math.min(lastTop() * ROW, TALLEST)}px`;
    extent.style.width = `${element.clientWidth + Math.max(columns.length - inSight().columns, 0) * COLUMN}px`;
    table.style.maxHeight = `${element.clientHeight}px`;
    table.style.maxWidth = `${element.clientWidth}px`;
    scrollTo(position.row ?? 0, position.column ?? 0);
    position.restored = true;
    draw();
  }

  function scrollTo(row, column) {
    element.scrollTo(column * COLUMN, lastTop() && (room() * row) / lastTop());
  }

  function draw() {
    const sight = inSight();
    const top = (position.row = room() ? Math.round((lastTop() * element.scrollTop) / room()) : 0);
    const left = (position.column = Math.round(element.scrollLeft / COLUMN));
    const shown = columns.slice(left, left + sight.columns + 1);
    const indices = Array.from({ length: Math.min(sight.rows + 1, rows - top) }, (_, i) => top + i);
    const cell = (name, row, j, more, content) => {
      const column = left + j;
      const isActive = row === active.row && column === active.column;
      function onclick() {
        Object.assign(active, { row, column });
        if (row < 0) onColumn?.(columns[column]);
        draw();
      }
      return h(
        name,
        {
          id: isActive ? id : null,
          "data-active": isActive || null,
          "aria-colindex": column + 2,
          onclick,
          ...more,
        },
        content,
      );
    };
    const valueAt = (row, j) => loaded.cells[left + j - loaded.column]?.[row - loaded.row];
    const line = (row) =>
      h(
        "tr",
        { role: "row", "aria-rowindex": row + 2 },
        h("th", { role: "rowheader" }, formatted(loaded.numbers[row - loaded.row] ?? row + 1)),
        shown.map(({ type }, j) => {
          const value = valueAt(row, j);
          return cell(
            `td.${value === null ? "missing" : type}`,
            row,
            j,
            { role: "gridcell", title: value?.length > 14 ? value : null },
            value === null ? "–" : value,
          );
        }),
      );
    const headings = shown.map((column, j) =>
      cell("th", -1, j, { role: "columnheader", title: column.name }, heading(column)),
    );
    fill(
      table,
      h(
        "thead",
        {},
        h(
          "tr",
          { role: "row", "aria-rowindex": 1 },
          h("th", { role: "columnheader", "aria-label": t("row") }),
          headings,
        ),
      ),
      h("tbody", {}, indices.map(line)),
    );
    element.setAttribute("aria-activedescendant", id);
    const corners = [
      [top, 0],
      [indices.at(-1), shown.length - 1],
    ];
    if (rows && corners.some((at) => valueAt(...at) === undefined)) fetchAround(top, left, sight);
  }

  async function fetchAround(top, left, sight) {
    if (busy) return;
    busy = true;
    const corner = { row: Math.max(top - 60, 0), column: Math.max(left - 5, 0) };
    const found = await view("cells", {
      ...source,
      ...corner,
      rows: sight.rows + 122,
      columns: sight.columns + 12,
    });
    // An answer without these rows would be asked for again and again.
    if (found.problem || found.numbers.length < Math.min(sight.rows + 122, rows - corner.row))
      return;
    busy = false;
    loaded = { ...corner, ...found };
    draw();
  }

  function onkeydown(event) {
    const sight = inSight();
    const far = event.ctrlKey || event.metaKey ? Infinity : 0;
    const steps = {
      ArrowUp: [-1 - far, 0],
      ArrowDown: [1 + far, 0],
      ArrowLeft: [0, -1 - far],
      ArrowRight: [0, 1 + far],
      PageUp: [-sight.rows, 0],
      PageDown: [sight.rows, 0],
      Home: [-far, -Infinity],
      End: [far, Infinity],
      Enter: [0, 0],
    };
    if (!steps[event.key]) return;
    event.preventDefault();
    if (event.key === "Enter") return onColumn?.(columns[active.column]);
    const between = (value, low, high) => Math.max(low, Math.min(value, high));
    active.row = between(active.row + steps[event.key][0], -1, rows - 1);
    active.column = between(active.column + steps[event.key][1], 0, columns.length - 1);
    scrollTo(
      between(position.row, active.row - sight.rows + 1, Math.max(active.row, 0)),
      between(position.column, active.column - sight.columns + 1, active.column),
    );
    draw();
  }

  const observer = new ResizeObserver(resize);
  observer.observe(element);
  return element;
}
