// Bar lists and charts over the threshold.

/** @typedef {{ label: string, share: number }} Bar */

/** @param {Bar[]} bars @param {number} [longest] The share that fills a bar. */
function barList(bars, longest = d3.max(bars, (bar) => bar.share) ?? 1) {
  const cells = bars.flatMap(({ label, share }) => {
    const fill = element("span", "fill");
    fill.style.width = `${(100 * share) / longest}%`;
    const name = element("bdi", "label", label);
    name.title = label;
    return [name, element("span", "track", fill), element("span", "number", share > 0 && share < 0.001 ? "<0.1%" : formatShare(share))];
  });
  return element("div", "bars", ...cells);
}

/**
 * Draws lines over the threshold, with a mark at the report's own.
 * @template {{ threshold: number }} CurvePoint
 * @param {HTMLElement} host
 * @param {{ curve: CurvePoint[], threshold: number, top: number,
 *           series: { name: string, style: string, value: (point: CurvePoint) => number }[],
 *           tick: (value: d3.NumberValue) => string, format: (value: number) => string }} chart
 */
function thresholdChart(host, { curve, threshold, series, top, tick, format }) {
  const height = 240;
  const margin = { top: 12, right: 12, bottom: 40, left: 44 };
  /** @param {number} wanted */
  const nearest = (wanted) => d3.least(curve, (point) => Math.abs(point.threshold - wanted)) ?? curve[0];
  onWidth(host, (width) => {
    const x = d3.scaleLinear([0, 1], [margin.left, width - margin.right]);
    const y = d3.scaleLinear([0, top], [height - margin.bottom, margin.top]).nice(5);
    host.replaceChildren();
    const svg = d3.select(host).append("svg").attr("width", width).attr("height", height);
    svg.attr("role", "img").attr("aria-label", `${series.map((line) => line.name).join(", ")} by threshold`);
    const yAxis = d3.axisLeft(y).ticks(5).tickFormat(tick);
    svg.append("g").attr("class", "axis grid").attr("transform", `translate(${margin.left},0)`)
      .call(yAxis.tickSize(margin.left + margin.right - width).tickPadding(8));
    svg.append("g").attr("class", "axis").attr("transform", `translate(0,${y(0)})`).call(d3.axisBottom(x).ticks(5));
    svg.append("text").attr("class", "axis-title").attr("x", x(0.5)).attr("y", height - 4).text("Threshold");
    for (const { style, value } of series) {
      const path = d3.line()(curve.map((point) => [x(point.threshold), y(value(point))]));
      svg.append("path").attr("class", `line ${style}`).attr("d", path);
    }

    const marker = svg.append("g");
    marker.append("line").attr("class", "rule").attr("y1", margin.top).attr("y2", y(0));
    const dots = marker.selectAll("circle").data(series).join("circle").attr("r", 4).attr("class", (line) => line.style);
    /** @param {CurvePoint} point */
    const mark = (point) => {
      marker.attr("transform", `translate(${x(point.threshold)},0)`);
      dots.attr("cy", (line) => y(line.value(point)));
    };
    mark(nearest(threshold));
    svg.on("mouseleave", () => mark(nearest(threshold)));
    addTooltip(host, (event) => {
      const point = nearest(x.invert(d3.pointer(event, host)[0]));
      mark(point);
      return [`Threshold ${formatScore(point.threshold)}`, ...series.map((line) => `${line.name}: ${format(line.value(point))}`)];
    });
  });
}
