// A prior or a loss: picked from a family and set with sliders, or typed. Its value is its notation.

import { fill, formatted, h, iconButton, plain, select, setup, t } from "../dom.js";
import { view } from "../server.js";
import { brief, expressionInput, numberInput } from "./basic.js";
import { AMBIGUOUS, shownNumber } from "./notation.js";

const TYPED = "typed";
const OWN = { prior: "0.5 * point(0) + 0.5 * normal(0, 1)", loss: "abs(action - theta)^1.5" };
const [WIDTH, HEIGHT, AXIS] = [320, 86, 68];

/** The family and its parameters, if the text is no more than that. */
function takenApart(text, families) {
  const [, name, inside] =
    (Number.isFinite(+text) ? `point(${text})` : text).match(/^\s*([\w.-]+)\s*(?:\((.*)\))?\s*$/) ??
    [];
  const bare = (word) => word?.toLowerCase().replace(/[-_]/g, "");
  const found = families.find((one) => bare(one.name) === bare(name));
  const values = inside?.trim() ? inside.split(",").map((one) => one.trim()) : [];
  return found?.parameters.length === values.length && values.every((one) => Number.isFinite(+one))
    ? [found, values]
    : [];
}

/** The slider's ends, and the ways between its position and the value. A scale moves by ratios. */
function sliderOf(range, value) {
  if (range === "fraction") return { min: 0.01, max: 0.99, step: 0.01, to: Number, from: Number };
  if (range === "real") {
    const reach = 10 ** Math.max(0, Math.ceil(Math.log10(Math.abs(value) / 2)));
    return { min: -2 * reach, max: 2 * reach, step: reach / 100, to: Number, from: Number };
  }
  const centre = Math.round(Math.log10(value > 0 ? value : 1));
  return {
    min: centre - 1.5,
    max: centre + 1.5,
    step: 0.025,
    to: Math.log10,
    from: (at) => +(10 ** at).toPrecision(2),
  };
}

export function family(field, own) {
  const families = setup.families[field.kind];
  const body = h("div.parameters");
  const picture = field.kind === "prior" && priorPicture();
  const text = () => own.get() ?? field.default ?? "";
  const unset = field.kind === "prior" ? t("automatic") : "–";
  const none = field.default ? [] : [["", field.required ? t("choose") : unset]];
  const list = select(
    [...none, ...families.map((one) => [one.name, one.label]), [TYPED, t("typeOwn")]],
    { onchange: pick, ...own.named },
  );
  const reset = field.default && iconButton("undo", t("toDefault"), toDefault);

  function toDefault() {
    set(undefined, true);
    draw();
    list.focus();
  }

  function set(value, anew) {
    own.set(value);
    picture && picture.show(text(), anew);
    if (reset) reset.disabled = !value;
  }

  const notation = ({ name }, values) => (values.length ? `${name}(${values.join(", ")})` : name);

  function pick() {
    const chosen = families.find((one) => one.name === list.value);
    if (chosen)
      set(
        notation(
          chosen,
          chosen.parameters.map(([, start]) => start),
        ),
        true,
      );
    else if (!list.value) set(undefined, true);
    else if (field.kind === "loss" || !text()) set(OWN[field.kind], true);
    draw(list.value === TYPED);
  }

  function parameter(chosen, values, index) {
    const [label, , range] = chosen.parameters[index];
    const { to, from, ...ends } = sliderOf(range, +values[index]);
    const name = `${plain(field.label)}: ${label}`;
    function change(value) {
      values[index] = value;
      set(notation(chosen, values));
    }
    // An empty box would leave the parameter to its default, and a comma would begin the next one.
    function onValue(value) {
      slider.value = to(+value);
      change(!value || value.includes(",") ? AMBIGUOUS + value : value);
    }
    const box = numberInput(brief(values[index]), onValue, { "aria-label": name });
    const oninput = () => {
      box.value = slider.ariaValueText = shownNumber(`${from(+slider.value)}`);
      change(`${from(+slider.value)}`);
    };
    const attributes = {
      type: "range",
      ...ends,
      value: to(+values[index]),
      "aria-valuetext": box.value,
      oninput,
    };
    const slider = h("input", { ...attributes, "aria-label": t("sliderFor", { name }) });
    return h("div.parameter", {}, h("span", {}, label), slider, box);
  }

  function draw(typed = false) {
    const [chosen, values] = typed || !text() ? [] : takenApart(text(), families);
    list.value = chosen?.name ?? (text() && TYPED);
    if (chosen || !text())
      return fill(body, chosen && values.map((_, index) => parameter(chosen, values, index)));
    const input = expressionInput(text(), set, {
      "aria-label": t("typedAs", { name: plain(field.label) }),
    });
    fill(body, input, h("p.help", {}, t(field.kind === "loss" ? "lossHelp" : "priorHelp")));
  }

  draw();
  picture && picture.show(text(), true);
  if (reset) reset.disabled = !own.get();
  return { element: h("div.family", {}, h("div.line", {}, list, reset), body, picture?.element) };
}

/** The axes stay while they can, so that a change is seen as a change of the curve. */
function priorPicture() {
  const element = h("div.pictures");
  let wanted, busy, span, top;

  async function show(text, anew) {
    wanted = { text, anew: anew || wanted?.anew };
    if (busy) return;
    for (busy = true; wanted;) {
      const asked = wanted;
      wanted = null;
      const { pictures = [] } = asked.text
        ? await view("prior", { text: asked.text, span: asked.anew ? null : span })
        : {};
      const [first] = pictures;
      const same = pictures.length === 1 && `${span}` === `${first.span}` && first.peak > top / 8;
      top = same ? Math.max(top, first.peak) : 1.3 * first?.peak;
      span = first?.span;
      fill(
        element,
        pictures.map((one) => figure(one, one === first ? top : one.peak)),
      );
    }
    busy = false;
  }
  return { element, show };
}

function figure({ x, density, atoms, probabilities, span: [low, high], caption }, top) {
  const across = (value) => 12 + ((WIDTH - 24) * (value - low)) / (high - low);
  const up = (share) => AXIS - (AXIS - 4) * Math.min(share, 1);
  const curve = x.map((value, i) => `${across(value)},${up(density[i] / top)}`).join(" ");
  const unit = 10 ** Math.floor(Math.log10((high - low) / 5));
  const step = unit * [1, 2, 5, 10].find((factor) => (high - low) / (unit * factor) <= 6.5);
  const ticks = Array.from({ length: 7 }, (_, i) => step * (Math.ceil(low / step) + i) + 0).filter(
    (at) => at <= high + step / 1e6,
  );
  const drawing = h(
    "svg:svg",
    {
      viewBox: `0 0 ${WIDTH} ${HEIGHT}`,
      role: "img",
      "aria-label": t("priorPicture", { caption: plain(caption) }),
    },
    x.length && [
      h("svg:polygon", { points: `${across(x[0])},${AXIS} ${curve} ${across(x.at(-1))},${AXIS}` }),
      h("svg:polyline", { points: curve }),
    ],
    atoms.map((at, i) =>
      h("svg:path.atom", {
        d: `M${across(at)} ${AXIS}V${up(probabilities[i] / Math.max(...probabilities))}`,
      }),
    ),
    h("svg:path", {
      d: `M12 ${AXIS}H${WIDTH - 12}${ticks.map((at) => `M${across(at)} ${AXIS}v4`).join("")}`,
    }),
    ticks.map((at) => h("svg:text", { x: across(at), y: HEIGHT - 3 }, formatted(at, 6))),
  );
  return h("figure", {}, drawing, h("figcaption", { html: caption }));
}
