// Each section's function takes a snapshot, and returns the children of the element whose id is its name.

const firstLine = (text) => text.split("\n", 1)[0];
const phaseName = ({ phase, failure }) => (failure?.reason === "Cancelled" ? "Stopped" : PHASES[phase]);

function summary(snapshot) {
  const { name, phase, began, now, earlier, workers, estimate, steps } = snapshot;
  const fact = (term, value) => el("div", el("dt", term), el("dd", value));
  const step = steps.find((each) => each.is_current);
  // The estimate of a sampling, or of a restoring, names those tasks itself.
  const tasks = step && (snapshot.percent === null ? "" : step.maps.done < step.maps.total ? "’s maps" : "’s reduces");
  return [
    el("h1", name),
    el(`span.phase.${PHASES[phase]}`, phaseName(snapshot)),
    el(
      "dl",
      fact("Started", date(began - earlier / 1000)),
      fact(isOver(phase) ? "Took" : "So far", duration(earlier + now)),
      fact("Workers", exact(workers)),
      estimate && step && fact(`Step ${stepName(step.name)}${tasks}`, estimate),
    ),
  ];
}

function outcome({ phase, failure, warnings, resumed, output, page }) {
  const gap =
    "This job was resumed. Progress, times, parts and counters cover all of it," +
    " but attempts, rates and failures from before that are not known.";
  const isStopped = failure?.reason === "Cancelled";
  return [
    PHASES[phase] === "Succeeded" &&
      el("p.good", output ? ["The result is in ", el("code", output), "."] : "This was a trial, which prints its pairs."),
    isStopped && el("p", sentence(failure.message)),
    failure && !isStopped && [el("h2.bad", `The job failed: ${failure.reason}`), ...failureDetails(failure)],
    page && el("p", "This page is saved as ", el("code", page), "."),
    warnings.map((warning) => el("p", el("b.warn", "Warning: "), warning)),
    resumed && el("p", gap),
  ];
}

function failureDetails({ message, output }) {
  const text = (content) => focusable(el("pre", content));
  return [text(message), output && el("p.note", "The last that it printed:"), output && text(output)];
}

function steps({ steps, phase, now, earlier, workers, percent: estimated }) {
  if (!steps.length) {
    const why = isOver(phase) ? "No step began." : "Listing the input, or waiting for the output.";
    return [el("h2", "Steps"), el("p.muted", why)];
  }
  const headings = ["Done", "Running", "Failures", "Time", "Tasks/s", "Records/s", "Bytes/s"];
  const isShown = (name) => name !== "Running" || !isOver(phase);
  const line = (title, code, meter, amounts) =>
    el(
      "tr",
      el("td", title),
      el("td", code),
      el("td", meter),
      headings.filter(isShown).map((label) => withData(el(label === "Failures" ? "td.number.bad" : "td.number", amounts[label]), { label })),
    );
  const roundsOf = ({ round }) => round && (round > 1 ? `rounds 1 to ${round}` : "round 1");
  const titleOf = (step, kind) => [stepName(step.name), roundsOf(step), kind].filter(Boolean).join(" · ");
  const msOf = (step, kind) => 1000 * (step.timing.wallSeconds[kind] ?? 0);
  const row = (step, kind, code, { done, running, total }, pace) => {
    if (isOver(phase)) running = 0;
    const ms = msOf(step, kind);
    const rate = (amount, format) => amount && pace.ms && format((amount * 1000) / pace.ms);
    const share = (classes, tasks) => styled(el(classes), { width: percent(tasks, total) });
    const isActive = step.is_current && (kind === "map") === step.maps.done < step.maps.total;
    const partly = isActive && estimated ? Math.max(0, (estimated * total) / 100 - done) : 0;
    const meter = el("div.meter", share(`i.${kind}`, done + partly), share(`i.${kind}.running`, Math.max(0, running - partly)));
    return line(titleOf(step, kind), el("code", code), meter, {
      Done: `${exact(done)} / ${exact(total)}`,
      Running: running && exact(running),
      Failures: pace?.failed && exact(pace.failed),
      Time: ms && duration(ms),
      "Tasks/s": rate(pace?.finished, rough),
      "Records/s": rate(pace?.records, rough),
      "Bytes/s": rate(pace?.size, bytes),
    });
  };
  const overheadRow = (title, description, ms) => line(title, el("span.muted", description), "", { Time: duration(ms) });
  const rows = steps.flatMap((step) => [
    msOf(step, "restore") && overheadRow(titleOf(step, "restore"), "copying from the cache", msOf(step, "restore")),
    msOf(step, "sample") && overheadRow(titleOf(step, "sample"), "choosing the ranges of keys", msOf(step, "sample")),
    row(step, "map", step.mapper, step.maps, step.map_pace),
    (step.reducer || step.reduces.total > 0) &&
      row(step, "reduce", step.reducer ?? "writes the maps' pairs in order", step.reduces, step.reduce_pace),
  ]);
  const rest = Math.max(0, earlier + now - sum(steps.map(wallMs)));
  rows.push(overheadRow("Other", earlier ? "starting, publishing, and time lost to interruptions" : "starting and publishing", rest));
  const head = el(
    "tr",
    ["Step", "Code", "Progress"].map((name) => el("th", name)),
    headings.filter(isShown).map((name) => el("th.number", name)),
  );
  const reuses = steps.map(({ reuse, only_writes }) => reuse && !only_writes && el("p.note", sentence(reuse)));
  const waiting = !workers && !isOver(phase) && el("p.note.warn", "Waiting for workers: none is connected.");
  return [el("h2", "Steps"), el("table", head, rows), reuses, waiting];
}

function skipped({ skipped: records, skipped_left_out }) {
  const entry = ({ path, position, error }) => el("li", el("code", [path, position].filter(Boolean).join(", ")), `: ${error}`);
  return records.length && [
    el("h2", "Skipped records"),
    el("ul", records.map(entry)),
    skipped_left_out && el("p.note", `Not shown: ${exact(skipped_left_out)} more.`),
  ];
}

function failures({ timeline: { failures: failed, left_out } }) {
  const entry = ({ attempt, worker, at, failure }) => {
    const head = el("summary", el("span.muted", duration(at)), el("b.bad", failure.reason), firstLine(failure.message));
    const details = el("details", head, el("p.note", `${attempt}, on ${worker}`), failureDetails(failure));
    return withData(details, { key: `${at} ${attempt} ${worker}` });
  };
  // New failures come last, so that they do not move what the reader is looking at.
  return failed.length && [
    el("h2", "Failed attempts"),
    el("p.note", left_out.failures && `Not shown: the first ${exact(left_out.failures)}.`),
    el("div", failed.map(entry)),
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
  return `${output ? `Output ${output}` : "A trial"} · job ${id} · mrkube ${version}`;
}
