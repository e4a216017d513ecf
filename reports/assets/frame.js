// What every page needs of the browser: an address that says what is shown, and sortable tables.

// Streamlit reads the address again on this event, and redraws the page without a history entry.
function redraw() {
  dispatchEvent(new PopStateEvent("popstate"));
}

function correctAddress(parameters) {
  const address = new URL(location);
  const wrong = Object.entries(parameters).filter(([k, v]) => address.searchParams.get(k) !== v);
  if (!wrong.length) return;
  for (const [key, value] of wrong) address.searchParams.set(key, value);
  history.replaceState(history.state, "", address);
  redraw();
}

function completeAddress(parameters) {
  const address = new URL(location);
  const missing = Object.entries(parameters).filter(([key]) => !address.searchParams.has(key));
  for (const [key, value] of missing) address.searchParams.set(key, value);
  if (missing.length) history.replaceState(history.state, "", address);
}

function sortKey(cell) {
  const text = cell.querySelector("span").textContent;
  if (!cell.classList.contains("dl-number") || cell.querySelector(".dl-token")) return text;
  return parseFloat(text.replaceAll(",", "").replace("−", "-").replace("∞", "Infinity"));
}

function sortBy(heading) {
  const table = heading.closest("table");
  const rising = heading.ariaSort !== "ascending";
  for (const other of heading.parentElement.cells) other.ariaSort = null;
  heading.ariaSort = rising ? "ascending" : "descending";
  const keyed = [...table.tBodies[0].rows].map((row) => [sortKey(row.cells[heading.cellIndex]), row]);
  const isMissing = (key) => Number.isNaN(key) || key === "";
  keyed.sort(([a], [b]) => isMissing(a) - isMissing(b) || ((a > b) - (a < b)) * (rising ? 1 : -1));
  table.tBodies[0].append(...keyed.map(([, row]) => row));
}

function sortOnRequest(event) {
  if (event.type === "keydown" && event.key !== "Enter") return;
  const heading = event.target.closest(".dl-table th[tabindex]");
  if (heading) sortBy(heading);
}

// A restarted server knows none of the page's download buttons until it has drawn them.
function redrawOnReconnecting() {
  const app = document.querySelector("[data-test-connection-state]");
  new MutationObserver(() => app.dataset.testConnectionState === "CONNECTED" && redraw())
    .observe(app, { attributeFilter: ["data-test-connection-state"] });
}

export default function ({ data }) {
  if (!window.depthlens) {
    window.depthlens = { correctAddress };
    document.addEventListener("click", sortOnRequest);
    document.addEventListener("keydown", sortOnRequest);
    redrawOnReconnecting();
  }
  completeAddress(data.stated);
  correctAddress(data.corrected);
}
