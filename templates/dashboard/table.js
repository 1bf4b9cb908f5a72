const rowsAtOnce = 25;
const table = { limit: rowsAtOnce, matching: [], filters: new Map(), texts: new Map() };

const filterFields = {
  severity: (incident) => incident.severity,
  category: (incident) => incident.category,
  day: (incident) => stamp(incident.opened_at).slice(0, 10),
  fault: (incident) => incident.root,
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

function searchTextOf(incident) {
  if (!table.texts.has(incident)) {
    const { cause, notes, imported } = incident;
    const texts = [
      incident.id, incident.host, incident.severity, incident.category, incident.subject, incident.title, incident.closed?.reason,
      cause.kind, cause.culprit, cause.summary, cause.evidence?.map((evidence) => evidence.text), incident.symptoms?.map((symptom) => symptom.before.text),
      incident.fixes?.map(stepText), notes?.analysis, notes?.prevention, incident.advice?.explanation, imported?.report,
    ];
    table.texts.set(incident, texts.flat().join("\n").toLowerCase());
  }
  return table.texts.get(incident);
}

function showTable(limit = rowsAtOnce) {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const state = byId("state").value;
  table.limit = limit;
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
  showTable(table.limit + 4 * rowsAtOnce);
  byId("rows").children[firstNew].querySelector("button").focus();
}

function rowOf(incident) {
  const { title, cause, recover_seconds: recovery } = incident;
  const saysMore = !cause.summary.startsWith(title.replace(/…$/, ""));
  // The button is for the keyboard. Its click reaches the row.
  return html("tr", { click: () => openIncident(incident) },
    html("td", {}, html("button", { type: "button", class: "link" }, incident.id)),
    html("td", {}, badge(incident.severity)),
    html("td", {}, html("div", {}, flappingLabel(incident), title), saysMore && html("div", { class: "quiet" }, cause.summary)),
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
  culprit: (incident) => incident.cause.culprit,
  cause: (incident) => incident.cause.summary,
  fixes: (incident) => incident.fixes?.map((fix) => `${stepText(fix)}: ${fix.outcome}`).join(" | "),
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
