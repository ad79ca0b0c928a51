// The map: the places that have a tag, and those that would gain it.

/** @typedef {Point & Question} Spot */

/** @template {Question} Q @param {Q[]} questions @returns {(Point & Q)[]} */
function spotsOf(questions) {
  return questions.filter(({ place }) => hasPosition(place)).map((question) => ({ ...question, ...project(question.place.lat, question.place.lon) }));
}

/** @param {Spot} spot */
function describeSpot({ place, tag, score }) {
  const lines = [place.name || "No name", place.id && `Id ${place.id}`, `Has ${place.stored || "no tags"}`];
  if (score !== undefined) lines.push(`Would gain ${tag}, at ${formatTagScore(score)}`);
  return [...lines, place.country && countryName(place.country), formatPosition(place)].filter(Boolean);
}

/** Shape as well as colour tells the layers apart. @param {Frame} frame @param {Spot[]} spots @param {"has" | "gains"} kind */
function paintSpots({ context, view, width, height }, spots, kind) {
  const radius = Math.min(3.1 + Math.max(Math.log2(view.k), 0) * 0.25, 5.5);
  const symbol = d3.symbol(kind === "has" ? d3.symbolCircle : d3.symbolTriangle, Math.PI * radius ** 2);
  const shape = new Path2D(symbol() ?? "");
  Object.assign(context, { fillStyle: colour(kind), strokeStyle: "#fff", lineWidth: 0.6, globalAlpha: 0.85 });
  for (const spot of spots) {
    const [x, y] = view.apply([spot.x, spot.y]);
    if (x < -radius || x > width + radius || y < -radius || y > height + radius) continue;
    context.save();
    context.translate(x, y);
    context.fill(shape);
    context.stroke(shape);
    context.restore();
  }
}

/** Zoomed in, no outline is left to give a sense of distance. @param {Frame} frame */
function paintScale({ context, view, height }) {
  const earthRadiusKm = 6371;
  const [x, y] = [12, height - 12];
  // Mercator stretches the ground by the hyperbolic cosine of its own y.
  const kmPerPixel = earthRadiusKm / (mercator.scale() * view.k * Math.cosh(view.invertY(height / 2) / mercator.scale()));
  const km = d3.tickStep(0, 70 * kmPerPixel, 1);
  Object.assign(context, { globalAlpha: 1, fillStyle: colour("muted"), textAlign: "left", textBaseline: "bottom" });
  context.fillRect(x, y, km / kmPerPixel, 2);
  context.fillText(km < 1 ? `${formatCount(1000 * km)} m` : `${formatCount(km)} km`, x, y - 2);
}

/** @param {number} total @param {number} shown */
function describeLayer(total, shown) {
  return formatCount(total) + (shown < total ? ` (${formatCount(shown)} shown)` : "");
}

/**
 * Lists the places of any tag that match what is typed.
 * @param {(step: number) => Spot[]} everywhere @param {Threshold} threshold @param {(spot: Spot) => void} reveal
 */
function showMapSearch(everywhere, threshold, reveal) {
  const [search, results, list] = [inputById("map-search"), byId("map-results"), byId("map-matches")];
  /** @type {Spot[]} */
  let found = [];
  const draw = () => {
    const items = pager.cut(found).map((spot) => {
      const [name, ...details] = describeSpot(spot);
      const link = button(name, () => reveal(spot), "link");
      return element("li", "", element("bdi", "", link), ...details.map((line) => element("bdi", "note", line)));
    });
    list.replaceChildren(...items);
  };
  const pager = new Pager(list, 5, 50, draw);
  list.after(pager.element);
  const update = () => {
    results.hidden = !fold(search.value);
    if (results.hidden) return;
    const matches = everywhere(threshold.step).filter(placeFinder(search.value));
    found = d3.sort(matches, ({ place }) => place.id !== search.value.trim(), ({ place }) => !foldedNames(place).startsWith(fold(search.value)));
    labelDownload("map-download", found.length);
    draw();
  };
  search.addEventListener("input", oncePerFrame(update));
  byId("map-download").addEventListener("click", () => downloadSheet(`places ${search.value}`, found));
  threshold.watch(update);
}

