const rowsAtOnce = 25;
const table = { search: "", state: "", filters: new Map(), limit: rowsAtOnce, matching: [] };
const searchTexts = new Map();

const filterFields = {
  severity: (incident) => incident.severity,
  category: (incident) => incident.category,
  day: (incident) => stamp(incident.opened_at).slice(0, 10),
  host: (incident) => incident.host,
  fault: faultOf,
};

// A button of a chart. It narrows the table to one value of a field, and pressed again it lets go.
function filterButton(field, value, label, kind, ...children) {
  const click = () => {
    const wasOn = table.filters.get(field)?.value === value;
    if (wasOn) table.filters.delete(field);
    else table.filters.set(field, { value, label });
    showTable();
    if (!wasOn) byId("count").scrollIntoView({ block: "nearest" });
  };
  return html("button", { type: "button", class: kind, "data-field": field, "data-value": value, click }, children);
}

const textOf = (node) => node.data ?? [...node.childNodes].map(textOf).join(" ");

// The words are taken from the row and the details themselves, so that whatever is shown can be found.
function searchTextOf(incident) {
  if (!searchTexts.has(incident)) {
    const visible = [rowOf(incident), detailsOf(incident)].map(textOf);
    const names = [incident.uid, incident.status, incident.ending, incident.subject, incident.cause.kind, incident.closed?.reason];
    searchTexts.set(incident, [...visible, ...names].join(" ").toLowerCase());
  }
  return searchTexts.get(incident);
}

// Reading 2,000 incidents at the first keystroke would freeze a phone for seconds, so it is done beforehand, a few at a time.
async function prepareSearch() {
  for (let from = 0; from < incidents.length; from += rowsAtOnce) {
    await new Promise((resolve) => setTimeout(resolve));
    incidents.slice(from, from + rowsAtOnce).forEach(searchTextOf);
  }
}

function rememberTable() {
  const { search, state, filters, limit } = table;
  remember({ table: { search, state, filters, limit } });
}

// A reload may have brought a newer snapshot, in which no incident has the status that was chosen.
function restoreTable(saved = table) {
  byId("search").value = saved.search;
  byId("state").value = [...byId("state").options].some(({ value }) => value === saved.state) ? saved.state : "";
  showTable({ ...saved, state: byId("state").value });
}

function showTable(change) {
  const { search, state, limit } = Object.assign(table, { limit: rowsAtOnce }, change);
  const words = search.toLowerCase().split(/[,.;:]*(?:[\s"“”]+|$)/).filter(Boolean);
  rememberTable();
  table.matching = incidents.filter((incident) =>
    (!state || stateOf(incident) === state) &&
    [...table.filters].every(([field, { value }]) => filterFields[field](incident) === value) &&
    words.every((word) => searchTextOf(incident).includes(word)));

  const found = table.matching.length;
  byId("rows").replaceChildren(...table.matching.slice(0, limit).map(rowOf));
  byId("count").textContent = found === 0 ? "No incident matches." :
    found === incidents.length ? count(found, "incident") : `${number(found)} of ${count(incidents.length, "incident")}`;
  byId("export").disabled = found === 0;
  byId("more").hidden = found <= limit;
  byId("more").textContent = `Show more (${number(found - limit)} left)`;
  byId("chips").replaceChildren(...[...table.filters].map(([field, { label }]) => chipOf(field, label)));
  for (const button of document.querySelectorAll("[data-field]")) {
    button.setAttribute("aria-pressed", table.filters.get(button.dataset.field)?.value === button.dataset.value);
  }
}

function chipOf(field, label) {
  const click = () => {
    table.filters.delete(field);
    showTable();
    (byId("chips").firstChild ?? byId("export")).focus();
  };
  return html("button", { type: "button", class: "chip", "aria-label": `Remove the filter ${label}`, click }, `${label} ×`);
}

function showMore() {
  const firstNew = table.limit;
  showTable({ limit: table.limit + 4 * rowsAtOnce });
  byId("rows").children[firstNew].querySelector("button").focus();
}

function rowOf(incident) {
  const { title, credit, recover_seconds: recovery } = incident;
  const { summary } = causeOf(incident);
  const saysMore = credit || !summary.startsWith(title.replace(/…$/, ""));
  // The button is for the keyboard, and its click reaches the row. Selecting a row's text ends in a click too.
  const click = ({ target, currentTarget: row }) => {
    const isSelecting = !getSelection().isCollapsed && row.contains(getSelection().anchorNode) && !target.matches("button");
    if (!isSelecting) openIncident(incident, "rows");
  };
  return html("tr", { click },
    html("td", {}, html("button", { type: "button", class: "link", "data-uid": incident.uid }, nameOf(incident))),
    html("td", {}, badge(incident.severity)),
    html("td", {},
      html("div", {}, flappingLabel(incident), title),
      saysMore && html("div", { class: "quiet" }, summary, credit && ` (${credit})`), affectedOf(incident)),
    html("td", {}, stateLabel(incident)),
    html("td", {}, stamp(incident.opened_at).slice(0, 16)),
    html("td", {}, recovery === null ? "" : duration(recovery)));
}

const csvColumns = {
  id: (incident) => incident.id,
  host: (incident) => incident.host,
  severity: (incident) => incident.severity,
  category: (incident) => incident.category,
  status: (incident) => incident.status,
  ending: (incident) => incident.ending,
  opened_at: (incident) => incident.opened_at,
  resolved_at: (incident) => incident.resolved_at,
  recover_seconds: (incident) => incident.recover_seconds,
  subject: (incident) => incident.subject,
  title: (incident) => incident.title,
  culprit: (incident) => causeOf(incident).culprit,
  cause: (incident) => causeOf(incident).summary,
  fixes: (incident) => incident.fixes?.map((fix) => `${stepText(fix)}: ${fix.outcome}`).join(" | "),
  cause_found_by: (incident) => causeOf(incident).found_by,
  uid: (incident) => incident.uid,
  affected: (incident) => incident.affected?.map(refOf).join(" | "),
};

// The apostrophe keeps a spreadsheet from running a cell as a formula.
function csvCell(value) {
  const text = String(value ?? "");
  return `"${(/^\s*[=+\-@]/.test(text) ? `'${text}` : text).replaceAll('"', '""')}"`;
}

function exportTable() {
  const rows = [Object.keys(csvColumns), ...table.matching.map((incident) => Object.values(csvColumns).map((cell) => cell(incident)))];
  // Excel reads UTF-8 only after a byte order mark.
  const file = new Blob(["\ufeff", ...rows.map((row) => row.map(csvCell).join(",") + "\r\n")], { type: "text/csv" });
  html("a", { href: URL.createObjectURL(file), download: `incidents-${stats.at.slice(0, 10)}.csv` }).click();
}
