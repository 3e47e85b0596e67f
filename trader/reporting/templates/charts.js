"use strict";
// Draws the page's figures, and keeps its timelines on the same dates.

const DAY = 86400000;
// A trace whose `meta` is "close-up" shows while no more than this many days are in view, and an
// "overview" while there are more.
const CLOSE_UP_DAYS = 400;
const { figures, arrays } = JSON.parse(document.getElementById("charts").textContent);
const touch = matchMedia("(pointer: coarse)").matches;
const drawn = new Map();
let span = null; // the dates in view, in milliseconds; null is all of them

function resolved(value) {
  if (value === null || typeof value !== "object") return value;
  if (Array.isArray(value)) return value.map(resolved);
  if (typeof value.array === "number") return arrays[value.array];
  return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, resolved(each)]));
}

// A trace with `curves` is many lines on the same dates: one path is far quicker to draw.
function joined({ curves, ...trace }) {
  if (!curves) return trace;
  const x = curves.flatMap(() => [...trace.x, null]);
  return { ...trace, x, y: curves.flatMap((curve) => [...curve, null]) };
}

const milliseconds = (date) => Date.parse(date.length > 10 ? date.replace(" ", "T") + "Z" : date);
const isTimeline = (layout) => ["timeline", "rebased"].includes(layout.meta);

function wholeSpan() {
  const traces = figures.filter(([, layout]) => isTimeline(layout)).flatMap(([each]) => each);
  // The first model may be dated before the run, so maps count only where there is nothing else.
  const lines = traces.filter((trace) => trace.type === "scatter");
  const dates = (lines.length ? lines : traces)
    .map((trace) => resolved(trace.x))
    .flatMap((x) => (x.length ? [x[0], x.at(-1)] : []))
    .sort();
  return dates.length ? [dates[0], dates.at(-1)].map(milliseconds) : null;
}
const whole = wholeSpan();

function withMargins([first, last]) {
  const margin = (last - first) / 250 || DAY;
  return [first - margin, last + margin];
}

// Equity as the return since the first date in view, which brings distant lines together.
function rebased(trace) {
  const first = trace.x.findIndex((date) => !span || milliseconds(date) >= span[0]);
  const since = (curve) => curve.map((y) => (y !== null && curve[first] > 0 ? y / curve[first] - 1 : null));
  return { ...trace, y: since(trace.y), curves: trace.curves?.map(since) };
}

function theme(narrow) {
  const style = getComputedStyle(document.body);
  const [paper, ink, muted, rule, grid] = ["paper", "ink", "muted", "rule", "grid"].map((name) =>
    style.getPropertyValue(`--${name}`).trim(),
  );
  const size = narrow ? 10.5 : 12;
  const title = { standoff: 8, font: { size } };
  const axis = { gridcolor: grid, zerolinecolor: rule, automargin: true, ticks: "", title };
  return {
    font: { family: style.fontFamily, size, color: muted },
    paper_bgcolor: paper,
    plot_bgcolor: paper,
    margin: { l: narrow ? 42 : 52, r: 10, t: 10, b: 26 },
    xaxis: { ...axis, showgrid: false, showline: true, linecolor: rule, spikecolor: muted, spikethickness: -2, spikedash: "dot" },
    yaxis: { ...axis, ticklabelstandoff: 4 },
    legend: { orientation: "h", x: 0, y: 1.01, yanchor: "bottom", traceorder: "normal", font: { color: ink } },
    hovermode: "x unified",
    hoverlabel: { bgcolor: paper, bordercolor: rule, font: { color: ink }, namelength: -1 },
    // On a phone a drag scrolls the page, and the buttons zoom.
    dragmode: touch ? false : "zoom",
    barcornerradius: 2,
  };
}

// plotly scales an axis to all the data, which flattens whatever is zoomed into.
function rangeInView(traces, dates, logarithmic) {
  const [from, to] = dates.map((date) => date.slice(0, 10));
  let [low, high] = [Infinity, -Infinity];
  for (const trace of traces.filter((each) => each.type === "scatter" && each.visible !== false)) {
    if (trace.fill === "tozeroy") [low, high] = [Math.min(low, 0), Math.max(high, 0)];
    trace.y.forEach((y, day) => {
      if (y === null || trace.x[day] < from || trace.x[day] > to || (logarithmic && y <= 0)) return;
      const value = logarithmic ? Math.log10(y) : y;
      [low, high] = [Math.min(low, value), Math.max(high, value)];
    });
  }
  return low < high ? [low - (high - low) / 16, high + (high - low) / 16] : undefined;
}

