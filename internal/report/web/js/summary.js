// The summary: totals, distributions, the curves and the table of tags.

/** @param {Summary} summary @param {number} threshold */
function showTotals(summary, threshold) {
  const { rows, storedTags, additions, firstTags, completion, classification } = summary;
  /** @param {string} label @param {string} figure @param {string} detail */
  const tile = (label, figure, detail) =>
    element("div", "card", element("dt", "", label), element("dd", "figure", figure), element("dd", "note", detail));
  /** @param {string} label @param {Test | null} test @param {string} method @param {string} whyNone */
  const testTile = (label, test, method, whyNone) => {
    if (!test) return tile(label, "–", whyNone);
    const tried = test.right + test.wrong;
    if (tried === 0) return tile(label, "–", `none were made ${method}`);
    return tile(label, formatShare(test.precision), `${formatCount(test.right)} of ${formatCount(tried)}, ${method}`);
  };
  const whyUntested = storedTags > 0 ? "needs places with several tags; pgtags review measures it" : "needs stored tags";
  const located = `${formatShare(summary.withPosition / rows, 0)} with a position`;
  byId("totals").append(
    tile("Places", formatCount(rows), `${located}, ${formatShare(summary.withHours / rows, 0)} with hours`),
    tile("Tags a place", formatScore(storedTags / rows), `${formatScore((storedTags + additions) / rows)} after completion`),
    tile("Tags to add", formatCount(additions), `to ${countOf(summary.placesGaining, "place")}, at threshold ${threshold}`),
    testTile("Additions right", completion, "in a test that hid some stored tags", whyUntested),
  );
  if (firstTags > 0 && classification) {
    const method = `in a test that hid all stored tags; for the ${countOf(firstTags, "addition")} to untagged places`;
    byId("totals").append(testTile("First tags right", classification, method, whyUntested));
  }
}

/** @param {Summary} summary @param {TagRow[]} tags */
function showDistributions(summary, tags) {
  const most = 8;
  /** @param {string} id @param {Count[]} counts @param {(name: string) => string} [label] */
  const show = (id, counts, label = (name) => name) => {
    const bars = counts.slice(0, most).map(({ name, count }) => ({ label: label(name), share: count / summary.rows }));
    const rest = counts.length > most ? `and ${formatCount(counts.length - most)} more` : "";
    byId(id).append(barList(bars), element("p", "note", rest));
  };
  const stored = tags.filter((tag) => tag.stored > 0).map((tag) => ({ name: tag.name, count: tag.stored }));
  if (stored.length > 0) show("tag-bars", stored);
  else showNothing("tag-bars", "No place has tags.");
  show("country-bars", summary.countries, countryName);
  show("script-bars", summary.scripts);
  show("size-bars", summary.tagsPerPlace);
}

/** @param {Summary} summary @param {number} threshold */
function showCurves({ additionsCurve, completion, classification }, threshold) {
  // The flood at the lowest thresholds would flatten the part that anyone chooses from.
  const useful = additionsCurve.filter((point) => point.threshold >= Math.min(threshold, 0.1));
  thresholdChart(byId("additions-chart"), {
    curve: useful,
    threshold,
    series: [{ name: "Tags to add", style: "gains", value: (point) => point.additions }],
    top: Math.max(...useful.map((point) => point.additions), 5),
    tick: d3.format("~s"),
    format: formatCount,
  });
  showTest("completion", completion, threshold, "This test needs places with several stored tags.");
  showTest("classification", classification, threshold, "This test needs stored tags.");
}

/** @param {"completion" | "classification"} name @param {Test | null} test @param {number} threshold @param {string} whyNone */
function showTest(name, test, threshold, whyNone) {
  if (!test) return showNothing(`${name}-part`, whyNone);
  thresholdChart(byId(`${name}-chart`), {
    // Where nothing is predicted any more, precision would seem to fall to 0.
    curve: test.curve.filter((point) => point.threshold <= threshold || point.precision > 0),
    threshold,
    series: [
      { name: "Right", style: "has", value: (point) => point.precision },
      { name: "Found", style: "gains dashed", value: (point) => point.recall },
      { name: "F1", style: "muted dotted", value: (point) => point.f1 },
    ],
    top: 1,
    tick: d3.format(".0%"),
    format: formatShare,
  });
}

/** @param {TagRow[]} tags @param {(tag: string) => Child} linkToMap */
function showTagTable(tags, linkToMap) {
  /** @param {string} title @param {"additionsRight" | "precision" | "recall" | "f1"} key @returns {Column<TagRow>} */
  const score = (title, key) => ({ title, numeric: true, value: (tag) => tag[key], show: (tag) => formatShare(tag[key]) });
  /** @param {TagRow} tag */
  const name = (tag) => element("span", "", element("bdi", "", linkToMap(tag.name)), " ", tag.inModel ? "" : element("span", "badge", "not in the model"));
  /** @type {Column<TagRow>[]} */
  const columns = [
    { title: "Tag", value: (tag) => tag.name, show: name },
    { title: "Have it", numeric: true, value: (tag) => tag.stored, show: (tag) => formatCount(tag.stored) },
    { title: "Would gain it", numeric: true, value: (tag) => tag.gains, show: (tag) => formatCount(tag.gains) },
    score("Additions right", "additionsRight"),
    score("Precision", "precision"),
    score("Recall", "recall"),
    score("F1", "f1"),
  ];
  const table = new SortableTable(byId("tag-table"), columns, 12);
  const search = inputById("tag-search");
  search.addEventListener("input", () => table.show(tags.filter((tag) => fold(tag.name).includes(fold(search.value)))));
  table.show(tags);
}
