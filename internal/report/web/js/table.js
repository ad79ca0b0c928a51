// A table that sorts by any column, and the buttons that lengthen and shorten a list.

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => Cell} value What it sorts by, and what a download holds. Null sorts last.
 * @property {(row: Row) => Child} [show] What it shows, if not the value.
 * @property {boolean} [numeric]
 * @property {boolean} [wide] On a phone, it has a line to itself.
 */

/** Decides how much of a list is shown. */
class Pager {
  #count = element("span", "");
  #more = button("Show more", () => this.#resize(this.#limit + this.#stride), "outlined");
  #fewer = button("Show fewer", () => this.#resize(this.#least), "outlined");
  element = element("div", "more", this.#count, this.#more, this.#fewer);
  #list;
  #least;
  #limit;
  #stride;
  #redraw;

  /** @param {HTMLElement} list @param {number} least @param {number} stride @param {() => void} redraw Fills the list, by way of cut. */
  constructor(list, least, stride, redraw) {
    this.#list = list;
    this.#least = this.#limit = least;
    this.#stride = stride;
    this.#redraw = redraw;
  }

  /** @template Item @param {Item[]} items */
  cut(items) {
    const shown = items.slice(0, this.#limit);
    this.#more.hidden = shown.length === items.length;
    this.#fewer.hidden = shown.length <= this.#least;
    this.#count.textContent = items.length === 0 ? "Nothing matches." : this.#more.hidden ? "" : `${formatCount(items.length - shown.length)} more`;
    return shown;
  }

  /** @param {number} limit */
  #resize(limit) {
    const earlier = this.#limit;
    this.#limit = limit;
    this.#redraw();
    // The button has moved or is hidden, so the keyboard goes on from the first new item.
    const firstNew = this.#list.children[earlier];
    if (firstNew instanceof HTMLElement) Object.assign(firstNew, { tabIndex: -1 }).focus();
    else this.#more.focus();
  }
}

/** @template Row */
class SortableTable {
  /** @type {Row[]} */
  #rows = [];
  /** @type {Column<Row> | undefined} */
  #sortedBy;
  #descending = false;
  #body = element("tbody", "");
  #columns;
  #pager;

  /** @param {HTMLElement} host @param {Column<Row>[]} columns */
  constructor(host, columns) {
    this.#columns = columns;
    // On a narrow screen each row is a card of several lines.
    this.#pager = new Pager(this.#body, matchMedia("(max-width: 960px)").matches ? 5 : 10, 100, () => this.#draw());
    const headers = columns.map((column) => {
      const sort = () => {
        this.#descending = this.#sortedBy === column ? !this.#descending : Boolean(column.numeric);
        this.#sortedBy = column;
        headers.forEach((other) => other.removeAttribute("aria-sort"));
        header.setAttribute("aria-sort", this.#descending ? "descending" : "ascending");
        this.#draw();
      };
      const header = element("th", column.numeric ? "number" : "", button(column.title, sort));
      return header;
    });
    const table = element("table", "", element("thead", "", element("tr", "", ...headers)), this.#body);
    host.replaceChildren(element("div", "scrolls", table), this.#pager.element);
  }

  /** @param {Row[]} rows */
  show(rows) {
    this.#rows = rows;
    this.#draw();
  }

  /** All of them, in the order shown. */
  get rows() {
    const value = this.#sortedBy?.value;
    if (!value) return this.#rows;
    const collator = new Intl.Collator();
    const keyed = this.#rows.map((row) => ({ row, key: value(row) }));
    keyed.sort(({ key: a }, { key: b }) => {
      if (a === null || b === null) return Number(a === null) - Number(b === null);
      const order = typeof a === "string" ? collator.compare(a, String(b)) : a - Number(b);
      return this.#descending ? -order : order;
    });
    return keyed.map(({ row }) => row);
  }

  /** @param {string} title */
  download(title) {
    /** @param {Cell} cell */
    const rounded = (cell) => (typeof cell === "number" ? Number(cell.toFixed(5)) : cell);
    const rows = this.rows.map((row) => this.#columns.map((column) => rounded(column.value(row))));
    downloadCSV(title, [this.#columns.map((column) => column.title), ...rows]);
  }

  /** @param {Row} row @param {Column<Row>} column */
  #cell(row, column) {
    const content = column.show?.(row) ?? element("bdi", "", String(column.value(row) ?? "–"));
    const cell = element("td", column.numeric ? "number" : column.wide ? "wide" : "", content);
    cell.dataset.title = column.title;
    return cell;
  }

  #draw() {
    const rows = this.#pager.cut(this.rows);
    this.#body.replaceChildren(...rows.map((row) => element("tr", "", ...this.#columns.map((column) => this.#cell(row, column)))));
  }
}
