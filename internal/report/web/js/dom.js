// Elements, numbers and the tooltip. Strings only ever become text nodes, never markup.

/** @typedef {Node | string} Child */

const formatCount = d3.format(",d");
const formatScore = d3.format(".2f");
const regionNames = new Intl.DisplayNames("en", { type: "region" });

/** @param {number | null} share @param {number} [decimals] */
function formatShare(share, decimals = 1) {
  return share === null ? "–" : d3.format(`.${decimals}%`)(share);
}

/** @param {number} count @param {string} noun */
function countOf(count, noun) {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @template Key, Value @param {(key: Key) => Value} compute @returns {(key: Key) => Value} */
function memoized(compute) {
  const values = new Map();
  return (key) => {
    if (!values.has(key)) values.set(key, compute(key));
    return values.get(key);
  };
}

/** The order is the same each time that the page opens. @template Item @param {Item[]} items */
const shuffled = (items) => d3.shuffler(d3.randomLcg(0.5))(items);

const countryName = memoized((/** @type {string} */ code) => (code ? (regionNames.of(code) ?? code) : "No country"));

/** Lets "cafe" find "Café". @param {string} text */
function fold(text) {
  return text.normalize("NFD").replace(/[\u0300-\u036f]/g, "").toLowerCase().trim();
}

/** @param {string} name A custom property of the style sheet. */
function colour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag @param {string} className @param {Child[]} children
 */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/** @param {string} label @param {() => void} action @param {string} [className] */
function button(label, action, className = "") {
  const made = element("button", className, label);
  made.addEventListener("click", action);
  return made;
}

/**
 * A real link, so that the browser's Back returns to it.
 * @param {string} label @param {string} section @param {() => void} prepare
 */
function sectionLink(label, section, prepare) {
  const link = Object.assign(element("a", "", label), { href: `#${section}` });
  link.addEventListener("click", () => {
    prepare();
    // A link to the section that is in the address already would leave no entry in the history.
    if (location.hash === link.hash) history.replaceState(null, "", "#summary");
    const from = location.hash;
    const refocus = () => {
      if (location.hash !== from) return;
      link.focus({ preventScroll: true });
      removeEventListener("hashchange", refocus);
    };
    addEventListener("hashchange", refocus);
  });
  return link;
}

/** @param {HTMLElement} target @param {Record<string, (event: KeyboardEvent) => void>} actions By the name of the key. */
function onKeys(target, actions) {
  target.addEventListener("keydown", (event) => {
    // The browser keeps its own short cuts, such as those for Back and for its zoom.
    if (!actions[event.key] || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    actions[event.key](event);
  });
}

/** @param {(right: number, down: number) => void} move */
function arrowKeys(move) {
  return { ArrowLeft: () => move(-1, 0), ArrowRight: () => move(1, 0), ArrowUp: () => move(0, -1), ArrowDown: () => move(0, 1) };
}

/** Returns a function that runs action before the next frame, however often it is called. @param {() => void} action */
function oncePerFrame(action) {
  let waiting = false;
  return () => {
    if (waiting) return;
    waiting = true;
    requestAnimationFrame(() => {
      waiting = false;
      action();
    });
  };
}

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
/** @param {string} id */
const inputById = (id) => /** @type {HTMLInputElement} */ (byId(id));
/** @param {string} id */
const selectById = (id) => /** @type {HTMLSelectElement} */ (byId(id));

/** Fills a list with tags in alphabetical order. @param {HTMLSelectElement} select @param {string[]} tags */
function offerTags(select, tags) {
  select.replaceChildren(...d3.sort(tags, new Intl.Collator().compare).map((tag) => new Option(tag, tag)));
}

/** Puts the reason in place of a part that has nothing to show, under its heading. @param {string} id @param {string} reason */
function showNothing(id, reason) {
  byId(id).replaceChildren(...byId(id).querySelectorAll(":scope > .controls > h3"), element("p", "nothing", reason));
}

/** Calls draw now and whenever the host's width changes. @param {HTMLElement} host @param {(width: number) => void} draw */
function onWidth(host, draw) {
  let drawn = -1;
  const redraw = () => {
    if (host.clientWidth === drawn) return;
    drawn = host.clientWidth;
    draw(drawn);
  };
  addEventListener("resize", redraw);
  redraw();
}

/** @param {MouseEvent} event @param {string[]} lines The first is the title. None hides the tooltip. */
function showTooltip(event, lines) {
  const tooltip = byId("tooltip");
  tooltip.hidden = lines.length === 0;
  tooltip.replaceChildren(...lines.map((line) => element("div", "", element("bdi", "", line))));
  const gap = 14;
  const above = event.clientY - tooltip.offsetHeight - gap;
  const left = Math.min(event.clientX + gap, document.documentElement.clientWidth - tooltip.offsetWidth - gap);
  tooltip.style.transform = `translate(${left}px, ${above > 0 ? above : event.clientY + gap}px)`;
}

function hideTooltip() {
  byId("tooltip").hidden = true;
}

/**
 * Gives an element a tooltip for the mouse. What it says must also be within reach of a finger and the keyboard.
 * @param {HTMLElement} target @param {(event: MouseEvent) => string[]} describe
 */
function addTooltip(target, describe) {
  target.addEventListener("pointermove", (event) => {
    if (event.pointerType === "mouse" && event.buttons === 0) showTooltip(event, describe(event));
  });
  target.addEventListener("pointerleave", hideTooltip);
}
