// A pipeline: a box for each step in the order in which they run, and arrows for what each reads.

const SVG = "http://www.w3.org/2000/svg";
const ARC = 9; // An arrow swings this many pixels further out for each step that it passes.

const isComplete = ({ maps, reduces }) => maps.done === maps.total && reduces.done === reduces.total;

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
  const drawing = el("div.pipeline", el("ol", steps.map(box)), document.createElementNS(SVG, "svg"));
  return [el("h2", "Pipeline"), focusable(el("div.scrolls", drawing))];
}

/** Draws the arrows between the boxes, which stand in a row or, on a narrow screen, in a column. */
function drawEdges(section, { steps }) {
  const [list, svg] = section.querySelectorAll("ol, svg");
  if (!list) return;
  const isRow = getComputedStyle(list).flexDirection === "row";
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
  const edge = (from, to) => {
    const level = (to.near + to.far) / 2;
    if (to.at === from.at + 1) return `M${point(from.end, level)}L${point(to.start, level)}${head(to.start, level, 1, 0)}`;
    return arc(from.middle + 8, to.middle - 8, to.near, Math.max(2, to.near - 2 - ARC * (to.at - from.at - 1)), 1);
  };
  const paths = steps.flatMap(({ name, after, loop }) => {
    const own = boxes.get(name);
    const back = loop && arc(own.middle + 14, boxes.get(loop.first).middle - 14, own.far, own.far + 14, -1);
    return [...after.map((source) => edge(boxes.get(source), own)), back || []].flat();
  });
  const path = document.createElementNS(SVG, "path");
  path.setAttribute("d", paths.join(""));
  svg.replaceChildren(path);
}
