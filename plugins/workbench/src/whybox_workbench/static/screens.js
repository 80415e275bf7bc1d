// The tabs, in their order. A screen is NAME/screen.js, which exports `Screen`, with NAME/NAME.css.

/** @type {{ name: string, title: string, plugin?: string, what?: string }[]} */
export const SCREENS = [
  { name: "questions", title: "Questions" },
  { name: "project", title: "Project" },
  { name: "explore", title: "Explore" },
  { name: "runs", title: "Runs" },
  { name: "results", title: "Results" },
  { name: "evaluate", title: "Evaluate", plugin: "evaluation", what: "Labelling and evaluation" },
  { name: "robustness", title: "Robustness", plugin: "evaluation", what: "Tests of robustness" },
  { name: "behaviour", title: "Behaviour", plugin: "behaviour", what: "Read-outs of behaviour" },
];
