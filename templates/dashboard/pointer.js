// These keep an incident from being opened or closed by accident.

const doubleClick = { milliseconds: 500, pixels: 24 };

// When a click opens or closes an incident, the second half of a double click would land on whatever has appeared under it.
function ignoreDoubleClicks() {
  let first = null;
  const isSecondHalf = (event) =>
    first && event.detail > 0 && first.wasOpen !== dialog.open &&
    // Safari on a phone does not count taps.
    (event.detail > 1 || event.timeStamp - first.timeStamp < doubleClick.milliseconds) &&
    Math.hypot(event.clientX - first.x, event.clientY - first.y) < doubleClick.pixels;
  for (const type of ["mousedown", "click"]) {
    addEventListener(type, (event) => {
      if (isSecondHalf(event)) {
        event.preventDefault();
        event.stopPropagation();
      } else if (type === "click") {
        first = { timeStamp: event.timeStamp, x: event.clientX, y: event.clientY, wasOpen: dialog.open };
      }
    }, { capture: true });
  }
}

// The dialog is also the target of a click on its scroll bar, and of a drag that selects text and ends outside it.
function closeOnBackdrop() {
  const isOutside = ({ target, clientX: x, clientY: y }) => {
    const box = dialog.getBoundingClientRect();
    return target === dialog && (x < box.left || x > box.right || y < box.top || y > box.bottom);
  };
  let beganOutside = false;
  dialog.addEventListener("pointerdown", (event) => (beganOutside = isOutside(event)));
  dialog.addEventListener("click", (event) => beganOutside && isOutside(event) && dialog.close());
}
