const oldAfterSeconds = 15 * 60;

// The page may stay open for days, and a phone stops its timers while it is out of sight.
function watchAge() {
  showAge();
  setInterval(showAge, 10_000);
  document.addEventListener("visibilitychange", showAge);
}

function showAge() {
  const seconds = Math.floor(secondsBetween(stats.at, Date.now()) / 60) * 60;
  const isOld = seconds >= oldAfterSeconds;
  // Writing the same text again would undo a selection, and have a screen reader repeat it.
  const write = (element, text) => element.textContent === text || (element.textContent = text);
  write(byId("age"), seconds > 0 ? `, ${duration(seconds)} ago` : "");
  write(byId("now-heading"), headline(isOld));
  for (const age of document.querySelectorAll(".old .age")) write(age, duration(seconds));
  document.documentElement.classList.toggle("is-old", isOld);
}

const oldNotice = () => html("p", { class: "old" },
  html("strong", {}, "This snapshot is ", html("span", { class: "age" }), " old."),
    " Run ", html("code", {}, byId("refresh").textContent), " for a new one.");
