// Attempts over time: a band for each worker, and in it a lane for each slot.

const AXIS = 22;
const GAP = 6;
const LEAST_NOTABLE = 5; // A retry, backup, loss or failure is at least this many pixels wide and high.
const TICKS = [1, 2, 5, 10, 20, 50, 100, 200, 500].concat(
  [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 86400].map((s) => s * 1000),
);
// This maps each CSS colour variable to its label. They are drawn in this order, so rare ones lie on top.
const COLOURS = {
  map: "map",
  reduce: "reduce",
  other: "sample, preflight or restore",
  stopped: "stopped",
  rerun: "map run again",
  retry: "retry",
  backup: "backup",
  lost: "lost",
  failed: "failed",
};
const ORIGINS = { first: "", retry: ", a retry", backup: ", a backup", rerun: ", run again" };
const ENDINGS = {
  running: "running for",
  finished: "finished in",
  failed: "failed after",
  lost: "lost a worker that it needed after",
  stopped: "no longer wanted after",
};

function parseSpan([step, kind, origin, ending, index, start, end, busy, count]) {
  const plain = ending === "stopped" ? ending : kind < 2 ? KINDS[kind] : "other";
  const colour = ["failed", "lost"].includes(ending) ? ending : origin === "first" ? plain : origin;
  const notable = ["retry", "backup", "lost", "failed"].includes(colour);
  return { step, kind, origin, ending, index, start, end, busy, count, colour, notable };
}

function describeSpan({ step, kind, origin, ending, index, start, busy, count }) {
  const what = count > 1 ? plural(count, KINDS[kind]) : `${KINDS[kind]} ${index}`;
  const time = `${duration(busy / count)}${count > 1 ? " on average" : ""}`;
  return `Step ${stepName(step)}, ${what}${ORIGINS[origin]}\nAt ${duration(start)}; ${ENDINGS[ending]} ${time}`;
}

/** Shortens a worker's name from the front, since its end is what tells it from the others. */
function fitName(context, name, width) {
  let kept = name.slice(-60);
  while (kept.length > 1 && context.measureText(kept).width > width) kept = kept.slice(1);
  return kept === name ? name : `…${kept.slice(1)}`;
}

class Timeline {
  #canvas = el("canvas");
  #axis = el("canvas");
  #legend = el("ul.legend");
  #notes = el("p.note");
  #tip = el("div.tip");
  #parts = [el("h2", "Attempts"), this.#legend, this.#axis, el("div.lanes", this.#canvas), this.#notes, this.#tip];
  #section;
  #bands = [];
  #laneHeight = 0;
  #now = 0;
  #zoom = null;
  #pressedAt = null;
  #chosen = null; // the keyboard's selection: an index into `#lanes`, and one into that lane's spans

