// Draws the lineage that the page lists. Names reach the canvas and the DOM only as text.
"use strict";
{
  const LONGEST_NAME = 30;
  const LEGIBLE_ZOOM = 0.65;
  const PADDING = 24;
  const MOST_EXPANSIONS = 20;
  const ARROWS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

  const stage = document.querySelector("#lineage .stage");
  const canvas = stage.querySelector(".canvas");
  const caption = stage.querySelector(".picked");
  const source = () => document.querySelector("#lineage-content script");
  const theme = (name) => getComputedStyle(canvas).getPropertyValue(`--${name}`).trim();
  const font = getComputedStyle(canvas).fontFamily;
  const ruler = Object.assign(document.createElement("canvas").getContext("2d"), { font: `500 13px ${font}` });

  /** The end of a name tells more than its start. */
  function shortened(name) {
    const letters = [...name.replace(/\s+/g, " ")];
    return letters.length > LONGEST_NAME ? `…${letters.slice(1 - LONGEST_NAME).join("")}` : letters.join("");
  }

  function elements() {
    const { graph, marks } = JSON.parse(source().textContent);
    const ids = new Map(graph.nodes.map((node, index) => [node.dataset, `n${index}`]));
    const nodes = graph.nodes.map((node) => {
      const standing = [marks[node.status], node.trust_score, node.dropped ? "dropped" : node.status, node.stale ? "(stale)" : null];
      const more = node.hidden_neighbours ? `   +${node.hidden_neighbours}` : "";
      const lines = [shortened(node.dataset), standing.filter((part) => part !== null).join(" ") + more];
      const width = Math.max(...lines.map((line) => ruler.measureText(line).width)) + 22;
      return {
        data: { id: ids.get(node.dataset), node, label: lines.join("\n"), width },
        classes: [node.status, node.fails && "fails", node.dataset === graph.dataset && "focus"].filter(Boolean),
      };
    });
    const edges = graph.edges.map((edge) => ({
      data: { source: ids.get(edge.upstream), target: ids.get(edge.downstream) },
      classes: edge.on_path ? "path" : "",
    }));
    return [...nodes, ...edges];
  }

  function styles() {
    const tones = ["critical", "degraded", "healthy"].flatMap((status) => [
      [`node.${status}`, { "background-color": theme(`${status}-tint`), "border-color": theme(status) }],
      [`node.${status}.fails`, { "background-color": theme(status === "healthy" ? "degraded" : status), color: theme("card") }],
    ]);
    return [
      ["node", {
        shape: "round-rectangle", width: "data(width)", height: 46, label: "data(label)", color: theme("ink"),
        "font-family": font, "font-size": 13, "font-weight": 500, "line-height": 1.3, "text-wrap": "wrap",
        "z-index-compare": "manual", "text-valign": "center", "background-color": theme("neutral-tint"), "border-width": 1, "border-color": theme("edge"),
      }],
      ["node.unverified, node.unavailable", { "border-style": "dashed" }],
      ...tones,
      ["node.focus", { "outline-width": 2, "outline-offset": 4, "outline-color": theme("ink") }],
      ["node:selected", { "outline-width": 2, "outline-offset": 4, "outline-color": theme("accent") }],
      ["edge", {
        width: 1.2, "curve-style": "bezier", "line-color": theme("edge"),
        "target-arrow-shape": "triangle", "target-arrow-color": theme("edge"), "arrow-scale": 0.9,
        "z-index-compare": "manual", "z-index": 1, // over the nodes, so that one which only passes by is seen to
      }],
      // Over the top: the default loop ends at the side, inside a wide node, and is then not drawn.
      ["edge:loop", { "loop-direction": "0deg", "loop-sweep": "50deg" }],
      ["edge.routed", {
        // Through dagre's own points: a smoother curve would cut behind other nodes, and seem to join them.
        "curve-style": "round-segments", "segment-radii": 40,
        "segment-weights": (edge) => edge.scratch("controlPointWeights"),
        "segment-distances": (edge) => edge.scratch("controlPointDistances"),
      }],
      ["edge.path", { width: 2.6, "line-color": theme("critical"), "target-arrow-color": theme("critical"), "z-index": 2 }],
    ].map(([selector, style]) => ({ selector, style }));
  }

  function draw() {
    cy.elements().remove();
    cy.add(elements());
    cy.layout({
      name: "dagre",
      ranker: "tight-tree", // the default is ten times slower on 200 nodes
      rankDir: canvas.clientWidth < 600 ? "TB" : "LR",
      nodeSep: 16,
      rankSep: 36,
      fit: false,
      useDagreEdgeControlPoints: true,
      automaticDagreEdgeStyle: false,
      edgeWeight: (edge) => (edge.hasClass("path") ? 4 : 1),
    }).run();
    cy.edges().filter((edge) => !edge.isLoop() && edge.scratch("controlPointWeights")?.length > 1).addClass("routed");
  }

  /** All of it if that can be read. Otherwise the way from the cause, and failing that the dataset itself. */
  function frame() {
    const all = cy.elements().boundingBox();
    const zoom = Math.max(LEGIBLE_ZOOM, Math.min(1, (canvas.clientWidth - 2 * PADDING) / all.w));
    canvas.style.height = `${Math.min(Math.max(all.h * zoom + 4 * PADDING, 180), 520)}px`;
    cy.resize();
    const fitting = ({ w, h }) => Math.min((cy.width() - 2 * PADDING) / w, (cy.height() - 2 * PADDING) / h, 1);
    const focus = cy.nodes(".focus");
    const causes = focus.predecessors("edge.path").connectedNodes().union(focus).boundingBox();
    const part = [all, causes].find((box) => fitting(box) >= LEGIBLE_ZOOM) ?? focus.boundingBox();
    cy.zoom(Math.max(fitting(all), LEGIBLE_ZOOM));
    // Centred on that part, as far as that leaves no side empty.
    const pan = (axis, size) => {
      const [from, to, middle] = [all[`${axis}1`], all[`${axis}2`], (part[`${axis}1`] + part[`${axis}2`]) / 2].map((at) => at * cy.zoom());
      if (to - from <= size - 2 * PADDING) return (size - from - to) / 2;
      return Math.max(Math.min(size / 2 - middle, PADDING - from), size - PADDING - to);
    };
    cy.pan({ x: pan("x", cy.width()), y: pan("y", cy.height()) });
  }

  function describe(node) {
    const link = document.createElement("a");
    link.href = `${source().dataset.page}?${new URLSearchParams({ id: node.dataset })}`;
    link.textContent = node.dataset;
    caption.replaceChildren("Open ", link);
  }

  /** The address changes with it, so that the larger picture can be shared. */
  async function expand(picked) {
    const { dataset } = picked.data("node");
    const place = { ...picked.renderedPosition() };
    const address = new URL(location);
    const expansions = [...address.searchParams.getAll("expand"), dataset];
    if (expansions.length > MOST_EXPANSIONS) return caption.append(" to see more of its neighbours");
    address.searchParams.append("expand", dataset);
    const page = await fetch(address).then((reply) => reply.text(), () => "");
    const content = new DOMParser().parseFromString(page, "text/html").querySelector("#lineage-content");
    if (!content) return caption.append(". Its neighbours could not be loaded; reload the page");
    document.querySelector("#lineage-content").replaceWith(content);
    history.replaceState(null, "", address);
    draw();
    const again = cy.nodes().filter((node) => node.data("node").dataset === dataset).select();
    const moved = again.renderedPosition();
    if (moved) cy.panBy({ x: place.x - moved.x, y: place.y - moved.y });
  }

  function zoomBy(factor) {
    const middle = { x: cy.width() / 2, y: cy.height() / 2 };
    if (factor === "fit") cy.fit(undefined, PADDING);
    else cy.zoom({ level: cy.zoom() * factor, renderedPosition: middle });
  }

  stage.hidden = false;
  const cy = cytoscape({ container: canvas, style: styles(), maxZoom: 2, autoungrabify: true, boxSelectionEnabled: false });
  draw();
  frame();
  canvas.cy = cy;

  cy.on("tap", "node", ({ target }) => {
    describe(target.data("node"));
    if (target.data("node").hidden_neighbours) expand(target);
  });
  cy.on("mouseover mouseout", "node", ({ type, target }) => {
    canvas.title = type === "mouseover" ? target.data("node").dataset : "";
    canvas.style.cursor = type === "mouseover" ? "pointer" : "";
  });
  // The wheel scrolls the page, unless Ctrl is held, as it also is in a pinch.
  stage.addEventListener("wheel", (event) => event.ctrlKey || event.stopPropagation(), { capture: true, passive: true });
  stage.querySelector(".tools").addEventListener("click", ({ target }) => target.dataset.zoom && zoomBy(target.dataset.zoom));
  canvas.addEventListener("keydown", (event) => {
    const [x, y] = ARROWS[event.key] ?? [];
    if (x === undefined) return;
    event.preventDefault();
    cy.panBy({ x: 60 * x, y: 60 * y });
  });
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => cy.style(styles()));
}
