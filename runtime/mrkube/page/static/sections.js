// Each function makes the children of the element with its name, from a snapshot.

const PHASES = ["Pending", "Running", "Succeeded", "Failed"];
// A part stands out if it has this many times the median's amount.
const SKEW = 2;

const isOver = (phase) => ["Succeeded", "Failed"].includes(PHASES[phase]);
const firstLine = (text) => text.split("\n", 1)[0];

function summary({ name, phase, began, now, resumed, workers }) {
  const fact = (term, value) => el("div", el("dt", term), el("dd", value));
  return [
    el("h1", name),
    el(`span.phase.${PHASES[phase]}`, PHASES[phase]),
    el(
      "dl",
      fact(resumed ? "Resumed" : "Started", date(began)),
      fact(resumed ? "Since then" : isOver(phase) ? "Took" : "So far", duration(now)),
      fact("Workers", exact(workers)),
    ),
  ];
}

function outcome({ failure, warnings, resumed }) {
  const gap =
    "This job was resumed. Progress, parts and counters cover all of it," +
    " but attempts, rates and failures from before that are not known.";
  return [
    failure && [el("h2.bad", `The job failed: ${failure.reason}`), ...failureDetails(failure)],
    warnings.map((warning) => el("p", el("b.warn", "Warning: "), warning)),
    resumed && el("p", gap),
  ];
}

function failureDetails({ message, output }) {
  return [el("pre", message), output && el("p.note", "The last that it printed:"), output && el("pre", output)];
}

function steps({ steps, phase, now, workers }) {
  if (!steps.length) {
    const why = isOver(phase) ? "No step began." : "Listing the input, or waiting for the output.";
    return [el("h2", "Steps"), el("p.muted", why)];
  }
  const row = (step, kind, code, { done, running, total }, pace) => {
    if (isOver(phase)) running = 0;
    const ms = pace && (running ? now : pace.end) - pace.start;
    const rate = (amount, words) => (ms && amount ? `${words((amount * 1000) / ms)}/s` : "");
    const share = (classes, tasks) => styled(el(classes), { width: percent(tasks, total) });
    return el(
      "tr",
      el("td", [stepName(step.name), step.round && `round ${step.round}`, kind].filter(Boolean).join(" · ")),
      el("td", el("code", code)),
      el("td", el("div.meter", share(`i.${kind}`, done), share(`i.${kind}.running`, running))),
      el("td.number", `${exact(done)} / ${exact(total)}`),
      !isOver(phase) && el("td.number", running && exact(running)),
      el("td.number.bad", pace?.failed && exact(pace.failed)),
      el("td.number", pace && duration(ms)),
      el("td.number", rate(pace?.finished, rough)),
      el("td.number", rate(pace?.records, rough)),
      el("td.number", rate(pace?.size, bytes)),
    );
  };
  const rows = steps.flatMap((step) => [
    row(step, "map", step.mapper, step.maps, step.map_pace),
    (step.reducer || step.reduces.total > 0) &&
      row(step, "reduce", step.reducer ?? "writes the maps' pairs in order", step.reduces, step.reduce_pace),
  ]);
  const amounts = ["Done", !isOver(phase) && "Running", "Failures", "Time", "Tasks", "Records in", "Bytes in"];
  const head = el(
    "tr",
    ["Step", "Code", "Progress"].map((name) => el("th", name)),
    amounts.map((name) => name && el("th.number", name)),
  );
  const waiting = !workers && !isOver(phase) && el("p.note.warn", "Waiting for workers: none is connected.");
  const reuses = steps.map(({ reuse }) => reuse && el("p.note", reuse));
  return [el("h2", "Steps"), el("table", head, rows), reuses, waiting];
}

function skew({ steps, phase }) {
  const panels = (step) =>
    el(
      "div.step",
      el("h3", `Step ${stepName(step.name)}`),
      el(
        "div.panels",
        spread("Size of each part", step.sizes, bytes, step.reducer ? "reduce" : "map"),
        step.values && spread("Values that each reduce took in", step.values, rough, "reduce"),
        step.values && heaviestKeys(step),
      ),
    );
  const shown = steps.map((step) => step.sizes && panels(step)).filter(Boolean);
  const none = isOver(phase) ? "There is no part to show." : "No part has been written yet.";
  return [el("h2", "Parts and keys"), shown.length ? shown : el("p.muted", none)];
}

function spread(title, { columns, width, total, median, largest, largest_part }, words, kind) {
  const isHeavy = (amount) => amount > 0 && amount >= SKEW * median;
  const column = (amount, number) => {
    const height = amount ? `max(2px, ${percent(amount, largest)})` : 0;
    const bar = el("div", styled(el(isHeavy(amount) ? "i.heavy" : `i.${kind}`), { height }));
    const which = width > 1 ? `The largest of ${width} parts from ${number * width}` : `Part ${number}`;
    return Object.assign(bar, { title: `${which}: ${amount === null ? "not written" : words(amount)}` });
  };
  const excess = median ? `${rough(largest / median)} times that` : words(largest);
  return el(
    "div",
    el("h4", width > 1 ? `${title} (a column is the largest of ${exact(width)})` : title),
    el("div.columns", columns.map(column)),
    el(
      "p.note",
      `${words(total)} in all, median ${words(median)}. `,
      isHeavy(largest) ? el("b.warn", `Part ${largest_part} has ${excess}.`) : `The largest has ${words(largest)}.`,
    ),
  );
}

function heaviestKeys({ keys, reducer, folds, combines, values: { total } }) {
  const row = ({ text, values, part }) =>
    el(
      "tr",
      el("td", el("code", text)),
      el("td.number", exact(values)),
      el("td.number", `${((100 * values) / total).toFixed(1)}%`),
      el("td.number.muted", `part ${part}`),
    );
  const none = folds
    ? `No key can weigh on a reduce: ${reducer} runs on the map side too, which sends only partial results.`
    : "No key has more than one value.";
  return el(
    "div",
    el("h4", combines ? "Keys with the most values, after the combiner" : "Keys with the most values"),
    keys.length ? el("table", keys.map(row)) : el("p.muted", none),
  );
}

function failures({ timeline: { failures: failed, left_out } }) {
  const entry = ({ attempt, worker, at, failure }) => {
    const head = el("summary", el("span.muted", duration(at)), el("b.bad", failure.reason), firstLine(failure.message));
    const details = el("details", head, el("p.note", `${attempt}, on ${worker}`), failureDetails(failure));
    details.dataset.key = `${at} ${attempt}`;
    return details;
  };
  return failed.length && [
    el("h2", "Failed attempts"),
    ...failed.map(entry).reverse(),
    left_out.failures && el("p.note", `Not shown: the first ${exact(left_out.failures)}.`),
  ];
}

function counters({ counters, counters_left_out }) {
  const entry = ([name, total]) => el("li", el("code", name), el("span", total === null ? "not finite" : exact(total)));
  const list = (classes, entries) => entries.length && el(classes, entries.map(entry));
  const isBuiltIn = ([name]) => name.startsWith("mrkube.");
  return counters.length && [
    el("h2", "Counters"),
    list("ul.counters", counters.filter((each) => !isBuiltIn(each))),
    list("ul.counters.muted", counters.filter(isBuiltIn)),
    counters_left_out && el("p.note", `Not shown: ${exact(counters_left_out)} more.`),
  ];
}

function notices({ notices }) {
  return notices.length && [el("h2", "Latest events"), el("ul", notices.map((text) => el("li", text)))];
}

function about({ id, output, version }) {
  return `Output ${output} · job ${id} · mrkube ${version}`;
}
