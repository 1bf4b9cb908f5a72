const part = (heading, ...content) => content.flat().some(Boolean) && html("section", {}, html("h3", {}, heading), content);
const list = (tag, kind, items, item) => items?.length > 0 && html(tag, { class: kind }, items.map((each) => html("li", {}, item(each))));
const paragraph = (text) => text && html("p", {}, text);

function showIncident(incident) {
  const details = detailsOf(incident);
  dialog.replaceChildren(
    html("header", {},
      html("p", { class: "facts" }, badge(incident.severity), html("strong", {}, nameOf(incident)), stateLabel(incident)),
      html("button", { class: "plain", type: "button", click: () => dialog.close() }, "Close")),
    ...(incident.ending ? [] : [oldNotice()]),
    details);
  showAge();
  dialog.showModal();
  // With the focus on Close, Space would press it and not scroll.
  details.focus({ preventScroll: true });
  dialog.scrollTop = 0;
  const figure = details.querySelector("figure");
  figure?.prepend(plot(incident, figure.clientWidth));
}

function detailsOf(incident) {
  const { cause, confirmed_cause: confirmed, notes, imported } = incident;
  const course = courseOf(incident);
  const evidence = new Map([confirmed, cause].flatMap((each) => each?.evidence ?? []).map((each) => [each.source + each.text, each]));
  return html("article", { tabindex: -1 },
    html("div", {},
      html("h2", { id: "incident-title" }, incident.title),
      html("p", { class: "facts" }, flappingLabel(incident),
        quiet(`${stamp(incident.opened_at)} on ${incident.host} (${incident.category}, ${severityNames[incident.severity]})`),
        progressOf(incident))),
    nextOf(incident),
    causePart(confirmed ? `Cause, ${incident.credit}` : "Cause", causeOf(incident)),
    incident.overruled && causePart("What the engine had thought", cause),
    !incident.overruled && cause.chain?.length > 1 &&
      part("From symptom to cause", list("ol", "chain", cause.chain, (link) => html("span", {}, link))),
    part("Also affected", list("ul", "lines", incident.affected, (victim) => [
      badge(victim.severity), " ", html("strong", {}, refOf(victim)), " ", victim.title,
    ])),
    part("Before and after",
      course && html("figure", {}, html("figcaption", { class: "quiet" }, course.caption)),
      (incident.symptoms ?? []).map((symptom) => measured(incident, symptom))),
    part("Fixes", list("ul", "lines", incident.fixes, (fix) => [
      html("code", {}, stepText(fix)), " ", html("strong", { class: fix.outcome }, fix.outcome),
      fix.approved_by && quiet(`, approved by ${fix.approved_by}`), fix.detail && html("p", { class: "quiet" }, fix.detail),
    ])),
    part("Timeline", list("ol", "timeline", incident.timeline, (event) => [
      html("time", { datetime: event.at }, eventTime(incident, event.at)), html("strong", {}, spaced(event.kind)),
      html("span", {}, event.text, event.by && quiet(` · ${event.by}`)),
    ])),
    part("Evidence", list("ul", "lines", [...evidence.values()], ({ source, text }) => [quiet(source), html("pre", {}, text)])),
    part("Ruled out", list("ul", "", cause.ruled_out, (text) => text)),
    part("Prevention", paragraph(causeOf(incident).remedy)),
    notes && part(`Notes by ${notes.by} (opinion, not measurement)`, paragraph(notes.analysis), paragraph(notes.prevention)),
    incident.advice && part(`Advice from ${incident.advice.model} (opinion, not measurement)`, paragraph(incident.advice.explanation)),
    part("Imported report", imported?.report && html("pre", {}, imported.report)));
}

function causePart(heading, { summary, culprit, host, kind, confidence, found_by: foundBy }) {
  const where = host ? ` on ${host}` : "";
  const grade = foundBy ? "" : ` (${spaced(kind)}, ${confidence} confidence)`;
  return part(heading, paragraph(summary), culprit && html("p", { class: "quiet" }, `At fault: ${culprit}${where}${grade}`));
}

function measured(incident, { before, after }) {
  const row = (name, measurement) => measurement && [html("dt", {}, name), html("dd", {}, measurement.text)];
  return html("dl", { class: "measured" }, row("Before", before), row(incident.status === "resolved" ? "After" : "Latest", after));
}

function eventTime(incident, time) {
  return stamp(time).slice(0, 10) === stamp(incident.opened_at).slice(0, 10) ? clock(time) : stamp(time).slice(5);
}
