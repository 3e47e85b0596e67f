// What is chosen in one menu is chosen in all: a target, a model, or an entry of the same name.

const menus = () => all(".heading select");

function showChoice(menu) {
  const block = menu.closest(".block");
  all(".view", block).forEach((view, place) => (view.hidden = place !== menu.selectedIndex));
  block.querySelector(".unmatched")?.remove();
}

// A menu that lacks the target says so, and does not go on showing another.
function followChoice(menu) {
  const [target, model] = [choices.get("target"), choices.get("model")];
  const options = [...menu.options];
  const fitting = options.filter(({ dataset }) => !target || !dataset.target || dataset.target === target);
  const merit = (option) => 2 * Boolean(model && option.dataset.model === model) + option.selected;
  menu.selectedIndex = fitting.sort((one, other) => merit(other) - merit(one))[0]?.index ?? -1;
  showChoice(menu);
  if (fitting.length) return;
  const note = element("p", "absent unmatched", `This page has none for ${target}.`);
  menu.closest(".block").lastElementChild.append(note);
}

function choose({ target, model }) {
  remember({ target: target || choices.get("target"), model: model || choices.get("model") });
  menus().forEach(followChoice);
  all(".day").forEach(showDay);
  drawAll();
}

function setUpMenu(menu) {
  menu.selectedIndex = 0; // A reload may restore an earlier choice.
  menu.onchange = () => {
    const { value, dataset } = menu.selectedOptions[0];
    for (const other of menus()) if ([...other.options].some((option) => option.value === value)) other.value = value;
    choose(dataset);
  };
  followChoice(menu);
}
