// A pipeline: a box for each step in the order in which they run, and arrows for what each reads.

const SVG = "http://www.w3.org/2000/svg";
const LANE = 9; // The pixels between two arrows that run side by side.
const BOX = 150; // The pixels that a box and its arrow need in a row.

const isComplete = ({ maps, reduces }) => maps.done === maps.total && reduces.done === reduces.total;

/** By source, the lane of its arrows that pass other boxes. Arrows share a stretch only if they have one source. */
function lanesOf(steps) {
  const order = new Map(steps.map(({ name }, at) => [name, at]));
  const reach = new Map(steps.flatMap(({ after }, at) => after.map((source) => [source, at])));
  const stretches = [...reach].map(([source, end]) => ({ source, start: order.get(source), end }));
  const placed = [];
  for (const own of stretches.sort((a, b) => a.end - a.start - (b.end - b.start))) {
    if (own.end === own.start + 1) continue;
    const overlapping = placed.filter(({ start, end }) => start < own.end && own.start < end);
    placed.push({ ...own, lane: 1 + Math.max(0, ...overlapping.map(({ lane }) => lane)) });
  }
  return new Map(placed.map(({ source, lane }) => [source, lane]));
}

function graph({ steps, phase }) {
  if (steps.length < 2) return [];
  const box = (step) => {
    const { name, round, loop, sources, after, writes, only_writes, is_reused, is_current } = step;
    const currentState = isOver(phase) ? "stopped" : "running";
    const state = is_reused ? "reused" : isComplete(step) ? "done" : is_current ? currentState : "waiting";
    const ms = wallMs(step);
    const read = sources.map((source) => stepName(source) || "the input");
    const isPlain = sources.length === 1 && sources[0] === after[0];
    const until = loop?.counter ? `while ${loop.counter}` : loop && `of ${exact(loop.at_most)}`;
    return withData(
      el(
        `li.${state}`,
        el("b", only_writes ? writes : /^step\d+$/.test(name) ? `Step ${stepName(name)}` : name),
        el("span", ms ? `${state} · ${duration(ms)}` : state),
        el(isPlain ? "span.unseen" : "span", `from ${read.join(", ")}`),
        round > 0 && el("span", [`round ${round}`, until].filter(Boolean).join(loop?.counter ? ", " : " ")),
        writes && !only_writes && el("span", `to ${writes}`),
      ),
      { key: name },
    );
  };
  const fitsInRow = (steps.length + 0.4) * BOX <= document.querySelector("main").clientWidth;
  const list = el(fitsInRow ? "ol" : "ol.column", steps.map(box));
  list.style[fitsInRow ? "paddingTop" : "paddingLeft"] = `${LANE * Math.max(0, ...lanesOf(steps).values()) + 8}px`;
  const drawing = el("div.pipeline", list, document.createElementNS(SVG, "svg"));
  return [el("h2", "Pipeline"), focusable(el("div.scrolls", drawing))];
}

/** Draws the arrows between the boxes, which stand in a row or, if that would be too wide, in a column. */
function drawEdges(section, { steps }) {
  const [list, svg] = section.querySelectorAll("ol, svg");
  if (!list) return;
  const [isRow, lanes] = [!list.matches(".column"), lanesOf(steps)];
  // `along` is in the direction of the row or the column, and `across` at right angles to it.
  const point = (along, across) => (isRow ? `${along} ${across}` : `${across} ${along}`);
  const boxes = new Map(
    [...list.children].map((box, at) => {
      const [x, y] = [[box.offsetLeft, box.offsetWidth], [box.offsetTop, box.offsetHeight]];
      const [[start, length], [near, depth]] = isRow ? [x, y] : [y, x];
      return [box.dataset.key, { at, start, end: start + length, middle: start + length / 2, near, far: near + depth }];
    }),
  );
  // An arrowhead has its tip at (`at`, `level`), and points in the direction (`along`, `across`).
  const head = (at, level, along, across) =>
    `M${point(at - 6 * along - 4 * across, level - 6 * across - 4 * along)}L${point(at, level)}` +
    `L${point(at - 6 * along + 4 * across, level - 6 * across + 4 * along)}`;
  const arc = (from, to, level, out, towards) =>
    `M${point(from, level)}L${point(from, out)}L${point(to, out)}L${point(to, level)}${head(to, level, 0, towards)}`;
  const edge = (source, to) => {
    const from = boxes.get(source);
    const level = (to.near + to.far) / 2;
    if (to.at === from.at + 1) return `M${point(from.end, level)}L${point(to.start, level)}${head(to.start, level, 1, 0)}`;
    return arc(from.middle + 8, to.middle - 8, to.near, to.near - 5 - LANE * lanes.get(source), 1);
  };
  const paths = steps.flatMap(({ name, after, loop }) => {
    const own = boxes.get(name);
    const back = loop && arc(own.middle + 8, boxes.get(loop.first).middle - 8, own.far, own.far + 14, -1);
    return [...after.map((source) => edge(source, own)), back || []].flat();
  });
  const path = document.createElementNS(SVG, "path");
  path.setAttribute("d", paths.join(""));
  svg.replaceChildren(path);
}
