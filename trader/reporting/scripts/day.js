// "Explain a day". The data is described in days.py.

// Forecasts of returns are in percent. One table keeps to one number of decimals, so that it adds up.
function forecastFormat(target, values) {
  const scale = target.inPercent ? 100 : 1;
  const largest = scale * Math.max(...values.map(Math.abs));
  const decimals = largest ? Math.min(Math.max(3 - Math.floor(Math.log10(largest)), 0), 10) : 0;
  return (value) => number(scale * value, decimals, "exceptZero") + (target.inPercent ? "%" : "");
}

function termTable(target, day) {
  const forecast = target.forecast[day];
  if (forecast === null) return element("p", "absent", `No forecast: ${target.reason[day] ?? "none was stored"}.`);
  const terms = target.term[day].map((term, rank) => [target.names[term], target.contribution[day][rank]]);
  terms.push([plural(target.others[day], "smaller term"), target.rest[day]], [target.remainderName[day], target.remainder[day]]);
  const shown = terms.filter(([, value]) => value);
  if (!shown.length) return element("p", "absent", "No term of the fit bears on this target, so the forecast is 0.");
  const values = shown.map(([, value]) => value);
  const [format, largest] = [forecastFormat(target, [forecast, ...values]), Math.max(...values.map(Math.abs))];
  const bar = (value) => {
    const made = element("div", `bar ${value < 0 ? "down" : "up"}`);
    made.style.width = `${(50 * Math.abs(value)) / largest}%`;
    return made;
  };
  const rows = shown.map(([name, value]) => [name, bar(value), format(value)]);
  const table = tableOf(["Term", "", "Contribution"], [...rows, ["Forecast", "", format(forecast)]]);
  table.className = "terms totalled";
  return table;
}

const orderText = ({ quantity }) => `${quantity > 0 ? "Buy" : "Sell"} ${sharesText(quantity)}`;
const priceText = ({ price, fee, fill }) => `at ${significant(price, 6)} (${fill}), with a fee of ${number(fee)}`;
const fillText = (order) => (order.date ? `On ${order.date} ${priceText(order)}` : "Not filled yet");

function tradesOf({ trades }, end, date) {
  const places = trades[end].flatMap((each, place) => (each === date ? [place] : []));
  return places.map((place) => Object.fromEntries(Object.entries(trades).map(([key, values]) => [key, values[place]])));
}

function targetFacts(data, target, day) {
  const date = data.dates[day];
  const orders = tradesOf(target, "ordered", date);
  const earlier = tradesOf(target, "date", date).filter(({ ordered }) => ordered !== date);
  const reason = target.reason[day] ? `: ${target.reason[day]}` : "";
  const rows = [
    ["Fit", `${data.fitName[day]}, fitted on ${data.fitDate[day]}`],
    ["Forecast for", target.horizon[day]],
    ["Signal", side(target.signal[day]) + reason],
    ...orders.flatMap((order) => [["Order", orderText(order)], ["Its fill", fillText(order)]]),
    ...(orders.length ? [] : [["Order", date === data.unfilledOn ? "Not recorded: the run ends before one could fill" : "None"]]),
    ...earlier.map((order) => ["Filled today", `The order of ${order.ordered}: ${orderText(order)} ${priceText(order)}`]),
    ["Held at the close", positionText(target.shares[day], target.weight[day])],
    ["Close", significant(target.close[day], 6)],
    ["P&L", number(target.pnl[day], 2, "exceptZero")],
  ];
  return tableOf(null, rows, 2);
}

function overviewTable(data, day, chosen) {
  const signed = (value) => number(value, 2, "exceptZero");
  const rows = data.targets.map((target) => {
    const name = element("button", "name", target.label);
    name.ariaPressed = target === chosen;
    name.onclick = () => choose({ target: target.name });
    const forecast = target.forecast[day];
    const orders = tradesOf(target, "ordered", data.dates[day]).map(({ quantity }) => quantity);
    return [
      name,
      forecast === null ? "-" : forecastFormat(target, [forecast])(forecast),
      side(target.signal[day]),
      orders.length ? signed(sum(orders)) : "-",
      signed(target.shares[day]),
      percent(target.weight[day]),
      signed(target.pnl[day]),
    ];
  });
  const blanks = Array(5).fill("");
  if (data.interest[day]) rows.push(["Interest", ...blanks, signed(data.interest[day])]);
  rows.push(["Account", ...blanks, signed(data.pnl[day])]);
  const table = tableOf(["Target", "Forecast", "Signal", "Shares ordered", "Shares held", "Weight", "P&L"], rows);
  table.className = "totalled";
  const equity = element("p", "caption", `Equity ${number(data.equity[day])} at the close of ${data.dates[day]}.`);
  return element("div", "overview", element("div", "scroll", table), equity);
}

function explanation(data, date) {
  const day = data.dates.indexOf(date);
  if (day < 0) {
    const text = `To stay small, this file explains only the days from ${data.dates[0]} on. The dashboard (trader serve) explains any day.`;
    return [element("p", "absent", text)];
  }
  const target = data.targets.find(({ name }) => name === choices.get("target")) ?? data.targets[0];
  const part = (title, table) => element("div", "", element("h3", "", title), table);
  return [
    overviewTable(data, day, target),
    part(`${target.label} on ${date}`, targetFacts(data, target, day)),
    part("What made the forecast", termTable(target, day)),
  ];
}

// A date on which the market was closed stands for the last trading day before it.
function chosenRow(dates) {
  const asked = choices.get("day");
  return isDate(asked) ? Math.max(dates.findLastIndex((date) => date <= asked), 0) : dates.length - 1;
}

async function showDay(picker) {
  const { item, dataset } = picker;
  const [before, input, after] = picker.firstElementChild.children;
  const row = chosenRow(item.dates);
  const date = item.dates[row];
  [before.disabled, after.disabled] = [row === 0, row === item.dates.length - 1];
  if (input !== document.activeElement) input.value = date;
  try {
    const isHeld = !dataset.address || item.held.dates.includes(date);
    const data = isHeld ? item.held : decoded(JSON.parse(await fetchText(dataset.address + date)));
    if (row !== chosenRow(item.dates)) return;
    item.held = data;
    picker.lastElementChild.replaceChildren(...explanation(data, date));
  } catch (error) {
    picker.lastElementChild.replaceChildren(element("p", "absent", error.message));
  }
}

function chooseDay(date) {
  remember({ day: date });
  all(".day").forEach(showDay);
}

function setUpDay(picker) {
  const { dates } = picker.item;
  const [before, input, after] = picker.firstElementChild.children;
  Object.assign(input, { min: dates[0], max: dates.at(-1), onblur: () => (input.value = dates[chosenRow(dates)]) });
  input.onchange = () => isDate(input.value) && chooseDay(input.value);
  before.onclick = () => chooseDay(dates[chosenRow(dates) - 1]);
  after.onclick = () => chooseDay(dates[chosenRow(dates) + 1]);
  showDay(picker);
}

// A click on a timeline chooses its day, and offers a way to the explanation.
function offerDay(date) {
  const section = document.querySelector(".day")?.closest("section");
  if (!section) return;
  chooseDay(date);
  document.querySelector(".offer")?.remove();
  const offer = element("a", "offer", `Explain ${date}`);
  Object.assign(offer, { href: `#${section.id}`, onclick: () => setTimeout(() => offer.remove()) });
  document.body.append(offer);
}
