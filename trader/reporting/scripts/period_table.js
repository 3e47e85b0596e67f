// Return and risk over the dates in view, by the conventions of analysis/performance.py.

const sum = (values) => values.reduce((total, value) => total + value, 0);

function deviation(values) {
  const mean = sum(values) / values.length;
  return Math.sqrt(sum(values.map((value) => (value - mean) ** 2)) / (values.length - 1));
}

// `equity` begins with the close that the returns are measured from.
function performanceOf(equity, cashReturns, periodsPerYear, leastPeriods) {
  const returns = equity.slice(1).map((value, day) => value / equity[day] - 1);
  const excess = returns.map((value, day) => value - cashReturns[day]);
  const growth = equity[0] > 0 ? equity.at(-1) / equity[0] : NaN;
  const yearly = Math.max(growth, 0) ** (periodsPerYear / returns.length) - 1;
  const sharpe = (sum(excess) / excess.length / deviation(excess)) * Math.sqrt(periodsPerYear);
  let [peak, fall] = [equity[0], 0];
  for (const value of equity) [peak, fall] = [Math.max(peak, value), Math.min(fall, value / peak - 1)];
  return [
    percent(growth - 1, "exceptZero"),
    percent(returns.length >= periodsPerYear / 4 ? yearly : NaN, "exceptZero"),
    percent(deviation(returns) * Math.sqrt(periodsPerYear)),
    number(returns.length >= leastPeriods && deviation(excess) > 1e-9 ? sharpe : NaN),
    percent(fall),
  ];
}

// The rows of the first and last dates in view, and of the close before them.
function rowsInView(dates) {
  const first = dates.findIndex((date) => date >= period[0]);
  const last = dates.findLastIndex((date) => date <= period[1]);
  const base = Math.max(first - 1, 0);
  return first >= 0 && last >= first && last > base ? { first, last, base } : null;
}

function periodFigures({ curves, rows, tallies, leastPeriods }) {
  const inView = curves.map((curve) => ({ ...curve, ...rowsInView(curve.dates) })).filter(({ last }) => last);
  if (!inView.length) return [element("p", "absent", "No return falls in these dates.")];
  const columns = inView.map(({ equity, start, cashReturns, periodsPerYear, first, last, base }) => {
    const closes = equity.slice(base, last + 1);
    if (first === 0) closes[0] = start; // A first day's fee falls into the first return.
    return performanceOf(closes, cashReturns.slice(base, last), periodsPerYear, leastPeriods);
  });
  const labelled = ([name, meaning]) => element("span", "", name, " ", element("small", "", meaning));
  const body = rows.map((label, row) => [labelled(label), ...columns.map((cells) => cells[row])]);
  const spans = inView.map(({ dates, first, last, base }) => `${dates[first]} to ${dates[last]}, measured from the close of ${dates[base]}`);
  const measured = new Set(spans).size > 1 ? spans.map((span, place) => `${inView[place].name}: ${span}`) : spans.slice(0, 1);
  const total = (values) => sum(values.slice(inView[0].first, inView[0].last + 1));
  const counts = tallies.map(({ name, values, outOf, decimals }) => {
    return `${name} ${outOf ? percent(total(values) / total(outOf)) : number(total(values), decimals)}`;
  });
  return [
    ...measured.map((text) => element("p", "dates", `${text}.`)),
    tableOf(["", ...inView.map(({ name }) => name)], body),
    ...(counts.length ? [element("p", "caption", `In these dates: ${counts.join(", ")}.`)] : []),
  ];
}

function showPeriodTable(table) {
  if (!table.item) return;
  const [wholeRun, chosen] = table.children;
  [wholeRun.hidden, chosen.hidden] = [Boolean(period), !period];
  if (period) chosen.replaceChildren(...periodFigures(table.item));
}
