// Times in a plot are seconds since the incident was opened.

const secondOf = (incident, time) => secondsBetween(incident.opened_at, time);
const courseOf = (incident) => (incident.metric?.points?.length > 1 ? metricCourse(incident.metric) : symptomCourse(incident));

function plot(incident, width) {
  const fixes = (incident.fixes ?? []).filter((fix) => fix.began_at).map((fix) => secondOf(incident, fix.began_at));
  const course = courseOf(incident);
  const height = course.isMetric ? 190 : 120;
  const edge = { left: 52, right: 12, top: 22, bottom: 24 };
  const last = course.points.at(-1);
  const from = Math.min(course.points[0][0], ...fixes);
  const to = Math.max(last[0], ...fixes, from + 1);
  const { x, ticks, stretched } = timeScale(from, to, fixes.at(-1), edge.left, width - edge.right);
  const y = (value) => edge.top + (1 - value / course.top) * (height - edge.top - edge.bottom);
  const line = course.points.map(([second, value]) => `${x(second).toFixed(1)},${y(value).toFixed(1)}`).join(" ");
  const label = (text, left, top, anchor, kind = "") => svg("text", { x: left, y: top, "text-anchor": anchor, class: kind }, text);
  const timeOf = (second) => clock(new Date(incident.opened_at).getTime() + second * 1000);

  return svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": course.caption },
    fixes.length > 0 && svg("rect", { class: "after", x: x(fixes.at(-1)), y: edge.top, width: x(to) - x(fixes.at(-1)), height: y(0) - edge.top }),
    course.levels.map(([value, name]) => [
      svg("line", { class: "grid", x1: edge.left, x2: x(to), y1: y(value), y2: y(value) }),
      label(name, edge.left - 6, y(value) + 4, "end"),
    ]),
    svg("polygon", { class: "area", points: `${x(course.points[0][0])},${y(0)} ${line} ${x(last[0])},${y(0)}` }),
    svg("polyline", { class: "course", points: line }),
    course.isMetric && course.points.map(([second, value]) =>
      svg("circle", { cx: x(second), cy: y(value), r: 2.5 }, svg("title", {}, `${timeOf(second)}: ${value} ${incident.metric.unit}`))),
    fixes.map((second) => svg("line", { class: "fix", x1: x(second), x2: x(second), y1: edge.top - 4, y2: y(0) })),
    fixes.length > 0 && label("fix", x(fixes.at(-1)), edge.top - 9, "middle", "fix"),
    stretched && label("time stretched", x(to), edge.top - 9, "end"),
    ticks.map(([second, anchor]) => label(timeOf(second), x(second), height - 6, anchor)));
}

// A recovery is proven in seconds, so on one scale with the long rise before it, it could not be seen.
function timeScale(from, to, turn, left, right) {
  const between = (second, a, b, start, end) => start + ((second - a) / (b - a)) * (end - start);
  const ticks = [[from, "start"], [to, "end"]];
  if (!(turn < to && to - turn < 0.3 * (to - from))) {
    return { x: (second) => between(second, from, to, left, right), ticks, stretched: false };
  }
  const middle = left + 0.66 * (right - left);
  const x = (second) => (second <= turn ? between(second, from, turn, left, middle) : between(second, turn, to, middle, right));
  return { x, ticks: [...ticks, [turn, "middle"]], stretched: true };
}

function metricCourse({ name, unit, points }) {
  const peak = Math.max(...points.map(([, value]) => value), 1);
  const top = unit === "%" && peak <= 100 ? 100 : Math.ceil(peak / 10) * 10;
  const worded = (value) => (unit === "%" ? `${Math.round(value)}%` : `${number(Math.round(value))} ${unit}`);
  return {
    isMetric: true, points, top,
    levels: [0, top / 2, top].map((value) => [value, unit === "%" ? worded(value) : number(value)]),
    caption: `${name}: ${worded(peak)} at its peak, and ${worded(points.at(-1)[1])} when last measured.`,
  };
}

// A service that is down has no figure. What was measured is that it failed, and when it stopped failing.
function symptomCourse(incident) {
  const at = (time) => secondOf(incident, time);
  const symptom = incident.symptoms?.[0];
  if (!symptom) return null;
  const began = Math.min(at(symptom.since), 0);
  const course = { top: 1, levels: [[0, "failing"], [1, "well"]] };
  if (incident.proof?.since) {
    const [well, end] = [at(incident.proof.since), at(incident.proof.measured_at ?? incident.proof.since)];
    const caption = `${symptom.subject}: failing for ${duration(well - began)}, and then measured to be well for ${duration(incident.proof.held_seconds)}.`;
    return { ...course, points: [[began, 0], [well, 0], [well, 1], [end, 1]], caption };
  }
  const seen = Math.max(at(symptom.before.at), at(symptom.after?.at ?? symptom.before.at), began);
  return { ...course, points: [[began, 0], [seen, 0]], caption: `${symptom.subject}: failing from ${clock(symptom.since)}, and no recovery has been measured.` };
}
