from pathlib import Path

import pytest

A, B = [0.9, 0.8, 0.85, 0.7, 0.95, 0.75], [0.8, 0.78, 0.7, 0.65, 0.91, 0.69]
ROWS = list(enumerate(zip(A, B, strict=True), 1))
TABLES = {
    "wide": "a,b\n" + "".join(f"{a},{b}\n" for _, (a, b) in ROWS),
    "wide with runs": "Run;a;b\n" + "".join(f"{i};{a};{b}\n".replace(".", ",") for i, (a, b) in ROWS),
    "wide with names and a mean": "Results\n,a,b\n" + "".join(f"set{i},{a},{b}\n" for i, (a, b) in ROWS) + "Mean,1,1\n",
    "wide with a column of means": "a,b,Average\n" + "".join(f"{a},{b},{(a + b) / 2}\n" for _, (a, b) in ROWS),
    "long": "Algorithm,Accuracy\n" + "".join(f"a,{a}\nb,{b}\n" for _, (a, b) in ROWS),
    "long, shuffled": "fold,method,score\n"
    + "".join(f"{i},a,{a}\n" for i, (a, _) in ROWS)
    + "".join(f"{i},b,{b}\n" for i, (_, b) in ROWS[::-1]),
}


@pytest.mark.parametrize("kind", TABLES)
def test_anyones_table_is_read(cli, kind):
    Path("t.csv").write_text(TABLES[kind])
    result = cli("stats t.csv --json").json
    assert [(row["method"], row["best"], row["n"]) for row in result["summary"]] == [("a", 0.95, 6), ("b", 0.91, 6)]
    assert result["friedman"] is None
    assert (result["pairs"][0]["p_holm"], result["pairs"][0]["winner"]) == (2 / 64, "a")


def test_the_direction_follows_the_flag_or_the_metric(cli):
    Path("t.csv").write_text(TABLES["long"])
    Path("e.csv").write_text(TABLES["long"].replace("Accuracy", "Test error"))
    assert "b wins" in cli("stats t.csv --minimize").out
    assert "b wins" in cli("stats e.csv").out
    assert "a wins" in cli("stats e.csv --maximize").out


def test_result_folders_are_joined(cli):
    for name, flags in (("a", "--optimizer de"), ("b", "--optimizer de --optimizer ga --seed 2")):
        cli("optimize sines --stop 99 --evaluations 9 --runs 2 --out", name, flags)
    result = cli("stats a b --metric rmse --out s --json").json
    assert [row["method"] for row in result["summary"]] == ["a: de", "b: de", "ga"]
    assert (result["metric"], result["maximize"]) == ("rmse", False)
    assert Path("s/ranks.png").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("method,x,y\na,1,2\nb,3,4\n", "--metric: x, y"),
        ("method,run,score\na,1,2\na,1,3\n", "a has two scores for run 1"),
        ("a,b\n1,2\n3,oops\n4,5\n", "'oops' is not a number"),
        ("1.5,2\n3,4\n", "must name the columns"),
    ],
)
def test_an_unclear_table_is_refused(cli, text, message):
    Path("t.csv").write_text(text)
    finished = cli("stats t.csv")
    assert finished.code == 2
    assert message in finished.err
