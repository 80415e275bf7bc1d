// All that a screen may use.

export { get, isCancellation, link, newestOnly, pause, picture, Refusal } from "./api.js";
export * from "./controls.js";
export { askText, confirm, openDialog } from "./dialogs.js";
export * from "./download.js";
export * from "./format.js";
export * from "./forms.js";
export { activeJobs, cancel, follow, JobBar, Jobs } from "./jobs.js";
export { useKeys } from "./keys.js";
export * from "./lists.js";
export * from "./memory.js";
export * from "./names.js";
export { Badge, Empty, loaded, NeedsPlugin, Notice, OutOfDate, report, toast } from "./notices.js";
export { Parts } from "./parts.js";
export { pickPath } from "./picker.js";
export * from "./player.js";
export * from "./post.js";
export { address, go, setParams } from "./router.js";
export * from "./shapes.js";
export * from "./stage.js";
export * from "./stage-view.js";
export { currentProject, refresh, useGet, useLoad, usePicture } from "./store.js";
export { VideoPlayer } from "./video.js";
export * from "./view.js";
export { Viewer } from "./viewer.js";
