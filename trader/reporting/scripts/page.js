// Brings the page to life, a section at a time.

async function fetchText(address) {
  const reply = await fetch(address).catch(() => null);
  if (!reply) throw new Error("The dashboard is not answering. Start trader serve again, and reload.");
  if (!reply.ok) throw new Error(reply.headers.get("X-Problem") ? decodeURIComponent(reply.headers.get("X-Problem")) : reply.statusText);
  return reply.text();
}

// Gives each element that has a `data-item` its `item`.
async function unpack(section) {
  const packed = section.querySelector('script[type="application/gzip"]');
  if (packed) {
    const bytes = Uint8Array.from(atob(packed.textContent), (letter) => letter.charCodeAt(0));
    const text = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
    const items = decoded(await new Response(text).json());
    for (const each of all("[data-item]", section)) each.item = items[each.dataset.item];
  }
  all(".heading select", section).forEach(setUpMenu);
  all(".day", section).forEach(setUpDay);
}

async function fetchSection(placeholder) {
  try {
    const page = new DOMParser().parseFromString(await fetchText(placeholder.dataset.address), "text/html");
    const section = page.querySelector("section");
    placeholder.replaceWith(section);
    await unpack(section);
  } catch (error) {
    placeholder.lastElementChild.textContent = error.message;
  }
}

function findDates() {
  const timelines = all(".chart").filter((chart) => chart.item && isTimeline(chart.item[1]));
  const traces = timelines.flatMap((chart) => chart.item[0]);
  // The first model may be dated before the run, so maps count only where there is nothing else.
  const lines = traces.filter((trace) => trace.type === "scatter");
  const dates = (lines.length ? lines : traces).flatMap(({ x }) => (x.length ? [x[0], x.at(-1)] : [])).sort();
  if (whole || !dates.length) return;
  const how = touch ? "Drag or pinch a chart to choose dates" : "Drag across a chart to choose dates, and double-click to reset";
  const explain = document.querySelector(".day") ? ` ${touch ? "Tap" : "Click"} a day to explain it.` : "";
  const first = timelines.find((chart) => chart.ariaLabel.startsWith("Equity")) ?? timelines[0];
  first.closest(".block").querySelector(".caption").append(" ", element("i", "", `${how}.${explain}`));
  setUpPeriods(dates[0], dates.at(-1));
}

function checkExpiry() {
  for (const expiry of all("[data-expires]")) expiry.hidden = Date.now() < Date.parse(expiry.dataset.expires);
}

async function start() {
  checkExpiry();
  setInterval(checkExpiry, 60000);
  await Promise.all(all("section").map(unpack));
  findDates();
  for (const placeholder of all("section[data-address]")) {
    await fetchSection(placeholder);
    findDates();
    drawAll();
  }
  isLoaded = true;
  addEventListener("resize", drawAll);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawAll);
  drawAll();
}
start();
