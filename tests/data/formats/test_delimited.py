import csv
import gzip
import io
import random
import unicodedata
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jeffreys.data import raw
from jeffreys.data.column_settings import ColumnSettings
from jeffreys.data.formats import splitting, text_grid
from jeffreys.data.frames import Frame
from jeffreys.data.reading import load
from jeffreys.errors import InputError

TEXT = (Path(__file__).parents[3] / "examples/toothgrowth.csv").read_text()
CLEAN = pd.read_csv(io.StringIO(TEXT))
HEADER, BODY = TEXT.split("\n", 1)
GERMAN = TEXT.replace(",", ";").replace(".", ",")

SAVED = {
    "plain": (TEXT, ""),
    "german": (GERMAN.replace("\n", ";Größe geschätzt\r\n").encode("cp1252"), "cp1252"),
    "three decimals": ("sep=;\n" + CLEAN.to_csv(sep=";", decimal=",", float_format="%.3f"), ""),
    "quoted commas": (CLEAN.to_csv(decimal=",", index=False), ""),
    "byte order mark": (TEXT.encode("utf-8-sig"), ""),
    "utf-16": (TEXT.replace(",", "\t").encode("utf-16"), ""),
    "old mac": (TEXT.replace("\n", "\r"), ""),
    "bars": (TEXT.replace(",", "|"), ""),
    "aligned": (CLEAN.to_string(index=False), ""),
    "write.table": (
        "len supp dose\n" + CLEAN.set_axis(range(1, 61)).to_csv(sep=" ", header=0),
        "row names",
    ),
    "code fence": (f"```csv\n{TEXT}```\n", ""),
    "ragged": (TEXT.replace("dose", "dose,remark"), "rows 2, 3, 4, 5, 6, ..."),
    "gzip": (gzip.compress(TEXT.encode()), ""),
    "padded": (TEXT.replace(",", " , ").replace("VC", "VC\xa0", 1), "padding"),
    "padded quotes": (CLEAN.to_csv(quoting=csv.QUOTE_ALL).replace(",", " , "), ""),
    "title": ("Teeth, of guinea pigs\n\n" + TEXT, "Skipped row 1"),
    "wide title": ("Study,Teeth,Guinea pigs\n\n" + TEXT, "Skipped row 1"),
    "german title": ("Zähne, 1947\nCrampton, Bliss\n" + GERMAN, "Skipped rows 1 to 2"),
    "comments": ("# a, b, c\n" + TEXT, "Skipped row 1"),
    "groups above": ("Outcome,Design,Design\n" + TEXT, "Skipped row 1"),
    "qualtrics": (f'{HEADER}\nHow long?,Which?,Dose\n"{{""ImportId"":1}}",a,b\n{BODY}', "2 to 3"),
    "units": (f"{HEADER}\n[µm],,[mg]\n{BODY}", "Skipped row 2"),
    "empty": (",,,,\n" + "".join(f",{r},\n,,,,\n" for r in TEXT.split()), "Empty rows"),
    "total": (TEXT + "1128.8,Total,70\n18.8,Mean,1.17\n", "rows 62 to 63"),
    "statistics": (TEXT + "18.81,Mean,1.2\n7.65,SD,0.63\n", "rows 62 to 63"),
    "details": ("Subject,12\nAge,34\n\n" + TEXT, "Skipped rows 1 to 2"),
    "variable labels": (f"{HEADER}\nLänge,Präparat,Dosis\n{BODY}", "pass skip=0"),
    "unnamed notes": (
        f"{HEADER},\n"
        + BODY.replace("\n", ",\n", 25).replace("OJ,1\n", "OJ,1,a\n").replace("2\n", "2,b\n"),
        "",
    ),
    "long cell": (CLEAN.assign(log=["[1,2]," * 30_000, *"a" * 59]).to_csv(index=False), ""),
    "answers of several lines": (CLEAN.assign(why='a\nb; "c"\nd\n').to_csv(index=False), ""),
    "R's escaped quotes": (
        CLEAN.assign(why='a "b"').to_csv(
            sep="\t", index=False, quoting=csv.QUOTE_NONNUMERIC, doublequote=False, escapechar="\\"
        ),
        "",
    ),
    "R's sorted row names": (
        '"len","supp","dose"\n'
        + CLEAN.set_axis([str(k * 7 % 61) for k in range(60)]).to_csv(
            header=0, quoting=csv.QUOTE_NONNUMERIC
        ),
        "row names",
    ),
    "utf-16 without a mark": (TEXT.encode("utf-16-be"), ""),
    "end-of-file mark": (TEXT + "\x1a", "Empty rows"),
    "footnote": (TEXT + "\nSource: Crampton\n", "row 63"),
}


