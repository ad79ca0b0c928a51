// Opening hours of a tag in two countries, as weekly heat maps.

const weekdays = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
const openColour = d3.scaleSequential([0, 100], d3.interpolateRgbBasis(["#f1f5f9", "#9ecae1", "#3182bd", "#08306b"]));

/** The mouse, a tap or the arrow keys choose the hour that is spelt out below it. @param {WeekOfTag} week */
function heatMap({ open }) {
  const clock = d3.format("02d");
  const [grid, readout] = [element("div", "week"), element("p", "note")];
  Object.assign(grid, { tabIndex: 0, role: "application", ariaLabel: "Share of places open, by day and hour. The arrow keys choose an hour." });
  readout.role = "status";
  const cells = open.map((percent) => {
    const cell = element("span", "hour");
    cell.style.background = openColour(percent);
    return cell;
  });
  weekdays.forEach((day, d) => grid.append(element("span", "day", day.slice(0, 3)), ...cells.slice(24 * d, 24 * (d + 1))));
  grid.append(element("span", ""), ...d3.range(0, 24, 3).map((hour) => element("span", "tick", clock(hour))));

  let chosen = 0;
  /** @param {number} hourOfWeek */
  const choose = (hourOfWeek) => {
    cells[chosen].classList.remove("chosen");
    chosen = (hourOfWeek + cells.length) % cells.length;
    cells[chosen].classList.add("chosen");
    const hour = chosen % 24;
    readout.textContent = `${weekdays[Math.floor(chosen / 24)]}, ${clock(hour)}:00 to ${clock(hour + 1)}:00: ${open[chosen]}% open`;
  };
  /** @param {MouseEvent} event */
  const chooseNearest = ({ clientX, clientY }) => {
    const boxes = cells.map((cell) => cell.getBoundingClientRect());
    choose(d3.minIndex(boxes, ({ x, y, width, height }) => Math.hypot(x + width / 2 - clientX, y + height / 2 - clientY)));
  };
  grid.addEventListener("mousemove", chooseNearest);
  grid.addEventListener("click", chooseNearest);
  onKeys(grid, arrowKeys((right, down) => choose(chosen + right + 24 * down)));
  choose(d3.maxIndex(open));
  return [grid, readout];
}

/** @param {string} country Blank for all. */
const areaName = (country) => (country ? countryName(country) : "All countries");

/** @param {WeekOfTag[]} choices @param {string} first @param {(country: string) => void} remember */
function countryPanel(choices, first, remember) {
  const options = choices.map(({ country, places }) => new Option(`${areaName(country)} (${countOf(places, "place")})`, country));
  if (!choices.some(({ country }) => country === first)) options.push(new Option(`${areaName(first)} (too few places)`, first));
  const select = Object.assign(element("select", "", ...options), { ariaLabel: "Country", value: first });
  const host = element("div", "");
  const draw = () => {
    const week = choices.find(({ country }) => country === select.value);
    host.replaceChildren(...(week ? heatMap(week) : [element("p", "nothing", "Too few places there have this tag and readable hours.")]));
  };
  select.addEventListener("change", () => {
    remember(select.value);
    draw();
  });
  draw();
  return element("div", "", select, host);
}

/** @param {WeekOfTag[]} weeks Those of most places first. */
function showHours(weeks) {
  if (weeks.length === 0) return showNothing("hours-part", "No place has both readable hours and a tag.");
  byId("hours-scale").style.background = `linear-gradient(to right, ${d3.range(0, 101, 20).map(openColour).join()})`;
  const byTag = d3.group(weeks, (week) => week.tag);
  const select = selectById("hours-tag");

  // When the tag changes, a country that the user chose stays. One that the page chose stays if it has the tag.
  /** @type {{ country: string, byUser: boolean }[]} */
  let panels = [];
  const update = () => {
    const choices = byTag.get(select.value) ?? [];
    const countries = choices.filter((week) => week.country);
    // If one country has all the places, "All countries" would repeat it.
    const defaults = (countries.length > 1 || countries[0]?.places === choices[0].places ? countries : choices).map((week) => week.country);
    const kept = [0, 1].map((i) => (panels[i]?.byUser || defaults.includes(panels[i]?.country) ? panels[i] : undefined));
    const spare = defaults.filter((country) => !kept.some((panel) => panel?.country === country));
    panels = kept.flatMap((panel) => panel ?? spare.splice(0, 1).map((country) => ({ country, byUser: false })));
    byId("hours-panels").replaceChildren(
      ...panels.map((panel) => countryPanel(choices, panel.country, (country) => Object.assign(panel, { country, byUser: true }))),
    );
  };
  offerTags(select, [...byTag.keys()]);
  select.value = weeks[0].tag;
  select.addEventListener("change", update);
  update();
}
