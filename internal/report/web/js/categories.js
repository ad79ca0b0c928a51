// The category map, and the pairs of tags beside it.

// Okabe and Ito's palette without its yellow, then two of Tol's: all distinct to colour-blind readers.
const categoryPalette = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#332288", "#882255"];

/** Gives the largest families a colour each, and fills the legend. @param {Cluster[]} clusters */
function colourClusters(clusters) {
  const members = clusters.filter((cluster) => cluster.family);
  const families = d3.groupSort(members, (group) => -group.length, (cluster) => cluster.family).slice(0, categoryPalette.length);
  const scale = d3.scaleOrdinal(families, categoryPalette).unknown("#8b949e");
  const others = clusters.some((cluster) => !families.includes(cluster.family)) ? [""] : [];
  for (const family of [...families, ...others]) {
    const key = element("i", "key dot");
    key.style.background = scale(family);
    byId("category-legend").append(element("span", "", key, family || "Other"));
  }
  return clusters.map((cluster) => scale(cluster.family));
}

/** Keeps one vague tag from filling the list. @param {Pair[]} pairs */
function variedPairs(pairs) {
  /** @type {Map<string, number>} */
  const uses = new Map();
  return pairs.filter(({ tags }) => {
    if (tags.some((tag) => uses.get(tag) === 2)) return false;
    tags.forEach((tag) => uses.set(tag, (uses.get(tag) ?? 0) + 1));
    return true;
  });
}

/**
 * @param {Categories} categories @param {(tags: string[]) => void} highlight
 * @returns {(wanted: string) => void} A function that lists the pairs of the tags that match a folded text.
 */
function showPairs({ pairs, clusters, hasTree }, highlight) {
  const paths = new Map(clusters.map(({ tag, path }) => [tag, path?.join(" › ") ?? ""]));
  let matching = pairs;
  const draw = () => {
    const items = pager.cut(matching).map(({ tags, similarity, distance }) => {
      const lines = [...tags.map((tag) => paths.get(tag) ?? ""), `Similarity ${formatScore(similarity)}${hasTree ? `, ${distance} steps apart` : ""}`];
      return element("li", "", button(tags.join(" · "), () => highlight(tags), "link"), ...lines.map((line) => element("div", "note", line)));
    });
    byId("pairs").replaceChildren(...items);
  };
  const pager = new Pager(byId("pairs"), 6, 30, draw);
  byId("pairs").after(pager.element);
  byId("pairs-download").addEventListener("click", () => {
    const rows = matching.map(({ tags, similarity, distance }) => [...tags, similarity, hasTree ? distance : null]);
    downloadCSV("close tags", [["Tag", "Other tag", "Similarity", "Steps apart"], ...rows]);
  });
  return (wanted) => {
    matching = wanted ? pairs.filter(({ tags }) => tags.some((tag) => fold(tag).includes(wanted))) : variedPairs(pairs);
    draw();
  };
}

/** @param {Categories} categories */
function showCategories(categories) {
  const { clusters } = categories;
  if (clusters.length === 0) return showNothing("categories-part", categories.whyEmpty);
  const colours = colourClusters(clusters);
  const [ink, faintInk] = ["ink", "place-name"].map(colour);
  const points = shuffled(clusters.flatMap(({ tag, places }, i) => places.map((place) => ({ ...place, tag, fill: colours[i] }))));
  /** @type {Set<string>} */
  let chosen = new Set();

  /** @type {Plane<(typeof points)[number]>} */
  const plane = new Plane(byId("category-plane"), {
    label: "Places laid out by how the model sees them",
    maxZoom: 200,
    describe: ({ name, id, tag }) => (id ? [name, `Id ${id}`, tag] : [name, tag]),
    paint(frame) {
      const { context, view } = frame;
      const radius = Math.min((points.length > 1000 ? 2.7 : 5) * Math.sqrt(view.k), 5);
      for (const point of points) {
        const marked = chosen.has(point.tag);
        context.fillStyle = point.fill;
        context.globalAlpha = marked ? 1 : chosen.size > 0 ? 0.16 : 0.6;
        context.beginPath();
        context.arc(view.applyX(point.x), view.applyY(point.y), radius + Number(marked), 0, 2 * Math.PI);
        context.fill();
      }
      const above = (radius + 8) / view.k; // or a label would hide a tight cluster
      const labels = d3.sort(clusters, ({ tag }) => !chosen.has(tag)).map(({ tag, x, y }) => {
        return { x, y: y - above, text: tag, ink: chosen.size === 0 || chosen.has(tag) ? ink : faintInk, highlighted: chosen.has(tag) };
      });
      // Zoomed out, labels keep further apart, so that the places show between them.
      paintLabels(frame, labels, "600 11.5px", Math.min(14 / view.k, 14));
    },
  });
  /** @param {string[]} tags */
  const highlight = (tags) => {
    chosen = new Set(tags);
    plane.fit(tags.length > 0 ? clusters.filter(({ tag }) => chosen.has(tag)) : points, 220);
  };
  plane.setPoints(points);
  plane.setHome(points, 220);

  const [search, status] = [inputById("category-search"), byId("category-status")];
  const listPairs = showPairs(categories, (tags) => {
    status.replaceChildren(`${tags.join(" and ")} `, button("Show all", clear, "link"));
    highlight(tags);
    byId("category-plane").scrollIntoView({ block: "nearest" });
  });
  const find = () => {
    const wanted = fold(search.value);
    const found = wanted ? clusters.map(({ tag }) => tag).filter((tag) => fold(tag).includes(wanted)) : [];
    status.textContent = wanted
      ? `${countOf(found.length, "tag")} found`
      : `${countOf(clusters.length, "tag")}, ${countOf(points.length, "dot")}`;
    highlight(found);
    listPairs(wanted);
  };
  function clear() {
    search.value = "";
    find();
    byId("category-plane").querySelector("canvas")?.focus({ preventScroll: true });
  }
  search.addEventListener("input", find);
  find();
}
