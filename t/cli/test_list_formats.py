"""Lists as people save them, the files that they include, and their limits."""

import gzip
import os

import pytest

FORMATS = {
    "adblock": "||ads.test^$third-party\n/spot.js$script\n@@||ok.ads.test^\n",
    "hosts": "127.0.0.1 localhost\n0.0.0.0 px.ads.test\n0.0.0.0 spot.test\n",
    "domains": "px.ads.test\nspot.test\n",
    "wildcards": "*.px.test\npx.*.test\nspot.*\n",
}

REQUESTS = "".join(
    f"http://{url}\thttp://site.example/\tscript\n"
    for url in ("px.ads.test/", "spot.test/spot.js", "ok.ads.test/", "a.host/")
)

SAVED = {
    "clean": str.encode,
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "joined": lambda text: text.replace("\n", "\n\ufeff").encode(),
    "banner": lambda text: f"[Adblock Plus 2.0]\n# Ads\n{text}".encode(),
    "heading": lambda text: f"Host\n{text}".encode(),
    "blanks": lambda text: text.replace("\n", " \t\xa0\n\n  ").encode(),
    "upper": lambda text: text.upper().encode(),
    "unended": lambda text: text.rstrip().encode(),
    "latin-1": lambda text: f"! Köln\n{text}".encode("latin-1"),
    "gzip": lambda text: gzip.compress(text.encode()),
}


@pytest.mark.parametrize("syntax", FORMATS)
def test_verdicts_do_not_depend_on_how_a_list_is_saved(cli, tmp_path, syntax):
    for name, save in SAVED.items():
        path = tmp_path / name
        path.write_bytes(save(FORMATS[syntax]))
        rows = cli("check", "-l", path, input=REQUESTS).rows

        assert [r[0] for r in rows] == [
            "block",
            "block",
            "allow",
            "allow",
        ], name
        assert cli("lint", path).rows == [], name


@pytest.mark.parametrize(
    "content, word",
    [
        ("ads.test\n".encode("utf-16"), "UTF-16"),
        ("ads.test\n".encode("utf-16-le"), "UTF-16"),
        ("ads.test\n".encode("utf-16-be"), "UTF-16"),
        (b"\n\n <!DOCTYPE html>\n<p>ads.test", "HTML"),
        (gzip.compress(b"<HTML><body>404", mtime=0), "HTML"),
        (b'{"message": "Not Found"}', "JSON"),
        (b"{\\rtf1\\ansi ads.test}", "RTF"),
        (b"\x7fELF\2\1\1\0\0\0\0", "binary"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_list_is_refused_by_name(cli, tmp_path, content, word):
    (tmp_path / "saved").write_bytes(content)
    done = cli(
        "check", "-l", "saved", "http://a.test/", cwd=tmp_path, status=1
    )

    assert word in done.stderr and "saved" in done.stderr


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def test_included_rules_name_their_own_file_and_line(cli, tmp_path):
    write(
        tmp_path,
        {
            "list": "!#include sub/one\n"
            "!#if false\n!#include no\n!#endif\nc.test",
            "sub/one": "!#include two\na.test\n",
            "sub/two": "\n\nb.test\n",
        },
    )
    urls = [f"http://{name}.test/" for name in "abc"]
    rows = cli("check", "-l", "list", *urls, cwd=tmp_path).rows

    assert [row[2] for row in rows] == ["sub/one:2", "sub/two:3", "list:5"]
    assert cli("lint", "list", cwd=tmp_path).rows == []


@pytest.mark.parametrize(
    "target, reason",
    [
        ("../lists2/private", "own folder"),
        ("{root}/lists2/private", "own folder"),
        ("link", "own folder"),
        ("door/private", "own folder"),
        ("http://127.0.0.1/list", "own folder"),
        ("pipe", "regular file"),
        ("./list", "itself"),
        ("loop", "already included"),
        ("missing", "No such file"),
        ("-", "No such file"),
        ("", "file name"),
    ],
)
def test_a_bad_include_is_one_note(cli, tmp_path, target, reason):
    lists = tmp_path / "lists"
    write(
        tmp_path,
        {
            "lists/list": f"!#include {target.format(root=tmp_path)}\n",
            "lists/loop": "!#include ./loop\n",
            "lists2/private": "a secret line\n",
        },
    )
    (lists / "link").symlink_to("../lists2/private")
    (lists / "door").symlink_to("../lists2")
    os.mkfifo(lists / "pipe")

    [row] = cli("lint", "list", cwd=lists, input="a secret line\n").rows

    assert reason in row[1] and row[2].startswith("!#include")


def test_includes_are_limited_in_depth_and_number(cli, tmp_path):
    write(tmp_path, {f"d{n}": f"!#include d{n + 1}\n" for n in range(10)})
    write(tmp_path, {f"w{n}": "" for n in range(257)})
    write(tmp_path, {"wide": "".join(f"!#include w{n}\n" for n in range(257))})

    deep, wide = cli("lint", "d0", "wide", cwd=tmp_path).rows

    assert deep[:2] == ["d8:1", "includes nest more than 8 deep"]
    assert wide[:2] == ["wide:257", "a list can include at most 256 files"]


@pytest.mark.slow
def test_a_list_may_unpack_to_256_mb_and_no_more(cli, tmp_path):
    megabyte = gzip.compress(b"!" * ((1 << 20) - 1) + b"\n")
    (tmp_path / "full").write_bytes(megabyte * 256)
    (tmp_path / "over").write_bytes(megabyte * 256 + gzip.compress(b"!"))

    assert cli("lint", tmp_path / "full").rows == []
    assert "over" in cli("lint", tmp_path / "over", status=1).stderr


@pytest.mark.slow
def test_a_list_may_have_five_million_rules_and_no_more(cli, tmp_path):
    path = tmp_path / "list"
    path.write_text("".join(f"h{n}.test\n" for n in range(5_000_000)))
    url = "http://h4999999.test/"

    assert cli("check", "-l", path, url).rows[0][0] == "block"

    with path.open("a") as file:
        file.write("last.test\n")

    assert "5000000 rules" in cli("check", "-l", path, url, status=1).stderr


def test_every_list_of_the_corpus_loads_with_no_invalid_rule(cli, corpus):
    paths = sorted((corpus / "lists").glob("*.txt"))
    assert paths

    for path in paths:
        summary = cli("lint", "--quiet", path).stderr

        assert int(summary.split()[0]) > 1000, path
        assert "invalid" not in summary, path
