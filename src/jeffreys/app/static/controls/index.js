// The control for each kind of option.
//
// A control is made from its field, from `own` and from its form. `own` has `get` and `set` for the
// value, and `named`, the attributes that tie an element to the field's label. A control gives its
// `element`, and may give `update`, which is called when anything in the form has changed.

import { choice, flag, number, text } from "./basic.js";
import { counts } from "./counts.js";
import { condition, definitions } from "./expressions.js";
import { family } from "./family.js";
import { formula } from "./formula.js";
import { column, file, several } from "./picking.js";

const CONTROLS = {
  flag,
  choice,
  number,
  count: number,
  numbers: number,
  table: counts,
  column,
  columns: several,
  names: several,
  formula,
  file,
  prior: family,
  loss: family,
  condition,
  definitions,
};

export const controlFor = (field, own, form) => (CONTROLS[field.kind] ?? text)(field, own, form);
