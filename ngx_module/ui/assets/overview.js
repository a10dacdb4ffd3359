/* Overview: the figures of a window, their chart, and every top list. */

import {get} from "./api.js";
import {TrafficChart} from "./charts.js";
import {idleCard} from "./connect.js";
import {decideButton} from "./decide.js";
import {h, update} from "./dom.js";
import {loadFleet, redisTrouble, scope} from "./fleet.js";
import {count, counted, date, share, size} from "./format.js";
import {refresh, setting} from "./poll.js";
import {link} from "./route.js";
import {bar, button, card, clip, empty, notice, segments} from "./widgets.js";

/** @typedef {import("./dom.js").Child} Child */

/**
 * @typedef {object} Look
 * @property {string} title
 * @property {import("./widgets.js").Tone} [tone]
 * @property {(key: string) => Child} label
 */

const WINDOWS = {minute: "Minute", hour: "Hour", day: "Day"};
const FEW = 7;
const MANY = 50;

/** @type {Map<string, Look>} the built-in lists, in the order shown */
const LOOKS = new Map([
    ["blocked_hosts", {
        title: "Blocked hosts",
        tone: "bad",
        label: (host) => requestsLink(host, {host, verdict: "block"}),
    }],
    ["hosts", {title: "Hosts", label: (host) => requestsLink(host, {host})}],
    ["clients", {
        title: "Clients",
        label: (client) => requestsLink(client, {client}),
    }],
    ["rules", {title: "Rules", tone: "bad", label: (r) => clip(r, "code")}],
    ["sites", {title: "Sites", label: (host) => requestsLink(host, {host})}],
]);

/**
 * @param {Params} params
 * @returns {View}
 */
export function overview(params) {
    const chart = new TrafficChart();
    const head = h("div", {class: "stack"});
    const tops = h("div", {class: "cards"});
    const traffic = card("Requests over time", legend(), chart.element);
    /** @type {Set<string>} */
    const expanded = new Set();

    params.window = params.window || "hour";
    traffic.hidden = true;

    async function draw() {
        const fleet = await loadFleet();
        const query = {window: params.window, ...scope};
        const [summary, series, lists, interception, top] = await Promise.all([
            get("summary", scope), get("series", query), get("lists"),
            get("intercept"), loadTops(query, expanded),
        ]);
        const idle = summary.requests === 0;

        update(head, alerts(summary, lists, interception, fleet),
            idle && await idleCard(),
            tiles(params.window, summary, series, lists));

        traffic.hidden = idle;
        chart.draw(series);
        update(tops, top.filter((list) => !idle || list.items.length > 0)
            .map((list) => topCard(list, top, expanded)));
    }

    return {
        element: h("div", {class: "stack"}, head, traffic, tops),
        tools: [segments("Window", WINDOWS, params.window,
            setting(params, "window"))],
        refresh: draw,
        interval: 2,
        held: () => matchMedia("(hover: hover)").matches
            && tops.querySelector("li button:hover") !== null,
        scoped: true,
        destroy: () => chart.destroy(),
    };
}

/**
 * @param {import("./api.js").Query} query
 * @param {Set<string>} expanded
 * @returns {Promise<TopList[]>}
 */
async function loadTops(query, expanded) {
    /** @type {{lists: {name: string}[]}} */
    const {lists} = await get("top", scope);
    const present = lists.map((list) => list.name);
    const names = [...new Set([...LOOKS.keys(), ...present])]
        .filter((name) => present.includes(name));

    return Promise.all(names.map((name) =>
        get(`top/${encodeURIComponent(name)}`,
            {...query, limit: expanded.has(name) ? MANY : FEW + 1})));
}

/**
 * @param {Summary} summary
 * @param {Lists} lists
 * @param {Interception} interception
 * @param {Fleet | null} fleet
 */
