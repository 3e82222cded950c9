// Shows QSS's scores in Apache Atlas's lineage graph. `qss atlas overlay` installs it.
//
// Atlas forbids calls to another origin, so it reads the scores that QSS wrote to Atlas, as the viewer.
// It only ever adds elements of its own: if it fails, Atlas's page is as it was.
(() => {
  "use strict";

  const STATUSES = {
    critical: { mark: "\u2715", colour: "#b42318", tint: "#f9b4ad" },
    degraded: { mark: "\u25b2", colour: "#8a5100", tint: "#fcd672" },
    unverified: { mark: "?", colour: "#4b5565", tint: "#e4e7ec" },
    healthy: { mark: "\u2713", colour: "#146c40", tint: "#a9e3bf" },
    unavailable: { mark: "\u2205", colour: "#4b5565", tint: "#f2f4f7" },
  };
  const GUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;
  const GUIDS_PER_REQUEST = 100;
  const SVG = "http://www.w3.org/2000/svg";
  const STYLE = `
    .qss-legend, .qss-tip { font: 12px/1.5 sans-serif; border-radius: 6px; }
    .qss-legend { position: absolute; left: 12px; bottom: 12px; display: flex; flex-wrap: wrap; gap: 4px 8px;
      align-items: center; max-width: 90%; padding: 6px 10px; border: 1px solid #d0d5dd; background: #fff; color: #344054; }
    .qss-legend span[style] { padding: 0 8px; border-radius: 9px; color: #fff; }
    .qss-legend a { color: #2f4bc4; }
    .qss-tip { position: fixed; z-index: 10000; max-width: 320px; padding: 6px 10px; background: #181d27; color: #fff;
      transform: translate(-50%, 6px); white-space: pre-line; overflow-wrap: anywhere; pointer-events: none; }
    svg .qss-badge text { fill: #fff !important; font: 600 12px sans-serif !important; text-anchor: middle; }`;

  const script = document.currentScript;
  if (!script || window.qssOverlay) return;
  window.qssOverlay = true;
  const service = (script.dataset.qssUrl || "").replace(/\/+$/, "");
  // The script is in Atlas's /js/, under whatever base path a gateway gives it.
  const bulk = new URL("../api/atlas/v2/entity/bulk", script.src);
  const seen = new WeakSet();
  const tip = element("div", { class: "qss-tip", role: "tooltip" });

  function element(name, attributes = {}, children = [], namespace = "http://www.w3.org/1999/xhtml") {
    const made = document.createElementNS(namespace, name);
    for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
    made.append(...children);
    return made;
  }

  const shape = (name, attributes, children) => element(name, attributes, children, SVG);

  /** One guid that is unknown, or hidden from the viewer, fails the whole request, so a refusal is halved. */
  async function read(guids) {
    const query = new URLSearchParams({ minExtInfo: true, ignoreRelationships: true });
    guids.forEach((guid) => query.append("guid", guid));
    const reply = await fetch(`${bulk}?${query}`, { headers: { "X-Requested-With": "XMLHttpRequest" } });
    if (reply.ok) return (await reply.json()).entities || [];
    if (reply.status !== 403 && reply.status !== 404) throw new Error(`Atlas answered ${reply.status}`);
    if (guids.length === 1) return [];
    const half = guids.length >> 1;
    return [...(await read(guids.slice(0, half))), ...(await read(guids.slice(half)))];
  }

  function describe(scores) {
    const figure = (value) => (typeof value === "number" ? +value.toFixed(2) : "none");
    return [
      `Trust ${figure(scores.trust_score)}: ${scores.status}`,
      `Own checks ${figure(scores.cqs)}, upstream ${figure(scores.upstream_score)}`,
      scores.top_risk && `Top risk: ${scores.top_risk}`,
      scores.changed_at && `Since ${new Date(scores.changed_at).toLocaleString()}`,
    ].filter(Boolean).join("\n");
  }

  /** A filled disc and a badge, not a ring: Atlas itself rings the current entity in red. */
  function decorate(node, scores) {
    const { mark, colour, tint } = STATUSES[scores.status] || STATUSES.unverified;
    const text = typeof scores.trust_score === "number" ? `${mark} ${+scores.trust_score.toFixed(2)}` : mark;
    const width = 14 + 7 * text.length;
    const link = service ? { href: `${service}/ui/dataset?id=${node.id}`, target: "_blank", rel: "noopener" } : {};
    const badge = shape("a", { class: "qss-badge", "data-status": scores.status, "aria-label": describe(scores), ...link }, [
      shape("rect", { x: -width / 2, y: 25, width, height: 19, rx: 9.5, style: `fill: ${colour}; stroke: none` }),
      shape("text", { y: 39 }, [text]),
    ]);
    node.prepend(shape("rect", { class: "qss-disc", x: -26, y: -26, width: 52, height: 52, rx: 26, style: `fill: ${tint}; stroke: none` }));
    node.append(badge);

    const show = () => {
      const { x, bottom, width: across } = badge.getBoundingClientRect();
      tip.textContent = describe(scores);
      tip.style.cssText = `left: ${x + across / 2}px; top: ${bottom}px`;
      document.body.append(tip);
    };
    // On the badge alone, since the node has a tooltip of Atlas's. Nor should a click on it select or drag the node.
    for (const type of ["mouseenter", "focus"]) badge.addEventListener(type, show);
    for (const type of ["mouseleave", "blur"]) badge.addEventListener(type, () => tip.remove());
    for (const type of ["click", "mousedown"]) badge.addEventListener(type, (event) => event.stopPropagation());
  }

  function showLegend(box, problem) {
    const keys = Object.entries(STATUSES).map(([status, { mark, colour }]) =>
      element("span", { style: `background: ${colour}` }, [`${mark} ${status}`]));
    const link = element("a", { href: `${service}/ui/`, target: "_blank", rel: "noopener" }, ["Open the trust map"]);
    const content = problem ? ["Trust scores could not be read."] : ["Trust", ...keys, "No badge: not scored."];
    box.querySelector(".qss-legend")?.remove();
    box.append(element("div", { class: "qss-legend" }, [...content, service ? link : ""]));
  }

  /** Each drawing is read afresh: a score that was kept could be green after the failure. */
  async function refresh() {
    if (!document.querySelector(".qss-badge:hover, .qss-badge:focus")) tip.remove();
    const nodes = [...document.querySelectorAll("svg g.nodes > g")].filter((node) => GUID.test(node.id) && !seen.has(node));
    if (!nodes.length) return;
    nodes.forEach((node) => seen.add(node));
    const box = nodes[0].closest("svg").parentElement;
    try {
      for (let start = 0; start < nodes.length; start += GUIDS_PER_REQUEST) {
        const some = nodes.slice(start, start + GUIDS_PER_REQUEST);
        const live = (await read(some.map((node) => node.id))).filter((entity) => entity.status !== "DELETED");
        const scores = new Map(live.map((entity) => [entity.guid, entity.businessAttributes?.qss]));
        some.filter((node) => scores.get(node.id)?.status).forEach((node) => decorate(node, scores.get(node.id)));
      }
      showLegend(box);
    } catch (problem) {
      console.warn("QSS overlay:", problem);
      showLegend(box, problem);
    }
  }

  let timer = null;
  new MutationObserver(() => {
    timer ??= setTimeout(() => {
      timer = null;
      refresh();
    }, 100);
  }).observe(document.documentElement, { childList: true, subtree: true });
  document.head.append(element("style", {}, [STYLE]));
})();
