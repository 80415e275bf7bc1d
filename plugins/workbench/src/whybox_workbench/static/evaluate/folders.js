// Choosing, opening and closing the folders of labelled images.

import {
  Button,
  Download,
  Field,
  Fragment,
  follow,
  h,
  Jobs,
  link,
  pickPath,
  post,
  Select,
  setParams,
  toast,
} from "../lib/index.js";
import { removeItems } from "../project/items.js";
import { allSaved } from "./saved.js";

const HINT =
  "Images with or without labels, a dataset, or a YORU config.yaml. Changes are saved where the labels are. " +
  "If the folder has only labels, named VIDEO_FRAME.txt, the project takes their frames from its videos and keeps a copy.";

/** Have the project remember a folder, and give its key. @param {string} path */
export const addFolder = async (path) => follow(await post("api/evaluate/folders", { path }));

/** Ask for a folder, and give its key. */
export async function openFolder() {
  /** @type {string | undefined} */
  let key;
  const path = await pickPath({
    title: "Open a folder of images or labels",
    kinds: ["image", "config"],
    verb: "Open",
    hint: HINT,
    extra: () => h(Jobs, { kind: "labelled_folder" }),
    async use(given) {
      key = await addFolder(given);
    },
  });
  return path === undefined ? undefined : key;
}

/** @param {{ kind?: string }} props */
export function OpenFolderButton({ kind }) {
  async function onClick() {
    const folder = await openFolder();
    if (folder) setParams({ folder, image: null });
  }
  return h(Button, { kind, onClick }, "Open a folder…");
}

/** @param {Api.LabelledFolderRow} folder */
async function close(folder) {
  if (!(await allSaved())) return;
  if (folder.is_own) return removeItems([folder.key]);
  await post("api/evaluate/folders/forget", { key: folder.key });
  toast(`${folder.name} is no longer listed. Its files stay as they are.`, { undo: () => addFolder(folder.path) });
}

/** @param {{ folders: Api.LabelledFolderRow[], folder: Api.LabelledFolderRow }} props */
export function FolderTools({ folders, folder }) {
  const options = folders.map(({ key, name, path }) => [key, name, path]);
  const stays = folder === folders[0] || folder.is_for_training;
  const onChange = (/** @type {string} */ key) => setParams({ folder: key, image: null });
  return h(
    Fragment,
    null,
    h(Field, { label: "Folder" }, h(Select, { value: folder.key, options, title: folder.path, onChange })),
    h(OpenFolderButton),
    folder.is_own &&
      folder.images > 0 &&
      h(Download, {
        kind: "quiet small",
        title: "The images and their labels",
        href: link("api/evaluate/folder/download", { folder: folder.key }),
      }),
    !stays &&
      h(
        Button,
        {
          kind: "quiet small",
          label: "Remove this folder",
          title: "Remove this folder from the project",
          onClick: () => close(folder),
        },
        "Remove",
      ),
  );
}
