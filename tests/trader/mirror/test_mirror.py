import json
import shutil
from datetime import date
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import trader
from storage.broker import BrokerOrder
from tests.fake_alpaca import SECRET
from tests.markets import as_published, simulate, write_config, write_prices
from tests.shared import SHARED, needs_shared
from trader.mirror.alpaca import BrokerError, paper_address
from trader.mirror.legs import explained_by_split, legs


def posted(broker):
    return [body for method, _, body, _, _ in broker.exchanges if method == "POST"]


def once(method, fault):
    faults = [fault]
    return lambda asked, _: faults.pop() if faults and asked == method else None


@given(st.integers(-500, 500), st.sampled_from([0, 0.5]), st.integers(-500, 500))
def test_legs_reach_the_target_and_none_crosses_zero(whole, fraction, target):
    held = whole + fraction * (whole >= 0)
    for leg in legs(held, target):
        assert leg.quantity
        assert held * (held + leg.quantity) >= 0
        assert leg.intent.endswith("close") == (abs(held + leg.quantity) < abs(held))
        held += leg.quantity
    assert int(held) == target


def test_a_link_only_says_what_a_sync_sends_and_a_repeat_changes_nothing(open_desk, cli):
    desk = open_desk()
    assert "not linked" in cli("broker", "sync", desk.config, code=2).err
    planned = json.loads(cli("broker", "link", desk.config, "--json").out)["planned"]
    assert {
        each["symbol"].replace("-", "."): each["quantity"] for each in planned
    } == desk.targets()
    assert not posted(desk.broker)
    assert "Sent 2 orders" in cli("broker", "sync", desk.config).out
    assert not desk.sync().sent
    desk.morning()
    assert not desk.sync().sent
    assert (desk.broker.held(), len(posted(desk.broker))) == (desk.targets(), 2)


def test_each_fill_stands_beside_its_simulated_one(desk, cli):
    desk.sync()
    desk.evening()
    orders = trader.broker.status(desk.config).orders
    assert orders["slippage_bps"].tolist() == pytest.approx([5, 5])
    assert orders["delay_seconds"].tolist() == [2, 2]
    assert orders["simulated_quantity"].astype(int).tolist() == orders["filled"].tolist()
    assert "Mean slippage is 5.0 basis points" in cli("broker", "status", desk.config).out
    assert "Latest orders at the broker" in trader.report("account").read_text("utf-8")
    desk.broker.fault = lambda *_: "503"
    assert "as last seen" in cli("broker", "status", desk.config).out


def test_a_simulated_fill_at_the_close_is_left_out_of_the_mean_slippage(open_desk):
    bars = simulate(50, "A", dividends=False)["A"]
    desk = open_desk(frames={"A": bars.assign(Open=bars["Close"].shift().bfill())})
    trader.broker.link(desk.config)
    desk.sync()
    desk.evening()
    books = trader.broker.status(desk.config)
    assert (books.orders["timing"].tolist(), books.notes()) == (["a day with no open"], [])


def test_a_reversals_second_order_waits_for_the_first_and_for_the_position(desk):
    desk.until_a_reversal()
    broker, before = desk.broker, desk.broker.held()
    broker.fills_at_once = False
    desk.sync()
    desk.morning()
    broker.fill(0.5)
    desk.sync()
    broker.fill()
    broker.stale_positions = before
    books = desk.sync()
    assert (broker.positions["A"], books.problems) == (0, [])
    assert not [order for order in broker.open_orders() if order["symbol"] == "A"]
    broker.stale_positions, broker.fills_at_once = None, True
    books = desk.sync()
    assert broker.held() == desk.targets()
    assert books.orders.query("symbol == 'A'")["timing"].tolist()[-2:] == [
        "the open",
        "a second order",
    ]


@pytest.mark.parametrize("fault", ["after:504", "after:drop", "after:429", "504", "drop", "429"])
def test_an_order_in_doubt_is_looked_up_and_arrives_once(desk, fault):
    desk.broker.fault = once("POST", fault)
    desk.sync()
    desk.morning()
    assert (desk.broker.held(), len(posted(desk.broker))) == (desk.targets(), 2)


