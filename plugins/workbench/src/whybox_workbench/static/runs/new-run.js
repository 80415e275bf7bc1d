// The form for a new run. A method's part of it comes from the method's own declaration.

import {
  bind,
  count,
  Field,
  Form,
  h,
  loaded,
  ModelSelect,
  Notice,
  NumberInput,
  nameOf,
  post,
  Select,
  SettingsFields,
  setParams,
  useGet,
  useKept,
  useLayoutEffect,
  useModelChoice,
} from "../lib/index.js";

/** @typedef {{ which: Api.EventGroup["which"], video: string, class_name: string }} Choice */
/** @type {Choice} */
const THE_SAMPLE = { which: "sample", video: "", class_name: "" };

/** @param {ScreenProps & { methods: Api.RunMethod[], onStart(job: Api.JobState<Api.RunMade>): void }} props */
export function NewRun({ project, params, methods, onStart }) {
  const { model, choose } = useModelChoice(params.model);
  const model_id = model?.id ?? "";
  const methodName = useKept("runs.method", methods[0].name);
  useLayoutEffect(() => {
    if (!params.method) return;
    methodName.value = params.method;
    setParams({ method: null });
  }, [params.method]);
  const method = methods.find(({ name }) => name === methodName.value) ?? methods[0];
  const settings = useKept(`runs.settings.${method.name}`, /** @type {Settings} */ ({}));
  const choice = useKept(`runs.events.${model_id}`, THE_SAMPLE);
  const limit = useKept("runs.limit", /** @type {number | null} */ (null));
  const { which, video, class_name } = choice.value;
  const events = { which, video: video || null, class_name: class_name || null };
  const plan = useGet("api/models/{model_id}/run-plan", { model_id, ...events }, { keep: true });

  async function start() {
    const asked = { model: model_id, method: method.name, limit: limit.value, settings: settings.value };
    onStart(await post("api/runs", { ...asked, ...events }));
  }

  const most = limit.value !== null && Number.isInteger(limit.value) && limit.value > 0 ? limit.value : Infinity;
  const number = Math.min(plan.data?.events ?? 0, most);
  const picks = Boolean(plan.data?.picking);
  const submit = picks ? "Pick events and explain them" : `Explain ${count(number, "event")}`;
  const names = methods.map(({ name }) => [name, name]);
  return h(
    Form,
    { onSubmit: start, submit, disabled: plan.loading || !(picks || number) },
    h(
      ".fields",
      h(ModelSelect, { value: model_id, onChange: choose }),
      h(Field, { label: "Method" }, h(Select, { options: names, ...bind(methodName), value: method.name })),
    ),
    h("p.muted", `${method.name} ${method.description}.`),
    h("h3", "Events"),
    loaded(plan, (found) => h(Events, { project, plan: found, choice, limit })),
    h("h3", "Settings"),
    h(SettingsFields, {
      key: method.name,
      fields: method.fields,
      isMore: ({ name }) => method.seldom_changed.includes(name),
      ...bind(settings),
    }),
  );
}

/** @param {{ project: Api.ProjectOverview, plan: Api.RunPlan, choice: Signal<Choice>, limit: Signal<number | null> }} props */
function Events({ project, plan, choice, limit }) {
  /** A choice that no event has any more stays in its menu, so that it can be undone.
   * @param {"video" | "class_name"} key @param {string[]} values @param {(value: string) => string} label */
  function filter(key, values, label) {
    const value = choice.value[key];
    const options = [...new Set(["", ...values, value])].map((one) => [one, one ? label(one) : "All"]);
    /** @param {string} changed */
    function onChange(changed) {
      choice.value = { ...choice.value, [key]: changed };
    }
    return h(Select, { options, value, onChange });
  }
  /** @param {string} which */
  function chooseGroup(which) {
    choice.value = { ...THE_SAMPLE, which: /** @type {Choice["which"]} */ (which) };
  }

  const groups = plan.groups.map(({ which, label, size }) => [which, size ? `${label} (${size})` : label]);
  return h(
    ".stack",
    h(
      ".fields",
      h(Field, { label: "Which" }, h(Select, { options: groups, value: choice.value.which, onChange: chooseGroup })),
      h(
        Field,
        { label: "Videos" },
        filter("video", plan.videos, (id) => nameOf(project.sources, id)),
      ),
      h(Field, { label: "Classes" }, filter("class_name", plan.classes, String)),
      h(
        Field,
        { label: "Only the first", hint: "A trial, which tells how long all would take." },
        h(NumberInput, { min: 1, placeholder: "All", ...bind(limit) }),
      ),
    ),
    plan.picking && h(Notice, null, `This model has no sample yet. ${plan.picking}`),
    plan.warning && h(Notice, { kind: "warn" }, plan.warning),
  );
}
