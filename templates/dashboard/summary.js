function showNow() {
  const active = incidents.filter((incident) => !incident.ending);
  const needsPerson = (incident) => incident.status !== "open";
  active.sort((a, b) => needsPerson(b) - needsPerson(a) || a.severity.localeCompare(b.severity));
  const needy = active.filter(needsPerson).length;
  const open = stats.active - needy;
  byId("now").className = needy > 0 ? "needy" : open > 0 ? "busy" : "calm";
  byId("now-heading").textContent =
    needy > 0 ? `${count(needy, "incident")} ${needy === 1 ? "needs" : "need"} a person` + (open > 0 ? `, and ${number(open)} more ${open === 1 ? "is" : "are"} open` : "") :
    open > 0 ? `${count(open, "incident")} ${open === 1 ? "is" : "are"} open` : "No incident is open";
  const notice = (text) => html("p", { class: "notice" }, withCode(text));
  byId("now-list").append(
    ...active.map(activeCard),
    ...(silences ?? []).map((silence) => notice(`Silenced until ${stamp(silence.until)}, so nothing is fixed or sent: ${silence.subject || "the whole host"}.`)),
    ...(stats.set_aside ?? []).map((folder) => notice(`A damaged history was set aside. \`hermes-sre history sync ${folder}\` brings back what can be read.`)));
}

function activeCard(incident) {
  return html("article", { class: `card active ${incident.severity}` },
    html("p", { class: "facts" }, badge(incident.severity), html("strong", {}, incident.id), stateLabel(incident),
      quiet(`open for ${duration(secondsBetween(incident.opened_at, stats.at))}`, incident.acked && `, acknowledged by ${incident.acked.by}`)),
    html("h3", {}, html("button", { type: "button", class: "link", click: () => openIncident(incident) }, incident.title)),
    html("p", {}, incident.cause.summary),
    incident.next && html("p", { class: "next" }, withCode(incident.next)));
}

function showFigures() {
  const figure = (name, value, note) => html("div", { class: "card" }, html("dt", {}, name), html("dd", { class: "figure" }, value), html("dd", { class: "quiet" }, note));
  const times = (name, spread) => (spread.count > 0
    ? figure(name, duration(spread.median_seconds), `at the median\np90: ${duration(spread.p90_seconds)}`)
    : figure(name, "–", "not measured yet"));
  byId("figures").append(
    figure("Last 7 days", number(stats.last_7_days), `${number(stats.last_30_days)} in 30 days\n${number(stats.total)} in all`),
    stats.measured > 0
      ? figure("Fixed automatically", `${Math.floor(stats.fixed_automatically_percent)}%`, `${number(stats.by_ending.fixed_automatically ?? 0)} of ${number(stats.measured)} ended\neach one verified`)
      : figure("Fixed automatically", "–", "not measured yet"),
    times("Time to detect", stats.time_to_detect),
    times("Time to recover", stats.time_to_recover));
}

function showTrend() {
  const totalOf = (day) => Object.values(day.by_severity).reduce((sum, n) => sum + n, 0);
  const most = Math.max(...stats.days.map(totalOf), 1);
  byId("trend").append(...stats.days.map((day) => {
    const total = totalOf(day);
    const parts = Object.entries(day.by_severity).filter(([, n]) => n > 0);
    const button = filterButton("day", day.date, day.date, "day",
      html("span", { class: "total" }, total > 0 && number(total)),
      html("span", { class: "stack", size: total / most }, parts.map(([severity, n]) => html("span", { class: severity, size: n }))),
      quiet(Number(day.date.slice(8))));
    button.title = button.ariaLabel = [`${day.date}: ${count(total, "incident")}`, ...parts.map(([severity, n]) => `${n} ${severity}`)].join(", ");
    button.disabled = total === 0;
    return button;
  }));
}

function showBars(id, field, counts, labelOf) {
  const most = Math.max(...counts.map(([, n]) => n), 1);
  byId(id).append(...counts.map(([value, n]) => {
    const button = filterButton(field, value, value, "bar",
      html("span", {}, labelOf(value)), html("span", { class: `length ${field === "severity" ? value : ""}`, size: n / most }), html("span", {}, number(n)));
    button.disabled = n === 0;
    return button;
  }));
}

function showOffenders() {
  const rows = stats.repeat_offenders.slice(0, 5).map((offender) =>
    filterButton("fault", offender.root, offender.name, "offender",
      html("strong", {}, `${number(offender.count)}×`), html("span", {}, offender.name),
      quiet(offender.cured > 0 ? `${spaced(offender.cure.split(" ")[0])} held ${count(offender.cured, "time")}` : "no fix was verified")));
  byId("offenders").append(...(rows.length > 0 ? rows : [quiet("Nothing has been at fault twice.")]));
}