function showSpan(traces, layout) {
  const [from, to] = span ?? withMargins(whole);
  const days = (to - from) / DAY;
  const scale = days <= CLOSE_UP_DAYS ? "close-up" : "overview";
  for (const trace of traces) if (trace.meta) trace.visible = trace.meta === scale;
  const range = [from, to].map((time) => new Date(time).toISOString().slice(0, 19));
  Object.assign(layout.xaxis, { range, hoverformat: "%Y-%m-%d" });
  if (days < 8) Object.assign(layout.xaxis, { dtick: DAY, tickformat: "%b %-d" });
  layout.yaxis.fixedrange = true;
  if (layout.yaxis.type === "category") return;
  const heights = rangeInView(traces, range, layout.yaxis.type === "log");
  if (span) layout.yaxis.range = heights;
  // plotly would crowd these with all nine ticks of each decade.
  const decades = layout.yaxis.type === "log" && heights ? heights[1] - heights[0] : 0;
  if (decades >= 1 && decades < 4) layout.yaxis.dtick = "D2";
}

async function draw(chart) {
  const state = `${span} ${chart.clientWidth} ${getComputedStyle(chart).color}`;
  if (!chart.clientWidth || drawn.get(chart) === state) return;
  const isNew = !drawn.has(chart);
  drawn.set(chart, state);
  const [parts, layout] = resolved(figures[chart.dataset.figure]);
  const traces = (layout.meta === "rebased" ? parts.map(rebased) : parts).map(joined);
  if (isTimeline(layout)) showSpan(traces, layout);
  layout.template = { layout: theme(innerWidth < 540) };
  layout.legend = { uirevision: "kept" }; // A line that the reader hid stays hidden.
  layout.width = chart.clientWidth;
  const config = { displayModeBar: false, showTips: false, doubleClick: isTimeline(layout) ? "autosize" : "reset" };
  await Plotly.react(chart, traces, layout, config);
  if (isNew && isTimeline(layout)) chart.on("plotly_relayout", (change) => follow(chart, change));
}

function follow(chart, change) {
  if (change["xaxis.autorange"]) zoom(null);
  else if (Object.keys(change).some((key) => key.startsWith("xaxis.range"))) {
    zoom(chart.layout.xaxis.range.map(milliseconds));
  }
}

// One chart at a time, those on screen first, so that the page answers meanwhile.
let passes = 0;
async function drawAll() {
  const pass = ++passes;
  document.body.ariaBusy = "true";
  const distance = (chart) => Math.abs(chart.getBoundingClientRect().top - innerHeight / 3);
  const charts = [...document.querySelectorAll(".view:not([hidden]) .chart")];
  for (const chart of charts.sort((one, other) => distance(one) - distance(other))) {
    await new Promise((resume) => setTimeout(resume));
    if (pass !== passes) return;
    await draw(chart).catch(console.error);
  }
  if (pass === passes) document.body.ariaBusy = "false";
}

const buttons = [...document.querySelectorAll(".spans button")];
function zoom(dates, pressed = dates ? null : buttons.at(-1)) {
  span = dates;
  for (const button of buttons) button.ariaPressed = button === pressed;
  drawAll();
}
for (const button of buttons) {
  const length = button.dataset.days * DAY;
  button.hidden = !whole || length >= whole[1] - whole[0];
  button.onclick = () => zoom(length ? withMargins([whole[1] - length, whole[1]]) : null, button);
}

// Choosing a target in one menu chooses it in every menu that has it.
const menus = [...document.querySelectorAll("select")];
function choose(name) {
  for (const menu of menus) {
    const place = [...menu.options].findIndex((option) => option.value === name);
    if (place < 0) continue;
    menu.selectedIndex = place;
    menu.closest(".block").querySelectorAll(".view").forEach((view, each) => (view.hidden = each !== place));
  }
  drawAll();
}
for (const menu of menus) {
  menu.selectedIndex = 0; // A reload may restore an earlier choice.
  menu.onchange = () => choose(menu.value);
}

const expiry = document.querySelector("[data-expires]");
function checkExpiry() {
  if (expiry) expiry.hidden = Date.now() < Date.parse(expiry.dataset.expires);
}
checkExpiry();
setInterval(checkExpiry, 60000);

addEventListener("resize", drawAll);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawAll);
drawAll();
