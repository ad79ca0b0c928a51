// The two lists of places: those that would gain a tag, and those whose stored tags the model most doubts.

/** @param {string} tags @param {number} [score] */
function scoredTags(tags, score) {
  if (score === undefined) return element("bdi", "", tags || "–");
  const rounded = score < 0.01 ? "<0.01" : score > 0.99 ? ">0.99" : formatScore(score);
  return element("span", "", element("bdi", "", tags), " ", element("span", "badge", rounded));
}

/** @param {"additions" | "doubts"} list @param {(Addition & Partial<Doubt>)[]} places @param {string} whyEmpty */
function showPlaces(list, places, whyEmpty) {
  if (places.length === 0) return showNothing(`${list}-part`, whyEmpty);
  /** @param {Addition} place */
  const where = ({ country, position }) =>
    element("span", "", country ? countryName(country) : "", " ", element("span", "note position", position));
  /** @type {Column<(typeof places)[number]>[]} */
  const columns = [
    { title: "Place", value: (place) => place.name, show: (place) => element("bdi", "strong", place.name) },
    { title: "Stored", value: (place) => place.stored, show: (place) => scoredTags(place.stored) },
  ];
  if (list === "doubts") {
    columns.push({ title: "Doubted", value: (place) => place.doubted ?? "", show: (place) => scoredTags(place.doubted ?? "", place.doubtedScore) });
  }
  const title = list === "doubts" ? "Likelier" : "To add";
  columns.push({ title, value: (place) => place.predicted, show: (place) => scoredTags(place.predicted, place.score) });
  if (places.some((place) => place.country || place.position)) {
    columns.push({ title: "Where", value: (place) => countryName(place.country), show: where });
  }
  const table = new SortableTable(byId(`${list}-table`), columns, list === "doubts" ? 12 : 8);
  const search = inputById(`${list}-search`);
  /** @param {Addition} place */
  const textOf = (place) => fold([place.name, place.stored, place.predicted, countryName(place.country)].join("\n"));
  search.addEventListener("input", () => table.show(places.filter((place) => textOf(place).includes(fold(search.value)))));
  table.show(places);
}
