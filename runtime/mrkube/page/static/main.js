// Shows the snapshot that came with the page and, if the page is live, those that follow.

const REFRESH_MS = 1000;
const PATIENCE_MS = 10_000;
const SECTIONS = { summary, outcome, steps, skew, failures, counters, notices, about };

const byId = (id) => document.getElementById(id);
const timeline = new Timeline(byId("timeline"));

function show(snapshot) {
  document.title = `${snapshot.name}: ${PHASES[snapshot.phase]} · mrkube`;
  for (const [id, make] of Object.entries(SECTIONS)) update(byId(id), [make(snapshot)].flat(2));
  timeline.show(snapshot);
}

/** Leaves alone what has not changed, so that the reader's selection and place stay. */
function update(section, children) {
  const fresh = section.cloneNode();
  fresh.append(...children.filter(Boolean));
  const open = new Set([...section.querySelectorAll("details[open]")].map((each) => each.dataset.key));
  for (const details of fresh.querySelectorAll("details")) details.open = open.has(details.dataset.key);
  if (!fresh.isEqualNode(section)) section.replaceChildren(...fresh.childNodes);
}

async function follow(snapshot) {
  const banner = byId("connection");
  while (!isOver(snapshot.phase)) {
    await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
    try {
      const response = await fetch("snapshot.json", { signal: AbortSignal.timeout(PATIENCE_MS) });
      snapshot = await response.json();
    } catch {
      banner.textContent =
        `The coordinator does not answer, so this is the job as of ${date(snapshot.began + snapshot.now / 1000)}.` +
        ` If it has ended, its final page is saved in ${snapshot.output}.`;
      banner.hidden = false;
      continue;
    }
    banner.hidden = true;
    show(snapshot);
  }
}

const first = JSON.parse(byId("snapshot").textContent);
show(first);
if (document.documentElement.dataset.mode === "live") follow(first);
