"""What a user does from the start page to the Word document."""

import io
import time
import zipfile

import docx
import numpy as np
import psutil
import pytest
from playwright.sync_api import expect

import jeffreys as jf


def ttest(file, **options):
    return jf.run(jf.Call("ttest", file=file, **{"value": "len", "group": "supp"} | options))


def test_from_a_chosen_file_to_a_word_document(app, teeth):
    page, original = app.page, teeth.read_bytes()
    app.visit(place="start")
    with page.expect_file_chooser() as chooser:
        app.press("Choose a file")
    chooser.value.set_files(teeth)
    expect(page.get_by_role("columnheader", name="supp")).to_contain_text("2 levels")
    app.add("ttest", value="len", group="supp")
    app.says(ttest(teeth))
    page.get_by_label("Title", exact=True).fill("Supplement")
    page.get_by_label("Notes").fill("As planned.")

    # A one-sided test needs the order of the groups, and offers one beside that field.
    page.get_by_role("radio", name="greater").check()
    expect(app.part("answer")).to_have_count(0)
    app.field("levels").get_by_role("button", name="Order of the levels: OJ, VC").click()
    one_sided = {"alternative": "greater", "levels": ["OJ", "VC"]}
    app.says(ttest(teeth, **one_sided))
    app.finished()
    expect(app.part("checks")).to_contain_text("unequal")
    expect(app.part("call")).to_contain_text("jeffreys ttest toothgrowth.csv --value len")
    expect(app.part("call")).to_contain_text("jf.run(jf.Call('ttest', file='toothgrowth.csv'")

    for tab, workflow in (("Robustness", "robustness"), ("Sequential evidence", "sequential")):
        page.get_by_role("tab", name=tab).click()
        options = {"file": teeth, "value": "len", "group": "supp", **one_sided}
        app.says(jf.run(jf.Call(f"{workflow} ttest", **options)))
    app.press("Add this to the study")
    expect(page.locator("#outline ol li")).to_have_count(2)
    app.press("More actions")
    app.choose("Move up")
    expect(page.locator("#outline ol b")).to_have_text(
        ["Sequential evidence: t-test", "Supplement"]
    )

    app.press("Export")
    name, content = app.downloaded(lambda: app.choose("Word"))
    paragraphs = [one.text for one in docx.Document(io.BytesIO(content)).paragraphs]
    assert name == "toothgrowth.docx" and paragraphs.index("Supplement") > 3
    assert "As planned." in paragraphs and any("= 2.3" in text for text in paragraphs)
    assert teeth.read_bytes() == (app.server.study.parent / teeth.name).read_bytes() == original


def test_copying_and_saving(app, teeth):
    page = app.page
    app.open(teeth)
    app.add("correlation", x="dose", y="len")
    app.finished()

    def copied(part, way, kind="text/plain"):
        toast = page.locator("#toast")
        toast.evaluate("box => box.replaceChildren()")
        app.part(part).get_by_role("button", name="Copy").first.click()
        app.choose(way)
        expect(toast).to_have_text("Copied.")  # It appears once the clipboard has been written.
        read = "async kind => (await (await navigator.clipboard.read())[0].getType(kind)).text()"
        return page.evaluate(read, kind)

    expect(app.part("answer")).to_contain_text("dose")
    assert "BF₁₀" in copied("answer", "Markdown")
    assert "\\begin{tabular}{ll}\n\\toprule" in copied("tables", "LaTeX")
    rich = copied("tables", "For Word", "text/html")
    assert "<sub>10</sub>" in rich and "border-top" in rich
    page.locator("[data-kind=plot]").first.get_by_role("button", name="Save").click()
    assert app.downloaded(lambda: app.choose("PDF"))[1].startswith(b"%PDF")
    _, content = app.downloaded(lambda: app.press("Save all numbers for Excel"))
    assert jf.read(io.BytesIO(content))["n_used"][0] == 60
    app.press("Export")
    _, content = app.downloaded(lambda: app.choose("LaTeX"))
    names = zipfile.ZipFile(io.BytesIO(content)).namelist()
    assert {"toothgrowth.tex", "toothgrowth-figures/figure-1.pdf"} <= set(names)


