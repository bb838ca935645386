// Where the slots' time has gone, and what could be done about it.

const LEAST_SHARE = 0.005;
const LEAST_SECONDS = 0.05; // A step with less slot time than this has too few samples to show.
const SHOWN_LINES = 10;

const wallMs = ({ timing }) => 1000 * sum(Object.values(timing.wallSeconds));

function time({ steps }) {
  const measured = steps.filter(({ timing }) => sum(Object.values(timing.slotSeconds)) >= LEAST_SECONDS || timing.advice.length);
  return measured.length && [el("h2", "Where the slots’ time went"), measured.map(timeOfStep)];
}

function timeOfStep({ name, only_writes, writes, timing: { slotSeconds, lines, advice } }) {
  const busy = sum(Object.values(slotSeconds));
  const notable = (seconds) => Object.entries(seconds).filter(([, time]) => time && time >= LEAST_SHARE * busy);
  const share = (time) => `${Math.round((100 * time) / busy)}%`;
  const kind = (activity) => activity.split(" ", 1)[0];
  const slice = ([activity, time]) => styled(el(`i.in-${kind(activity)}`), { width: percent(time, busy) });
  const entry = ([activity, time]) =>
    el("li", el(`i.in-${kind(activity)}`), `${activity} `, el("b", share(time)), ` ${duration(1000 * time)}`);
  const line = ([text, time]) => el("tr", el("td.number", share(time)), el("td", el("code", text)));
  const rows = notable(lines).slice(0, SHOWN_LINES).map(line);
  return withData(
    el(
      "div.step",
      el("h3", `Step ${stepName(name)}${only_writes ? `, which writes ${writes}` : ""}`),
      el("div.meter.tall", notable(slotSeconds).map(slice)),
      el("ul.legend", notable(slotSeconds).map(entry)),
      advice.map((text) => el("p.advice", sentence(text))),
      rows.length && withData(el("details.lines", el("summary", "By line of your code"), el("table", rows)), { key: "lines" }),
    ),
    { key: name },
  );
}
