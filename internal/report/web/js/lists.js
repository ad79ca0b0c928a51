// The two lists of places: those that would gain a tag, and those whose stored tags the model doubts.
// Each line groups the places that have the same name and tags, such as the branches of a chain.

/** @typedef {Addition & { doubted: string, doubtedScore: number }} DoubtedPlace */

/** @template {Addition} Row @param {Row[]} rows @param {(row: Row) => string} tagsOf @returns {Row[][]} */
function chainsOf(rows, tagsOf) {
  return [...d3.group(rows, (row) => `${row.place.name.toLowerCase()}\n${row.place.stored}\n${tagsOf(row)}`).values()];
}

/** @param {Place} place */
function locate(place) {
  const line = element("div", "location");
  if (place.id) line.append(element("bdi", "strong", place.id), " ");
  if (place.country) line.append(countryName(place.country), " ");
  if (hasPosition(place)) {
    const link = element("a", "position", formatPosition(place));
    line.append(Object.assign(link, { href: streetMapOf(place), target: "_blank", rel: "noreferrer", title: "Open in OpenStreetMap" }));
  }
  return line;
}

/** @param {Addition[]} chain */
function locateChain(chain) {
  if (chain.length === 1) return locate(chain[0].place);
  const most = 100;
  const details = element("details", "", element("summary", "", countOf(chain.length, "place")));
  const unfold = () => {
    details.append(...chain.slice(0, most).map(({ place }) => locate(place)));
    if (chain.length > most) details.append(element("div", "note", `The sheet has the other ${formatCount(chain.length - most)} too.`));
  };
  details.addEventListener("toggle", unfold, { once: true });
  return details;
}

/** @param {number[]} scores */
function scoreRange(scores) {
  const [least = 0, most = 0] = d3.extent(scores);
  return [...new Set([least, most].map(formatTagScore))].join("–");
}

/** @template {Addition} Row @param {Column<Row[]>[]} middle @param {string} suggestion @returns {Column<Row[]>[]} */
function placeColumns(middle, suggestion) {
  return [
    { title: "Place", value: ([{ place }]) => place.name, show: ([{ place }]) => element("bdi", "strong", place.name) },
    { title: "Stored", value: ([{ place }]) => place.stored || null },
    ...middle,
    { title: suggestion, value: ([{ tag }]) => tag },
    { title: "Score", numeric: true, value: (chain) => d3.max(chain, (row) => row.score) ?? 0, show: (chain) => scoreRange(chain.map((row) => row.score)) },
    { title: "Id and location", wide: true, value: (chain) => -chain.length, show: locateChain },
  ];
}

/** @param {string} id @param {number} count */
function labelDownload(id, count) {
  Object.assign(byId(id), { textContent: `Download ${countOf(count, "row")}`, disabled: count === 0 });
}

/**
 * @param {ReportData} report @param {Place[]} places @param {Threshold} threshold
 * @returns {(tag: string) => void} A function that narrows the list to one tag.
 */
function showAdditions({ tags, summary }, places, threshold) {
  const gained = d3.index(tags.filter((tag) => tag.candidates), (tag) => tag.name);
  if (gained.size === 0) {
    showNothing("additions-part", "Completion would add nothing at any of these thresholds.");
    return () => {};
  }
  // In random order, the first lines show the doubtful additions as well as the sure ones.
  const candidates = shuffled([...gained.values()].flatMap((tag) => candidatesOf(tag, places)));
  const [select, search] = [selectById("additions-tag"), inputById("additions-search")];
  const table = new SortableTable(byId("additions-table"), placeColumns([], "To add"));

  const update = () => {
    const { step } = threshold;
    const tag = select.selectedIndex > 0 ? gained.get(select.value) : undefined;
    const held = candidates.filter((row) => (!tag || row.tag === tag.name) && isAddedAt(row, step));
    const found = held.filter(placeFinder(search.value));
    const total = countAt(tag ? tag.gains : summary.additions, step);
    const { right, made, precision } = ratesAt(tag ? tag.completion : summary.completion, step);
    byId("additions-status").textContent = [
      `${countOf(total, "addition")} at threshold ${formatStep(step)}.`,
      made > 0 ? `In the completion test, ${formatCount(right)} of ${formatCount(made)} were right (${formatShare(precision, 0)}).` : "",
      held.length < total ? `This page holds a sample of ${formatCount(held.length)}.` : "",
    ].join(" ");
    labelDownload("additions-download", found.length);
    table.show(chainsOf(found, (row) => row.tag));
  };
  offerTags(select, [...gained.keys()]);
  select.prepend(new Option("All tags", "", true, true));
  select.addEventListener("change", update);
  search.addEventListener("input", update);
  byId("additions-download").addEventListener("click", () => downloadSheet(`additions ${select.value}`, table.rows.flat()));
  threshold.watch(update);

  return (tag) => {
    [select.value, search.value] = [tag, ""];
    update();
  };
}

/** Asks whether to keep each doubted tag, and once whether to add each likelier one. @param {DoubtedPlace[]} doubts @returns {Question[]} */
function questionsOf(doubts) {
  return d3.groups(doubts, (doubt) => doubt.place).flatMap(([place, ofPlace]) => [
    ...ofPlace.map(({ doubted }) => ({ place, tag: doubted })),
    ...d3.groups(ofPlace, (doubt) => doubt.tag).map(([, [first]]) => first),
  ]);
}

/** @param {Doubt[]} doubts @param {Place[]} places */
function showDoubts(doubts, places) {
  if (doubts.length === 0) return showNothing("doubts-part", "The model doubts no stored tags that it knows.");
  /** @type {DoubtedPlace[]} */
  const rows = doubts.map(({ place, doubted, doubtedScore, likelier, score }) => (
    { place: places[place], doubted, doubtedScore: doubtedScore / 1000, tag: likelier, score: score / 1000 }
  ));
  /** @type {Column<DoubtedPlace[]>} */
  const doubted = {
    title: "Doubted",
    value: ([row]) => row.doubted,
    show: (chain) => element("span", "", element("bdi", "", chain[0].doubted), " ", element("span", "badge", scoreRange(chain.map((row) => row.doubtedScore)))),
  };
  const table = new SortableTable(byId("doubts-table"), placeColumns([doubted], "Likelier"));
  const search = inputById("doubts-search");
  const update = () => {
    const found = rows.filter(placeFinder(search.value));
    labelDownload("doubts-download", questionsOf(found).length);
    table.show(chainsOf(found, (row) => `${row.doubted}\n${row.tag}`));
  };
  search.addEventListener("input", update);
  byId("doubts-download").addEventListener("click", () => downloadSheet("doubts", questionsOf(table.rows.flat())));
  update();
}
