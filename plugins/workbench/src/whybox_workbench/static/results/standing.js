// What a result was made from: its model, and why a stored one no longer holds.

import { h } from "../legacy/dom.js";
import { notice } from "../legacy/notices.js";

export const lines = (kind, texts) => texts.length > 0 && notice(kind, texts.map((text) => h("p", text)));

export const modelLine = ({ model_name }) => h("p.muted", { "data-model": "" }, `Model: ${model_name}`);

export const outdated = (lead, reasons) => lines("warn", [lead, ...reasons]);
