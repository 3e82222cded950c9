// Draws the lineage that the page lists. Names reach the canvas and the DOM only as text.
"use strict";
{
  const FONT_SIZE = 13;
  const LEGIBLE_ZOOM = 11 / FONT_SIZE;
  const WIDEST_TEXT = 210;
  const PADDING = 12;
  const TALLEST = 560;
  const MOST_EXPANSIONS = 20;
  const ARROWS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

  const stage = document.querySelector("#lineage .stage");
  const canvas = stage.querySelector(".canvas");
  const caption = stage.querySelector(".picked");
  const source = () => document.querySelector("#lineage-content script");
  const later = document.querySelector("#lineage .later"); // a link to the view that has the data, if this one has not
  const theme = (name) => getComputedStyle(canvas).getPropertyValue(`--${name}`).trim();
  const font = getComputedStyle(canvas).fontFamily;
  const ruler = Object.assign(document.createElement("canvas").getContext("2d"), { font: `500 ${FONT_SIZE}px ${font}` });
  const widthOf = (text) => ruler.measureText(text).width;
  const isUpright = () => canvas.clientWidth < 600;
  const showAll = stage.querySelector(".all");

  let graph, marks;
  let neighbours; // of each dataset, among those that the server sent
  let shown; // the datasets that are drawn
  let folded = []; // the middle of a long way from the cause, which one node stands for

  function read() {
    ({ graph, marks } = JSON.parse(source().textContent));
    neighbours = new Map(graph.nodes.map((node) => [node.dataset, new Set()]));
    for (const { upstream, downstream } of graph.edges) {
      neighbours.get(upstream).add(downstream);
      neighbours.get(downstream).add(upstream);
    }
  }

  /** The end of a name tells more than its start. */
  function shortened(name, widest = WIDEST_TEXT) {
    const letters = [...name.replace(/\s+/g, " ")].slice(-100);
    if (widthOf(letters.join("")) <= widest) return letters.join("");
    while (widthOf(`…${letters.join("")}`) > widest) letters.shift();
    return `…${letters.join("")}`;
  }

  function box(id, lines, classes, node) {
    const width = Math.max(...lines.map(widthOf)) + (classes.includes("root") ? 48 : 22);
    return { data: { id, node, label: lines.join("\n"), width, height: 12 + 17 * lines.length }, classes: classes.filter(Boolean) };
  }

  function datasetBox(id, node) {
    const undrawn = [...neighbours.get(node.dataset)].filter((other) => !shown.has(other) && !folded.includes(other));
    const more = node.hidden_neighbours + undrawn.length;
    const standing = [marks[node.status], node.trust_score, node.dropped ? "dropped" : node.status, node.stale ? "(stale)" : null];
    const lines = [
      node.incident?.toUpperCase(),
      shortened(node.dataset),
      standing.filter((part) => part !== null).join(" ") + (more ? `   +${more}` : ""),
      node.job && `job ${node.job.replace("_", " ")}`,
    ];
    const classes = [node.status, node.incident, node.job, node.fails && "fails", more && "more"];
    classes.push(node.dataset === graph.dataset && "focus", node.dataset === graph.way[0] && "cause");
    return box(id, lines.filter(Boolean), classes, node);
  }

  function columnsOf({ columns }) {
    const name = (column) => (column === "*" ? "all" : shortened(column, WIDEST_TEXT / 2));
    const arrow = isUpright() ? "\n→ " : " → ";
    const links = columns.filter((link) => link.read !== "*").map((link) => `${name(link.read)}${arrow}${name(link.feeds)}`);
    return (links.length > 2 ? [links[0], `and ${links.length - 1} more`] : links).join("\n");
  }

  function elements() {
    const drawn = graph.nodes.filter((node) => shown.has(node.dataset));
    const ids = new Map(drawn.map((node, index) => [node.dataset, `n${index}`]));
    const nodes = drawn.map((node) => datasetBox(ids.get(node.dataset), node));
    if (folded.length) nodes.push(box("fold", [`… ${folded.length} datasets …`], ["fold"]));
    for (const dataset of folded) ids.set(dataset, "fold");
    const edges = graph.edges
      .map((edge) => ({
        data: { source: ids.get(edge.upstream), target: ids.get(edge.downstream), label: columnsOf(edge) },
        classes: edge.on_path ? "path" : "",
      }))
      .filter(({ data }) => data.source && data.target && (data.source !== "fold" || data.target !== "fold"));
    return [...nodes, ...edges];
  }

  function styles() {
    const tones = ["critical", "degraded", "healthy"].flatMap((status) => [
      [`node.${status}`, { "background-color": theme(`${status}-tint`), "border-color": theme(status) }],
      [`node.${status}.fails`, { "background-color": theme(status === "healthy" ? "degraded" : status), color: theme("card") }],
    ]);
    return [
      ["node", {
        shape: "round-rectangle", width: "data(width)", height: "data(height)", label: "data(label)", color: theme("ink"),
        "font-family": font, "font-size": FONT_SIZE, "font-weight": 500, "line-height": 1.3, "text-wrap": "wrap",
        "z-index-compare": "manual", "text-valign": "center", "background-color": theme("neutral-tint"), "border-width": 1, "border-color": theme("edge"),
      }],
      ["node.unverified, node.unavailable", { "border-style": "dashed" }],
      ...tones,
      ["node.root", { shape: "polygon", "shape-polygon-points": "-0.8 -1 0.8 -1 1 0 0.8 1 -0.8 1 -1 0", "border-width": 3, "border-color": theme("ink") }],
      ["node.echo", { "border-width": 3, "border-style": "dashed", "border-dash-pattern": [8, 5], "border-position": "outside", "border-color": theme("ink") }],
      ["node.newly_held", { "border-width": 3 }],
      ["node.fold", { "background-color": theme("card"), color: theme("accent") }],
      ["node.focus", { "outline-width": 2, "outline-offset": 4, "outline-color": theme("ink") }],
      ["node:selected", { "outline-width": 2, "outline-offset": 4, "outline-color": theme("accent") }],
      ["edge", {
        width: 1.2, "curve-style": "bezier", "line-color": theme("edge"),
        "target-arrow-shape": "triangle", "target-arrow-color": theme("edge"), "arrow-scale": 0.9,
        "z-index-compare": "manual", "z-index": 1, // over the nodes, so that one which only passes by is seen to
        events: "no", // a click goes to the node beneath
        label: "data(label)", color: theme("ink"), "font-family": font, "font-size": FONT_SIZE, "text-wrap": "wrap",
        "text-background-color": theme("sunken"), "text-background-opacity": 1, "text-background-padding": 2,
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
    const labels = cy.edges().map((edge) => edge.data("label")).filter(Boolean).map((label) => label.split("\n"));
    const roomForLabels = Math.max(0, ...labels.flatMap((lines) => (isUpright() ? 17 * lines.length : lines.map(widthOf))));
    cy.layout({
      name: "dagre",
      ranker: "tight-tree", // the default is ten times slower on 200 nodes
      rankDir: isUpright() ? "TB" : "LR",
      nodeSep: 16,
      edgeSep: isUpright() && labels.length ? 60 : 10,
      rankSep: 36 + roomForLabels,
      fit: false,
      useDagreEdgeControlPoints: true,
      automaticDagreEdgeStyle: false,
      edgeWeight: (edge) => (edge.hasClass("path") ? 4 : 1),
    }).run();
    cy.edges().filter((edge) => !edge.isLoop() && edge.scratch("controlPointWeights")?.length > 1).addClass("routed");
    showAll.hidden = shown.size === graph.nodes.length;
    showAll.textContent = `Show all ${graph.nodes.length}`;
  }

  /** The way from the cause, of which only `ends` datasets at each end; then the `extra` neighbours that matter most. */
  function choose(ends, extra) {
    folded = graph.way.length > 2 * ends + 1 ? graph.way.slice(ends, -ends) : [];
    shown = new Set([graph.dataset, ...graph.way.filter((dataset) => !folded.includes(dataset))]);
    const isNext = ({ dataset }) => !shown.has(dataset) && !folded.includes(dataset) && [...neighbours.get(dataset)].some((one) => shown.has(one));
    for (let next; extra-- > 0 && (next = graph.nodes.find(isNext)); ) shown.add(next.dataset);
  }

  const essentials = () => cy.nodes(".cause, .focus");
  const zoomToFit = ({ w, h }) => Math.min((canvas.clientWidth - 2 * PADDING) / w, (TALLEST - 2 * PADDING) / h, 1);
  const isLegible = (some) => zoomToFit(some.boundingBox()) >= LEGIBLE_ZOOM;

  /** Draws less and less, until the cause and the dataset can be read together. Only a small picture may run off the sides. */
  function open() {
    for (const ends of [4, 2, 1]) {
      for (const extra of [30, 12, 6, 0]) {
        choose(ends, extra);
        draw();
        if (isLegible(shown.size > 12 ? cy.elements() : essentials())) return frame();
      }
    }
    frame();
  }

  /** All that is drawn if that can be read. Otherwise the cause and the dataset, and failing that the dataset. */
  function frame() {
    const all = cy.elements().boundingBox();
    const zoom = Math.max(zoomToFit(all), LEGIBLE_ZOOM);
    canvas.style.height = `${Math.min(Math.max(all.h * zoom + 4 * PADDING, 140), TALLEST)}px`;
    cy.resize();
    cy.zoom(zoom);
    const part = ([cy.elements(), essentials()].find(isLegible) ?? cy.nodes(".focus")).boundingBox();
    // Centred on that part, as far as that leaves no side empty.
    const pan = (axis, size) => {
      const [from, to, middle] = [all[`${axis}1`], all[`${axis}2`], (part[`${axis}1`] + part[`${axis}2`]) / 2].map((at) => at * zoom);
      if (to - from <= size - 2 * PADDING) return (size - from - to) / 2;
      return Math.max(Math.min(size / 2 - middle, PADDING - from), size - PADDING - to);
    };
    cy.pan({ x: pan("x", cy.width()), y: pan("y", cy.height()) });
  }

  function reveal(datasets) {
    const unfolds = datasets.some((dataset) => folded.includes(dataset));
    shown = new Set([...shown, ...datasets, ...(unfolds ? folded : [])].filter((dataset) => neighbours.has(dataset)));
    folded = unfolds ? [] : folded.filter((dataset) => neighbours.has(dataset));
    draw();
  }

  const beside = (dataset) => [dataset, ...(neighbours.get(dataset) ?? [])].filter((one) => !folded.includes(one));

  function describe(node) {
    const link = document.createElement("a");
    link.href = `${source().dataset.page}?${new URLSearchParams({ id: node.dataset })}`;
    link.textContent = node.dataset;
    caption.replaceChildren("Open ", link);
  }

  /** Takes the data and the text below the graph from the server's answer to a query. Says whether that worked. */
  async function load(query) {
    const page = await fetch((later ?? location).pathname + query).then((reply) => reply.text(), () => "");
    const content = new DOMParser().parseFromString(page, "text/html").querySelector("#lineage-content");
    if (content) document.querySelector("#lineage-content").replaceWith(content);
    return Boolean(content);
  }

  /** The address changes with it, so that the larger picture can be shared. */
  async function loadNeighbours(dataset) {
    const address = new URL(location);
    if (address.searchParams.getAll("expand").length >= MOST_EXPANSIONS) return caption.append(" to see more of its neighbours");
    address.searchParams.append("expand", dataset);
    if (!(await load(address.search))) return caption.append(". Its neighbours could not be loaded; reload the page");
    history.replaceState(null, "", address);
    read();
  }

  /** If the larger picture does not fit, the node stays where it was. */
  async function expand(picked) {
    const { dataset, hidden_neighbours } = picked.data("node");
    const place = { ...picked.renderedPosition() };
    if (hidden_neighbours && beside(dataset).every((one) => shown.has(one))) await loadNeighbours(dataset);
    reveal(beside(dataset));
    frame();
    const moved = cy.nodes().filter((node) => node.data("node")?.dataset === dataset).select().renderedPosition();
    if (moved && !isLegible(cy.elements())) cy.panBy({ x: place.x - moved.x, y: place.y - moved.y });
  }

  function zoomBy(factor) {
    const middle = { x: cy.width() / 2, y: cy.height() / 2 };
    if (factor === "fit") cy.fit(undefined, PADDING);
    else cy.zoom({ level: cy.zoom() * factor, renderedPosition: middle });
  }

  async function start() {
    if (later) await load(later.search);
    stage.hidden = !source();
    if (stage.hidden) return;
    read();
    open();
    const expanded = new URL(location).searchParams.getAll("expand");
    if (expanded.length) {
      reveal(expanded.flatMap(beside));
      frame();
    }
    canvas.cy = cy;
  }

  stage.hidden = false;
  const cy = cytoscape({ container: canvas, style: styles(), maxZoom: 2, autoungrabify: true, boxSelectionEnabled: false });
  start();

  cy.on("tap", "node", ({ target }) => {
    if (target.hasClass("fold")) {
      reveal(folded);
      return frame();
    }
    describe(target.data("node"));
    if (target.hasClass("more")) expand(target);
  });
  showAll.addEventListener("click", () => {
    reveal([...neighbours.keys()]);
    frame();
    canvas.focus(); // the button has gone
  });
  cy.on("mouseover mouseout", "node", ({ type, target }) => {
    canvas.title = type === "mouseover" ? (target.data("node")?.dataset ?? "Show them") : "";
    canvas.style.cursor = type === "mouseover" ? "pointer" : "";
  });
  // Cytoscape remembers where the canvas is, and does not notice when something above it opens or arrives.
  for (const type of ["pointerenter", "pointerdown"]) canvas.addEventListener(type, () => cy.resize());
  // The wheel scrolls the page, unless Ctrl is held, as it also is in a pinch.
  stage.addEventListener("wheel", (event) => event.ctrlKey || event.stopPropagation(), { capture: true, passive: true });
  stage.querySelector(".tools").addEventListener("click", ({ target }) => target.dataset.zoom && zoomBy(target.dataset.zoom));
  canvas.addEventListener("keydown", (event) => {
    const [x, y] = ARROWS[event.key] ?? [];
    if (x === undefined) return;
    event.preventDefault();
    cy.panBy({ x: 60 * x, y: 60 * y });
  });
  // Only for a new width, as when a phone is turned: its height also changes as the address bar comes and goes.
  let width = canvas.clientWidth;
  addEventListener("resize", () => {
    if (!graph || width === canvas.clientWidth) return;
    width = canvas.clientWidth;
    draw();
    frame();
  });
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => cy.style(styles()));
}
