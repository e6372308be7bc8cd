// The flame graph: each frame is as wide as the cost of all that it called.

const MEASURES = {
  "Host and device time": { own: (node) => node.host_ns + node.device_ns, format: formatDuration },
  "Host time": { own: (node) => node.host_ns, format: formatDuration },
  "Device time": { own: (node) => node.device_ns, format: formatDuration },
  "Bytes moved": { own: (node) => node.bytes, format: formatBytes },
};
// A frame that is narrower than this share of the graph is left out until the user zooms in.
const MIN_SHARE = 1 / 1000;
const FLAME_HINT = "Point at a frame to read it. Click to zoom to it, and click a frame above it to zoom out.";

class Flame {
  #graph = element("div", "flame");
  #caption = element("p", "flame-caption faint", FLAME_HINT);
  #choice = element("select", "", ...Object.keys(MEASURES).map((name) => element("option", "", name)));

  // `nodes` lists a tree depth first.
  constructor(nodes) {
    this.root = { name: "all", depth: -1, host_ns: 0, device_ns: 0, bytes: 0, children: [] };
    const path = [this.root];
    for (const node of nodes) {
      path.length = node.depth + 1;
      path.at(-1).children.push(Object.assign(node, { parent: path.at(-1), children: [] }));
      path.push(node);
    }
    this.nodes = [this.root, ...nodes];
    this.#choice.setAttribute("aria-label", "What the width shows");
    this.#choice.addEventListener("change", () => this.#measure());
    const toolbar = element("div", "toolbar", element("h2", "grow", "Flame graph"), this.#choice);
    this.section = element("section", "", toolbar, this.#graph, this.#caption);
    this.#measure();
  }

  #measure() {
    this.measure = MEASURES[this.#choice.value];
    for (const node of this.nodes.toReversed()) {
      node.total = node.children.reduce((sum, child) => sum + child.total, this.measure.own(node));
    }
    this.#zoom(this.root);
  }

  #zoom(focus) {
    const bars = [];
    for (let above = focus.parent; above; above = above.parent) bars.push(this.#bar(above, 0, 1, "above"));
    const pending = [[focus, 0]];
    let deepest = 0;
    for (let [node, left] of pending) {
      const kind = node.device_ns ? "device" : node.host_ns || node.bytes ? "call" : "";
      bars.push(this.#bar(node, left, focus.total ? node.total / focus.total : 1, kind));
      deepest = Math.max(deepest, node.depth + 1);
      for (const child of node.children.toSorted((a, b) => b.total - a.total)) {
        if (child.total > MIN_SHARE * focus.total) pending.push([child, left]);
        left += child.total / focus.total;
      }
    }
    this.#graph.style.setProperty("--rows", deepest + 1);
    this.#graph.replaceChildren(...bars);
  }

  #bar(node, left, width, kind) {
    const bar = element("button", kind, node.name);
    Object.assign(bar.style, { left: `${100 * left}%`, width: `${100 * width}%` });
    bar.style.setProperty("--row", node.depth + 1);
    const share = ((100 * node.total) / (this.root.total || 1)).toFixed(1);
    const describe = () => (this.#caption.textContent = `${node.name}: ${this.measure.format(node.total)}, ${share}%`);
    for (const type of ["pointerenter", "focus"]) bar.addEventListener(type, describe);
    bar.addEventListener("click", () => this.#zoom(node));
    return bar;
  }
}

function showFlameGraph(nodes) {
  if (nodes.length) byId("summary").append(new Flame(nodes).section);
}
