const needsPerson = (incident) => !incident.ending && incident.status !== "open";

// The notices come first, since a few cards fill a phone's screen.
function showNow() {
  const active = incidents.filter((incident) => !incident.ending);
  active.sort((a, b) => needsPerson(b) - needsPerson(a) || a.severity.localeCompare(b.severity));
  const notice = (...content) => html("p", { class: "notice" }, content);
  byId("now").className = stats.active + absent.length + silences.length === 0 ? "calm" : "";
  byId("now-list").append(
    ...silences.map((silence) => notice(
      html("strong", {}, `Silenced: ${silence.scope}${silence.host ? ` on ${silence.host}` : ""}.`),
      ` Nothing is fixed or sent until ${stamp(silence.until).slice(0, 16)}. `,
      quiet(`By ${silence.by}`, silence.reason && `: ${silence.reason}`))),
    ...(absent.length > 0 ? [notice(html("strong", {}, `${count(absent.length, "host")} not reporting: `), someOf(absent), ". ",
      withCode("`hermes-sre fleet status` says why."))] : []),
    ...(stats.set_aside ?? []).map((directory) =>
      notice(withCode(`A damaged history was set aside. \`hermes-sre history sync ${directory}\` brings back what can be read.`))),
    ...active.map(activeCard));
}

function headline(isOld) {
  const needy = incidents.filter(needsPerson).length;
  const open = stats.active - needy;
  const is = (n) => (isOld ? ["was", "were"] : ["is", "are"])[n > 1 ? 1 : 0];
  const needs = isOld ? "needed" : needy === 1 ? "needs" : "need";
  if (needy > 0) return `${count(needy, "incident")} ${needs} a person` + (open > 0 ? `, and ${number(open)} more ${is(open)} open` : "");
  return `${open > 0 ? count(open, "incident") : "No incident"} ${is(open)} open`;
}

function activeCard(incident) {
  const click = () => openIncident(incident, "now-list");
  return html("article", { class: `card active ${incident.severity}` },
    html("p", { class: "facts" },
      badge(incident.severity), html("strong", {}, nameOf(incident)), stateLabel(incident), progressOf(incident)),
    html("h3", {}, html("button", { type: "button", class: "link", "data-uid": incident.uid, click }, incident.title)),
    html("p", {}, causeOf(incident).summary, incident.credit && quiet(` (${incident.credit})`)),
    affectedOf(incident),
    nextOf(incident));
}

const progressOf = (incident) => !incident.ending && quiet(
  `open for ${duration(secondsBetween(incident.opened_at, stats.at))}`,
  incident.acked && `, acknowledged by ${incident.acked.by}`, incident.silenced && ", silenced");

function nextOf(incident) {
  const next = incident.next ?? "";
  const commands = commandsFor(incident).filter(([command]) => !next.includes(`\`${command}\``));
  return (next || commands.length > 0) && html("div", { class: "next" },
    html("p", {}, withCode(next)),
    stats.fleet && needsPerson(incident) && html("p", { class: "quiet" }, `Run commands on ${incident.host}.`),
    commands.map(([command, purpose]) => html("p", {}, quiet(`${purpose}: `), html("code", {}, command))));
}

function commandsFor(incident) {
  const { id, status, acked, locked } = incident;
  if (status === "awaiting_approval") return [[`hermes-sre approve ${id}`, "To run the fix"], [`hermes-sre deny ${id}`, "To refuse it"]];
  return [
    needsPerson(incident) && [`hermes-sre history show ${id}`, "To see the latest"],
    needsPerson(incident) && !acked && [`hermes-sre ack ${id}`, "To take it over"],
    !incident.ending && (acked || locked) && [`hermes-sre retry ${id}`, "To hand it back"],
  ].filter(Boolean);
}
