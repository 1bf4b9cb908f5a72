document.body.prepend(oldNotice());
showNow();
watchAge();
byId("empty").hidden = stats.total > 0;
byId("past").hidden = stats.total === 0;

showFigures();
showTrend();
showBars("severities", "severity", Object.entries(stats.by_severity), (severity) => [severity, " ", quiet(severityNames[severity])]);
showLargest("categories", "category", stats.by_category);
if (stats.fleet) showLargest("hosts", "host", stats.by_host ?? {});
showOffenders();

const statesPresent = new Set(incidents.map(stateOf));
const states = Object.entries(stateNames).filter(([state]) => statesPresent.has(state));
byId("state").append(...states.map(([value, name]) => html("option", { value }, name)));
if (stats.total > incidents.length) {
  byId("left-out").hidden = false;
  byId("left-out").append(...withCode(
    `The figures and charts count all ${number(stats.total)}. To keep this file small, the table leaves out ` +
    `${count(stats.total - incidents.length, "older incident")}; ` +
    `\`hermes-sre history search${stats.fleet ? " --fleet" : ""}\` finds them.`));
}
keepPlace();
ignoreDoubleClicks();
closeOnBackdrop();
prepareSearch();

byId("search").addEventListener("input", ({ target }) => showTable({ search: target.value }));
byId("state").addEventListener("change", ({ target }) => showTable({ state: target.value }));
byId("export").addEventListener("click", exportTable);
byId("more").addEventListener("click", showMore);
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.target.matches("input, select") && !dialog.open) {
    event.preventDefault();
    byId("search").focus();
  }
});
