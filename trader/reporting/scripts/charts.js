// Draws the page's figures, with its timelines all on the dates in view.

// A trace whose `meta` is "close-up" shows while no more than this many days are in view, and an
// "overview" while there are more.
const CLOSE_UP_DAYS = 400;
const TERMS_IN_A_TIP = 12;
const isTimeline = (layout) => ["timeline", "rebased"].includes(layout.meta);

// Equity as the return since the last close before the dates in view, or else since its first.
function rebased(trace) {
  const isBefore = (y, day) => y !== null && period && trace.x[day] < period[0];
  const base = trace.y.findLast(isBefore) ?? trace.y.find((y) => y !== null);
  return { ...trace, y: trace.y.map((y) => (y !== null && base > 0 ? y / base - 1 : null)) };
}

function withPositions({ shares, weights, ...trace }) {
  return shares ? { ...trace, text: shares.map((held, day) => positionText(held, weights[day])) } : trace;
}

// The predictor map comes as a list of each fit's terms. Its tip tells of the whole fit.
function withTerms({ fits, names, rows, ...trace }) {
  if (!fits) return trace;
  const z = trace.y.map(() => fits.dates.map(() => 0));
  const text = trace.y.map(() => fits.dates.map(() => "not in this fit"));
  const lists = fits.dates.map(() => []);
  const isShared = (row) => names.length > rows && row >= rows - 1;
  fits.fit.forEach((fit, entry) => {
    const row = Math.min(fits.term[entry], rows - 1);
    const chance = fits.probability[entry] === null ? "" : ` (${percent(fits.probability[entry], "negative", 0)} likely)`;
    const value = significant(fits.value[entry], 3) + chance;
    z[row][fit] ||= fits.shade[entry];
    text[row][fit] = isShared(row) ? "some are in this fit" : value;
    lists[fit].push(`${names[fits.term[entry]]}: ${value}`);
  });
  const tips = lists.map((terms, fit) => {
    const more = terms.length > TERMS_IN_A_TIP ? [`and ${terms.length - TERMS_IN_A_TIP} smaller`] : [];
    const count = fits.failed.includes(fit) ? "failed" : plural(terms.length, "term");
    return [`<b>Fit of ${fits.dates[fit]}: ${count}</b>`, ...terms.slice(0, TERMS_IN_A_TIP), ...more].join("<br>");
  });
  // A long list is cut short, so the term that is pointed at gets a line of its own.
  const ownLine = (row, fit) =>
    row < rows && lists[fit].length > TERMS_IN_A_TIP ? `<br><br>${isShared(row) ? "Other terms" : names[row]}: ${text[row][fit]}` : "";
  const x = trace.x.map((date) => milliseconds(date) - DAY / 2); // A day is drawn about its midnight.
  return { ...trace, x, z, text: text.map((cells, row) => cells.map((_, fit) => tips[fit] + ownLine(row, fit))) };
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
    hoverlabel: { bgcolor: paper, bordercolor: rule, font: { color: ink, size }, namelength: -1, align: "left" },
    // plotly's own drags would keep a finger from scrolling the page.
    dragmode: touch ? false : "zoom",
    barcornerradius: 2,
  };
}

// plotly scales an axis to all the data, which flattens whatever is zoomed into.
function rangeInView(traces, [from, to], logarithmic) {
  let [low, high] = [Infinity, -Infinity];
  for (const trace of traces.filter((each) => each.type === "scatter" && each.visible === true)) {
    if (trace.fill === "tozeroy") [low, high] = [Math.min(low, 0), Math.max(high, 0)];
    trace.y.forEach((y, day) => {
      if (y === null || trace.x[day] < from || trace.x[day] > to || (logarithmic && y <= 0)) return;
      const value = logarithmic ? Math.log10(y) : y;
      [low, high] = [Math.min(low, value), Math.max(high, value)];
    });
  }
  return low < high ? [low - (high - low) / 16, high + (high - low) / 16] : undefined;
}

