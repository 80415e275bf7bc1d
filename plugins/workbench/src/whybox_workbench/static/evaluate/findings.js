// Errors and suspect labels one by one: a gallery, and a large view of the one that is chosen.

import {
  Button,
  count,
  Empty,
  follow,
  h,
  link,
  loaded,
  Name,
  post,
  Segments,
  Select,
  Shape,
  Stage,
  setParams,
  toast,
  useGet,
  useKept,
  useKeptScroll,
  useKeys,
  useLayoutEffect,
  useLoad,
  usePicture,
  useSignal,
  useStageView,
  Viewer,
} from "../lib/index.js";
import { keyOf } from "./start.js";
import { goToStep } from "./steps.js";

/** @typedef {Omit<Api.GET["api/evaluate/evaluations/{result_id}/findings"]["args"], "most">} Listing */

const PAGE = 60;
const LABEL = "#56b4e9";
const DETECTION = "#ff9a3c";
const ADVICE =
  "Often the detector is the one that is wrong, so look before you change a label. " +
  "If you correct only the labels that it disputes, its figures can only rise, so say that in your paper.";

/** The values have the list, and the place of the other model. @param {Api.EvaluationRow} row */
const listsOf = ({ figures }) => [
  ["errors", "All errors"],
  ["false", "False detections"],
  ["misses", "Misses"],
  ...figures.slice(1).flatMap(({ name }, place) => [
    [`mended ${place + 1}`, `Fixed: errors that only ${name} makes`],
    [`added ${place + 1}`, `Added: errors that ${name} does not make`],
  ]),
];

/** @param {{ row: Api.EvaluationRow, params: Params, ofLabels: boolean }} props */
export function Findings({ row, params, ofLabels }) {
  const lists = listsOf(row);
  const [list] = ofLabels ? ["suspects"] : (lists.find(([key]) => key === params.which) ?? lists[0]);
  const [which, against] = list.split(" ");
  const listing = /** @type {Listing} */ ({ result_id: row.id, which, against: Number(against ?? 1) });
  const most = useKept(`evaluate.most.${row.id}.${list}`, PAGE);
  const query = useGet(
    "api/evaluate/evaluations/{result_id}/findings",
    { ...listing, most: most.value },
    { follow: false, keep: true },
  );
  const total = query.data?.total ?? 0;
  const number = Math.min(Number(params.finding) || 0, total - 1);
  const ref = useKeptScroll(`evaluate.findings.${row.id}.${list}`);

  /** @param {number} finding */
  function choose(finding) {
    if (finding < 0 || finding >= total) return;
    if (finding >= most.value) most.value += PAGE;
    setParams({ id: row.id, finding });
  }
  useKeys({ ArrowLeft: () => choose(number - 1), ArrowRight: () => choose(number + 1) });

  async function addEvents() {
    const { events, left_out } = await follow(
      await post("api/evaluate/evaluations/{result_id}/events", { result_id: row.id }),
    );
    toast(`The project has ${count(events, "error")} as events, apart from its sample. You can explain them in Runs.`, {
      kind: "good",
    });
    if (left_out.length) toast(`Left out: ${count(left_out.length, "error")}. ${left_out[0]}`, { kind: "warn" });
  }

  /** @param {Api.FindingTile} tile */
  const tileView = (tile) =>
    h(
      "button.finding",
      {
        key: `${list} ${tile.number}`,
        type: "button",
        title: tile.image,
        "aria-current": tile.number === number,
        onClick: () => choose(tile.number),
      },
      h("img", {
        src: link("api/evaluate/evaluations/{result_id}/findings/{number}/thumbnail", {
          ...listing,
          number: tile.number,
        }),
        alt: "",
        loading: "lazy",
      }),
      h("strong", tile.title),
      h("span.muted.clip", tile.detail),
    );
  const showMore = () => {
    most.value += PAGE;
  };
  return h(
    ".workspace",
    h(
      "aside.side.findings",
      h(
        ".row",
        ofLabels
          ? h("h2.grow", "The most suspect first")
          : h(
              ".grow",
              h(Select, {
                label: "Which errors",
                value: list,
                options: lists,
                onChange: (next) => setParams({ which: next, finding: null }),
              }),
            ),
        query.data && h("span.muted.total", count(total, ofLabels ? "label" : "error")),
      ),
      ofLabels && h("p.muted.small-text", ADVICE),
      h(
        ".tiles",
        { ref },
        loaded(query, ({ tiles }) => [
          tiles.map(tileView),
          tiles.length < total && h(Button, { kind: "quiet small", onClick: showMore }, "Show more"),
        ]),
      ),
      which === "errors" &&
        total > 0 &&
        row.figures[0].id &&
        h(Button, { kind: "quiet small", onClick: addEvents }, "Add all to the project as events"),
    ),
    total > 0 && h(LargeView, { key: `${list} ${number}`, row, listing, number }),
    query.data &&
      !total &&
      h(Empty, { title: "There is none", text: ofLabels && "No confident detection disagrees with the labels." }),
  );
}