def test_the_urn_follows_its_prior_and_its_loss(app):
    page = app.page
    app.visit(place="start")
    page.get_by_role("button", name="The urn").click()
    estimate = app.part("asked").locator("td")
    expect(estimate.nth(1)).to_have_text("0.25")
    expect(app.field("prior").locator("figcaption")).to_have_text("95 % between 0.025 and 0.975")
    page.get_by_label("Slider for Prior distribution: a").fill("1")  # The slider is logarithmic.
    expect(estimate.nth(1)).to_have_text(f"{11 / 17:.4f}")
    expect(app.field("prior").locator("figcaption")).to_contain_text(f"{0.025**0.1:.3f}")
    app.pick(loss="zero-one")
    expect(estimate.nth(1)).to_have_text(f"{10 / 15:.4f}")
    app.pick(loss="typed")
    app.field("loss").locator("input").fill("(action - p)^2 / (p * (1 - p))")
    expect(estimate.nth(1)).to_have_text(f"{10 / 15:.4f}")
    expect(estimate.nth(2)).to_have_text(f"{1 / 15:.5f}")
    expect(app.part("asked-estimate").locator("svg[role=img]")).to_be_visible()


def test_summary_statistics_in_german(app):
    page = app.page
    app.visit("de", "start")
    app.press("Kennwerte eingeben")
    page.keyboard.type("t-test")
    page.keyboard.press("Enter")
    app.field("t").locator("input").fill("2,5")
    app.field("n1").locator("input").fill("zwanzig")
    expect(app.field("n1").get_by_role("alert")).to_contain_text("zwanzig")
    app.field("n1").locator("input").fill("2.000")
    expect(app.field("n1").get_by_role("alert")).to_contain_text("Tausender")
    app.field("n1").locator("input").fill("20")
    page.get_by_role("textbox", name="Skala").fill("2.000")
    expect(app.field("prior").get_by_role("alert")).to_be_visible()
    app.press("Zurück zur Voreinstellung")
    app.says(jf.run(jf.Call("ttest", t=2.5, n1=20)), "de")
    expect(page.get_by_role("alert")).to_have_count(0)
    page.get_by_role("link", name="English").click()
    app.says(jf.run(jf.Call("ttest", t=2.5, n1=20)))
    expect(app.field("t").locator("input")).to_have_value("2.5")


def test_a_model_is_built_without_a_formula(app, teeth):
    page = app.page
    app.open(teeth)
    app.add("anova")
    page.get_by_label("Outcome", exact=True).select_option("len")
    for name in ("supp", "dose"):
        page.get_by_label("Predictors").select_option(name)
    expect(app.field("formula").locator("input.code")).to_have_value("len ~ supp * dose")
    page.get_by_role("checkbox", name="supp × dose").uncheck()
    app.pick(post_hoc="dose")
    app.says(jf.run(jf.Call("anova", file=teeth, formula="len ~ supp + dose", post_hoc="dose")))
    expect(app.part("asked")).to_contain_text("0.5")
    expect(app.field("hypothesis")).to_contain_text("dose: 0.5 · 1 · 2")
    app.field("formula").locator("input.code").fill("log(len) ~ dose")
    expect(app.field("formula").locator(".chip")).to_have_text(["dose"])
    page.get_by_label("Predictors").select_option("supp")
    expect(app.field("formula").locator("input.code")).to_have_value("log(len) ~ dose * supp")


def test_wide_data_offer_their_terms(app, tmp_path):
    (path := tmp_path / "wide.csv").write_text("a,b,c\n1,3,4\n2,3,7\n4,6,6\n2,5,4\n")
    app.open(path)
    app.press("New analysis")
    app.page.keyboard.type("repeated measures")
    app.page.keyboard.press("Enter")
    for name in "abc":
        app.pick(wide=name)
    app.pick(post_hoc="condition")
    expect(app.part("asked").locator("tbody tr")).to_have_count(3)