/**
 * @param {TagRow[]} tags @param {Place[]} places @param {Atlas} atlas @param {Threshold} threshold
 * @returns {(tag: string) => void} A function that turns the map to a tag.
 */
function showMap(tags, places, atlas, threshold) {
  const mapped = tags.filter((tag) => tag.holders || tag.candidates?.some((index) => hasPosition(places[index])));
  if (mapped.length === 0) {
    showNothing("map-part", "No place has both a position and a tag, stored or predicted.");
    return () => {};
  }
  const byName = d3.index(mapped, (tag) => tag.name);
  const layersOf = memoized((/** @type {TagRow} */ tag) => ({
    holders: spotsOf((tag.holders ?? []).map((index) => ({ place: places[index], tag: tag.name }))),
    candidates: spotsOf(candidatesOf(tag, places)),
  }));
  /** @param {TagRow} tag @param {number} step @returns {{ has: Spot[], gains: Spot[] }} */
  const layersAt = (tag, step) => ({ has: layersOf(tag).holders, gains: layersOf(tag).candidates.filter((spot) => isAddedAt(spot, step)) });
  const paintLand = loadOutlines(atlas);
  const [select, withHas, withGains] = [selectById("map-tag"), inputById("map-has"), inputById("map-gains")];
  /** @type {{ has: Spot[], gains: Spot[] }} */
  let shown = { has: [], gains: [] };

  const plane = new Plane(byId("map-plane"), {
    label: "Map of the places with the chosen tag",
    maxZoom: 2 ** 19, // where positions a metre apart no longer overlap
    describe: describeSpot,
    paint(frame) {
      paintLand(frame);
      paintSpots(frame, shown.has, "has");
      paintSpots(frame, shown.gains, "gains");
      paintScale(frame);
    },
  });
  const update = () => {
    const tag = byName.get(select.value) ?? mapped[0];
    const { has, gains } = layersAt(tag, threshold.step);
    shown = { has: withHas.checked ? has : [], gains: withGains.checked ? gains : [] };
    byId("map-has-count").textContent = describeLayer(tag.stored, has.length);
    byId("map-gains-count").textContent = describeLayer(countAt(tag.gains, threshold.step), gains.length);
    plane.setPoints([...shown.gains, ...shown.has]);
  };
  /** @param {string} tag */
  const choose = (tag) => {
    select.value = tag;
    withHas.checked = withGains.checked = true;
    update();
    const spots = [...shown.has, ...shown.gains];
    plane.setHome(spots.length > 0 ? spots : layersOf(byName.get(tag) ?? mapped[0]).candidates, 0.1);
  };
  /** @param {Spot} spot */
  const reveal = (spot) => {
    choose(spot.tag);
    // The map has no streets, so only the neighbours show where a place is.
    const distances = d3.sort([...shown.has, ...shown.gains].map(({ x, y }) => Math.hypot(x - spot.x, y - spot.y)));
    plane.fit([spot], Math.max(2 * distances[Math.min(10, distances.length - 1)], 0.05));
    plane.select(spot);
    byId("map-plane").scrollIntoView({ block: "nearest" });
  };
  offerTags(select, [...byName.keys()]);
  select.addEventListener("change", () => choose(select.value));
  withHas.addEventListener("change", update);
  withGains.addEventListener("change", update);
  choose((d3.greatest(mapped, (tag) => Math.min(countAt(tag.gains, threshold.step), tag.stored + 1)) ?? mapped[0]).name);
  threshold.watch(update);
  showMapSearch((step) => mapped.flatMap((tag) => Object.values(layersAt(tag, step)).flat()), threshold, reveal);
  return choose;
}
