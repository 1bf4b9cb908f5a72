// The reader's place is kept in the browser's history: the state of the table, and an entry of its own for an open incident.
// So Back closes an incident, and a reload, Back or Forward finds the page as it was left.

const dialog = byId("incident");
// The browser leaves an entry some time after it is asked to. Nothing may be added to its history before that.
let leaving = Promise.resolve();
let lastOpened = null;

function remember(change, write = history.replaceState) {
  try {
    write.call(history, { ...history.state, ...change }, "");
  } catch {
    // Safari refuses when it is asked too often. The page works on, and the next change stores the whole table again.
  }
}

// `within` is the id of the list that was clicked in, where the focus returns.
async function openIncident(incident, within) {
  await leaving;
  const opened = { uid: incident.uid, within };
  remember({ opened }, history.state?.opened ? history.replaceState : history.pushState);
  showOpened(opened);
}

function showOpened(opened) {
  const incident = incidents.find(({ uid }) => uid === opened?.uid);
  if (!incident) return dialog.close();
  lastOpened = opened;
  showIncident(incident);
}

function afterClosing() {
  if (dialog.open) return;
  const buttons = [...byId(lastOpened.within).querySelectorAll("[data-uid]")];
  buttons.find((button) => button.dataset.uid === lastOpened.uid)?.focus({ preventScroll: true });
  if (history.state?.opened) {
    leaving = new Promise((resolve) => addEventListener("popstate", resolve, { once: true }));
    history.back();
  }
}

function keepPlace() {
  restoreTable(history.state?.table);
  showOpened(history.state?.opened);
  dialog.addEventListener("close", afterClosing);
  addEventListener("popstate", () => {
    rememberTable();
    showOpened(history.state?.opened);
  });
  // Some browsers put old values back into the controls, after this script and without an event.
  addEventListener("pageshow", () => {
    byId("search").value = table.search;
    byId("state").value = table.state;
  });
}
