// A picture of the evidence: the pages found on the left, and what they link to on the right.

/** @import { GraphNode, Result } from "./types.js" */
import { h, svg } from "./dom.js";
import { addressOf } from "./pages.js";
import { openCitation, openPage } from "./reader.js";

const [MOST, ROW] = [12, 25];
const WIDE = { width: 680, left: 220, right: 470, letters: 28 };
const NARROW = { width: 320, left: 122, right: 204, letters: 13 };

/** @param {SVGElement} node @param {() => void} open */
function opening(node, open) {
  node.setAttribute("role", "button");
  node.setAttribute("tabindex", "0");
  node.addEventListener("click", open);
  node.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    open();
  });
  return node;
}

/** Wide scripts take two places a letter. @param {string} label @param {number} room */
function shortened(label, room) {
  let kept = "";
  for (const letter of label) {
    room -= letter >= "\u2e80" ? 2 : 1;
    if (room < 0) return `${kept.trimEnd()}…`;
    kept += letter;
  }
  return kept;
}

/** @param {Result} result @param {Set<number>} cited The numbers that the answer uses. */
export function graph({ graph: { nodes, edges }, citations }, cited) {
  const { width, left, right, letters } = innerWidth < 640 ? NARROW : WIDE;
  const found = citations
    .map((citation, at) => {
      /** @param {GraphNode} it */
      const isPage = (it) => it.metadata.connectionId === citation.connectionId && it.path && it.path === citation.path;
      const node = nodes.find((it) => it.id === citation.id) ?? nodes.find(isPage);
      return { id: node?.id ?? citation.id, citation, number: at + 1 };
    })
    .toSorted((a, b) => Number(cited.has(b.number)) - Number(cited.has(a.number)))
    .slice(0, MOST);
  const rows = new Map(found.map((it, at) => [it.id, at]));
  /** The rows that each other node is linked with. @type {Map<string, number[]>} */
  const links = new Map();
  for (const { source, target } of edges) {
    for (const [here, there] of [
      [source, target],
      [target, source],
    ]) {
      const row = rows.get(here);
      if (row !== undefined && !rows.has(there)) links.set(there, [...(links.get(there) ?? []), row]);
    }
  }
  /** @param {GraphNode} node */
  const linked = (node) => links.get(node.id) ?? [];
  /** @param {GraphNode} node */
  const middle = (node) => linked(node).reduce((sum, row) => sum + row, 0) / linked(node).length;
  const around = nodes.filter((it) => links.has(it.id)).toSorted((a, b) => linked(b).length - linked(a).length);
  // Ordering by the mean row of a node's links keeps crossings few.
  const near = around.slice(0, MOST).toSorted((a, b) => middle(a) - middle(b));

  const height = Math.max(found.length, near.length) * ROW;
  /** @param {{id: string}[]} column @param {number} x @returns {[string, number[]][]} */
  const spread = (column, x) => column.map((it, at) => [it.id, [x, ((at + 0.5) * height) / column.length]]);
  const points = new Map([...spread(found, left), ...spread(near, right)]);
  const strong = new Set(found.filter((it) => cited.has(it.number)).map((it) => it.id));
  const lines = edges.flatMap(({ source, target, relation }) => {
    const [from, to] = [points.get(source), points.get(target)];
    if (!from || !to || (from[0] === right && to[0] === right)) return [];
    // Links among the found pages arc further out the further they reach.
    const bend =
      from[0] === to[0] ? left + 16 + (Math.abs(from[1] - to[1]) / height) * (right - left) * 0.3 : (left + right) / 2;
    const d = `M${from} C${bend},${from[1]} ${bend},${to[1]} ${to}`;
    return [
      svg("path", { d, class: strong.has(source) || strong.has(target) ? "cited" : "" }, svg("title", {}, relation)),
    ];
  });
  const pages = found.map(({ id, citation, number }) => {
    const [x, y] = points.get(id) ?? [0, 0];
    const node = svg(
      "g",
      { class: cited.has(number) ? "page cited" : "page", transform: `translate(${x} ${y})` },
      svg("title", {}, citation.title),
      svg("circle", { r: 10 }),
      svg("text", { class: "number", "text-anchor": "middle" }, String(number)),
      svg("text", { x: -16, "text-anchor": "end" }, shortened(citation.title, letters)),
    );
    return opening(node, () => openCitation(citation));
  });
  const others = near.map(({ id, label, path, metadata: { connectionId: source } }) => {
    const node = svg(
      "g",
      { transform: `translate(${points.get(id)})` },
      svg("title", {}, label),
      svg("circle", { r: 4 }),
      svg("text", { x: 10 }, shortened(label, letters)),
    );
    const page = addressOf(source, id).id.match(/^page:(.+)/)?.[1] ?? path;
    // Tags and references are no pages.
    return page ? opening(node, () => openPage({ source, id: page })) : node;
  });
  const hidden = citations.length - found.length + around.length - near.length;
  const caption = `Numbered pages were found, and filled ones are cited.${hidden ? ` ${hidden} more are not drawn.` : ""}`;
  const picture = svg(
    "svg",
    { width, viewBox: `0 0 ${width} ${height}`, role: "group", "aria-label": "Evidence graph" },
    ...lines,
    ...others,
    ...pages,
  );
  return h("figure", "graph", picture, h("figcaption", "", h("small", "", caption)));
}
