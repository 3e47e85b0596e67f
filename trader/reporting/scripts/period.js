// The dates in view, and the controls that choose them.

const RECENT = { "Last 3 months": 92, "Last 12 months": 365, "Last 5 years": 1826 };
const [ALL_DATES, OTHER_DATES] = ["All dates", "Other dates"];
const [periodMenu, fromInput, toInput] = document.querySelector(".period").children;
const periods = new Map(); // the menu's entries
let whole = null; // the page's first and last dates
let period = null; // the first and last dates in view; null is all of them

function within([from, to]) {
  const inside = (date) => (date < whole[0] ? whole[0] : date > whole[1] ? whole[1] : date);
  return [inside(from), inside(to)];
}

// A gesture that is still going on is not remembered: browsers limit changes of the address.
function setPeriod(dates, finished = true) {
  period = dates && within(dates);
  if (`${period}` === `${whole}`) period = null;
  const shown = period ?? whole;
  periodMenu.value = [...periods].find(([, each]) => `${each}` === `${shown}`)?.[0] ?? OTHER_DATES;
  [fromInput, toInput].forEach((input, end) => {
    if (input !== document.activeElement) input.value = shown[end];
  });
  if (finished) remember({ from: period?.[0], to: period?.[1] });
  all(".period-table").forEach(showPeriodTable);
  drawAll();
}

function typedPeriod(input) {
  let [from, to] = [fromInput.value || whole[0], toInput.value || whole[1]];
  if (!isDate(from) || !isDate(to)) return; // The year is half typed.
  if (from > to) [from, to] = input === fromInput ? [from, whole[1]] : [whole[0], to];
  setPeriod([from, to]);
}

function setUpPeriods(first, last) {
  whole = [first, last];
  periods.set(ALL_DATES, whole);
  for (const [name, days] of Object.entries(RECENT)) {
    const from = dateAt(milliseconds(last) - (days - 1) * DAY);
    if (from > first) periods.set(name, [from, last]);
  }
  const [firstYear, lastYear] = whole.map((date) => Number(date.slice(0, 4)));
  for (let year = lastYear; year >= firstYear && firstYear < lastYear; year--) {
    periods.set(`${year}`, within([`${year}-01-01`, `${year}-12-31`]));
  }
  periodMenu.append(...[...periods.keys(), OTHER_DATES].map((name) => new Option(name)));
  periodMenu.lastChild.disabled = true;
  periodMenu.onchange = () => setPeriod(periods.get(periodMenu.value));
  for (const input of [fromInput, toInput]) {
    Object.assign(input, { min: first, max: last, onchange: () => typedPeriod(input) });
    input.onblur = () => setPeriod(period);
  }
  periodMenu.parentElement.hidden = false;
  const asked = [choices.get("from") ?? first, choices.get("to") ?? last];
  setPeriod(asked.every(isDate) && asked[0] <= asked[1] ? asked : null);
}

// The ends of a timeline's axis, in milliseconds.
function axisEnds() {
  const [from, to] = (period ?? whole).map(milliseconds);
  const margin = Math.max((to - from) / 250, DAY / 2);
  return [from - margin, to + margin];
}
