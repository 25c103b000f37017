"""Each registered analysis runs from its form, and gives the library's digits."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

import jeffreys as jf
from jeffreys.app.forms import call_of, fields_of, form_of
from jeffreys.calls.commands import Command, commands_under, find_command
from jeffreys.calls.parsing import call_of_line, examples_of
from jeffreys.calls.workflows import WORKFLOWS
from jeffreys.present.cells import typeset_table
from jeffreys.spec import registry
from jeffreys.spec.labels import label_of, spelt_out
from jeffreys.spec.options import Kind

ANALYSES = list(map(Command, registry.all_specs()))
UNDER_WORKFLOWS = [commands_under(workflow) for workflow in WORKFLOWS.values()]
ALL = [*ANALYSES, *(command for commands in UNDER_WORKFLOWS for command in commands)]
WITH_EXAMPLES = [*ANALYSES, *(find_command(f"{workflow} ttest") for workflow in WORKFLOWS)]
# The position of an example that is quicker than the first.
QUICKER = {"log_linear": 1}


def fill_in(app, option, value):
    field = app.field(option.name)
    expect(field).not_to_have_attribute("hidden", "")
    if not field.is_visible():
        field.locator("xpath=../summary").click()
    if option.kind is Kind.FLAG:
        field.get_by_role("checkbox").set_checked(value)
    elif option.kind is Kind.CHOICE and field.get_by_role("radio").count():
        field.locator(f"[value='{value}']").check()
    elif option.kind in (Kind.CHOICE, Kind.COLUMN):
        field.locator("select").select_option(value)
    elif option.kind is Kind.FILE:
        field.locator("select").select_option(Path(value).name)
    elif option.kind in (Kind.COLUMNS, Kind.NAMES):
        for name in value:
            add_name(field, name)
    elif option.kind in (Kind.PRIOR, Kind.LOSS):
        field.locator("select").select_option("typed")
        field.locator("input.code").fill(value)
    elif option.kind is Kind.TABLE:
        for name, size in (("+ Row", len(value)), ("+ Column", len(value[0]))):
            for _ in range(size - 2):
                field.get_by_role("button", name=name).click()
        for box, cell in zip(field.locator("input").all(), sum(value, []), strict=True):  # noqa: RUF017
            box.fill(cell)
    elif option.kind is Kind.DEFINITIONS:
        for definition in value:
            field.get_by_role("button", name="Add…").click()
            for label, text in zip(("Name", "Expression"), definition.split("=", 1), strict=True):
                field.get_by_label(label, exact=True).last.fill(text)
                app.page.keyboard.press("Enter")
    elif option.among and field.locator("select").count():
        field.locator("select").select_option(value)
    else:
        field.locator("input[type=text]").last.fill(value)
        app.page.keyboard.press("Enter")


def add_name(field, name):
    if field.locator("select").count():
        field.locator("select").select_option(name)
    else:
        field.locator("input").fill(name)
        field.locator("input").press("Enter")


@pytest.mark.parametrize("command", WITH_EXAMPLES, ids=lambda command: command.name)
def test_the_form_gives_the_digits_of_the_library(app, examples, command):
    call = call_of_line(examples_of(command)[QUICKER.get(command.name, 0)])
    values, file = fields_of(call), call.options.get("file")
    jf.Study(study := examples / "study.toml").save()
    app.server.edit("open_file", path=str(study))
    for name in sorted(call.files(), key=lambda name: name == file):
        app.server.edit("open_file", path=str(Path(name).absolute()), add=True)
    app.visit(place="notes")
    app.add(command.name)
    expect(app.page.locator(".report > *").first).to_be_visible()
    for name, option in command.options(bool(file)).items():
        if name in values and name != "file":
            fill_in(app, option, values[name])
            app.saved()
    result = jf.run(call)
    app.says(result)
    tables = [typeset_table(table, "en") for table in result.all_tables()]
    cells = [["".join(s.text for s in cell) for cell in row] for one in tables for row in one.rows]
    rows = app.page.locator(":is([data-part=tables], [data-part=asked]):not([data-stale]) tbody tr")
    expect(rows).to_have_text(["".join(row) for row in cells])
    app.saved()
    assert jf.Study(study).run()[0].to_dict() == result.to_dict()


@pytest.mark.parametrize("command", ALL, ids=lambda command: command.name)
def test_every_example_passes_through_the_fields_unchanged(command):
    for call in map(call_of_line, examples_of(command)):
        fields = fields_of(call)
        assert call_of(call.command, fields) == call
        form = form_of(find_command(call.command), "file" in fields, "de")
        offered = [field["name"] for section in form["sections"] for field in section["fields"]]
        assert len(offered) == len(set(offered)) and set(fields) - {"file"} <= set(offered)


@pytest.mark.parametrize("command", commands_under(WORKFLOWS["design"]), ids=lambda one: one.name)
def test_a_design_takes_every_choice_that_its_form_offers(command):
    fields = fields_of(call_of_line(examples_of(command)[0]))
    for section in form_of(command, False, "en")["sections"]:
        for field in section["fields"]:
            for choice, _ in field["choices"]:
                call = call_of(command.name, fields | {field["name"]: choice})
                assert jf.run(call).describe()


def test_every_analysis_and_option_has_a_label():
    options = {one for command in ALL for section in command.sections for one in section.options}
    bare = {one.name for one in options if label_of(one).values == spelt_out(one.name).values}
    untitled = [one.name for one in (*registry.all_specs(), *WORKFLOWS.values()) if not one.title]
    assert not bare and not untitled


def test_the_scripts_use_just_the_words_that_the_server_gives():
    from jeffreys.app.words import WORDS

    static = Path(jf.__file__).parent / "app"
    files = [*static.rglob("*.js"), *static.rglob("*.html")]
    source = "".join(path.read_text("utf-8") for path in files)
    assert set(re.findall(r'\bt\("(\w+)"', source)) <= set(WORDS)
    assert set(WORDS) <= set(re.findall(r'(?:"|words\.)(\w+)', source))