/** @param {{ row: Api.EvaluationRow, listing: Listing, number: number }} props */
function LargeView({ row, listing, number }) {
  const args = { ...listing, number };
  const query = useGet("api/evaluate/evaluations/{result_id}/findings/{number}", args);
  const shown = useSignal("boxes");
  /** @param {string} image */
  const edit = async (image) =>
    goToStep("label", { id: row.id, finding: number, folder: await keyOf(row.folder), image });
  const onChange = (/** @type {string} */ next) => {
    shown.value = next;
  };
  return h(
    ".main.why",
    loaded(query, ({ title, detail, image, sentence, in_editor, can_explain, ...drawn }) => [
      h(
        ".row",
        h(
          ".grow",
          h("h2.clip", `${title}${title.endsWith("?") ? "" : ":"} ${detail}`),
          h(".muted", h(Name, { text: image })),
        ),
        can_explain &&
          h(Segments, {
            value: shown.value,
            options: [
              ["boxes", "Boxes"],
              ["map", "Why?"],
            ],
            onChange,
          }),
        in_editor && h(Button, { onClick: () => edit(in_editor) }, "Check the label"),
      ),
      h("p", sentence),
      shown.value === "map" ? h(Explanation, { args }) : h(Boxes, { args, ...drawn }),
    ]),
  );
}

/** @param {{ args: Listing & { number: number }, boxes: Api.FindingBox[], in_pixels: boolean }} props */
function Boxes({ args, boxes, in_pixels }) {
  const { data: image, error } = usePicture(link("api/evaluate/evaluations/{result_id}/findings/{number}/image", args));
  const { width, height } = image && !in_pixels ? image : { width: 1, height: 1 };
  const view = useStageView();
  useLayoutEffect(() => {
    const meant = boxes.filter(({ is_meant }) => is_meant).flatMap(({ corners }) => corners);
    if (image)
      view.fit(
        surroundings(
          meant.map(([x, y]) => [x * width, y * height]),
          image,
        ),
      );
  }, [image]);
  const labelsOnTop = boxes.toSorted((one, other) => Number(one.is_label) - Number(other.is_label));
  const shapes = labelsOnTop.map(({ corners, text, is_label, is_meant }) =>
    h(Shape, {
      points: corners.map(([x, y]) => [x * width, y * height]),
      label: is_label && `label: ${text}`,
      colour: is_label ? LABEL : DETECTION,
      class: [is_label ? "of-label dashed" : "of-model", is_meant && "chosen"].filter(Boolean).join(" "),
    }),
  );
  const detection = boxes.find(({ is_label }) => !is_label);
  /** @param {string} colour @param {string} text */
  const key = (colour, text) => [h("span.swatch", { style: { "--colour": colour } }), h("span.clip", text)];
  return [
    h(Stage, { image, view, message: error && h(".notice.bad", error.message) }, shapes),
    h(
      ".row.small-text",
      key(LABEL, "The labels when it was evaluated"),
      detection && key(DETECTION, `The detection: ${detection.text}`),
    ),
  ];
}

/** What to have in view, so that a small animal in a large frame can be seen. @param {Outline} points @param {ImageBitmap} image */
function surroundings(points, { width, height }) {
  const xs = points.map(([x]) => x);
  const ys = points.map(([, y]) => y);
  const [x0, y0, x1, y1] = [Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)];
  const margin = Math.max(1.5 * (x1 - x0), 1.5 * (y1 - y0), 60);
  return [
    Math.max(x0 - margin, 0),
    Math.max(y0 - margin, 0),
    Math.min(x1 + margin, width),
    Math.min(y1 + margin, height),
  ];
}

/** @param {{ args: Listing & { number: number } }} props */
function Explanation({ args }) {
  const { result_id, number, ...query } = args;
  const route = "api/evaluate/evaluations/{result_id}/findings/{number}/explanation";
  const map = useLoad(JSON.stringify(args), async (signal) =>
    follow(await post(route, { result_id, number }, { query }), { signal }),
  );
  if (map.loading) return h("p.muted", "Hiding each part of the image in turn…");
  return loaded(map, (id) => [
    h(
      "p.muted",
      "Hiding a red part lowers the score, and hiding a blue one raises it. For a miss, it is the score of the detector's best candidate at the label.",
    ),
    h(Viewer, { map: id, panels: ["frame", "overlay"] }),
  ]);
}