def as_if_long(monkeypatch):
    monkeypatch.setattr(raw, "LONG", 2)
    monkeypatch.setattr(splitting, "_BLOCK_BYTES", 90)
    monkeypatch.setattr(splitting, "_FEWEST_ROWS", 0)


@pytest.mark.parametrize("way", SAVED)
def test_text_as_people_save_it_gives_the_clean_table(parse, said, assert_teeth, way):
    content, notice = SAVED[way]
    frame = parse(content)
    assert_teeth(frame)
    assert notice in said(frame) and bool(notice) == bool(said(frame))


@pytest.mark.parametrize("way", SAVED)
def test_the_size_of_a_file_does_not_change_its_reading(parse, said, way, monkeypatch):
    expected = parse(SAVED[way][0])
    as_if_long(monkeypatch)
    pd.testing.assert_frame_equal(found := parse(SAVED[way][0]), expected)
    assert said(found) == said(expected)


@pytest.mark.parametrize(
    ("content", "options", "values"),
    [
        ('x,g\n"1,234",a\n987,b\n', {"decimal": "."}, [1234, 987]),
        ('x,g\n"1,234",a\n987,b\n', {"decimal": ","}, [1.234, 987]),
        ('x,y\n"1,234",0.5\n987,1\n', {}, [1234, 987]),
        ("x;y\n1.234;0,5\n987;1\n", {}, [1234, 987]),
        ('x,picked\n1.234,"1,3"\n987,"2,4"\n', {}, [1.234, 987]),
        ("x\tg\n1.234\ta\n2.345\tb\n", {}, [1.234, 2.345]),
        ("x;g\n1.234,5;a\n−1\u202f000;b\n", {}, [1234.5, -1000]),
        ("arm,x\n" + "control,−339.17\n" * 9, {}, [-339.17] * 9),
        ("x\n4,2\n5\nNA\n", {}, [4.2, 5, None]),
        ("x,g\n1,a\nn/a,b\n.,a\n,b\n", {}, [1, None, None, None]),
        ("x,g\n9999.0,a\ndead,b\n2,a\n", {"missing": [9999, "dead"]}, [None, None, 2]),
        ("x,g\ngood,1\npoor,2\naverage,7\n", {}, ["good", "poor", "average"]),
        ("x,g\nvc,1\nVC,2\nVC,3\nOJ,4\n", {}, ["VC", "VC", "VC", "OJ"]),
        ('"cost, net",x\n1,NA\n2,"Europe, West"\n', {}, ["NA", "Europe, West"]),
        ("x,y\nNone,1\nNA,2\n", {}, ["None", "NA"]),
        ('"x","y"\n"a",1\nNA,2\n', {}, ["a", None]),
        ("x,y\n9007199254740993,1\n9007199254740992,2\n", {}, [str(2**53 + 1), str(2**53)]),
        ("x,g\nvc,1\nVC,2\nVC,3\n", {}, ["vc", "VC", "VC"]),
        ("x,g\nvc,1\nVC,2\nVC,3\n", {"case": "merge"}, ["VC", "VC", "VC"]),
        ('"x" "y"\n"1" "a b" "c"\n"2" "d" "c"\n', {}, ["a b", "d"]),
        ("x,,z\n1,a,3\n2,a,4\n", {}, [1, 2]),
        ("X,y\n1,2\n", {"columns": "x"}, [1]),
        ("a,b\nx,y\n1,2\n", {"skip": 1}, [1]),
        ("a,b\nx,y\n1,2\n", {"columns": ["x", "y"]}, [1]),
        ('x,y\n1,5" disk\n2,a\n', {}, [1, 2]),
        ('x¦y\n"a¦b"¦1\n', {"separator": "¦"}, ["a¦b"]),
        ("x,2019,2020\na,1,2\nb,4,3\n", {}, ["a", "b"]),
        ("x,y\ngood,1\npoor,3\naverage,2\n", {}, ["good", "poor", "average"]),
        ("x,y\na,1\nb,2\na,1\n\nb,\n", {}, ["a", "b", "a", "b"]),
        ("x,y\nAnn,dead\nBob,1\nCy,2\n", {}, ["Ann", "Bob", "Cy"]),
        ("x,y,z\na,b,c\n1,2,3\n4,5,6\n", {"skip": 0}, ["a", "1", "4"]),
        ("x\nмир\n".encode("cp1251"), {"encoding": "cp1251"}, ["мир"]),
    ],
)
def test_cells_are_read_as_they_were_meant(parse, as_lists, content, options, values):
    assert as_lists(parse(content, **options))["x"] == values


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ('x,g\n987,a\n"1,234",b\n', {}, r"'x' holds '1,234' in row 3.*decimal="),
        ("x;g\n1.234;a\n2.345;b\n", {}, "decimal="),
        ("x\tg\n1.234\ta\n987\tb\n", {}, "decimal="),
        ("Title\n\nx,g\n1,a\n2,a\ndead,b\n", {"numbers": "x"}, "row 6 holds 'dead'.*missing="),
        ("x;g\n1,5;a\n2,5;a\n3.5;b\n", {"numbers": "x"}, "row 4 holds '3.5'.*decimal="),
        ("x,g\n1,a\n10²,a\n", {"numbers": "x"}, "10²"),
        ("x,g\n1,a\n-Inf,a\n", {"numbers": "x"}, "infinite in row 3"),
        ("x,g\n1,a\n2,b\n3,b\n4,2,b\n5,a\n", {}, "Row 5 has 3 cells"),
        ('x,g\n1,a\n2,"b\n3,a\n', {}, "Row 3 cannot be read"),
        ("x  y  z\n1  2  3\n4     6\n7  8  9\n1  2  3\n", {}, "Row 3 has fewer cells"),
        ("g,h\nred,a\nred,b\n", {"columns": ["red", "a"]}, "no column 'red'"),
        (BODY, {}, "row 1 looks like data.*skip=0"),
        ("Ann,4.2\nBob,5.1\nCy,3\n", {}, "row 1 looks like data"),
        ("Ann,4,7\nBob,5,1\nCy,3,9\n", {}, "row 1 looks like data"),
        ("Ann,1987\nBob,1990\nCy,2001\n", {}, "row 1 looks like data"),
        ("red,a\nred,b\nblue,a\n", {}, "row 1 looks like data"),
        ("a,1\nb,2\nc,dead\nd,4\ne,5\n", {}, "row 1 looks like data"),
        ("x,x\n1,2\n", {"columns": "x"}, "2 columns are named"),
        (TEXT, {"columns": "lenn"}, "Did you mean 'len'"),
        (HEADER, {}, "no rows of data"),
        ("", {}, "empty"),
        (TEXT, {"sheet": "a"}, "does not apply"),
        (TEXT, {"encoding": "nope"}, "nope"),
        (TEXT, {"separator": ";;"}, "one character"),
        (b"PK\x03\x04 broken", {}, "zip"),
        (b"$FL2 broken", {}, "SPSS"),
        (b"PAR1\x15 broken", {}, "Parquet"),
        (b"\x1f\x8b broken", {}, "gzip"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_doubt_and_damage_are_named(parse, content, options, message):
    with pytest.raises(InputError, match=message):
        parse(content, **options)


@pytest.mark.parametrize(
    "text",
    [
        "id,a,b,c\nP1,absent,sick,late\nP2,1,2,3\nP3,4,5,6\nP4,1,2,2\n",
        "id,a,b,c\nAnn,<0.1,<0.5,<2\nBob,1,2,3\nCy,4,5,6\nDee,1,2,2\n",
        "id,x,x\nP1,dead,gone\nP2,1,2\nP3,4,5\nP4,1,2\n",
        "id,x,\nP1,dead,note\nP2,1,\nP3,4,\nP4,1,\nP5,2,\n",
        ",g,h\nAnn,other,maybe\nBob,a,x\nCy,b,y\nDee,a,x\nEd,b,y\n",
        "Q,Q,R\nnever,maybe,no\na,x,k\nb,y,l\na,x,k\nb,y,l\n",
        "name,x\r\r\nAnn,dead\r\r\nBob,1\r\r\nCy,2\r\r\nDee,3\r\r\n",
        "g,x\n(none),\na,1\nb,2\n(none),3\n",
        "g,x,answer\na,1,y\nb,2,y\nTotal,3,\nc,9,n\n",
        "country,2021\nChad,1.5\nPeru,4.1\n",
        "2021,2020\n1.5,2.5\n4.1,5.2\n",
        "mouse,0.5,1,2\nM1,1.5,2.5,3\nM2,4.1,5.2,3\n",
        "g,1,0\na,10,20\nb,30,12\n",
    ],
)
def test_every_row_under_the_first_is_kept(parse, text):
    assert len(parse(text)) == len(text.split()) - 1


def test_a_total_is_found_below_a_name_like_a_statistic(parse):
    assert parse("name,x\nAnn,1\nBob,2\nMax,4\nTotal,7\n")["x"].tolist() == [1, 2, 4]


def test_surveymonkey_has_two_header_rows(parse, as_lists):
    frame = parse("Respondent ID,Sex\n,Response\n11,m\n12,f\n")
    assert as_lists(frame) == {"Respondent ID": [11, 12], "Sex": ["m", "f"]}


def test_rows_between_stray_quotes_are_pointed_out(parse, said):
    assert "row 3 runs over" in said(parse('g\tx\na\t0\n"so\t1\nb\t2\ndisk 5"\t3\nb\t4\n'))


def test_the_row_of_an_unclosed_quote_counts_a_cell_of_several_lines_once(parse):
    with pytest.raises(InputError, match="Row 4 cannot be read"):
        parse('x,g\n1,"a\nb, c\n"\n2,"d,"\n3,"e\n4,f\n')


def test_a_long_file_has_the_same_checks(parse, said, monkeypatch):
    as_if_long(monkeypatch)
    start = "x;g\n" + "".join(f"{k};a\n" for k in range(300))
    with pytest.raises(InputError, match="row 302 holds 'dead'"):
        parse(start + "dead;b\n", numbers="x")
    with pytest.raises(InputError, match="in row 302"):
        parse(start + "1.234;b\n")
    with pytest.raises(InputError, match="Row 302"):
        parse(start + '2;"b\n3;a\n4;a\n')
    assert "missing" in said(parse(start + "NA;b\n"))


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1252", ["Größe", "männlich", "weiblich"]),
        ("cp1252", ["año", "niño", "España"]),
        ("cp1252", ["élève", "première", "naïve"]),
        ("cp1252", ["Maß", "µg", "°C"]),
        ("cp1250", ["płeć", "mężczyzna", "kobieta"]),
        ("cp1250", ["věk", "muž", "žena"]),
        ("gb18030", ["组别", "对照", "实验"]),
        ("cp1251", ["группа", "контроль", "опыт"]),
        ("gb18030", ["组别", "对照组", "实验组"]),
    ],
)
def test_a_code_page_is_found_and_named(parse, said, encoding, words):
    name, first, second = words
    frame = parse(f"x;{name}\n1;{first}\n2;{second}\n".encode(encoding))
    assert frame[name].tolist() == [first, second]
    assert f"{encoding}, which gives {name!r}" in said(frame)


