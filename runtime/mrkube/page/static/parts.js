// How evenly a step's parts are filled, and which keys have the most values.

const hasSeveral = (spread) => spread?.columns.length > 1;

function skew({ steps, phase }) {
  const panels = (step) =>
    el(
      "div.step",
      el("h3", `Step ${stepName(step.name)}`),
      el(
        "div.panels",
        hasSeveral(step.sizes) && spread("Size of each part", step.sizes, bytes, step.reducer ? "reduce" : "map"),
        hasSeveral(step.values) && spread("Values for each reduce", step.values, rough, "reduce"),
        step.values && heaviestKeys(step),
      ),
    );
  const shown = steps.map((step) => ([step.sizes, step.values].some(hasSeveral) || step.keys.length) && panels(step)).filter(Boolean);
  const none = isOver(phase) ? "There are no parts to compare." : "No parts can be compared yet.";
  return [el("h2", "Parts and keys"), shown.length ? shown : el("p.muted", none)];
}

function spread(title, { columns, width, total, median, largest, largest_part, is_skewed }, format, kind) {
  const isHeavy = (amount) => is_skewed && amount > 0 && amount >= Math.min(largest, 2 * median);
  const column = (amount, number) => {
    const height = amount ? `max(2px, ${percent(amount, largest)})` : 0;
    const bar = el("div", styled(el(isHeavy(amount) ? "i.heavy" : `i.${kind}`), { height }));
    const which = width > 1 ? `The largest of ${width} parts from ${number * width}` : `Part ${number}`;
    return Object.assign(bar, { title: `${which}: ${amount === null ? "not known yet" : format(amount)}` });
  };
  const excess = median ? `${rough(largest / median)} times that` : format(largest);
  return el(
    "div",
    el("h4", width > 1 ? `${title} (a column is the largest of ${exact(width)})` : title),
    el("div.columns", columns.map(column)),
    el(
      "p.note",
      `${format(total)} in all, median ${format(median)}. `,
      is_skewed ? el("b.warn", `Part ${largest_part} has ${excess}.`) : `The largest has ${format(largest)}.`,
    ),
  );
}

function heaviestKeys({ keys, reducer, folds, combines, values: { total } }) {
  const row = ({ text, values, part, is_exact }) =>
    el(
      "tr",
      el("td", el("code", text)),
      [exact(values), `${((100 * values) / total).toFixed(1)}%`].map((amount) => el("td.number", is_exact ? amount : `≥ ${amount}`)),
      el("td.number.muted", `${part}`),
    );
  const head = el("tr", el("th", "Key"), ["Values", "Share", "Part"].map((name) => el("th.number", name)));
  const none = folds
    ? `No key can weigh on a reduce: ${reducer} runs on the map side too, which sends only partial results.`
    : "No key has more than one value.";
  return el(
    "div",
    el("h4", combines ? "Keys with the most values, after the combiner" : "Keys with the most values"),
    keys.length ? el("table", head, keys.map(row)) : el("p.muted", none),
  );
}
