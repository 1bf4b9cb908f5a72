// The scripts of this directory are joined into one module, this one first and main.js last.

const { stats, incidents, silences, absent = [] } = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);

// Every element is made here. A child that is a string becomes text, so no data is ever read as markup.
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (name === "size") element.style.setProperty("--size", value);
    else element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}
const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) => fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const quiet = (...children) => html("span", { class: "quiet" }, children);
const badge = (severity) => html("span", { class: `badge ${severity}` }, severity);
// What looks like a command gets copied, so another host's text may set only our own apart.
const isCode = (text) => !stats.fleet || /^hermes-sre [\w -]+$/.test(text);
const withCode = (text) => text.split("`").map((part, n) => (n % 2 && isCode(part) ? html("code", {}, part) : part));

const number = (n) => n.toLocaleString("en-US");
const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
const someOf = (names) => names.slice(0, 6).join(", ") + (names.length > 6 ? ` and ${number(names.length - 6)} more` : "");
const spaced = (name) => name.replaceAll("_", " ");
const stamp = (time) => new Date(time).toISOString().slice(0, 19).replace("T", " ");
const clock = (time) => stamp(time).slice(11);
const secondsBetween = (from, to) => (new Date(to) - new Date(from)) / 1000;

function duration(seconds) {
  const s = Math.max(0, Math.round(seconds));
  const two = (large, largeName, small, smallName) => `${large} ${largeName}` + (small ? ` ${small} ${smallName}` : "");
  if (s < 60) return `${s} s`;
  if (s < 3600) return two(Math.floor(s / 60), "min", s % 60, "s");
  if (s < 48 * 3600) return two(Math.floor(s / 3600), "h", Math.floor((s % 3600) / 60), "min");
  return count(Math.floor(s / 86400), "day");
}

const severityNames = { P0: "outage", P1: "partial outage", P2: "degraded", P3: "warning" };
const stateNames = {
  awaiting_approval: "Awaiting approval",
  escalated: "Escalated",
  open: "Open",
  fixed_automatically: "Fixed automatically",
  fixed_after_approval: "Fixed after approval",
  relapsed: "Fix did not last",
  recovered_otherwise: "Recovered otherwise",
  closed: "Closed without proof",
  not_measured: "Imported",
};
const stateOf = (incident) => incident.ending || incident.status;
const stateLabel = (incident) =>
  html("span", { class: `state ${stateOf(incident)}` }, stateNames[stateOf(incident)] ?? spaced(stateOf(incident)));
const flappingLabel = (incident) => incident.flapping && html("span", { class: "flapping" }, "flapping");
const stepText = (step) => `${step.action} ${step.target}`;
const causeOf = (incident) => incident.confirmed_cause ?? incident.cause;

// Every host of a fleet has an INC-1, and may have a unit of the same name.
const refOf = ({ host, id }) => `${host}/${id}`;
const nameOf = (incident) => (stats.fleet ? refOf(incident) : incident.id);
const onHost = (name, { host }) => (stats.fleet ? `${name} on ${host}` : name);
const faultOf = (record) => onHost(record.root, record);
const affectedOf = ({ affected }) =>
  affected && html("div", { class: "quiet" }, `Also affects ${someOf([...new Set(affected.map(({ host }) => host))])}`);
