// Each region's effect with a dot for each animal. It is drawn afresh whenever its numbers change.

import { Download, h, link, loaded, useGet, useKept } from "../lib/index.js";
import { Drawing } from "./shared.js";

/** One that is `folded` is drawn only once it is opened. @param {{ run: string, compare?: string[], folded?: boolean }} props */
export function MainFigure({ run, compare = [], folded }) {
  const isOpen = useKept(`results.figure.${run}`, false);
  const asked = { run_id: run, compare };
  const query = useGet("api/runs/{run_id}/main-figure", folded && !isOpen.value ? null : asked);
  const files = h(Download, { href: link("api/runs/{run_id}/main-figure/download", asked) }, "PDF, SVG and PNG");
  const figures = loaded(query, (found) => found.map((figure) => h(Drawing, { ...figure, density: 2 }, files)));
  if (!folded) return figures;
  /** @type {ElementProps} */
  const props = {
    open: isOpen.value,
    onToggle({ currentTarget }) {
      isOpen.value = currentTarget.hasAttribute("open");
    },
  };
  return h("details", props, h("summary", "The figure"), figures);
}
