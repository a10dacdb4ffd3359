/* Pausing the filter: its state, the dialog, and the countdowns. */

import {get, send} from "./api.js";
import {byId, h, update} from "./dom.js";
import {countdown} from "./format.js";
import {ask, button, notice} from "./widgets.js";

const POLL_MS = 5000;

const MINUTES = {
    1: "1 minute",
    5: "5 minutes",
    15: "15 minutes",
    60: "1 hour",
    480: "8 hours",
    1440: "1 day",
};

/** @type {Pause[] | null} null while nginx does not answer */
let pauses = null;
let loadedAt = 0;

/** Shows the pauses, this reader's and everyone else's, from now on. */
export function watchPauses() {
    setInterval(() => document.hidden || load(), POLL_MS);
    setInterval(draw, 1000);
    load();
}

/** @param {{minutes: number, client?: string, host?: string}} pause */
export async function startPause(pause) {
    await send("POST", "pauses", pause);
    await load();
}

async function load() {
    pauses = await get("pauses").then((reply) => reply.pauses, () => null);
    loadedAt = Date.now();
    draw();
}

function draw() {
    const passed = (Date.now() - loadedAt) / 1000;
    const running = (pauses || []).filter((pause) => pause.remaining > passed);
    const total = running.find((pause) => !pause.client && !pause.host);
    const [tone, state] = !pauses ? ["quiet", "Offline"]
        : total ? ["warn", "Paused"] : ["good", "Filtering"];

    update(byId("protection"), h("span", {class: `state ${tone}`}, state),
        total ? button("Resume", () => resume(total))
            : button("Pause…", askPause));

    update(byId("pauses"), running.map((pause) => notice("warn",
        h("span", {}, `Filtering is paused${extent(pause)}. It resumes in `,
            h("strong", {role: "timer", class: "number"},
                countdown(pause.remaining - passed)), "."),
        button("Resume now", () => resume(pause)))));
}

/** @param {Pause} pause */
function extent({client, host}) {
    return (host ? ` on ${host}` : "") + (client ? ` for ${client}` : "");
}

/** @param {Pause} pause */
function resume(pause) {
    return send("DELETE", `pauses/${pause.id}`).finally(load);
}

async function askPause() {
    const minutes = h("select", {}, Object.entries(MINUTES).map(
        ([value, text]) =>
            h("option", {value, selected: value === "5"}, text)));
    const client = h("input", {placeholder: "Every client"});
    const host = h("input", {placeholder: "Every host", autocapitalize: "off"});

    if (await ask("Pause filtering", "Pause",
        h("label", {}, "For", minutes),
        h("label", {}, "Only for the client at this address", client),
        h("label", {}, "Only on this host and its subdomains", host))
    ) {
        await startPause({
            minutes: Number(minutes.value),
            client: client.value.trim() || undefined,
            host: host.value.trim() || undefined,
        });
    }
}
