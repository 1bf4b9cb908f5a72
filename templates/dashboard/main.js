const mostCategories = 8;

showNow();
byId("empty").hidden = stats.total > 0;
byId("past").hidden = stats.total === 0;

showFigures();
showTrend();
showBars("severities", "severity", Object.entries(stats.by_severity), (severity) => [severity, " ", quiet(severityNames[severity])]);
const categories = Object.entries(stats.by_category).sort(([, a], [, b]) => b - a);
showBars("categories", "category", categories.slice(0, mostCategories), (category) => category);
if (categories.length > mostCategories) byId("categories").append(quiet(`and ${categories.length - mostCategories} more`));
showOffenders();

const statesPresent = new Set(incidents.map(stateOf));
byId("state").append(...Object.entries(stateNames).filter(([state]) => statesPresent.has(state)).map(([value, name]) => html("option", { value }, name)));
if (stats.total > incidents.length) {
  byId("left-out").hidden = false;
  byId("left-out").append(...withCode(
    `The figures and charts count all ${number(stats.total)}. To keep this file small, the table leaves out ` +
    `${count(stats.total - incidents.length, "older incident")}; \`hermes-sre history search\` finds them.`));
}
showTable();

byId("search").addEventListener("input", () => showTable());
byId("state").addEventListener("change", () => showTable());
byId("export").addEventListener("click", exportTable);
byId("more").addEventListener("click", showMore);
byId("incident").addEventListener("click", (event) => event.target === event.currentTarget && byId("incident").close());
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.target.matches("input, select") && !byId("incident").open) {
    event.preventDefault();
    byId("search").focus();
  }
});
