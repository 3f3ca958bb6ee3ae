import gzip

import pytest

from pnlm.common.errors import PnlmError
from pnlm.data import ReadOptions, open_source, read_data

RUSSIAN = "Очень вкусный суп"


def as_csv(texts):
    return "text,label\n" + "".join(f'"{text}",{"ab"[row % 2]}\n' for row, text in enumerate(texts))


def plain_texts(count):
    return [f"The soup on visit {n} was warm and the staff were kind" for n in range(count)]


def read(path, charset=None):
    """The texts, and what was said about reading them."""
    tables = open_source(path, ReadOptions(charset))
    return list(read_data(tables).texts), " ".join(tables.notes)


@pytest.mark.parametrize(
    ("charset", "texts"),
    [
        ("cp1252", ["Größe und Würze stimmen", "Schön, aber teuer: 9 €"]),
        ("mac_roman", ["The crème brûlée wasn’t bad", "A café – no more"]),
        ("cp1250", ["Zupa była pyszna, dziękuję", "Obsługa źle się zachowała"]),
        ("cp1250", ["Jídlo bylo výborné, děkuji", "Příliš drahé a špatně uvařené"]),
        ("cp1254", ["Yemekler çok lezzetli değildi", "Garsonlar kibar ve hızlı, teşekkürler"]),
        ("cp1251", ["Очень вкусный суп и хорошее обслуживание", "Больше никогда сюда не придём"]),
        ("cp932", ["とても美味しい料理でした。また来たいです。", "店員の態度が悪くて残念でした。"]),
        ("gb18030", ["这家餐厅的菜很好吃，我们下次还会再来。", "服务态度太差了，等了一个小时。"]),
        ("utf-16-le", ["No mark at the start", "Очень вкусно"]),
        ("utf-16-be", ["No mark at the start", "Очень вкусно"]),
        ("utf-32", ["A wide one 🙂", "Another"]),
    ],
)
def test_the_charset_is_guessed(save, charset, texts):
    found, notes = read(save("a.csv", as_csv(texts * 4), charset))
    assert found == texts * 4
    assert ("--charset" in notes) != charset.startswith("utf")


@pytest.mark.parametrize("rows", [3, 8000])
@pytest.mark.parametrize("last", ["A nice café", "It wasn’t “fresh”", "Soup for £5", "So naïve – and dear"])
def test_a_windows_file_with_few_accents(save, rows, last):
    texts = [*plain_texts(rows), last]
    found, notes = read(save("a.csv", as_csv(texts), "cp1252"))
    assert found == texts
    assert "read as Windows-1252" in notes


@pytest.mark.parametrize("charset", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("last", ["A nice café", RUSSIAN, "Good 🙂", "C++ +AB- ~{ab~}"])
def test_a_large_unicode_file_whose_first_accent_comes_late(save, charset, last):
    texts = [*plain_texts(8000), last]
    assert read(save("a.csv", as_csv(texts), charset)) == (texts, "")


def test_a_file_that_mixes_charsets_shows_a_garbled_word_and_then_the_line(save):
    path = save("a.csv", as_csv([*plain_texts(20), "A nice café"]).encode() + "Très bien,a\n".encode("cp1252"))
    assert "(see 'cafÃ©'), name its charset with --charset" in read(path)[1]
    with pytest.raises(PnlmError, match=r"a\.csv can't be read as utf-8: line 23 .*--charset"):
        read(path, "utf-8")


def test_a_named_charset_overrules_the_guess_in_archives_and_folders_too(save):
    content = as_csv([RUSSIAN, "Fine"]).encode("cp866")
    assert "--charset" in read(save("a.csv", content))[1]
    for path in (save("a.csv", content), save("a.gz", gzip.compress(content)), save("set/train.csv", content).parent):
        assert read(path, "cp866") == ([RUSSIAN, "Fine"], "")


def test_a_named_charset_that_garbles_utf8_is_obeyed_with_a_warning(save):
    path = save("a.csv", as_csv(["A nice café", "Fine"]), "utf-8-sig")
    assert read(path, "UTF8") == (["A nice café", "Fine"], "")
    texts, notes = read(save("a.csv", as_csv(["A nice café", "Fine"])), "windows-1252")
    assert texts[0] == "A nice cafÃ©" and "it looks like utf-8" in notes


@pytest.mark.parametrize("header", ["BMI", "ID3", "MZ", "OTTO"])
def test_text_that_starts_like_a_binary_format_is_read(save, header):
    assert read(save("a.csv", f"{header},text,label\n21,A nice café,a\n")) == (["A nice café"], "")


@pytest.mark.parametrize("charset", ["klingon", "hex", "undefined"])
def test_an_unknown_charset(charset):
    with pytest.raises(PnlmError, match=f"no charset '{charset}'. Name one such as utf-8"):
        ReadOptions(charset)


def test_ascii_with_an_escape_character_gets_no_warning(tmp_path):
    texts = ["The log shows \x1b[31m in red", *plain_texts(50)]
    (tmp_path / "a.csv").write_text(as_csv(texts))
    assert read(tmp_path / "a.csv") == (texts, "")
