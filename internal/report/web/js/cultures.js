// Tags by culture, and by country for a word in the name.

/** @param {Cultures} cultures */
function showCultureTable({ cultures, rows }) {
  if (rows.length === 0) return showNothing("culture-part", "No tag depends measurably on culture, with this model and these places.");
  /** @param {CultureCell} cell */
  const show = ({ share, mark }) => {
    const [className, arrow] = mark > 0 ? ["higher", "▲ "] : mark < 0 ? ["lower", "▼ "] : ["", ""];
    return element("span", `share ${className}`, arrow + formatShare(share, 2));
  };
  /** @type {Column<CultureRow>[]} */
  const columns = cultures.map((code, i) => ({
    title: countryName(code),
    numeric: true,
    value: (row) => row.cells[i].share,
    show: (row) => show(row.cells[i]),
  }));
  const table = new SortableTable(byId("culture-table"), [{ title: "Tag", value: (row) => row.tag }, ...columns]);
  table.show(rows);
  byId("culture-download").addEventListener("click", () => table.download("cultures"));
}

/** @param {WordInCountry} use */
function wordPanel({ country, places, tags }) {
  const title = element("h4", "", countryName(country), " ", element("span", "note", countOf(places, "place")));
  return element("div", "", title, barList(tags.map(({ name, count }) => ({ label: name, share: count / places })), 1));
}

/** @param {Word[]} words The commonest first. */
function showWords(words) {
  if (words.length === 0) return showNothing("word-part", "No word occurs in enough names.");
  const search = inputById("word-search");
  /** @type {Word | undefined} */
  let found;
  const draw = () => byId("word-panels").replaceChildren(...pager.cut(found?.countries ?? []).map(wordPanel));
  const pager = new Pager(byId("word-panels"), 6, Infinity, draw);
  byId("word-panels").after(pager.element);
  /** @type {Word[]} */
  let offered = [];
  /** @param {Word[]} others @param {string} lead */
  const offer = (others, lead) => {
    if (others === offered) return;
    offered = others;
    const links = offered.slice(0, 10).map(({ spellings: [word] }) => button(word, () => choose(word), "link"));
    const hadFocus = byId("word-examples").contains(document.activeElement);
    byId("word-examples").replaceChildren(...(links.length > 0 ? [lead, ...links] : []));
    if (hadFocus) links[0]?.focus();
  };
  const byContrast = d3.sort(words, (word) => -word.contrast, (word) => -word.countries[0].tags[0].count);
  const update = () => {
    const typed = fold(search.value);
    const matches = words.filter(({ spellings }) => foldedLabels(spellings[0]).startsWith(typed));
    found = matches.find(({ spellings }) => foldedLabels(spellings[0]) === typed);
    if (found || !typed) offer(byContrast, "Try");
    else offer(matches, "Did you mean");
    pager.element.hidden = !found;
    byId("word-status").textContent = found ? `Names with ${found.spellings.map((word) => `“${word}”`).join(" or ")}:` : "";
    if (found) draw();
    else showNothing("word-panels", typed ? `“${search.value.trim()}” is not among the common words of these names.` : "Type a word.");
  };
  /** @param {string} word */
  const choose = (word) => {
    search.value = word;
    update();
  };
  search.addEventListener("input", update);
  choose(byContrast[0].spellings[0]);
}