def test_by_keyboard_alone(app, teeth):
    page, keys = app.page, app.page.keyboard

    def tab_to(control):
        expect(control).to_be_visible()
        for _ in range(40):
            if control.evaluate("element => element === document.activeElement"):
                return
            keys.press("Tab")
        pytest.fail("Tab does not reach the control.")

    app.open(teeth)
    tab_to(page.get_by_role("grid"))
    keys.press("Control+End")
    expect(page.locator("[data-active]")).to_have_text("2")
    expect(page.get_by_role("rowheader").last).to_have_text("60")
    keys.press("Enter")
    expect(page.get_by_role("radio", name="Numbers")).to_be_focused()
    keys.press("Escape")
    tab_to(page.get_by_role("button", name="New analysis"))
    keys.press("Enter")
    keys.type("t-test")
    keys.press("Enter")
    for role, column in (("value", "len"), ("group", "supp")):
        expect(app.field(role).locator("option", has_text=column)).to_have_count(1)
        tab_to(app.field(role).locator("select"))
        keys.type(column[0])
    app.says(ttest(teeth))
    keys.press("Control+z")
    app.says(jf.run(jf.Call("ttest", file=teeth, value="len")))
    keys.press("Control+Shift+z")
    app.says(ttest(teeth))
    unnamed = """() => [...document.querySelectorAll("input, select, textarea, button")]
        .filter((one) => !one.labels.length && !one.ariaLabel)
        .filter((one) => !(one.matches("button") && one.textContent))
        .map((one) => one.outerHTML)"""
    assert page.evaluate(unnamed) == []


def test_nothing_is_lost_when_the_server_is_killed(app, teeth, start_server):
    page, app.server = app.page, start_server(teeth, "--no-browser")
    app.visit()
    app.add("ttest", value="len", group="supp")
    app.says(ttest(teeth))
    app.add("correlation", x="dose")
    app.field("kappa").locator("input").fill("1 +")
    page.get_by_label("Notes").fill("Not finished.")
    app.saved()
    page.reload()
    expect(app.field("kappa").locator("input")).to_have_value("1 +")

    workers = app.server.descendants()
    app.server.stop()
    page.get_by_label("Notes").fill("Too late.")
    expect(page.locator(".status")).to_contain_text("Not saved")
    wait_until(lambda: not any(map(is_alive, workers)))

    app.server = start_server(teeth, "--no-browser")
    app.visit(place="analysis/1")
    expect(page.get_by_label("Notes")).to_have_value("Not finished.")
    expect(app.field("kappa").get_by_role("alert")).to_contain_text("1 +")
    expect(app.field("x").locator("select")).to_have_value("dose")
    app.press("More actions")
    app.choose("Remove")
    app.says(ttest(teeth))
    assert jf.Study(teeth.with_suffix(".toml")).run()[0].bf10 == ttest(teeth).bf10
    app.press("Undo")
    expect(page.get_by_label("Notes")).to_have_value("Not finished.")


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_long_job_is_cancelled(app, tmp_path):
    rng = np.random.default_rng(1)
    np.savetxt(path := tmp_path / "long.csv", rng.normal(size=10**5), header="y", comments="")
    app.server.edit("open_file", path=str(path))
    slow = {"family": "custom", "log_likelihood": "student_t_lpdf(y, a, b, c + d)"}
    slow["prior"] = "a=gamma(2, 1), b=normal(0, 1), c=gamma(2, 1), d=gamma(2, 1)"
    app.server.edit("add_analysis", command="estimate", values={"file": path.name, **slow})
    app.visit()
    expect(app.page.get_by_role("button", name="Cancel")).to_be_visible()
    before = {one: one.cpu_times().user for one in app.server.descendants() if not one.children()}

    def cpu_seconds(worker):
        return worker.cpu_times().user - before[worker] if is_alive(worker) else 0

    wait_until(lambda: max(map(cpu_seconds, before)) > 0.5)
    busy = max(before, key=cpu_seconds)
    app.press("Cancel")
    wait_until(lambda: not is_alive(busy))
    expect(app.page.locator(".report")).to_contain_text("cancelled")
    app.add("ttest", value="y")
    app.says(jf.run(jf.Call("ttest", file=path, value="y")))


def test_a_change_from_elsewhere_is_not_overwritten(app, teeth):
    page = app.page
    app.open(teeth)
    app.add("ttest", value="len", group="supp")
    app.says(ttest(teeth))
    study = jf.Study(app.server.study)
    study.add(jf.Call("proportion", successes=3, trials=9))
    study.save()
    page.get_by_label("Notes").fill("x")
    expect(page.locator("#toast")).to_contain_text("changed in another window or program")
    expect(page.locator("#outline ol li")).to_have_count(2)

    teeth.write_text(teeth.read_text().replace("4.2", "14.2"))
    page.reload()
    app.press("Use the data as they are now")
    app.says(ttest(teeth))
