function showFigures() {
  const figure = (name, value, note) =>
    html("div", { class: "card" }, html("dt", {}, name), html("dd", { class: "figure" }, value), html("dd", { class: "quiet" }, note));
  const times = (name, spread) => (spread.count > 0
    ? figure(name, duration(spread.median_seconds), `at the median\np90: ${duration(spread.p90_seconds)}`)
    : figure(name, "–", "not measured yet"));
  byId("figures").append(
    figure("Last 7 days", number(stats.last_7_days), `${number(stats.last_30_days)} in 30 days\n${number(stats.total)} in all`),
    stats.measured > 0
      ? figure("Fixed automatically", `${Math.floor(stats.fixed_automatically_percent)}%`,
        `${number(stats.by_ending.fixed_automatically ?? 0)} of ${number(stats.measured)} ended\neach one verified`)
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
      html("span", {}, labelOf(value)), html("span", { class: `length ${field === "severity" ? value : ""}`, size: n / most }),
        html("span", {}, number(n)));
    button.disabled = n === 0;
    return button;
  }));
}

function showLargest(id, field, counted) {
  const mostBars = 8;
  const counts = Object.entries(counted).sort(([, a], [, b]) => b - a);
  showBars(id, field, counts.slice(0, mostBars), (value) => value);
  if (counts.length > mostBars) byId(id).append(quiet(`and ${number(counts.length - mostBars)} more`));
}

function showOffenders() {
  const rows = stats.repeat_offenders.slice(0, 5).map((offender) =>
    filterButton("fault", faultOf(offender), onHost(offender.name, offender), "offender",
      html("strong", {}, `${number(offender.count)}×`), html("span", {}, onHost(offender.name, offender)),
      quiet(offender.cured > 0 ? `${spaced(offender.cure.split(" ")[0])} held ${count(offender.cured, "time")}` : "no fix was verified")));
  byId("offenders").append(...(rows.length > 0 ? rows : [quiet("Nothing has been at fault twice.")]));
}
