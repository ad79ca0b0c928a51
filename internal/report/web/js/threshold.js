// The threshold control, and the figures that depend on it. A step is a hundredth.

const highestStep = 99;

/** @param {Curve | undefined} curve @param {number} step */
const countAt = (curve, step) => curve?.[step] ?? 0;

/** @param {number} step */
const formatStep = (step) => formatScore(step / 100);

/** A rate that would divide by zero is null. @param {Test | null | undefined} test @param {number} step */
function ratesAt(test, step) {
  const right = countAt(test?.right, step);
  const made = right + countAt(test?.wrong, step);
  const truths = test?.truths ?? 0;
  return { right, made, precision: made ? right / made : null, recall: truths ? right / truths : null };
}

class Threshold {
  #slider = inputById("threshold");
  /** @type {((step: number) => void)[]} */
  #watchers = [];
  #notify = oncePerFrame(() => this.#watchers.forEach((watcher) => watcher(this.step)));

  /** @param {ReportData} report */
  constructor({ threshold, lowestStep }) {
    this.lowest = lowestStep;
    Object.assign(this.#slider, { min: formatStep(lowestStep), max: formatStep(highestStep), value: threshold });
    this.#slider.addEventListener("input", this.#notify);
    byId("threshold-down").addEventListener("click", () => (this.step -= 1));
    byId("threshold-up").addEventListener("click", () => (this.step += 1));
    this.watch((step) => (byId("threshold-value").textContent = formatStep(step)));
  }

  get step() {
    return Math.round(100 * this.#slider.valueAsNumber);
  }

  /** The slider keeps it within its range. */
  set step(step) {
    this.#slider.valueAsNumber = Math.round(step) / 100;
    this.#notify();
  }

  /** Calls watcher now and after each change. @param {(step: number) => void} watcher */
  watch(watcher) {
    this.#watchers.push(watcher);
    watcher(this.step);
  }
}