function showPeriod(traces, layout) {
  const [from, to] = axisEnds();
  const days = (to - from) / DAY;
  const scale = days <= CLOSE_UP_DAYS ? "close-up" : "overview";
  for (const trace of traces) if (trace.meta && trace.meta !== scale) trace.visible = false;
  const range = [from, to].map((time) => new Date(time).toISOString().slice(0, 19));
  Object.assign(layout.xaxis, { range, hoverformat: "%Y-%m-%d" });
  if (days < 8) Object.assign(layout.xaxis, { dtick: DAY, tickformat: "%b %-d" });
  layout.yaxis.fixedrange = true;
  if (layout.yaxis.type === "category") return;
  const heights = rangeInView(traces, period ?? whole, layout.yaxis.type === "log");
  if (period) layout.yaxis.range = heights;
  // plotly would crowd these with all nine ticks of each decade.
  const decades = layout.yaxis.type === "log" && heights ? heights[1] - heights[0] : 0;
  if (decades >= 1 && decades < 4) layout.yaxis.dtick = "D2";
}

async function draw(chart) {
  const isNew = !chart.hiddenLines;
  const hidden = chart.hiddenLines ?? new Set();
  const dates = isTimeline(chart.item[1]) && period;
  const state = `${dates} ${[...hidden]} ${chart.clientWidth} ${getComputedStyle(chart).color}`;
  if (!chart.clientWidth || chart.state === state) return;
  Object.assign(chart, { state, hiddenLines: hidden });
  chart.parts ??= chart.item[0].map(withPositions).map(withTerms);
  const layout = structuredClone(chart.item[1]);
  const traces = (layout.meta === "rebased" ? chart.parts.map(rebased) : chart.parts)
    .map((trace) => ({ ...trace, visible: hidden.has(trace.name) ? "legendonly" : true }));
  if (isTimeline(layout)) showPeriod(traces, layout);
  layout.template = { layout: theme(innerWidth < 540) };
  layout.width = chart.clientWidth;
  // plotly would take the two fingers of a quick pinch for a double tap, and undo the pinch.
  const doubleClick = touch ? false : isTimeline(layout) ? "autosize" : "reset";
  const config = { displayModeBar: false, showTips: false, doubleClick };
  await Plotly.react(chart, traces, layout, config);
  if (isNew) listen(chart);
}

function listen(chart) {
  chart.on("plotly_legenddoubleclick", () => false);
  chart.on("plotly_legendclick", ({ curveNumber }) => {
    const { name } = chart.parts[curveNumber];
    chart.hiddenLines.delete(name) || chart.hiddenLines.add(name);
    drawAll();
    return false;
  });
  if (!isTimeline(chart.layout)) return;
  chart.classList.add("timeline");
  listenToFingers(chart);
  chart.on("plotly_click", ({ points: [point] }) => point.data.type === "scatter" && offerDay(point.x));
  chart.on("plotly_relayout", (change) => {
    if (!Object.keys(change).some((key) => key.startsWith("xaxis."))) return;
    chart.state = null;
    const nearest = (date) => dateAt(milliseconds(date) + DAY / 2);
    setPeriod(change["xaxis.autorange"] ? null : chart.layout.xaxis.range.map(nearest));
  });
}

// One chart at a time, those on screen first, so that the page answers meanwhile.
let passes = 0;
let isLoaded = false;
async function drawAll() {
  const pass = ++passes;
  document.body.ariaBusy = "true";
  const distance = (chart) => Math.abs(chart.getBoundingClientRect().top - innerHeight / 3);
  const charts = all(".view:not([hidden]) .chart").filter((chart) => chart.item);
  for (const chart of charts.sort((one, other) => distance(one) - distance(other))) {
    await new Promise((resume) => setTimeout(resume));
    if (pass !== passes) return;
    if (whole || !isTimeline(chart.item[1])) await draw(chart).catch(console.error);
  }
  if (pass === passes) document.body.ariaBusy = `${!isLoaded}`;
}