def test_a_restored_database_sends_no_order_again(desk, cli):
    cli("db", "backup", "before.db")
    desk.sync()
    cli("db", "restore", "before.db")
    desk.sync()
    desk.morning()
    desk.sync()
    assert (desk.broker.held(), len(desk.broker.orders)) == (desk.targets(), 2)


def test_a_refusal_is_told_once_without_the_key_and_mended_the_next_day(desk, monkeypatch):
    told = []
    monkeypatch.setattr("trader.accounts.notifications.send", lambda _, body: told.append(body))
    desk.broker.fault = once("POST", "403")
    assert "was refused" in desk.sync().problems[0]
    desk.morning()
    assert not desk.sync().sent
    assert len(told) == len(desk.broker.held()) == 1
    assert SECRET not in told[0]
    desk.evening()
    desk.sync()
    desk.morning()
    assert not desk.sync().problems
    assert desk.broker.held() == desk.targets()


def test_a_symbol_that_cannot_be_shorted_stays_flat(desk):
    desk.broker.unshortable = {"A", "BRK.B"}
    while min(desk.targets().values()) > 0:
        desk.evening()
    assert "cannot be sold short" in desk.sync().problems[0]
    desk.morning()
    assert desk.broker.held() == {
        name: count for name, count in desk.targets().items() if count > 0
    }


def test_an_order_that_lacked_buying_power_is_tried_again_once_a_sale_has_filled(desk):
    desk.broker.gross_limit = 0
    desk.sync()
    desk.broker.gross_limit = 1e9
    desk.morning()
    assert not desk.sync().sent  # Nothing was sold, so there is no reason to think it would pass.
    desk.evening()
    desk.broker.positions["A"] = 5000
    trader.broker.link(desk.config, adopt=True)
    desk.broker.gross_limit = 150_000
    assert "insufficient buying power" in desk.sync().problems[0]
    desk.morning()
    assert not desk.sync().problems
    assert desk.broker.held() == desk.targets()


def test_a_missed_open_is_sent_late_and_a_missed_day_never(desk):
    desk.broker.set_time(desk.days[desk.row + 1], "16:01")
    assert "never replayed" in repr(desk.sync())
    assert not posted(desk.broker)
    desk.evening()
    desk.morning("14:00")
    assert set(desk.sync().orders["timing"]) == {"later in the day"}
    assert desk.broker.held() == desk.targets()


def test_positions_and_orders_that_are_not_ours_are_never_touched(desk):
    broker = desk.broker
    broker.positions |= {"OTHER": 7, "A": 10}
    theirs = {"symbol": "BRK.B", "qty": "1", "side": "buy", "client_order_id": "theirs"}
    broker.accept(theirs | {"type": "market", "time_in_force": "day"})
    books = desk.sync()
    assert (len(books.problems), books.sent) == (2, [])
    assert "OTHER" in books.notes()[-1]
    trader.broker.link(desk.config, adopt=True)
    desk.sync()
    trader.broker.unlink(desk.config)
    assert [order["client_order_id"] for order in broker.open_orders()] == ["theirs"]
    assert {body["symbol"] for body in posted(broker)} == {"A"}


def test_an_order_in_doubt_is_not_sent_again_into_a_position_that_is_not_ours(desk):
    desk.broker.fault = lambda method, _: "504" if method == "POST" else None
    desk.sync()
    desk.broker.fault = lambda *_: None
    desk.broker.positions["A"] = 10 if desk.targets()["A"] > 0 else -10
    assert "A is left alone" in "".join(desk.sync().problems)
    assert [body["symbol"] for body in posted(desk.broker)] == ["BRK.B"]


def test_an_order_that_arrives_after_the_close_is_cancelled_at_once(desk):
    def slow(method, _):
        if method == "POST":
            desk.morning("16:01")

    desk.morning("15:59")
    desk.broker.fault = slow
    desk.sync()
    assert {order["status"] for order in desk.broker.orders.values()} == {"canceled"}


