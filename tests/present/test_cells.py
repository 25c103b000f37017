import math

import jeffreys as jf
from jeffreys.content.table import Table
from jeffreys.present.cells import typeset_table
from jeffreys.text import Message, Ratio


def test_the_columns_of_a_document_have_even_decimals():
    columns = [
        (20.663, 4.2, 33, 0.5),
        (0.91234, 0.08, 3e-7, 0.0012),
        (30, 2, 100, 7),
        [Ratio(math.log(value)) for value in (1, 2.671, 1234, 0.01234)],
    ]
    table = typeset_table(Table(Message(""), "abcd", list(zip(*columns, strict=True))), "en")
    cells = [["".join(span.text for span in cell) for cell in row] for row in table.rows]
    assert list(zip(*cells, strict=True)) == [
        ("20.66", "4.20", "33.00", "0.50"),
        ("0.9123", "0.0800", "3\xa0×\xa010−7", "0.0012"),
        ("30", "2", "100", "7"),
        ("1.00", "2.67", "1234", "0.01234"),
    ]


def test_a_sampled_posterior_shows_the_error_of_its_means():
    sampled = jf.multinomial([30, 20, 10], order="1 > 2 > 3").posterior
    assert "error of mean" in str(sampled)
    assert "error of mean" not in str(jf.multinomial([30, 20, 10]).posterior)
