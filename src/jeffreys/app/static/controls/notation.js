// Between numbers as the user types them and as a study holds them, which is with a decimal point.
//
// Text that can be read in two ways is saved as it was typed, behind a mark. The server refuses
// marked text in any language, and says how to write it (typed_numbers.py).

import { language } from "../dom.js";

export const AMBIGUOUS = "⁇";
const german = language === "de";
const THOUSANDS = /(?<![\p{L}\d_.,])[1-9]\d{0,2}(?:\.\d{3})+(?!\d)/gu;
const COMMA = /(?<![\p{L}\d_])(\d+),(?=\d)/gu;
const QUOTED = /('[^']*'|"[^"]*"|`[^`]*`)/;

/** A number, or several. In German, either mark may be the decimal one. */
export function storedNumber(typed) {
  if (!german) return typed.trim();
  if (typed.match(THOUSANDS)) return AMBIGUOUS + typed.trim();
  return typed.replace(/,(?=\d)/g, ".").trim();
}

export function shownNumber(stored) {
  if (!german || stored.includes(AMBIGUOUS)) return stored.replaceAll(AMBIGUOUS, "");
  return stored.replace(/\.(?=\d)/g, ",");
}

/** The same expression, in a form that a German reader cannot take for another. */
function unambiguous(expression) {
  const clear = (text) => text.replace(COMMA, "$1, ").replace(THOUSANDS, (number) => `${number}0`);
  return expression
    .split(QUOTED)
    .map((part, index) => (index % 2 ? part : clear(part)))
    .join("");
}

/** An expression always takes decimal points, so "cauchy(0,707)" is not what a German means. */
export const storedExpression = (typed) =>
  german && unambiguous(typed) !== typed ? AMBIGUOUS + typed : typed;

export const shownExpression = (stored) =>
  german && !stored.includes(AMBIGUOUS) ? unambiguous(stored) : stored.replaceAll(AMBIGUOUS, "");
