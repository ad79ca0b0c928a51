// Bar lists and charts over the threshold.

/** @typedef {{ label: string, share: number }} Bar */

/** @param {Bar[]} bars @param {number} [longest] The share that fills a bar. */
function barList(bars, longest = d3.max(bars, (bar) => bar.share) ?? 1) {
  const cells = bars.flatMap(({ label, share }) => {
    const fill = element("span", "fill");
    fill.style.width = `${(100 * share) / longest}%`;
    return [element("bdi", "label", label), element("span", "track", fill), element("span", "number", share > 0 && share < 0.001 ? "<0.1%" : formatShare(share))];
  });
  return element("div", "bars", ...cells);
}

/**
 * Draws lines over the threshold, and their values at the chosen one. A click, a drag or an arrow key chooses another.
 * @param {HTMLElement} host @param {Threshold} threshold
 * @param {{ series: { name: string, style: string, value: (step: number) => number | null }[], top: number,
 *           tick: (value: d3.NumberValue) => string, format: (value: number | null) => string }} chart
 */
function thresholdChart(host, threshold, { series, top, tick, format }) {
  const height = 220;
  const margin = { top: 12, right: 12, bottom: 40, left: 44 };
  const steps = d3.range(threshold.lowest, highestStep + 1);
  const x = d3.scaleLinear([threshold.lowest, 100], [0, 1]);
  const y = d3.scaleLinear([0, top], [height - margin.bottom, margin.top]).nice(5);
  const [plot, legend] = [element("div", "plot"), element("div", "legend below")];
  const title = series.map((line) => line.name).join(" and ");
  Object.assign(plot, { tabIndex: 0, role: "slider", ariaLabel: `${title}, by threshold`, ariaValueMin: threshold.lowest, ariaValueMax: highestStep });
  host.append(plot, legend);
  const svg = d3.select(plot).append("svg").attr("height", height);
  const [curves, marker] = [svg.append("g"), svg.append("g")];
  marker.append("line").attr("class", "rule").attr("y1", margin.top).attr("y2", y(0));
  const dots = marker.selectAll("circle").data(series).join("circle").attr("r", 5).attr("class", (line) => line.style);

  /** @param {number} step */
  const figuresAt = (step) => series.map((line) => `${line.name}: ${format(line.value(step))}`);
  /** @param {number} step */
  const mark = (step) => {
    marker.attr("transform", `translate(${x(step)},0)`);
    dots.attr("cy", (line) => y(line.value(step) ?? 0)).attr("display", (line) => (line.value(step) === null ? "none" : null));
    const figures = figuresAt(step);
    legend.replaceChildren(...series.map((line, i) => element("span", "", element("i", `key line ${line.style}`), figures[i])));
    Object.assign(plot, { ariaValueNow: step, ariaValueText: [formatStep(step), ...figures].join(", ") });
  };
  threshold.watch(mark);
  onWidth(host, (width) => {
    x.range([margin.left, width - margin.right]);
    svg.attr("width", width);
    curves.selectChildren().remove();
    const yAxis = d3.axisLeft(y).ticks(5).tickFormat(tick).tickSize(margin.left + margin.right - width).tickPadding(8);
    const xAxis = d3.axisBottom(x).ticks(5).tickFormat((step) => String(Number(step) / 100));
    curves.append("g").attr("class", "axis grid").attr("transform", `translate(${margin.left},0)`).call(yAxis);
    curves.append("g").attr("class", "axis").attr("transform", `translate(0,${y(0)})`).call(xAxis);
    curves.append("text").attr("class", "axis-title").attr("x", d3.mean(x.range()) ?? 0).attr("y", height - 4).text("Threshold");
    for (const { style, value } of series) {
      const path = d3.line()(steps.filter((step) => value(step) !== null).map((step) => [x(step), y(value(step) ?? 0)]));
      curves.append("path").attr("class", `line ${style}`).attr("d", path);
    }
    mark(threshold.step);
  });

  /** @param {MouseEvent} event */
  const stepUnder = (event) => Math.min(Math.max(Math.round(x.invert(d3.pointer(event, plot)[0])), threshold.lowest), highestStep);
  addTooltip(plot, (event) => [`Threshold ${formatStep(stepUnder(event))}`, ...figuresAt(stepUnder(event))]);
  plot.addEventListener("click", (event) => (threshold.step = stepUnder(event)));
  plot.addEventListener("pointermove", (event) => {
    // A finger that moves up or down is scrolling the page.
    if (event.buttons === 1 && Math.abs(event.movementX) > Math.abs(event.movementY)) threshold.step = stepUnder(event);
  });
  onKeys(plot, arrowKeys((right, down) => (threshold.step += right - down)));
}
