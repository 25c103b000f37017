"""The page's own words, by the keys that its scripts use."""

from jeffreys.text import tr, trc

# The page fills these fields.
_FIELDS = "caption column columns count high label low name number row rows"
_LATER = {field: f"{{{field}}}" for field in _FIELDS.split()}

WORDS = {
    "acceptData": tr("Use the data as they are now"),
    "actions": tr("More actions"),
    "actionsFor": tr("Actions for analysis {number}", **_LATER),
    "add": tr("Add…"),
    "addColumn": tr("+ Column"),
    "addData": tr("Add a file of data"),
    "addNote": tr("Add a note…"),
    "addRow": tr("+ Row"),
    "addToStudy": tr("Add this to the study"),
    "analyse": tr("Analyse"),
    "analyses": tr("Analyses"),
    "automatic": tr("automatic"),
    "backTo": tr("Back to {name}", **_LATER),
    "browse": tr("Browse this computer"),
    "browseHint": tr("Open a study (.toml), or data where they are. Nothing is copied."),
    "cancel": tr("Cancel"),
    "cancelled": tr("The computation was cancelled."),
    "cannotRead": tr("How should this file be read?"),
    "cell": tr("Row {row}, column {column}", **_LATER),
    "choose": tr("Choose…"),
    "chooseFile": tr("Choose a file"),
    "clearFilter": tr("Remove the filter"),
    "close": tr("Close"),
    "column": tr("Column"),
    "columnHint": tr(
        "Click a column's heading to set its type, the order of its levels and its missing "
        "values. Your file is never changed."
    ),
    "columnsToStack": tr("Columns to stack"),
    "computedHint": tr(
        "This column is computed, so its expression decides its type. The function factor(x) "
        "turns numbers into labels."
    ),
    "computing": tr("Computing…"),
    "conditionExample": tr("such as age >= 18"),
    "conditionName": trc("of a column", "condition"),
    "copied": tr("Copied."),
    "copy": tr("Copy"),
    "data": tr("Data"),
    "dataFrom": tr("Data from"),
    "dropColumn": tr("− Column"),
    "dropHere": tr("Drop your file here"),
    "dropOr": tr("Drop a file anywhere on this page, or"),
    "dropRow": tr("− Row"),
    "duplicate": tr("Duplicate"),
    "examples": tr("Try an example"),
    "export": tr("Export"),
    "exportHint": tr(
        "One document holds all analyses in their order, with your notes, the tables, the plots, "
        "the methods and the references."
    ),
    "expression": tr("Expression"),
    "factors": tr("Factors"),
    "fillAll": tr("Fill in all three fields."),
    "folder": tr("Folder"),
    "folderAbove": tr("Folder above"),
    "forAllAnalyses": tr("For all analyses of this file"),
    "forWord": tr("For Word"),
    "formats": tr(
        "CSV, Excel, OpenDocument, SPSS, Stata, SAS, R, JASP, jamovi, Parquet or Feather"
    ),
    "functions": tr("Functions"),
    "howToRead": tr("Reading the file"),
    "insert": tr("Insert a column or a function"),
    "interactions": tr("Interactions"),
    "isPresent": tr("is not missing"),
    "keepThese": tr("Keep"),
    "labels": trc("of a column", "Labels"),
    "lessons": tr("Learn by playing"),
    "levelCount": tr("{count} levels", **_LATER),
    "levelDown": tr("Move {name} down", **_LATER),
    "levelOrder": tr("Order of the levels"),
    "levelUp": tr("Move {name} up", **_LATER),
    "lossHelp": tr("Write the cost of naming action when the truth is theta."),
    "makeTable": tr("Make the table"),
    "missingCodes": tr("Codes for missing values"),
    "missingCount": tr("{count} missing", **_LATER),
    "moreLevels": tr("Further levels, which follow these: {count}.", **_LATER),
    "moveDown": tr("Move down"),
    "moveUp": tr("Move up"),
    "name": tr("Name"),
    "newAnalysis": tr("New analysis"),
    "newFactors": tr("Names of the new factors"),
    "newOutcome": tr("Name of the new outcome"),
    "noStudies": tr("Your studies will be listed here. Each change is saved as you make it."),
    "notCopied": tr("The browser did not allow copying."),
    "notSaved": tr("Not saved: the app is not running"),
    "notWith": tr("not together with “{label}”", **_LATER),
    "notes": tr("Notes"),
    "nothingFound": tr("No analysis matches these words."),
    "numbers": tr("Numbers"),
    "oneLevel": tr("1 level"),
    "openData": tr("Open your data"),
    "opening": tr("Opening {name}…", **_LATER),
    "options": tr("Options"),
    "ordinal": tr("Ordinal"),
    "otherName": tr("Type another…"),
    "outcome": tr("Outcome"),
    "pickColumns": tr("Choose the columns in the form. The result appears here at once."),
    "pickCondition": tr("Add a condition on…"),
    "predictors": tr("Predictors"),
    "preparing": tr("Preparing the file…"),
    "priorHelp": tr(
        "Such as beta(2, 2) or normal(0, 1).truncate(low=0). For several parameters: mean=flat, "
        "variance=inverse-gamma(1, 1)."
    ),
    "priorPicture": tr("A picture of the prior: {caption}", **_LATER),
    "range": tr("{low} to {high}", **_LATER),
    "reading": tr("Reading the file…"),
    "redo": tr("Redo"),
    "relation": tr("Comparison"),
    "remove": tr("Remove"),
    "removeFile": tr("Remove from the study"),
    "removeName": tr("Remove {name}", **_LATER),
    "removed": tr("The analysis was removed."),
    "reopen": tr("Reopen a study"),
    "reshapeHint": tr(
        "The new table is a copy of the rows that you see now. Later changes to this file's "
        "settings do not reach it."
    ),
    "resetFile": tr("Clear all settings of this file"),
    "result": tr("Result"),
    "row": tr("Row"),
    "runAgain": tr("Run again"),
    "save": tr("Save"),
    "saveWorkbook": tr("Save all numbers for Excel"),
    "saved": tr("Saved"),
    "saving": tr("Saving…"),
    "search": tr("Search the analyses"),
    "severalNumbers": tr("spaces between numbers"),
    "size": tr("Rows: {rows}, columns: {columns}", **_LATER),
    "sliderFor": tr("Slider for {name}", **_LATER),
    "startPage": tr("Start page"),
    "study": tr("Study"),
    "studyFile": tr("The study's file"),
    "studyFileHint": tr(
        "Each change is saved here at once. To share the study, send this file together with its "
        "data."
    ),
    "studyNotes": tr("Notes for the head of the report. An empty line starts a paragraph."),
    "studyTitle": tr("Title of the study"),
    "subject": tr("Subject"),
    "summaryStatistics": tr("numbers that I type"),
    "title": tr("Title"),
    "titleAndNotes": tr("Title and notes"),
    "toDefault": tr("Back to the default"),
    "toLong": tr("From wide to long"),
    "toLongHint": tr(
        "Each of the stacked columns becomes a level of a new factor. For two factors, the "
        "columns need names such as drug_pre."
    ),
    "toWide": tr("From long to wide"),
    "toWideHint": tr(
        "Each subject gets one row, with a column for each condition. Other columns stay if they "
        "are constant within each subject."
    ),
    "tryExample": tr("Show an example"),
    "type": tr("Type"),
    "typeNumbers": tr("Fill in the form. The result appears here at once."),
    "typeOwn": tr("Type my own…"),
    "typeSummary": tr("Type in summary statistics"),
    "typeToAdd": tr("Type, then Enter"),
    "typedAs": tr("{name}, typed", **_LATER),
    "undo": tr("Undo"),
    "unreachable": tr(
        "The app is no longer running. Start it again with the command jeffreys app, and reopen "
        "your study. All changes until it stopped were saved."
    ),
    "value": tr("Value"),
    "valueName": trc("of a column", "value"),
    "welcome": tr("What do your data say?"),
    "welcomeMore": tr("Bayes estimates and Bayes factors. Everything stays on this computer."),
    "whatQuestion": tr("What is your question?"),
    "wideOrLong": tr("Wide or long"),
    "widen": tr("Give the result the whole width"),
    "workflows": tr("Checking and planning"),
}