def test_a_recent_split_does_not_make_shares_bought_by_hand_ours():
    split = {date(2020, 6, 1): 2.0}
    before, after = (
        BrokerOrder("id", 1, date(2020, month, 9), "A", 50, "buy_to_open", 50, "", "", filled=50)
        for month in (5, 6)
    )
    assert explained_by_split(100, 0, [before], split)
    assert not explained_by_split(100, 0, [after], split)
    assert not explained_by_split(0.5, 0, [], split)


def split_desk(open_desk):
    """A long account, on the evening of a 3:1 split that the broker has not applied."""
    frames = simulate(50, "A", dividends=False)
    desk = open_desk(frames=frames, model={"kind": "long"})
    trader.broker.link(desk.config)
    desk.sync()
    desk.evening()
    day = frames["A"].index[desk.row + 1]
    write_prices({"A": as_published(frames["A"], day, day, 3)})
    desk.evening()
    return desk, desk.broker.positions["A"]


def test_a_trade_by_hand_of_exactly_a_splits_size_is_not_taken_for_the_split(open_desk):
    desk, before = split_desk(open_desk)
    desk.morning()
    desk.broker.accept(
        {"symbol": "A", "qty": str(2 * before), "side": "buy", "client_order_id": "theirs"}
    )
    books = desk.sync()
    assert (desk.broker.positions["A"], books.sent) == (3 * before, [])
    assert "A is left alone" in books.problems[0]


@pytest.mark.parametrize("applies", [True, False])
def test_a_split_is_followed_whether_or_not_the_broker_applies_it(open_desk, applies):
    desk, before = split_desk(open_desk)
    desk.broker.positions["A"] *= 3 if applies else 1
    assert not desk.sync().problems
    desk.morning()
    assert desk.broker.held() == desk.targets()
    assert desk.broker.positions["A"] == pytest.approx(3 * before, abs=2)


def test_nothing_is_sent_for_a_paused_held_or_closed_account(desk):
    trader.paper.pause(desk.config)
    assert "is paused" in repr(desk.sync())
    trader.paper.resume(desk.config)
    bad = desk.frames["A"][: desk.row + 2].copy()
    bad.iloc[-1] *= 10
    write_prices({"A": bad})
    trader.paper.step(desk.config, as_of=desk.days[desk.row + 1])
    assert "suspect price" in repr(desk.sync())
    trader.paper.close(desk.config)
    assert "is closed" in repr(desk.sync())
    assert not posted(desk.broker)


def test_closing_or_rewinding_cancels_our_open_orders(desk):
    desk.evening()
    desk.sync()
    trader.paper.rewind(desk.config, to=desk.days[desk.row - 1])
    assert not desk.broker.open_orders()
    trader.paper.step(desk.config, as_of=desk.days[desk.row])
    assert len(desk.sync().sent) == 2
    trader.paper.close(desk.config)
    assert [order["status"] for order in desk.broker.orders.values()] == ["canceled"] * 4


def test_a_reset_broker_account_stops_the_mirror_until_it_is_linked_again(desk, cli):
    desk.sync()
    desk.evening()
    desk.broker.id, desk.broker.positions, desk.broker.orders = "another", {}, {}
    assert "If it was reset" in cli("broker", "sync", desk.config, code=2).err
    assert not desk.broker.orders
    cli("broker", "unlink", desk.config)
    cli("broker", "link", desk.config)
    desk.sync()
    desk.morning()
    assert desk.broker.held() == desk.targets()


def test_the_service_syncs_after_each_step_and_the_open_and_outlasts_a_failing_broker(
    desk, service
):
    def at(row, time, *configs):
        desk.broker.set_time(desk.days[row], time)
        return service(f"{desk.days[row]} {time}", *configs)["account"]

    desk.until_a_reversal()
    row, broker = desk.row, desk.broker
    posts = len(posted(broker))
    broker.fault = lambda *_: "500"
    assert at(row, "17:00", desk.config) == str(desk.days[row])
    broker.fault = lambda *_: None
    at(row, "17:04")
    assert len(posted(broker)) == posts
    at(row, "17:05")
    assert "A" in [order["symbol"] for order in broker.open_orders()]
    at(row + 1, "09:30:59")
    assert broker.positions["A"] == 0
    at(row + 1, "09:31:01")
    assert broker.held() == desk.targets()
    requests = len(broker.exchanges)
    at(row + 1, "16:19")
    assert len(broker.exchanges) == requests
    assert at(row + 1, "16:20") == str(desk.days[row + 1])
    assert len(broker.exchanges) > requests


