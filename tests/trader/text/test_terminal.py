from hypothesis import given
from hypothesis import strategies as st

from trader.text.terminal import Styled, Table

WORDS = st.lists(st.text("abc-", min_size=1, max_size=12), max_size=5).map(" ".join)
TABLES = st.integers(1, 12).flatmap(
    lambda count: st.lists(st.lists(WORDS, min_size=count, max_size=count), min_size=1, max_size=4)
)


@given(TABLES, st.integers(30, 100))
def test_a_table_fits_the_terminal_and_no_word_is_lost_or_broken(rows, width):
    lines = list(Table(rows[0], rows[1:], left=len(rows[0])).lines(width))
    assert max(map(len, lines)) <= width
    words = {word for row in rows for cell in row for word in cell.split()}
    assert set(" ".join(lines).replace("─", "").split()) == words


def test_numbers_stay_whole_and_further_columns_continue_below():
    table = Table(["Model", "Hit rate", "p"], [["plain var", "52.3%", "< 0.001"]])
    assert list(table.lines(14)) == [
        "Model      Hit",
        "          rate",
        "──────────────",
        "plain    52.3%",
        "var",
        "",
        "Model        p",
        "──────────────",
        "plain  < 0.001",
        "var",
        "",
    ]


def test_wide_characters_and_styles_keep_the_columns_aligned():
    table = Table(["", ""], [["日経", Styled("1", "red")], ["SPY", "22"]])
    lines = table.lines(80, lambda text, style: f"<{style}>{text}")
    assert list(lines) == ["日経    <red>1", "SPY    22", ""]
