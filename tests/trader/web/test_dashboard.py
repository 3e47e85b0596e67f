"""What the dashboard serves and refuses."""

import gzip
import html
import io
import math
import re
import socket
import subprocess
import urllib.request
from pathlib import Path

import pandas as pd
import pytest

import trader
from storage.database import Database
from tests.markets import COMMAND, simulate
from tests.trader.reporting.scenarios import HOSTILE, account, backtest, custom_kind, sweep
from trader.web import pages
from trader.web.app import create_app

FIRST_FORMAT = Path(__file__).parents[2] / "storage" / "formats" / "0001.db.gz"


@pytest.fixture
def client():
    return create_app(Path("trader.db")).test_client()


def words(reply):
    body = reply.text[reply.text.index("<main>") :]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", body)).split())


def links(reply):
    return set(re.findall(r'(?:href|src|data-address)="(/[^"]*)"', reply.text))


def files():
    return {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}


def test_an_absent_database_gets_advice_and_is_not_created(client):
    assert "Nothing is stored yet" in words(client.get("/"))
    assert client.get("/runs/1").status_code == 404
    assert files() == {}

    backtest()
    assert "/runs/1" in links(client.get("/"))


def crawl(client, *starts):
    """Follow every link, and ask each run to explain its last day. Return the addresses."""
    seen, waiting = set(), set(starts)
    while waiting:
        seen.add(address := waiting.pop())
        reply = client.get(address)
        assert reply.status_code == 200, address
        if reply.mimetype == "text/html":
            assert not any(markup in reply.text for markup in HOSTILE[:3])
            assert not re.search(r'(href|src)="(?!/|#|data:)', reply.text)
            last_day = "".join(re.findall(r"<title>.* to ([\d-]{10});", reply.text))
            waiting |= {link + last_day * link.endswith("days/") for link in links(reply)} - seen
    return seen


def test_every_link_answers_and_nothing_is_written_or_run(client):
    model = {"kind": custom_kind()}
    backtest(simulate(80), model=model)
    sweep({"model.lags": [1, 2]}, simulate(80))
    account(3, model=model)
    Path("ran").unlink()
    before = files()

    seen = crawl(client, "/", "/runs/1,2", "/runs/1,1")

    assert {"/runs/1", "/runs/2", "/runs/3", "/runs/4", "/runs/5/days/2018-06-27"} <= seen
    assert files() == before


def test_a_database_of_the_first_release_is_shown_and_left_as_it_is(client):
    Path("trader.db").write_bytes(gzip.decompress(FIRST_FORMAT.read_bytes()))
    before = files()
    runs = [link for link in links(client.get("/")) if re.fullmatch(r"/runs/\d+", link)]
    replies = [client.get(link) for link in runs]
    later = [
        link for reply in replies for link in links(reply) if re.search(r"sections/\d+$", link)
    ]
    assert len(runs) >= 3
    assert {reply.status_code for reply in [*replies, *map(client.get, later)]} == {200}
    assert files() == before


def test_a_sweep_and_its_cells_and_an_account_and_its_backtest_link_up(client):
    grid = sweep({"model.lags": [1, 2]})
    config, _ = account(3)
    twin, other = trader.backtest(config, jobs=1), backtest(model={"lags": 2})

    cells = {f"/runs/{run}" for run in grid.cells["run"]}
    assert cells <= links(client.get(f"/runs/{grid.run}"))
    assert all(f"/runs/{grid.run}" in links(client.get(cell)) for cell in cells)
    linked = links(client.get(f"/runs/{trader.paper.status(config).run}"))
    assert (f"/runs/{twin.run}" in linked, f"/runs/{other.run}" in linked) == (True, False)


def test_a_csv_is_the_export_or_the_table_and_no_cell_is_a_formula(client, cli):
    run = backtest(simulate(80, ["=1+1", "B"]))

    assert client.get("/runs/1/trades.csv").text == cli("export", 1, "trades").out
    assert "'=1+1" in client.get("/runs/1/trades.csv").text
    table = pd.read_csv(io.StringIO(client.get("/runs/1/sections/0/2/0.csv").text), index_col=0)
    assert table.iloc[0, 0] == f"{run.metrics['total_return']:+.1%}"


@pytest.mark.parametrize(
    ("host", "status"),
    [("localhost:9000", 200), ("127.0.0.1", 200), ("example.com", 400), ("localhost.example", 400)],
)
def test_only_its_own_host_names_are_answered(client, host, status):
    backtest(name="secret")
    replies = [client.get(path, headers={"Host": host}) for path in ("/", "/runs/1")]
    assert [reply.status_code for reply in replies] == [status, status]
    assert ("secret" in replies[0].text) == (status == 200)


def test_what_does_not_exist_is_said_plainly(client):
    grid = sweep({"model.lags": [1, 2]}, simulate(80))
    for path in ("99", "1,", "1/days/junk", "1/sections/99", "1/sections/0/0/0.csv", "1/junk.csv"):
        assert client.get(f"/runs/{path}").status_code == 404, path
    assert client.get(f"/runs/1,{grid.run}").status_code == 400
    assert client.post("/").status_code == 405


def test_a_page_is_made_once_until_its_run_changes(client, cli, monkeypatch):
    backtest()
    config, dates = account(3)
    monkeypatch.setattr(pages, "FRESH_SECONDS", math.inf)
    made, build = [], pages.build_document
    monkeypatch.setattr(pages, "build_document", lambda run: made.append(run.run) or build(run))
    for path in ("/runs/1", "/runs/2") * 2:
        client.get(path)
    assert made == [1, 2]

    cli("note", 1, "promising")
    trader.paper.step(config, as_of=dates[130].date(), jobs=1)

    assert "promising" in words(client.get("/runs/1"))
    assert f"to {dates[130]:%Y-%m-%d}" in words(client.get("/runs/2"))


def test_it_answers_while_another_process_holds_the_write_lock(client):
    backtest()
    with Database("trader.db") as writer, writer.write():
        assert [client.get(path).status_code for path in ("/", "/runs/1")] == [200, 200]


def test_the_home_page_has_each_accounts_health_and_orders_before_the_runs(client, set_clock):
    set_clock("2018-06-26 01:00")
    config, _ = account(1)
    order = trader.paper.status(config).orders.iloc[0]

    text = words(client.get("/"))

    assert text.startswith(f"Paper accounts {HOSTILE[0]} ok")
    assert text.index(f"A {order['side']} market-on-open") < text.index("Runs")
    set_clock("2018-07-26 01:00")
    assert words(client.get("/")).startswith(f"Paper accounts {HOSTILE[0]} stale")


def test_the_command_listens_on_loopback_alone(cli):
    with subprocess.Popen([COMMAND, "serve", "--port", "0"], stdout=subprocess.PIPE) as server:
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+/", server.stdout.readline().decode())[0]
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            assert b"Nothing is stored yet" in direct.open(address).read()
        finally:
            server.terminate()


def test_a_port_in_use_or_another_kind_of_file_is_refused(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert "Choose another with --port" in cli("serve", "--port", port, code=2).err
    Path("trader.db").write_text("Date,Close\n" * 20, encoding="utf-8")
    assert "trader.db" in cli("serve", code=2).err
