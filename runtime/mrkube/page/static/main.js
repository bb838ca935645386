// Shows the snapshot that came with the page and, if the page is live, those that follow.

const RETRY_MS = 1000;
const TIMEOUT_MS = 10_000;
const SECTIONS = { summary, outcome, graph, steps, time, skew, skipped, failures, counters, notices, about };

const byId = (id) => document.getElementById(id);
const timeline = new Timeline(byId("timeline"));

function show(snapshot) {
  document.title = `${snapshot.name}: ${phaseName(snapshot)} · mrkube`;
  for (const [id, make] of Object.entries(SECTIONS)) patchChildren(byId(id), el("div", [make(snapshot)].flat(2)));
  drawEdges(byId("graph"), snapshot);
  timeline.show(snapshot);
  onresize = () => show(snapshot);
}

/**
 * Long-polls for snapshots until the job ends. The loop needs no pause, since the server delays each answer.
 * The last snapshot is not missed, since the server waits for one more request once the job has ended.
 */
async function follow(snapshot) {
  const banner = byId("connection");
  while (!isOver(snapshot.phase)) {
    try {
      const response = await fetch("next.json", { signal: AbortSignal.timeout(TIMEOUT_MS) });
      snapshot = await response.json();
    } catch {
      const moment = date(snapshot.began + snapshot.now / 1000);
      banner.textContent = `The coordinator does not answer, so this is the job as of ${moment}. It may be restarting.`;
      banner.hidden = false;
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      continue;
    }
    banner.hidden = true;
    show(snapshot);
  }
}

const first = JSON.parse(byId("snapshot").textContent);
show(first);
if (document.documentElement.dataset.mode === "live") follow(first);
