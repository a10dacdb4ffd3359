/*
 * The page's address, "#/VIEW?PARAMETERS".  Views keep their settings there,
 * so that they can be bookmarked and outlive a reload.
 */

import {search} from "./api.js";

/** @typedef {import("./api.js").Query} Query */

/** @returns {{name: string, params: Params}} */
export function current() {
    const [name, ...query] = location.hash.slice("#/".length).split("?");
    const params = Object.fromEntries(new URLSearchParams(query.join("?")));

    return {name, params};
}

/**
 * @param {string} name of a view
 * @param {Query} [params]
 */
export function link(name, params = {}) {
    return `#/${name}${search(params)}`;
}

/**
 * Changes the address without opening the view anew.
 *
 * @param {Query} params
 */
export function remember(params) {
    history.replaceState(null, "", link(current().name, params));
}