  constructor(section) {
    const canvas = this.#canvas;
    this.#section = section;
    this.#tip.hidden = true;
    this.#tip.role = "status";
    canvas.role = "application";
    canvas.tabIndex = 0;
    canvas.onkeydown = (event) => this.#onKeyDown(event);
    canvas.onblur = () => {
      this.#chosen = null;
      this.#tip.hidden = true;
      this.#draw();
    };
    canvas.onpointermove = (event) => this.#onPointerMove(event);
    canvas.onpointerleave = ({ pointerType }) => (this.#tip.hidden ||= pointerType !== "touch");
    canvas.onpointerdown = (event) => {
      this.#onPointerMove(event); // A finger cannot hover, so a press shows the tooltip too.
      this.#pressedAt = event.offsetX;
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointerup = (event) => this.#onPointerUp(event.offsetX);
    canvas.onpointercancel = () => (this.#pressedAt = null);
    addEventListener("resize", () => this.#draw());
    matchMedia("(prefers-color-scheme: dark)").onchange = () => this.#draw();
  }

  show({ timeline, now, phase }) {
    this.#now = Math.max(now, 1);
    this.#layOutBands(timeline);
    if (!this.#bands.length) {
      const why = isOver(phase) ? "There is no attempt to show." : "No task has started yet.";
      this.#section.replaceChildren(this.#parts[0], el("p.muted", why));
      return;
    }
    if (!this.#canvas.isConnected) this.#section.replaceChildren(...this.#parts);
    this.#updateLegend(timeline);
    this.#draw();
  }

  #layOutBands({ lanes, departures }) {
    const bands = new Map();
    const bandOf = (name) => bands.get(name) ?? bands.set(name, { name, lanes: [], departures: [] }).get(name);
    for (const lane of lanes) bandOf(lane.worker);
    for (const lane of [...lanes].sort((a, b) => a.slot - b.slot)) {
      bandOf(lane.worker).lanes.push(lane.spans.map(parseSpan));
    }
    for (const departure of departures) bandOf(departure.worker).departures.push(departure);
    this.#bands = [...bands.values()];
    this.#laneHeight = Math.max(4, Math.min(20, Math.floor(360 / (lanes.length || 1))));
    let top = 0;
    for (const band of this.#bands) {
      Object.assign(band, { top, height: Math.max(12, band.lanes.length * this.#laneHeight) + GAP });
      top += band.height;
    }
  }

  #updateLegend({ departures, left_out: out }) {
    const spans = this.#bands.flatMap((band) => band.lanes.flat());
    const counts = {};
    for (const { colour, count } of spans) counts[colour] = (counts[colour] ?? 0) + count;
    const lost = departures.filter((departure) => !departure.announced).length;
    const left = departures.length - lost;
    const entry = ([colour, name]) =>
      counts[colour] && el("li", styled(el("i"), { background: `var(--${colour})` }), `${name} ${exact(counts[colour])}`);
    const entries = [
      ...Object.entries(COLOURS).map(entry),
      lost && el("li.bad", `✕ ${plural(lost, "worker")} lost`),
      left && el("li", `✕ ${plural(left, "worker")} left`),
    ].filter(Boolean);
    this.#legend.replaceChildren(...entries);
    this.#canvas.ariaLabel = `Attempts by worker: ${entries.map((each) => each.textContent).join(", ")}`;
    this.#notes.textContent = [
      "Point at an attempt to see it, or use the arrow keys. Drag to zoom in, and click to zoom out.",
      spans.some((span) => span.count > 1) && "Ordinary attempts that follow each other are drawn as one.",
      out.ordinary && `Not shown: ${plural(out.ordinary, "ordinary attempt")} in further slots.`,
      out.notable && `Not shown: the first ${exact(out.notable)} retries, backups, failures and losses.`,
      out.departures && `Not shown: how the first ${plural(out.departures, "worker")} went.`,
    ].filter(Boolean).join(" ");
  }

  get #range() {
    return this.#zoom ?? [0, this.#now];
  }

  get #margins() {
    const width = this.#canvas.clientWidth;
    return [Math.min(170, width / 4), width - 8];
  }

  #scale() {
    const [[from, to], [left, right]] = [this.#range, this.#margins];
    return (time) => left + ((time - from) / (to - from)) * (right - left);
  }

  #timeAt(x) {
    const [[from, to], [left, right]] = [this.#range, this.#margins];
    return from + Math.max(0, Math.min(1, (x - left) / (right - left))) * (to - from);
  }

  #contextFor(canvas, height) {
    canvas.style.height = `${height}px`;
    const density = Math.min(devicePixelRatio, 16_000 / height); // Browsers limit a canvas's size.
    Object.assign(canvas, { width: canvas.clientWidth * density, height: height * density });
    const context = canvas.getContext("2d");
    context.scale(density, density);
    return Object.assign(context, { font: `12px ${getComputedStyle(canvas).fontFamily}`, textBaseline: "middle" });
  }

  #draw() {
    if (!this.#canvas.isConnected) return;
    const last = this.#bands.at(-1);
    const height = last.top + last.height;
    const context = this.#contextFor(this.#canvas, height);
    const theme = getComputedStyle(this.#canvas);
    const colour = (name) => theme.getPropertyValue(`--${name}`);
    const [left, right] = this.#margins;
    this.#drawAxis(context, height, colour);
    for (const band of this.#bands) {
      context.fillStyle = colour("line");
      context.fillRect(0, band.top, right, 1);
      context.fillStyle = colour(band.departures.some((each) => !each.announced) ? "failed" : "muted");
      context.fillText(fitName(context, band.name, left - 12), 0, band.top + band.height / 2 + 1);
    }
    context.rect(left, 0, right - left + 8, height);
    context.clip();
    this.#drawSpans(context, colour);
    this.#drawDepartures(context, colour);
    const chosen = this.#chosenSpan();
    if (chosen) {
      const x = this.#scale();
      Object.assign(context, { strokeStyle: colour("text"), lineWidth: 2 });
      context.strokeRect(x(chosen.span.start), chosen.top, Math.max(3, x(chosen.span.end) - x(chosen.span.start)), this.#laneHeight);
    }
  }

  get #lanes() {
    const lanesOf = (band) =>
      band.lanes.map((spans, at) => ({
        worker: band.name,
        top: band.top + GAP / 2 + at * this.#laneHeight,
        spans: [...spans].sort((a, b) => a.start - b.start),
      }));
    return this.#bands.flatMap(lanesOf).filter(({ spans }) => spans.length);
  }

  #chosenSpan() {
    const lane = this.#chosen && this.#lanes[this.#chosen.lane];
    return lane && { ...lane, span: lane.spans[Math.min(this.#chosen.at, lane.spans.length - 1)] };
  }

  #onKeyDown(event) {
    const move = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] }[event.key];
    const lanes = this.#lanes;
    if (!move || !lanes.length) return;
    event.preventDefault();
    const within = (index, { length }) => Math.max(0, Math.min(length - 1, index));
    const lane = this.#chosen ? within(this.#chosen.lane + move[0], lanes) : 0;
    this.#chosen = { lane, at: this.#chosen ? within(this.#chosen.at + move[1], lanes[lane].spans) : 0 };
    this.#zoom = null;
    this.#draw();
    const { span, worker, top } = this.#chosenSpan();
    this.#canvas.parentElement.scrollTop = top - this.#canvas.parentElement.clientHeight / 2;
    const box = this.#canvas.getBoundingClientRect();
    this.#showTooltip(`${describeSpan(span)}\n${worker}`, box.left + this.#scale()(span.start), box.top + top + this.#laneHeight - 10);
  }

  #showTooltip(text, x, y) {
    this.#tip.hidden = !text;
    this.#tip.textContent = text;
    const left = Math.max(4, Math.min(x + 12, innerWidth - this.#tip.offsetWidth - 20));
    styled(this.#tip, { left: `${left}px`, top: `${y + 16}px` });
  }

  #drawAxis(context, height, colour) {
    const [[from, to], [left, right], x] = [this.#range, this.#margins, this.#scale()];
    const least = ((to - from) * 100) / (right - left);
    const tick = TICKS.find((each) => each >= least) ?? least;
    const label = (time) => (tick < 1000 ? `${time / 1000} s` : time ? duration(time) : "0");
    const axis = this.#contextFor(this.#axis, AXIS);
    axis.fillStyle = colour("muted");
    context.fillStyle = colour("line");
    for (let time = Math.ceil(from / tick) * tick; time <= to; time += tick) {
      const width = axis.measureText(label(time)).width;
      axis.fillText(label(time), Math.min(x(time) - width / 2, right - width), AXIS / 2);
      context.fillRect(Math.round(x(time)), 0, 1, height);
    }
  }

  #drawSpans(context, colour) {
    const [x, height] = [this.#scale(), this.#laneHeight];
    const barHeight = height - (height > 8 ? 2 : 1);
    const layers = Object.fromEntries(Object.keys(COLOURS).map((name) => [name, []]));
    for (const band of this.#bands) {
      band.lanes.forEach((spans, lane) => {
        for (const span of spans) layers[span.colour].push([span, band.top + GAP / 2 + 1 + lane * height]);
      });
    }
    for (const [name, layer] of Object.entries(layers)) {
      context.fillStyle = colour(name);
      for (const [span, top] of layer) {
        const width = x(span.end) - x(span.start);
        const least = span.notable ? LEAST_NOTABLE : 0.5;
        // Merged attempts are as pale as their slot was idle between them.
        const filled = span.count > 1 ? Math.max(0.3, span.busy / (span.end - span.start || 1)) : 1;
        context.globalAlpha = span.ending === "running" ? 0.6 : filled;
        context.fillRect(x(span.start), top, Math.max(least, width > 3 ? width - 1 : width), Math.max(least, barHeight));
      }
    }
    context.globalAlpha = 1;
  }

  #drawDepartures(context, colour) {
    const x = this.#scale();
    for (const band of this.#bands) {
      for (const { at, announced } of band.departures) {
        const middle = band.top + band.height / 2 + 1;
        context.fillStyle = colour(announced ? "muted" : "failed");
        context.fillRect(x(at), band.top, 2, band.height);
        // A worker that was only cut off comes back, and the label would hide its attempts.
        const cameBack = band.lanes.some((spans) => spans.some((span) => span.end > at));
        if (!cameBack) context.fillText(announced ? "✕ left" : "✕ lost", x(at) + 7, middle);
      }
    }
  }

  #onPointerMove({ offsetX, offsetY, clientX, clientY }) {
    if (this.#pressedAt !== null) return this.#drawSelection(offsetX);
    const x = this.#scale();
    const band = this.#bands.find(({ top, height }) => offsetY >= top && offsetY < top + height);
    const lane = band?.lanes[Math.floor((offsetY - band.top - GAP / 2) / this.#laneHeight)] ?? [];
    const near = lane.filter((span) => offsetX >= x(span.start) - 1 && offsetX <= x(span.end) + LEAST_NOTABLE);
    const span = offsetX >= this.#margins[0] && (near.find((each) => each.notable) ?? near.at(-1));
    const name = (span || offsetX < this.#margins[0]) && band?.name;
    this.#showTooltip([span && describeSpan(span), name].filter(Boolean).join("\n"), clientX, clientY);
  }

  #drawSelection(x) {
    this.#tip.hidden = true;
    this.#draw();
    const context = this.#canvas.getContext("2d");
    context.fillStyle = "#8884";
    context.fillRect(this.#pressedAt, 0, x - this.#pressedAt, this.#canvas.clientHeight);
  }

  #onPointerUp(x) {
    const pressedAt = this.#pressedAt ?? x;
    const [from, to] = [pressedAt, x].map((each) => this.#timeAt(each)).sort((a, b) => a - b);
    this.#zoom = Math.abs(x - pressedAt) > 4 ? [from, Math.max(to, from + 10)] : null;
    this.#pressedAt = null;
    this.#draw();
  }
}
