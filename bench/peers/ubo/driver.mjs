// Times uBlock Origin's engine as bench/match.c times our library.
//
// usage: node driver.mjs REQUESTS VERDICTS LIST...
//
// Writes one verdict a request to VERDICTS, and prints its figures as JSON.

import * as ubo from "@gorhill/ubo-core";
import fs from "node:fs";
import process from "node:process";

const PASSES = 7;
const SUFFIXES = "/usr/share/publicsuffix/public_suffix_list.dat";
const FRAMES = { document: "main_frame", subdocument: "sub_frame" };

const read = (path) => fs.readFileSync(path, "utf8");

function cpuNs() {
    const { user, system } = process.cpuUsage();
    return 1000 * (user + system);
}

function toRequest(line) {
    const [url, originURL, type] = line.split("\t");
    const request = { url, originURL, type: FRAMES[type] ?? type };

    // A copy, because the engine is slower on slices of one long string.
    return JSON.parse(JSON.stringify(request));
}

async function main(requestsPath, verdictsPath, ...lists) {
    const requests = read(requestsPath).trimEnd().split("\n").map(toRequest);

    // The package's own suffix list is empty, so it gets libpsl's.
    const engine = await ubo.StaticNetFilteringEngine.create({ noPSL: true });
    ubo.pslInit(read(SUFFIXES));
    await ubo.enableWASM();

    let start = cpuNs();
    await engine.useLists(lists.map((name) => ({ name, raw: read(name) })));
    const compileNs = cpuNs() - start;

    let results = [];
    let bestNs = Infinity;

    for (let pass = 0; pass < PASSES; pass++) {
        start = cpuNs();
        results = requests.map((request) => engine.matchRequest(request));
        bestNs = Math.min(bestNs, cpuNs() - start);
    }

    fs.writeFileSync(
        verdictsPath,
        results.map((n) => (n === 1 ? "block\n" : "allow\n")).join(""),
    );
    process.stdout.write(
        JSON.stringify({
            compile_ms: compileNs / 1e6,
            request_ns: bestNs / requests.length,
        }),
    );
}

main(...process.argv.slice(2));
