// Fingers on a timeline. One selects dates, or pans them once zoomed in, and two pinch.
// The style sheet leaves vertical drags to the browser, so the page still scrolls.

const LEAST_DRAG = 10; // pixels; anything shorter is a tap

function listenToFingers(chart) {
  const fingers = new Map(); // by id: where each came down and is now, from 0 to 1 across the plot
  const selection = element("div", "selection");
  let plot, from, to, isDragging;
  const across = (event) => (event.clientX - plot.left) / plot.width;
  const timeAt = (share) => from + share * (to - from);
  const isSelecting = () => fingers.size === 1 && `${[from, to].map(dateAt)}` === `${whole}`;

  function restart() {
    [from, to] = (period ?? whole).map(milliseconds);
    for (const finger of fingers.values()) finger.down = finger.now;
    selection.remove();
  }

  // Each finger holds on to the date that it came down on.
  function followFingers() {
    const [one, other] = fingers.values();
    const [first, last] = whole.map(milliseconds);
    const stretch = other ? Math.abs((one.down - other.down) / (one.now - other.now)) || 1 : 1;
    const length = Math.min(Math.max((to - from) * stretch, 5 * DAY), last - first);
    const start = Math.min(Math.max(timeAt(one.down) - one.now * length, first), last - length);
    setPeriod([start, start + length].map(dateAt), false);
  }

  function showSelection({ down, now }) {
    const left = plot.left - chart.getBoundingClientRect().left + Math.min(down, now) * plot.width;
    selection.style = `left: ${left}px; width: ${Math.abs(now - down) * plot.width}px`;
    chart.append(selection);
  }

  chart.addEventListener("pointerdown", (event) => {
    if (event.pointerType === "mouse") return;
    plot = chart.querySelector(".nsewdrag").getBoundingClientRect();
    isDragging = fingers.size > 0;
    fingers.set(event.pointerId, { now: across(event) });
    restart();
  });
  chart.addEventListener("pointermove", (event) => {
    const finger = fingers.get(event.pointerId);
    if (!finger) return;
    finger.now = across(event);
    isDragging ||= Math.abs(finger.now - finger.down) * plot.width > LEAST_DRAG;
    if (isDragging) isSelecting() ? showSelection(finger) : followFingers();
  });
  for (const type of ["pointerup", "pointercancel"]) {
    chart.addEventListener(type, (event) => {
      const finger = fingers.get(event.pointerId);
      if (!finger) return;
      const isSelected = selection.isConnected && type === "pointerup";
      if (isDragging) setPeriod(isSelected ? [finger.down, finger.now].map(timeAt).map(dateAt).sort() : period);
      fingers.delete(event.pointerId);
      isDragging = false;
      restart();
    });
  }
}
