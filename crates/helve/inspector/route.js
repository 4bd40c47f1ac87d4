// The view and its choices live in the address, as in `#/tools?name=find`.

/**
 * @typedef {object} View
 * @property {HTMLElement} node
 * @property {() => void} [update] Called when the address changes within the view.
 */

/** @typedef {Record<string, string | number | undefined>} Params */

export const viewName = () => /^#\/(\w+)/.exec(location.hash)?.[1] ?? "tools";

const params = () => new URLSearchParams(location.hash.replace(/^[^?]*/, ""));

/** @param {string} key */
export const param = (key) => params().get(key) ?? "";

/**
 * @param {string} view
 * @param {Params} [choices]
 */
export function href(view, choices = {}) {
  const given = Object.entries(choices).filter(([, value]) => value || value === 0);
  const query = new URLSearchParams(given.map(([key, value]) => [key, `${value}`]));
  return `#/${view}${query.size > 0 ? `?${query}` : ""}`;
}

/**
 * The current address, with some choices changed.
 * @param {Params} changes
 */
export const here = (changes) => href(viewName(), { ...Object.fromEntries(params()), ...changes });

/**
 * Notes choices in the address, with no entry in the history.
 * @param {Params} changes
 */
export const remember = (changes) => history.replaceState(null, "", here(changes));