def test_a_letter_far_down_decides_the_encoding(parse):
    frame = parse(("x,g\n" + f"1,{'a' * 300}\n" * 1000 + "2,Käfig gewechselt\n").encode("cp1252"))
    assert frame["g"].iloc[-1] == "Käfig gewechselt"


@pytest.mark.parametrize(
    "cell",
    [
        "0x1F",
        "12345678901234567890123",
        "1e400",
        "1_0",
        "1,000.5",
        "1e",
        "NA",
        "",
        " 7",
        "99",
        "1.",
        "-.5",
    ],
)
def test_an_odd_cell_is_read_alike_in_a_long_column(parse, said, cell, monkeypatch):
    text = "x\tg\n" + "".join(f"{k}.5\ta\n" for k in range(300)) + f"{cell}\tb\n"
    expected = parse(text, missing=99)
    as_if_long(monkeypatch)
    pd.testing.assert_frame_equal(found := parse(text, missing=99), expected)
    assert said(found) == said(expected)


def random_column(rng, rows):
    kind = rng.choice(["measure", "count", "group", "text"])
    if kind == "measure":
        cells = [round(rng.gauss(0, 50), rng.choice([1, 2, 14])) + 0.25 for _ in range(rows)]
    elif kind == "count":
        cells = [rng.randrange(100) for _ in range(rows)]
    elif kind == "group":
        cells = [rng.choice(["drug", "placebo", "Käfig"]) for _ in range(rows)]
    else:
        pieces = ["so", " so", ",", ";", "\t", '"', "\n", "\\", "|", "é", "7"]
        cells = ["w" + "".join(rng.choices(pieces, k=4)) + f"w{k}" for k in range(rows)]
    gaps = rng.choice([0, 0, 0.1, 0.6])
    return [None if rng.random() < gaps else cell for cell in cells]


