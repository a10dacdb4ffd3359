"""A browser accepts each stand-in as what it stands in for."""

EXPECTED = {
    "1x1.gif": "1x1 clear",
    "2x2.png": "2x2 clear",
    "3x2.png": "3x2 clear",
    "32x32.png": "32x32 clear",
    "noop-0.1s.mp3": "0.2",
    "noop-1s.mp4": "1.0",
    "noop.js": "ran",
    "noop.css": "applied",
    "noop.json": {},
    "noop-vast3.xml": "parsed",
    "noop-vmap1.xml": "parsed",
}

LOAD_ALL = """
const [names, done] = arguments;
const load = (tag, event, properties) => new Promise((resolve, reject) => {
  const element = Object.assign(document.createElement(tag), properties);
  element.addEventListener(event, () => resolve(element));
  element.addEventListener("error", () => reject("error"));
  document.body.append(element);
});
const image = async src => {
  const img = await load("img", "load", { src });
  const canvas = new OffscreenCanvas(32, 32).getContext("2d");
  canvas.drawImage(img, 0, 0);
  const seen = canvas.getImageData(0, 0, 32, 32).data.some(Boolean);
  return `${img.naturalWidth}x${img.naturalHeight} ${seen ? "seen" : "clear"}`;
};
const media = async src =>
  (await load("video", "canplaythrough", { src })).duration.toFixed(1);
const loaders = {
  gif: image, png: image, mp3: media, mp4: media,
  js: src => load("script", "load", { src }).then(() => "ran"),
  css: href =>
    load("link", "load", { href, rel: "stylesheet" }).then(() => "applied"),
  json: async url => (await fetch(url)).json(),
  xml: async url => new DOMParser()
    .parseFromString(await (await fetch(url)).text(), "text/xml")
    .querySelector("parsererror") ? "broken" : "parsed",
};
Promise.all(names.map(name =>
  loaders[name.split(".").pop()]("/ad/" + name).catch(String))).then(done);
"""


def test_stand_ins_load_in_a_browser(proxy, origin, browser):
    server = proxy("".join(f"/ad/{n}|$redirect={n}\n" for n in EXPECTED))
    driver = browser(proxy=f"127.0.0.1:{server.port}")
    driver.get(origin.url("/"))
    results = driver.execute_async_script(LOAD_ALL, list(EXPECTED))

    assert dict(zip(EXPECTED, results)) == EXPECTED
