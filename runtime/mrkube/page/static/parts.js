// How evenly a step's parts are filled, and the keys that weigh most.

function skew({ steps, phase }) {
  const panels = (step) =>
    el(
      "div.step",
      el("h3", `Step ${stepName(step.name)}`),
      el(
        "div.panels",
        step.sizes && spread("Size of each part", step.sizes, bytes, step.reducer ? "reduce" : "map"),
        step.values && spread("Values for each reduce", step.values, rough, "reduce"),
        step.values && heaviestKeys(step),
      ),
    );
  const shown = steps.map((step) => (step.sizes || step.values) && panels(step)).filter(Boolean);
  const none = isOver(phase) ? "There is no part to show." : "No part has been written yet.";
  return [el("h2", "Parts and keys"), shown.length ? shown : el("p.muted", none)];
}

function spread(title, { columns, width, total, median, largest, largest_part, is_skewed }, words, kind) {
  const isHeavy = (amount) => is_skewed && amount > 0 && amount >= Math.min(largest, 2 * median);
  const column = (amount, number) => {
    const height = amount ? `max(2px, ${percent(amount, largest)})` : 0;
    const bar = el("div", styled(el(isHeavy(amount) ? "i.heavy" : `i.${kind}`), { height }));
    const which = width > 1 ? `The largest of ${width} parts from ${number * width}` : `Part ${number}`;
    return Object.assign(bar, { title: `${which}: ${amount === null ? "not known yet" : words(amount)}` });
  };
  const excess = median ? `${rough(largest / median)} times that` : words(largest);
  return el(
    "div",
    el("h4", width > 1 ? `${title} (a column is the largest of ${exact(width)})` : title),
    el("div.columns", columns.map(column)),
    el(
      "p.note",
      `${words(total)} in all, median ${words(median)}. `,
      is_skewed ? el("b.warn", `Part ${largest_part} has ${excess}.`) : `The largest has ${words(largest)}.`,
    ),
  );
}

function heaviestKeys({ keys, reducer, folds, combines, values: { total } }) {
  const row = ({ text, values, part, is_exact }) =>
    el(
      "tr",
      el("td", el("code", text)),
      el("td.number", `${is_exact ? "" : "≥ "}${exact(values)}`),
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
