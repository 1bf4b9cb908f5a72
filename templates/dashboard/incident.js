function openIncident(incident) {
  const dialog = byId("incident");
  const { cause, notes, imported } = incident;
  const part = (heading, ...content) => content.flat().some(Boolean) && html("section", {}, html("h3", {}, heading), content);
  const list = (tag, kind, items, item) => items?.length > 0 && html(tag, { class: kind }, items.map((each) => html("li", {}, item(each))));
  const paragraph = (text) => text && html("p", {}, text);
  const picture = html("div");

  dialog.replaceChildren(html("article", {},
    html("header", {},
      html("p", { class: "facts" }, badge(incident.severity), html("strong", {}, incident.id), stateLabel(incident), flappingLabel(incident), quiet(`${stamp(incident.opened_at)} on ${incident.host}`)),
      html("button", { class: "plain", type: "button", click: () => dialog.close() }, "Close"),
      html("h2", { id: "incident-title" }, incident.title)),
    incident.next && html("p", { class: "notice" }, withCode(incident.next)),
    part("Cause", paragraph(cause.summary), cause.culprit && html("p", { class: "quiet" }, `At fault: ${cause.culprit} (${spaced(cause.kind)}, ${cause.confidence} confidence)`)),
    cause.chain?.length > 1 && part("From symptom to cause", list("ol", "chain", cause.chain, (link) => html("span", {}, link))),
    incident.symptoms?.length > 0 && part("Before and after", picture, incident.symptoms.map((symptom) => measured(incident, symptom))),
    part("Fixes", list("ul", "lines", incident.fixes, (fix) => [
      html("code", {}, stepText(fix)), " ", html("strong", { class: fix.outcome }, fix.outcome),
      fix.approved_by && quiet(`, approved by ${fix.approved_by}`), fix.detail && html("p", { class: "quiet" }, fix.detail),
    ])),
    part("Timeline", list("ol", "timeline", incident.timeline, (event) => [
      html("time", { datetime: event.at }, eventTime(incident, event.at)), html("strong", {}, spaced(event.kind)),
      html("span", {}, event.text, event.by && quiet(` · ${event.by}`)),
    ])),
    part("Evidence", list("ul", "lines", cause.evidence, (evidence) => [quiet(evidence.source), html("pre", {}, evidence.text)])),
    part("Ruled out", list("ul", "", cause.ruled_out, (text) => text)),
    part("Prevention", paragraph(cause.remedy)),
    notes && part(`Notes by ${notes.by} (opinion, not measurement)`, paragraph(notes.analysis), paragraph(notes.prevention)),
    incident.advice && part(`Advice from ${incident.advice.model} (opinion, not measurement)`, paragraph(incident.advice.explanation)),
    part("Imported report", imported?.report && html("pre", {}, imported.report))));
  dialog.showModal();
  dialog.scrollTop = 0;
  picture.append(plot(incident, picture.clientWidth) ?? "");
}

function measured(incident, { before, after }) {
  const row = (name, measurement) => measurement && [html("dt", {}, name), html("dd", {}, measurement.text)];
  return html("dl", { class: "measured" }, row("Before", before), row(incident.status === "resolved" ? "After" : "Latest", after));
}

function eventTime(incident, time) {
  return stamp(time).slice(0, 10) === stamp(incident.opened_at).slice(0, 10) ? clock(time) : stamp(time).slice(5);
}