def write_randomly(rng, table):
    separator = rng.choice(",;\t|")
    mark = rng.choice(".,")
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    writer = csv.writer(
        text := io.StringIO(),
        delimiter=separator,
        quoting=quoting,
        lineterminator=rng.choice(["\n", "\r\n"]),
    )
    writer.writerows(rng.choice([[], [], [["A title"]], [["A title"], []]]))
    writer.writerow(table)
    for row in zip(*table.values(), strict=True):
        writer.writerow(str(c).replace(".", mark) if isinstance(c, float) else c for c in row)
    return text.getvalue().encode(rng.choice(["utf-8", "utf-8-sig", "utf-16"]))


def random_table(rng):
    rows = rng.choice([3, 8, 40])
    table = {"id": [rng.choice([k, k + 0.5]) for k in range(rows)]}
    return table | {f"v{k}": random_column(rng, rows) for k in range(rng.randint(1, 4))}


@pytest.mark.parametrize("long", [True, False])
def test_random_tables_in_random_dialects_come_back(parse, as_lists, long, monkeypatch):
    if long:
        as_if_long(monkeypatch)
    for seed in range(80):
        table = random_table(rng := random.Random(seed))
        assert as_lists(parse(write_randomly(rng, table))) == table, seed


def test_no_row_is_lost_to_columns_without_names(parse):
    for seed in range(100):
        table = random_table(rng := random.Random(seed))
        rows = len(table["id"])
        table = {"g": rng.choices("ab", k=rows)} | table
        header = [name if k < 2 or rng.random() < 0.4 else "" for k, name in enumerate(table)]
        text = pd.DataFrame(table).set_axis(header, axis=1).to_csv(index=False)
        assert parse(text)["id"].tolist() == table["id"], seed


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.text('ab1,,;\t\n\n". -\\#') | st.binary(),
    st.sampled_from([None, None, 0, 2]),
    st.sampled_from([None, None, " ", "a"]),
)
def test_any_content_gives_a_frame_or_an_input_error(parse, content, skip, separator):
    try:
        assert parse(content, skip=skip, separator=separator).columns.is_unique
    except InputError as error:
        assert error.describe("de")


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.text(st.characters(min_codepoint=0xC0, categories=["Lu", "Ll", "Sm", "So"]), min_size=1))
def test_any_label_in_utf_8_comes_back(parse, label):
    assert parse(f"g,x\n{label},1\n")["g"].tolist() == [unicodedata.normalize("NFC", label)]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.lists(st.floats(-1e12, 1e12), min_size=1, max_size=9),
    st.sampled_from([(",", "."), (";", ","), ("\t", ","), ("\t", "."), (",", ",")]),
)
def test_numbers_come_back_to_the_last_digit(parse, values, style):
    frame = pd.DataFrame({"x": [0.5, *values], "g": "a"})
    text = frame.to_csv(sep=style[0], decimal=style[1], index=False)
    assert parse(text)["x"].tolist() == frame["x"].tolist()


