// The places that the lists and the map share.

/**
 * @typedef {{ id: string, name: string, stored: string, country: string, lat: number, lon: number, withheld?: [number, number] }} Place
 * @typedef {{ place: Place, tag: string, score: number }} Addition
 */

/** @param {Places} columns @returns {Place[]} */
function readPlaces({ ids, names, countries, lats, lons, stored, tagLists, withheld }) {
  return (names ?? []).map((name, i) => (
    { id: ids[i], name, stored: tagLists[stored[i]], country: countries[i], lat: lats[i], lon: lons[i], withheld: withheld[i] }
  ));
}

/** Gives the places that would gain a tag at some threshold. @param {TagRow} tag @param {Place[]} places @returns {Addition[]} */
function candidatesOf({ name, candidates = [], scores = [] }, places) {
  return candidates.map((index, i) => ({ place: places[index], tag: name, score: scores[i] / 1000 }));
}

/** @param {Addition} addition @param {number} step */
function isAddedAt({ place: { withheld }, score }, step) {
  return score >= step / 100 && !(withheld && withheld[0] <= step && step <= withheld[1]);
}

/** @param {Place} place */
const hasPosition = ({ lat, lon }) => lat !== 0 || lon !== 0;

/** @param {Place} place */
const formatPosition = ({ lat, lon }) => `${lat.toFixed(4)}, ${lon.toFixed(4)}`;

/** @param {Place} place */
const streetMapOf = (place) => (hasPosition(place) ? `https://www.openstreetmap.org/?mlat=${place.lat}&mlon=${place.lon}&zoom=18` : "");

/** Rounds down, so that a score never seems to reach a threshold that it misses. @param {number} score */
const formatTagScore = (score) => (score < 0.01 ? "<0.01" : formatScore(Math.floor(Math.round(1000 * score) / 10) / 100));

const foldedNames = memoized((/** @type {Place} */ place) => fold(place.name));
const foldedLabels = memoized(fold);

/** Returns a test for what was typed: a place's id, or part of its name, country or tags. @param {string} typed */
function placeFinder(typed) {
  const [wanted, id] = [fold(typed), typed.trim()];
  /** @param {Question} question */
  return ({ place, tag }) =>
    !wanted || place.id === id || `#${place.id}` === id || foldedNames(place).includes(wanted) ||
    [tag, place.stored, place.country && countryName(place.country)].some((label) => foldedLabels(label).includes(wanted));
}
