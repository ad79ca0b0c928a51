// The table of tags.

/**
 * @param {TagRow[]} tags @param {Threshold} threshold
 * @param {{ map: (tag: string) => void, additions: (tag: string) => void }} choose Each turns its section to a tag.
 */
function showTagTable(tags, threshold, choose) {
  /** @param {TagRow} tag */
  const name = (tag) => element("span", "", element("bdi", "strong", tag.name), " ", tag.inModel ? "" : element("span", "badge", "not in the model"));
  /** @param {TagRow} tag @param {number} count @param {"map" | "additions"} section @param {number[] | undefined} places */
  const linked = (tag, count, section, places) => {
    if (count === 0 || !places) return formatCount(count);
    const link = sectionLink(formatCount(count), section, () => choose[section](tag.name));
    link.title = link.ariaLabel = `${section === "map" ? "Map" : "List"} the ${countOf(count, "place")} for ${tag.name}`;
    return link;
  };
  /** @param {string} title @param {"completion" | "classification"} test @returns {Column<TagRow>} */
  const shareRight = (title, test) => ({
    title,
    numeric: true,
    value: (tag) => ratesAt(tag[test], threshold.step).precision,
    show(tag) {
      // 100% of two says much less than 90% of two hundred.
      const { made, precision } = ratesAt(tag[test], threshold.step);
      return element("span", "", formatShare(precision, 0), element("span", "note", made > 0 ? ` of ${formatCount(made)}` : ""));
    },
  });
  /** @param {TagRow} tag */
  const gains = (tag) => countAt(tag.gains, threshold.step);
  /** @param {TagRow} tag */
  const found = (tag) => ratesAt(tag.classification, threshold.step).recall;
  /** @type {Column<TagRow>[]} */
  const columns = [
    { title: "Tag", value: (tag) => tag.name, show: name },
    { title: "Have it", numeric: true, value: (tag) => tag.stored, show: (tag) => linked(tag, tag.stored, "map", tag.holders) },
    { title: "Would gain it", numeric: true, value: gains, show: (tag) => linked(tag, gains(tag), "additions", tag.candidates) },
    shareRight("Additions right", "completion"),
    shareRight("First tags right", "classification"),
    { title: "First tags found", numeric: true, value: found, show: (tag) => formatShare(found(tag), 0) },
  ];
  const table = new SortableTable(byId("tag-table"), columns);
  const search = inputById("tag-search");
  const update = () => {
    const matching = tags.filter((tag) => fold(tag.name).includes(fold(search.value)));
    table.show(d3.sort(matching, (tag) => -gains(tag)));
  };
  search.addEventListener("input", update);
  byId("tag-download").addEventListener("click", () => table.download(`tags at ${formatStep(threshold.step)}`));
  threshold.watch(update);
}
