// Moving between the steps. The address keeps each step's place, so that coming back changes nothing.

import { go } from "../lib/index.js";
import { route } from "../lib/router.js";

/** @param {"grab" | "label" | "evaluate" | "results" | "next" | string} step @param {NewParams} [params] */
export const goToStep = (step, params) => go("evaluate", { ...route.peek().params, step, ...params });

/** Whether the user is still at this step, as after waiting for a job. @param {string | undefined} step */
export const isAt = (step) => route.peek().tab === "evaluate" && route.peek().params.step === step;
