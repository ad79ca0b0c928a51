// The summary: the headline, totals, curves and distributions.

/** @param {Summary} summary @param {number} step */
function showHeadline(summary, step) {
  const [additions, firstTags] = [countAt(summary.additions, step), countAt(summary.firstTags, step)];
  const places = `${formatCount(countAt(summary.placesGaining, step))} of ${countOf(summary.rows, "place")}`;
  /** @type {Child[]} */
  const parts = [`At threshold ${formatStep(step)}, it would add `, element("strong", "", countOf(additions, "tag")), ` to ${places}.`];
  /** @param {Test | null} test @param {string} method @param {string} subject */
  const say = (test, method, subject) => {
    const { precision } = ratesAt(test, step);
    if (precision === null) parts.push(` The stored tags cannot tell how often ${subject} are right.`);
    else parts.push(` With ${method} hidden as a test, `, element("strong", "", `${formatShare(precision, 0)} of ${subject} were right`), ".");
  };
  if (additions > firstTags) say(summary.completion, "some stored tags", firstTags > 0 ? "additions to tagged places" : "additions");
  if (firstTags > 0) say(summary.classification, "all stored tags", "additions to untagged places");
  byId("headline").replaceChildren(...parts);
}

/** @param {Summary} summary @param {number} step */
function showTotals(summary, step) {
  const { rows, storedTags, completion, classification } = summary;
  const [additions, firstTags] = [countAt(summary.additions, step), countAt(summary.firstTags, step)];
  /** @param {string} label @param {string} figure @param {string} detail */
  const tile = (label, figure, detail) =>
    element("div", "card", element("dt", "", label), element("dd", "figure", figure), element("dd", "note", detail));
  /** @param {string} label @param {Test | null} test @param {string} method */
  const testTile = (label, test, method) => {
    if (!test) return tile(label, "–", storedTags > 0 ? "needs places with several tags; pgtags review measures it" : "needs stored tags");
    const { right, made, precision } = ratesAt(test, step);
    return tile(label, formatShare(precision), made > 0 ? `${formatCount(right)} of ${formatCount(made)}, ${method}` : `none were made ${method}`);
  };
  const firstMethod = `in a test that hid all stored tags; for the ${countOf(firstTags, "addition")} to untagged places`;
  byId("totals").replaceChildren(
    tile("Tags to add", formatCount(additions), `to ${countOf(countAt(summary.placesGaining, step), "place")}, at threshold ${formatStep(step)}`),
    testTile("Additions right", completion, "in a test that hid some stored tags"),
    ...(summary.firstTags && classification ? [testTile("First tags right", classification, firstMethod)] : []),
    tile("Tags a place", formatScore(storedTags / rows), `${formatScore((storedTags + additions) / rows)} after completion`),
    tile("Places", formatCount(rows), `${formatShare(summary.withPosition / rows, 0)} with a position, ${formatShare(summary.withHours / rows, 0)} with hours`),
  );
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

/** @param {Summary} summary @param {Threshold} threshold */
function showCurves({ additions, completion, classification }, threshold) {
  thresholdChart(byId("additions-chart"), threshold, {
    series: [{ name: "Tags to add", style: "gains", value: (step) => countAt(additions, step) }],
    top: Math.max(...(additions ?? []), 5),
    tick: d3.format("~s"),
    format: (count) => formatCount(count ?? 0),
  });
  showTest("completion", completion, threshold, "This test needs places with several stored tags.");
  showTest("classification", classification, threshold, "This test needs stored tags.");
}

/** @param {"completion" | "classification"} name @param {Test | null} test @param {Threshold} threshold @param {string} whyNone */
function showTest(name, test, threshold, whyNone) {
  if (!test) return showNothing(`${name}-part`, whyNone);
  thresholdChart(byId(`${name}-chart`), threshold, {
    series: [
      { name: "Right", style: "has", value: (step) => ratesAt(test, step).precision },
      { name: "Hidden tags found", style: "gains dashed", value: (step) => ratesAt(test, step).recall },
    ],
    top: 1,
    tick: d3.format(".0%"),
    format: formatShare,
  });
}
