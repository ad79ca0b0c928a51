// Lists as CSV files. A sheet of places is one that "pgtags review --apply" reads.

/** @typedef {string | number | null} Cell */

/**
 * A question for the curator: does this tag apply to this place? One without a score is stored already.
 * @typedef {{ place: Place, tag: string, score?: number }} Question
 */

// The same rule as in Go's package review, which takes the apostrophes off again. A spreadsheet
// that expects semicolons or tabs ignores the quotes, so a cell can also start after those.
const formulaStart = /(^|[;\t\r\n])([\t\n\f\r "]*[=+\-@])/g;

/** @param {Cell} cell */
function csvField(cell) {
  const text = String(cell ?? "").replace(formulaStart, "$1'$2");
  return /[",;|\t\r\n]|^\s|\s$/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** @param {string} title @param {Cell[][]} rows The header first. */
function downloadCSV(title, rows) {
  const lines = rows.map((cells) => cells.map(csvField).join(",") + "\n");
  // The byte-order mark tells Excel that the file is UTF-8.
  const href = URL.createObjectURL(new Blob(["\uFEFF", lines.join("")], { type: "text/csv" }));
  const name = title.toLowerCase().match(/[\p{L}\p{M}\p{N}]+/gu)?.join("-").slice(0, 60);
  Object.assign(element("a", ""), { href, download: `${name}.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** @param {string} title @param {Question[]} questions */
function downloadSheet(title, questions) {
  const rows = questions.map(({ place, tag, score }) => [
    place.name,
    tag,
    "",
    score === undefined ? "Keep it?" : "Add it?",
    place.stored,
    place.country,
    streetMapOf(place),
    score?.toFixed(3) ?? "",
    // Without the mark, a spreadsheet would round a long number, or drop its leading zeros.
    place.id && `#${place.id}`,
  ]);
  downloadCSV(title, [["name", "predicted", "verdict", "question", "stored", "country", "map", "score", "id"], ...rows]);
}
