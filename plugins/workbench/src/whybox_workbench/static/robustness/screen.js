// Robustness: testing a model in other light, focus and magnification, and trying changes on one frame.

import {
  address,
  Empty,
  Fragment,
  h,
  loaded,
  ModelSelect,
  Segments,
  setParams,
  useGet,
  useModelChoice,
} from "../lib/index.js";
import { NewTest } from "./new-test.js";
import { Results } from "./results.js";
import { Trial } from "./trial.js";

const VIEWS = [
  ["new", "New test"],
  ["results", "Results"],
  ["try", "Try on a frame"],
];

/** @param {ScreenProps} props */
export function Screen({ params }) {
  const { model, choose } = useModelChoice(params.model);
  const changes = useGet("api/robustness/changes", {}, { follow: false });
  const tests = useGet("api/kept", { kind: "robustness" });
  const usual = tests.data && (tests.data.length ? "results" : "new");
  const view = VIEWS.find(([name]) => name === params.view)?.[0] ?? usual;

  /** @param {string} id */
  function chooseModel(id) {
    choose(id);
    setParams({ id: null });
  }

  /** @param {Api.ChangeRow[]} changes */
  function content(changes) {
    if (!view || view === "results")
      return loaded(tests, (rows) => h(Results, { rows, changes, params, model: model?.id }));
    if (!model) {
      const text = "A test changes your frames as another lab's set-up would, and lets the model detect again.";
      return h(
        Empty,
        { title: "Add a model and videos", text },
        h("a.button.primary", { href: address("project") }, "Go to Project"),
      );
    }
    return h(view === "try" ? Trial : NewTest, { model, changes });
  }

  return h(
    Fragment,
    null,
    h(
      ".toolbar",
      h(Segments, { label: "View", options: VIEWS, value: view ?? "", onChange: (view) => setParams({ view }) }),
      model && h(ModelSelect, { value: model.id, onChange: chooseModel }),
    ),
    loaded(changes, content),
  );
}
