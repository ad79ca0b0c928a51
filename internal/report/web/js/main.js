// The entry point. The page joins these files into one script, and then calls showReport.

function showReport() {
  /** @type {ReportData} */
  const report = JSON.parse(byId("report-data").textContent ?? "");
  /** @type {Atlas} */
  const atlas = JSON.parse(byId("atlas-data").textContent ?? "");
  const places = readPlaces(report.places);
  const threshold = new Threshold(report);
  threshold.watch((step) => showHeadline(report.summary, step));
  threshold.watch((step) => showTotals(report.summary, step));
  showCurves(report.summary, threshold);
  showDistributions(report.summary, report.tags);
  showTagTable(report.tags, threshold, {
    additions: showAdditions(report, places, threshold),
    map: showMap(report.tags, places, atlas, threshold),
  });
  showDoubts(report.doubts, places);
  showCategories(report.categories);
  showHours(report.weeks);
  showCultureTable(report.cultures);
  showWords(report.words);
  for (const type of ["scroll", "pointerdown", "keydown"]) addEventListener(type, hideTooltip, { passive: true, capture: true });
}
