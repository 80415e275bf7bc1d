// The tabs, in their order. A screen is NAME/screen.js, which exports `Screen`, with NAME/NAME.css.

/** @type {{ name: string, title: string, ready: boolean, plugin?: string, what?: string }[]} */
export const SCREENS = [
  { name: "questions", title: "Questions", ready: true },
  { name: "project", title: "Project", ready: true },
  { name: "explore", title: "Explore", ready: true },
  { name: "runs", title: "Runs", ready: true },
  { name: "results", title: "Results", ready: true },
  { name: "evaluate", title: "Evaluate", ready: true, plugin: "evaluation", what: "Labelling and evaluation" },
  { name: "robustness", title: "Robustness", ready: true, plugin: "evaluation", what: "Tests of robustness" },
  { name: "behaviour", title: "Behaviour", ready: true, plugin: "behaviour", what: "Read-outs of behaviour" },
];