function alerts(summary, {lists, image}, {refused}, fleet) {
    const redis = fleet && redisTrouble(fleet);
    const failing = lists.filter((list) => list.error).map((list) => list.name);
    const pinned = refused.filter((host) => !host.exempt).length;
    /** @type {(text: string, href: string) => Child} */
    const alert = (text, href) =>
        notice("warn", text, h("a", {class: "button small", href}, "Show"));

    return [
        redis && alert(redis, link("health")),
        image.error && alert("The lists cannot be compiled.", link("lists")),
        failing.length > 0 && alert("These lists cannot be updated: "
            + `${failing.join(", ")}.`, link("lists")),
        pinned > 0 && alert(`Clients of ${counted(pinned, "host")} refuse the `
            + "proxy's certificate.", link("health")),
        summary.would_block > 0 && alert("Report-only mode has let through "
            + `${counted(summary.would_block, "request")} that the lists `
            + "would block.", link("recent", {verdict: "report"})),
    ];
}

/**
 * @param {string} period
 * @param {Summary} summary
 * @param {Series} series
 * @param {Lists} lists
 */
function tiles(period, summary, {points}, {lists, image}) {
    const requests = points.reduce((sum, point) => sum + point.requests, 0);
    const blocked = points.reduce((sum, point) => sum + point.blocked, 0);
    const since = `Since ${date(summary.since)}`;
    /** @type {(tone: string, ...texts: string[]) => Child} */
    const tile = (tone, name, value, note, title = since) =>
        h("div", {class: `card tile ${tone}`}, h("dt", {}, name),
            h("dd", {}, h("strong", {}, value), h("small", {title}, note)));

    return h("dl", {class: "tiles"},
        tile("", `Requests, last ${period}`, count(requests),
            `${count(summary.requests)} in all · ${size(summary.bytes)}`),
        tile("bad", `Blocked, last ${period}`, count(blocked),
            `${count(summary.blocked)} in all`),
        tile("ratio", "Share blocked", share(blocked, requests),
            `${share(summary.blocked, summary.requests)} of all`),
        tile("good", "Rules in force", count(image.rules),
            `from ${counted(lists.length, "list")}`, ""));
}

function legend() {
    return h("div", {class: "row legend"},
        h("span", {}, "Allowed"), h("span", {class: "bad"}, "Blocked"));
}

/**
 * @param {string} text
 * @param {Params} params
 */
function requestsLink(text, params) {
    return h("a", {class: "clip", href: link("recent", params), title: text},
        text);
}

/**
 * @param {TopList} list
 * @param {TopList[]} all
 * @param {Set<string>} expanded
 */
function topCard({name, items, total}, all, expanded) {
    /** @type {Look} */
    const look = LOOKS.get(name) || {title: name, label: (key) => clip(key)};
    const open = expanded.has(name);
    const more = (open || items.length > FEW) && button(open ? "Fewer" : "More",
        () => {
            expanded[open ? "delete" : "add"](name);
            return refresh();
        }, {"class": "small plain", "aria-expanded": String(open)});

    const rows = items.slice(0, open ? MANY : FEW).map((item) =>
        h("li", {"data-key": item.key},
            h("div", {class: "entry"}, look.label(item.key), amount(item),
                bar(item.count, items[0].count, look.tone),
                h("small", {class: "number"}, share(item.count, total))),
            action(name, item.key, all)));

    return card(look.title, more, rows.length > 0
        ? h("ol", {class: "top"}, rows) : empty("Nothing in this window."));
}

/** @param {TopList["items"][0]} item */
function amount({count: n, error}) {
    const title = error > 0 && `From ${count(n)} to ${count(n + error)}`;

    return h("span", {class: "number", title},
        `${error > 0 ? "≥ " : ""}${count(n)}`);
}

/**
 * @param {string} name of the top list
 * @param {string} host
 * @param {TopList[]} all
 */
function action(name, host, all) {
    /** @param {string} listName */
    const seen = (listName) => all.filter((list) => list.name === listName)
        .flatMap((list) => list.items).filter((item) => item.key === host)
        .reduce((sum, item) => sum + item.count, 0);

    if (name !== "hosts" && name !== "blocked_hosts") {
        return null;
    }

    // The lists are read moments apart, so their counts need not be equal.
    const mostlyBlocked = 2 * seen("blocked_hosts") > seen(name);

    return decideButton(mostlyBlocked ? "allow" : "block", host);
}
