"""The grid, and what is set beside it."""

import numpy as np
import pandas as pd
from playwright.sync_api import expect

import jeffreys as jf

MARKUP = "<img src=x onerror=\"document.title='run'\">`b` & $x$"


def test_types_levels_missing_codes_filter_and_computed_column(app, teeth):
    page, original = app.page, teeth.read_bytes()
    app.open(teeth)
    page.get_by_role("columnheader", name="supp").click()
    app.press("Move VC up")
    expect(page.locator(".levels span")).to_have_text(["VC", "OJ"])
    page.get_by_role("columnheader", name="dose").click()
    page.get_by_role("radio", name="Ordinal").check()
    expect(page.get_by_role("columnheader", name="dose")).to_contain_text("3 levels")
    page.get_by_role("columnheader", name="len").click()
    page.locator(".column").get_by_label("Codes for missing values").fill("4.2")
    page.keyboard.press("Enter")
    expect(page.get_by_role("columnheader", name="len")).to_contain_text("1 missing")
    app.press("Close")

    page.get_by_label("Column", exact=True).select_option("dose")
    page.get_by_label("Comparison").select_option("<")
    page.get_by_label("Value", exact=True).select_option("2")
    app.press("Keep")
    expect(page.locator(".data > header")).to_contain_text("Rows: 40")
    app.field("compute").get_by_role("button", name="Add…").click()
    page.keyboard.type("log len")
    page.get_by_label("Expression").fill("log(lenn)")
    page.keyboard.press("Enter")
    expect(app.field("compute").get_by_role("alert")).to_contain_text("lenn")
    page.get_by_label("Expression").fill("")
    for inserted in ("\nlog(x)", "len"):
        page.get_by_label("Insert a column or a function").select_option(inserted)
    expect(page.get_by_role("gridcell").nth(7)).to_have_text(f"{np.log(11.5):.8g}")

    app.add("ttest", value="log len", group="supp")
    data = jf.read(teeth).query("dose < 2 and len != 4.2")
    groups = (np.log(data.len[data.supp == level]) for level in ("VC", "OJ"))
    expected = jf.ttest(*groups)
    expect(app.part("tables")).to_contain_text(f"{expected.statistics['t']:.3f}".replace("-", "−"))
    assert np.isclose(jf.Study(app.server.study).run()[0].bf10, expected.bf10, rtol=1e-12)
    assert teeth.read_bytes() == original


def test_it_asks_where_reading_is_ambiguous(app, tmp_path):
    (path := tmp_path / "doubt.csv").write_text("x;g\n1,200;a\n2,350;b\n4,125;a\n")
    app.open(path)
    expect(app.page.get_by_role("heading", name="How should this file be read?")).to_be_visible()
    app.press("Decimal mark: ,")
    expect(app.page.get_by_role("gridcell").first).to_have_text("1.2")
    app.add("ttest", value="x")
    app.says(jf.run(jf.Call("ttest", file=path, value="x", decimal=",")))


def test_another_sheet_is_one_click_away(app, tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        for sheet, start in (("pilot", 1), ("main", 5)):
            pd.DataFrame({"x": [start, 2, 3]}).to_excel(book, sheet_name=sheet, index=False)
    app.open(path)
    app.press("Sheet: main")
    expect(app.page.get_by_role("gridcell").first).to_have_text("5")
    app.press("More actions")
    app.choose("Clear all settings")
    expect(app.page.get_by_role("gridcell").first).to_have_text("1")


def test_long_to_wide_and_back(app, examples):
    page = app.page
    app.open(examples / "sleep.csv")
    app.press("Wide or long")
    app.choose("From long to wide")
    page.get_by_label("Subject").select_option("ID")
    page.get_by_label("Factors").select_option("group")
    app.press("Make the table")
    expect(page.locator(".data > header")).to_contain_text("Rows: 10, columns: 3")
    app.press("Wide or long")
    app.choose("From wide to long")
    for name in "12":
        page.get_by_label("Columns to stack").select_option(name)
    app.press("Make the table")
    expect(page.locator(".data > header")).to_contain_text("Rows: 20, columns: 3")
    app.add("ttest", value="value", group="condition", subject="ID")
    extra = jf.read(examples / "sleep.csv").extra.to_numpy()
    expected = jf.ttest(extra[:10], extra[10:], paired=True)
    expect(app.part("tables")).to_contain_text(f"{expected.bf10:.4g}")


def test_the_last_of_many_rows_is_reached(app, tmp_path):
    rows = 1_400_000  # More than fit in the tallest element.
    (path := tmp_path / "many.csv").write_text("x\n" + "1\n" * (rows - 1) + "7\n")
    app.open(path)
    expect(app.page.get_by_role("gridcell").first).to_have_text("1")
    app.page.get_by_role("grid").evaluate("grid => grid.scrollTo(0, grid.scrollHeight)")
    expect(app.page.get_by_role("rowheader").last).to_have_text("1,400,000")
    expect(app.page.get_by_role("gridcell").last).to_have_text("7")
    expect(app.page.get_by_role("gridcell").last).to_be_in_viewport(ratio=1)


def test_markup_in_names_stays_text(app, tmp_path):
    page = app.page
    name = MARKUP.replace('"', '""')
    rows = [f"{x},<b>{'ab'[x % 2]}</b>" for x in (1, 2, 4, 7, 8, 12, 13)]
    (path := tmp_path / "<i>.csv").write_text("\n".join([f'"{name}",<script>g</script>', *rows]))
    app.open(path)
    expect(page.get_by_role("columnheader").nth(1)).to_contain_text(MARKUP)
    expect(page.get_by_role("gridcell").nth(1)).to_have_text("<b>b</b>")
    app.add("anova")
    page.get_by_label("Outcome", exact=True).select_option(MARKUP)
    page.get_by_label("Predictors").select_option("<script>g</script>")
    page.get_by_label("Title", exact=True).fill(MARKUP)
    expect(app.part("data")).to_contain_text(MARKUP)
    expect(app.part("tables")).to_contain_text("<script>g</script>")
    expect(page.locator("#outline")).to_contain_text(MARKUP)
    app.field("fixed_scale").locator("input").fill(MARKUP)
    expect(app.field("fixed_scale").get_by_role("alert")).to_contain_text("<img src=x")
    assert page.locator("body :is(img[src=x], script)").count() == 0 and page.title() != "run"


def test_a_dropped_file_joins_the_study_and_replaces_nothing(app, teeth):
    page, original = app.page, teeth.read_bytes()
    app.open(teeth)
    expect(page.get_by_role("grid")).to_be_visible()
    dropped = page.evaluate_handle("""() => {
        const transfer = new DataTransfer();
        transfer.items.add(new File(["a,b\\n1,2\\n3,5\\n"], "../toothgrowth.csv"));
        return transfer;
    }""")
    page.dispatch_event("body", "drop", {"dataTransfer": dropped})
    expect(page.locator(".data h1")).to_have_text("toothgrowth-2.csv")
    assert teeth.read_bytes() == original
    assert (teeth.parent / "toothgrowth-2.csv").read_text() == "a,b\n1,2\n3,5\n"
    app.press("More actions")
    app.choose("Remove from the study")
    expect(page.locator(".data h1")).to_have_text("toothgrowth.csv")
