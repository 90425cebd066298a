// The list of registered sources, and the forms that add and change one.

/** @import { Store } from "./saving.js" */
/** @import { Source } from "./types.js" */
import { badge, button, failure, field, fill, form, h, notice } from "./dom.js";

const PROTOCOLS = ["llmwiki-http", "mcp", "a2a"];

/** @param {string} verb @param {Omit<Source, "id">} source @param {(source: Omit<Source, "id">) => Promise<void>} save */
function sourceForm(verb, source, save) {
  const name = h("input", { required: true, placeholder: "Team wiki", defaultValue: source.name });
  const url = h("input", {
    required: true,
    type: "url",
    placeholder: "http://127.0.0.1:8765",
    defaultValue: source.url,
  });
  const options = [...new Set([...PROTOCOLS, source.protocol])];
  const protocol = h(
    "select",
    "",
    ...options.map((it) => h("option", { defaultSelected: it === source.protocol }, it)),
  );
  const submit = async () => {
    await save({ name: name.value.trim(), url: url.value.trim(), protocol: protocol.value });
    element.reset();
    return [notice("good", "Saved.")];
  };
  const element = form(
    verb,
    submit,
    h("div", "grid three", field("Name", name), field("URL", url), field("Protocol", protocol)),
  );
  return element;
}

/** @param {string} name */
const idOf = (name) =>
  name
    .toLowerCase()
    .match(/[\p{L}\p{M}\p{N}]+/gu)
    ?.join("-") ?? "source";

/** @param {Store} store */
export function sourceList(store) {
  const [list, problem] = [h("ul", "items"), h("div")];
  /** Each stays in its place, to be put back. @type {{source: Source, at: number}[]} */
  let removed = [];
  /** The open forms, by their source's id. @type {Map<string, HTMLElement>} */
  const editors = new Map();
  store.addEventListener("stale", () => editors.clear());
  /** @param {(sources: Source[]) => Source[]} how */
  const save = async (how) => void (await store.save((it) => ({ sources: how(it.sources) })));
  /** @param {(sources: Source[]) => Source[]} how @param {() => void} [then] */
  const change = async (how, then) => {
    fill(problem);
    await save(how).then(then, (error) => fill(problem, failure(error)));
    draw();
  };
  /** @param {string} id @param {Partial<Source>} fields */
  const amend = (id, fields) => (/** @type {Source[]} */ all) =>
    all.map((it) => (it.id === id ? { ...it, ...fields } : it));

  /** @param {Source} source @param {number} at */
  const row = (source, at) => {
    const { id, name, url, protocol, selected } = source;
    if (editors.has(id)) return h("li", "", editors.get(id));
    const use = h("input", { type: "checkbox", checked: selected, ariaLabel: `Use ${name}` });
    use.addEventListener("change", () => change(amend(id, { selected: use.checked })));
    const edit = () => {
      const close = () => {
        editors.delete(id);
        draw();
      };
      const editor = sourceForm("Save source", source, (fields) => save(amend(id, fields)).then(close));
      editor.querySelector(".row")?.append(button("Cancel", close));
      editors.set(id, editor);
      draw();
      editor.querySelector("input")?.focus();
    };
    const remove = () =>
      change(
        (all) => all.filter((it) => it.id !== id),
        () => removed.push({ source, at }),
      );
    return h(
      "li",
      "",
      h("div", "", h("strong", "", name), h("small", "", url), h("small", "", protocol)),
      h(
        "div",
        "row",
        h("label", "check", use, "Use"),
        button("Edit", edit, `Edit ${name}`),
        button("Remove", remove, `Remove ${name}`),
      ),
    );
  };
  const draw = () => {
    const [{ sources, fixedSources }, focused] = [store.settings, document.activeElement?.ariaLabel];
    const rows = sources.map(row);
    removed = removed.filter(({ source }) => sources.every((it) => it.id !== source.id));
    for (const { source, at } of removed.toReversed()) {
      const undo = () => change((all) => (all.some((it) => it.id === source.id) ? all : all.toSpliced(at, 0, source)));
      rows.splice(
        at,
        0,
        h("li", "", h("div", "muted", `${source.name} was removed.`), button("Undo", undo, `Put back ${source.name}`)),
      );
    }
    const fixed = fixedSources.map(({ name, isLocal }) =>
      h(
        "li",
        "",
        h("div", "", h("strong", "", name), h("small", "", "Set where Pontoon starts")),
        badge("plain", isLocal ? "Local" : "Remote"),
      ),
    );
    fill(list, ...fixed, ...rows);
    if (focused) [...list.querySelectorAll("input")].find((it) => it.ariaLabel === focused)?.focus();
  };
  const adder = sourceForm("Add source", { name: "", url: "", protocol: PROTOCOLS[0] }, (source) =>
    save((all) => [...all, { id: idOf(source.name), ...source }]).catch((error) => {
      throw error.cause === "duplicate_source_id" ? new Error("Another source has that name.") : error;
    }),
  );
  store.addEventListener("change", draw);
  draw();
  return h("div", "stack", list, problem, adder);
}