def test_an_empty_row_below_a_header_of_labels_loses_no_row(parse):
    frame = parse(b"arm,outcome\n\nsham,died\n" + b"drug,well\nplacebo,ill\n" * 5)
    assert (list(frame), len(frame)) == (["arm", "outcome"], 11)


@pytest.mark.parametrize("labels", [3, 40])
def test_later_blocks_may_bring_new_labels(parse, monkeypatch, labels):
    as_if_long(monkeypatch)
    groups = [f"g{k * labels // 120}" for k in range(120)]
    frame = parse("x;g\n" + "".join(f"{k},5;{group}\n" for k, group in enumerate(groups)))
    assert frame["g"].tolist() == groups
    assert frame["x"].tolist() == [k + 0.5 for k in range(120)]


ODD_LABELS = [
    "", "NA", "none", "99.0", "1e400", " id7", "id7 ", "id7\xa0", "ID7", "café", "cafe\u0301s",
    "Жук", "a, b", 'a 5" disk', "two\r\nlines", "\x1fa", "\u2003",
]  # fmt: skip


@pytest.mark.parametrize("missing", [(), ["none", 99]])
@pytest.mark.parametrize("cell", ODD_LABELS)
def test_an_odd_cell_is_read_alike_among_many_labels(parse, said, cell, missing, monkeypatch):
    labels = [f"id{k}" for k in range(300)]
    labels[101] = cell
    text = pd.DataFrame({"x": 1.5, "g": labels}).to_csv(index=False, lineterminator="\r\n")
    expected = parse(text, missing=missing)
    as_if_long(monkeypatch)
    pd.testing.assert_frame_equal(found := parse(text, missing=missing), expected)
    assert said(found) == said(expected)
    assert found.attrs["jeffreys.look_alikes"] == ["g"], "The short cut was not taken."


