// The user's yes or no: is there an animal in this box?

import {
  Button,
  Empty,
  Field,
  go,
  h,
  link,
  loaded,
  ModelSelect,
  Name,
  nameOf,
  post,
  Select,
  setParams,
  useGet,
  useKept,
  useModelChoice,
} from "../lib/index.js";
import { Marking } from "../lib/marking.js";
import { findOut } from "./verdicts.js";

const ANSWERS = { yes: true, no: false, unsure: null };

/** @param {ScreenProps} props */
export function Boxes({ project, params }) {
  const { model, choose } = useModelChoice(params.model);
  const doubtful_in = params.doubtful_in ?? null;
  const query = useGet("api/models/{model_id}/boxes", model ? { model_id: model.id, doubtful_in } : null);
  // The project stores "cannot tell" as no answer. This tab remembers it, so that the box is not asked about again.
  const unsure = useKept("results.unsure", /** @type {Record<string, boolean>} */ ({}));
  if (!model) return h(Empty, { title: "No model yet", text: "Add one in Project." });

  /** @param {string} id */
  function chooseModel(id) {
    choose(id);
    setParams({ doubtful_in: null });
  }
  const update = async () => {
    await findOut(model.id);
    go("results", { view: "verdict" });
  };

  /** @param {{ id: string }} box @param {import("../lib/marking.js").Mark} mark */
  async function save({ id }, mark) {
    await post("api/boxes/{event_id}/answer", { event_id: id, animal: ANSWERS[mark] });
    unsure.value = { ...unsure.value, [id]: mark === "unsure" };
  }

  /** @param {Api.BoxToConfirm[]} boxes */
  function marking(boxes) {
    if (!boxes.length) {
      const text = "They are picked when you ask for the verdict.";
      return h(
        Empty,
        { title: "This model has no events yet", text },
        h(Button, { kind: "primary", onClick: update }, "Find out"),
      );
    }
    const [yes, no, open] = [true, false, null].map((answer) => boxes.filter(({ animal }) => animal === answer).length);
    const done = h(
      Empty,
      { title: "That was the last box", text: `With an animal: ${yes}. With none: ${no}. Left to whybox: ${open}.` },
      h(Button, { kind: "primary", onClick: update }, "Bring the verdict up to date"),
    );
    return h(Marking, {
      key: `${model?.id} ${doubtful_in}`,
      question: "Is there an animal in the orange box?",
      items: boxes.map((box) => itemOf(box, project, unsure.value[box.event])),
      save,
      done,
    });
  }

  const options = [
    [doubtful_in ?? "", "Those that whybox doubts"],
    ["", "All"],
  ];
  return [
    h(
      ".toolbar",
      h(ModelSelect, { value: model.id, onChange: chooseModel }),
      doubtful_in &&
        h(
          Field,
          { label: "Boxes" },
          h(Select, { options, value: doubtful_in, onChange: () => setParams({ doubtful_in: null }) }),
        ),
      h("span.muted", "Your answer counts before all other evidence. “Cannot tell” leaves the box to whybox."),
    ),
    loaded(query, marking),
  ];
}

/**
 * @param {Api.BoxToConfirm} box @param {Api.ProjectOverview} project @param {boolean} isUnsure
 * @returns {import("../lib/marking.js").MarkingItem}
 */
const itemOf = ({ event, source, frame, animal }, project, isUnsure) => ({
  id: event,
  picture: link("api/boxes/{event_id}/picture", { event_id: event }),
  caption: [h(Name, { text: nameOf(project.sources, source) }), h("span.number", `frame ${frame}`)],
  answer: animal === null ? (isUnsure ? "unsure" : null) : animal ? "yes" : "no",
});