def test_what_cannot_be_mirrored_is_refused(desk, cli):
    shutil.copy(desk.config, "twin.toml")
    Path("other").mkdir()
    others = {
        "already mirrors account": "twin.toml",
        "next-open": write_config(desk.frames, "other/late.toml", trading={"fill": "next-close"}),
        "does not trade Z": write_config(simulate(60, "Z"), "other/z.toml"),
    }
    for message, config in others.items():
        trader.paper.step(config)
        assert message in cli("broker", "link", config, code=2).err
        if config == "twin.toml":
            trader.broker.unlink(desk.config)


def test_bad_keys_and_redirects_stop_the_sync(desk, cli, monkeypatch):
    paths = []
    desk.broker.fault = lambda _, path: paths.append(path) or "307"
    assert "never followed" in cli("broker", "sync", desk.config, code=2).err
    assert paths == ["/v2/account"]
    desk.broker.fault = lambda *_: None
    for secret, message in (
        ("wrong", "does not accept the keys"),
        ("two\nlines", "APCA_API_SECRET_KEY"),
    ):
        monkeypatch.setenv("APCA_API_SECRET_KEY", secret)
        error = cli("broker", "sync", desk.config, code=2).err
        assert message in error
        assert secret not in error


@pytest.mark.parametrize(
    "address",
    [
        "https://api.alpaca.markets",
        "http://paper-api.alpaca.markets",
        "https://paper-api.alpaca.markets.example",
        "https://paper-api.alpaca.markets:8443",
        "https://paper-api.alpaca.markets@host.example",
        "http://host.example\\@127.0.0.1",
        "http://127.0.0.1.example",
        "http://127.0.0.1/other",
        "http://192.0.2.1",
        "127.0.0.1:80",
        "http://[",
    ],
)
def test_any_other_address_is_refused_by_its_text_alone(address):
    with pytest.raises(BrokerError, match="nothing was sent"):
        paper_address(address)


def test_the_paper_address_and_loopback_are_accepted():
    assert (
        paper_address("https://Paper-API.alpaca.markets/v2/")
        == "https://paper-api.alpaca.markets/v2"
    )
    assert paper_address("http://localhost:81") == "http://localhost:81/v2"
    assert paper_address("http://[::1]:81/") == "http://[::1]:81/v2"


@needs_shared
def test_our_requests_and_the_fakes_replies_follow_the_specification(desk):
    import jsonschema
    import yaml

    desk.until_a_reversal()
    desk.sync()
    trader.broker.unlink(desk.config)
    text = (SHARED / "broker/trading-openapi.yaml").read_text("utf-8")
    spec = yaml.load(text, yaml.CSafeLoader)
    templates = {"/v2/assets/": "{symbol_or_asset_id}", "/v2/orders/": "{order_id}"}

    def check(value, part):
        schema = part["content"]["application/json"]["schema"]
        root = schema | {"components": spec["components"]}
        jsonschema.Draft202012Validator(root, format_checker=jsonschema.FormatChecker()).validate(
            value
        )

    operations = set()
    for method, path, body, status, reply in desk.broker.exchanges:
        path = next(
            (stem + name for stem, name in templates.items() if path.startswith(stem)), path
        )
        operation = spec["paths"][path][method.lower()]
        operations.add((method, path))
        if body:
            check(body, operation["requestBody"])
            assert set(body) <= set(
                spec["components"]["schemas"]["CreateOrderRequest"]["properties"]
            )
        if status == 200:
            check(reply, operation["responses"]["200"])
    assert len(operations) == 8