def test_look_alikes_among_many_labels_are_refused_once_they_name_groups(parse, monkeypatch):
    as_if_long(monkeypatch)
    text = "x,g\n" + "".join(f"{k % 7},s{k % 30}\n" for k in range(90))
    assert len(Frame(parse(text), ["g"]).factor("g").levels) == 30
    with pytest.raises(InputError, match="'S3', 's3'"):
        Frame(parse(text + "1,S3\n"), ["g"]).factor("g")
    for case, count in {"merge": 30, "keep": 31}.items():
        assert len(Frame(parse(text + "1,S3\n", case=case), ["g"]).factor("g").levels) == count


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.lists(st.sampled_from(["a", "1", ",", ",", "\n", "\r\n", '"', '""', " ", "\\", '"b,\nc"']))
)
def test_blocks_do_not_change_the_cells(pieces):
    def rows():
        try:
            grid = text_grid.TextGrid("".join(pieces).encode(), ",")
        except InputError as error:
            return str(error)
        rows = list(map(grid.row, range(len(grid.widths))))
        return rows, grid.empty_rows(), grid.row_with_swallowed_rows()

    whole = rows()
    with pytest.MonkeyPatch.context() as patch:
        as_if_long(patch)
        patch.setattr(splitting, "_BLOCK_BYTES", 1)
        assert rows() == whole


def test_a_long_file_of_every_kind_of_column_equals_what_was_written(parse, as_lists):
    rng, rows = random.Random(1), 60_000
    table = {
        "id": [f"case {k}" for k in range(rows)],
        "x": [None if k % 9 == 5 else rng.gauss(0, 1) for k in range(rows)],
        "rating": [rng.randint(1, 7) for _ in range(rows)],
        "remark": rng.choices(["so, so", 'a "b"', "two\nlines", "Käfig"], k=rows),
    }
    writer = csv.writer(text := io.StringIO())
    writer.writerows([list(table), *zip(*table.values(), strict=True)])
    assert as_lists(parse(text.getvalue())) == table


@pytest.mark.parametrize("rows", [300, 21_000])
def test_a_column_has_its_own_missing_code_at_any_length(rows):
    text = "x,g\n" + "".join(f"{k}.5,a\n" for k in range(rows)) + "-99,a\n"
    options = raw.ReadOptions(settings={"x": ColumnSettings(missing=[-99])})
    loaded = load(io.BytesIO(text.encode()), options)
    assert loaded.columns["x"][-2] == rows - 0.5 and pd.isna(loaded.columns["x"][-1])
    assert "taken as missing" in loaded.notices[0].render("en")


@pytest.mark.parametrize("rows", [300, 21_000])
def test_one_number_among_many_labels_needs_no_decimal_mark(parse, rows):
    text = "x;id\n" + "".join(f"{k % 7};s{k}\n" for k in range(rows)) + "1;1.234\n"
    assert parse(text, missing=99)["id"].iloc[-1] == "1.234"
