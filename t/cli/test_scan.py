"""ngx-adblock scan, and keyword lists in ngx-adblock check."""

import gzip

import pytest

SIGHTS = "北京天安门\t1\n北京故宫\t2\n南京夫子庙\t3\n南京鸡鸣寺\t4\n"


@pytest.fixture
def words(tmp_path):
    def write(text):
        path = tmp_path / "words.txt"
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return path

    return write


@pytest.mark.parametrize(
    "keywords, text, expected",
    [
        (SIGHTS, "我在北京天安门前", "1\t1\n"),
        (SIGHTS, "北京天安\n门", ""),
        ("aa\t1\naaa\t2\na\t3", "aaAA", "1\t3\n2\t2\n3\t4\n"),
        ("a\tx\nb\t10\nc\t9\nd\t9", "abcd", "9\t2\n10\t1\nx\t1\n"),
        ("ab\t1\nAB\t1\nab\t2", "ab", "1\t1\n2\t1\n"),
        ("\ufeff# mine\r\n\r\nЁж\r\n#tag\r\n", "ёЖ #TAG", "3\t1\n4\t1\n"),
        ("a\t2\nb\nc", "abbccc", "2\t1\n3\t3\nb\t2\n"),
        ("cafe\u0301", "CAF\u00c9 cafe\u0301 cafe", "1\t2\n"),
    ],
    ids="sights lines overlaps order repeats numbered clash accent".split(),
)
def test_hits_are_counted_by_id(cli, words, keywords, text, expected):
    done = cli("scan", "-k", words(keywords), input=text)
    assert (done.stdout, done.stderr) == (expected, "")


def test_files_add_up_but_do_not_run_together(cli, words, tmp_path):
    packed = tmp_path / "text.gz"
    packed.write_bytes(gzip.compress(b"b ab a"))
    done = cli("scan", "-k", words("ab"), packed, "-", input="b ab")
    assert done.rows == [["1", "2"]]


def test_bad_lines_and_other_charsets_are_named(cli, words):
    keywords = words(f"{'a' * 1024}\n{'a' * 1025}\n北京")
    done = cli("scan", "-k", keywords, input=b"a" * 1025 + "北京".encode("gbk"))
    assert done.rows == [["1", "2"]]
    assert "words.txt:2: skipped" in done.stderr
    assert "4 bytes are not UTF-8" in done.stderr


def test_a_list_without_keywords_is_an_error(cli, words):
    done = cli("scan", "-k", words(SIGHTS.encode("gbk")), status=1)
    assert "save the list as UTF-8" in done.stderr
    assert "words.txt: no keywords" in done.stderr
    assert "-k" in cli("scan", status=2).stderr


def test_check_reports_the_id_and_heeds_exceptions(cli, words, tmp_path):
    rules = tmp_path / "rules.txt"
    rules.write_text("@@||library.test^\n")
    keywords = words(SIGHTS)
    done = cli(
        *("check", "-l", rules, "-k", keywords),
        "http://site.test/?q=%E5%8C%97%E4%BA%AC%E6%95%85%E5%AE%AB",
        "http://site.test/?w=%B1%B1%BE%A9%B9%CA%B9%AC",
        "http://library.test/北京故宫",
        "http://site.test/北京",
    )
    blocked = ["block", "北京故宫 (id 2)", f"{keywords}:2"]
    assert done.rows[:2] == [blocked, blocked]
    assert done.rows[2][:2] == ["allow", "@@||library.test^"]
    assert done.rows[3][0] == "allow"
