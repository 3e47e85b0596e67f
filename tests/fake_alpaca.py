"""Alpaca's paper API on loopback, with its refusals, a clock that tests move, and faults."""

import json
import threading
import uuid
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

import pandas as pd

KEY, SECRET = "PKFAKEKEYID", "fake-secret-hunter2"
FINAL = ("filled", "canceled", "expired", "rejected")
OPEN, CLOSE = pd.Timedelta("9h30min"), pd.Timedelta("16h")


class RefusalError(Exception):
    def __init__(self, status, message):
        self.reply = status, {"code": int(f"{status}10000"), "message": message}


class FakeAlpaca:
    """`opens` has a row a trading day and a column a symbol. Orders fill there, plus `spread`."""

    def __init__(self, opens, spread=0.0005):
        self.opens, self.spread = opens, spread
        self.id = str(uuid.uuid4())
        self.orders, self.positions = {}, {}
        self.unshortable = set()
        self.gross_limit = float("inf")
        self.fills_at_once = True
        self.stale_positions = None  # what to report in place of the truth
        # Called with the method and path. None, or "drop", a status, or "after:" and one of those.
        self.fault = lambda method, path: None
        self.exchanges = []  # method, path, body, status, reply
        self.posts = Counter()  # of ids that it already had
        self.now = None
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.broker = self
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def install(self, monkeypatch):
        monkeypatch.setenv("APCA_API_BASE_URL", f"http://127.0.0.1:{self._server.server_port}")
        monkeypatch.setenv("APCA_API_KEY_ID", KEY)
        monkeypatch.setenv("APCA_API_SECRET_KEY", SECRET)
        return self

    def stop(self):
        self._server.shutdown()
        self._server.server_close()

    def set_time(self, day, time):
        """Queued orders fill when the market opens, and any rest expires at its close."""
        later = pd.Timestamp(f"{day} {time}")
        for session in self.opens.index if self.now is not None else []:
            if self.now < session + OPEN <= later:
                self.now = session + OPEN + pd.Timedelta("2s")
                if self.fills_at_once:
                    self.fill()
            if self.now < session + CLOSE <= later:
                for order in self.open_orders():
                    order["status"] = "expired"
        self.now = later

    def open_orders(self):
        return [order for order in self.orders.values() if order["status"] not in FINAL]

    def fill(self, share=1.0):
        for order in self.open_orders():
            sign, left = (
                1 if order["side"] == "buy" else -1,
                float(order["qty"]) - float(order["filled_qty"]),
            )
            count = left if share == 1 else int(left * share)
            if not count:
                continue
            price = self.opens.loc[self.now.normalize(), order["symbol"]] * (1 + sign * self.spread)
            self.positions[order["symbol"]] = self.positions.get(order["symbol"], 0) + sign * count
            order.update(
                filled_qty=str(float(order["filled_qty"]) + count), filled_avg_price=str(price)
            )
            order["status"] = "filled" if count == left else "partially_filled"
            if count == left:
                order["filled_at"] = _instant(self.now)

    def held(self):
        return {symbol: count for symbol, count in self.positions.items() if count}

    def answer(self, method, path, query, body):
        with self._lock:
            try:
                reply = self._route(method, path.removeprefix("/v2/"), query, body)
            except RefusalError as refusal:
                reply = refusal.reply
            self.exchanges.append((method, path, body, reply[0], json.loads(json.dumps(reply[1]))))
            return reply

    def _route(self, method, path, query, body):
        match method, path.split("/"):
            case "GET", ["account"]:
                return 200, {
                    "id": self.id,
                    "status": "ACTIVE",
                    "equity": "100000",
                    "shorting_enabled": True,
                }
            case "GET", ["clock"]:
                return 200, self._clock()
            case "GET", ["positions"]:
                held = self.held() if self.stale_positions is None else self.stale_positions
                return 200, [_position(*each) for each in held.items()]
            case "GET", ["assets", symbol] if symbol in self.opens:
                return 200, _asset(symbol, symbol not in self.unshortable)
            case "GET", ["orders"] if query["status"] == "closed":
                return 200, [
                    order
                    for order in reversed(self.orders.values())
                    if order["status"] in FINAL
                    and order["symbol"] == query["symbols"]
                    and pd.Timestamp(order["submitted_at"]) > pd.Timestamp(query["after"])
                ]
            case "GET", ["orders"]:
                return 200, self.open_orders()[::-1]
            case "GET", ["orders:by_client_order_id"] if query["client_order_id"] in self.orders:
                return 200, self.orders[query["client_order_id"]]
            case "POST", ["orders"]:
                return 200, self.accept(body)
            case "DELETE", ["orders", order_id]:
                order = next(each for each in self.orders.values() if each["id"] == order_id)
                if order["status"] in FINAL:
                    raise RefusalError(422, "order is not cancelable")
                order["status"] = "canceled"
                return 204, None
        raise RefusalError(404, f"{path} not found")

    def _clock(self):
        starts, ends = self.opens.index + OPEN, self.opens.index + CLOSE
        next_open, next_close = starts[starts > self.now][0], ends[ends > self.now][0]
        return {
            "timestamp": _instant(self.now),
            "is_open": bool(next_close < next_open),
            "next_open": _instant(next_open),
            "next_close": _instant(next_close),
        }

    def accept(self, body):
        symbol, count, buys = body["symbol"], float(body["qty"]), body["side"] == "buy"
        held = self.positions.get(symbol, 0)
        if body["client_order_id"] in self.orders:
            self.posts[body["client_order_id"]] += 1
            raise RefusalError(422, "client_order_id must be unique")
        if any(
            each["symbol"] == symbol and each["side"] != body["side"] for each in self.open_orders()
        ):
            raise RefusalError(403, "potential wash trade detected. use complex orders")
        closes = held < 0 if buys else held > 0
        if closes and count > abs(held):
            raise RefusalError(
                403,
                "insufficient qty available for order"
                f" (requested: {count:g}, available: {abs(held):g})",
            )
        inferred = f"{body['side']}_to_{'close' if closes else 'open'}"
        if body.get("position_intent", inferred) != inferred:
            raise RefusalError(
                422,
                f"position intent mismatch, inferred: {inferred},"
                f" specified: {body['position_intent']}",
            )
        if inferred == "sell_to_open" and symbol in self.unshortable:
            raise RefusalError(422, f'asset "{symbol}" cannot be sold short')
        if inferred == "sell_to_open" and count % 1:
            raise RefusalError(422, "fractional orders cannot be sold short")
        prices = self.opens.loc[: self.now].iloc[-1]
        gross = sum(abs(shares) * prices.get(name, 0) for name, shares in self.positions.items())
        if not closes and gross + count * prices[symbol] > self.gross_limit:
            raise RefusalError(403, "insufficient buying power")
        order = self.orders[body["client_order_id"]] = body | {
            "id": str(uuid.uuid4()),
            "status": "accepted",
            "submitted_at": _instant(self.now),
            "notional": None,
            "filled_qty": "0",
            "filled_avg_price": None,
            "filled_at": None,
        }
        reply = dict(order)
        if self.fills_at_once and self._clock()["is_open"]:
            self.fill()
        return reply


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def _serve(self):
        broker, address = self.server.broker, urlsplit(self.path)
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        fault = broker.fault(self.command, address.path)
        status, reply = 401, {"message": "unauthorized"}
        authorized = (self.headers["APCA-API-KEY-ID"], self.headers["APCA-API-SECRET-KEY"]) == (
            KEY,
            SECRET,
        )
        if authorized and (fault is None or fault.startswith("after:")):
            query = dict(parse_qsl(address.query))
            status, reply = broker.answer(
                self.command, unquote(address.path), query, json.loads(content or "null")
            )
        if fault:
            if (fault := fault.removeprefix("after:")) == "drop":
                self.close_connection = True
                return
            status, reply = int(fault), {"code": 0, "message": f"no, {SECRET}"}
        payload = b"" if reply is None else json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(payload)))
        self.send_header("X-RateLimit-Reset", "0")
        self.send_header("Location", "/v2/elsewhere")
        self.end_headers()
        self.wfile.write(payload)

    do_GET = do_POST = do_DELETE = _serve  # noqa: N815

    def log_message(self, *_):
        pass


def _instant(moment):
    return (moment + pd.Timedelta(1, "ns")).tz_localize("America/New_York").isoformat()


def _identity(symbol):
    return str(uuid.uuid5(uuid.NAMESPACE_OID, symbol))


def _asset(symbol, shortable):
    return {
        "id": _identity(symbol),
        "class": "us_equity",
        "exchange": "ARCA",
        "symbol": symbol,
        "name": symbol,
        "status": "active",
        "borrow_status": "easy_to_borrow" if shortable else "hard_to_borrow",
    } | dict.fromkeys(("tradable", "marginable", "shortable", "fractionable"), True)


def _position(symbol, count):
    amounts = "avg_entry_price market_value cost_basis unrealized_pl unrealized_plpc current_price"
    amounts += " unrealized_intraday_pl unrealized_intraday_plpc lastday_price change_today"
    return dict.fromkeys(amounts.split(), "0") | {
        "asset_id": _identity(symbol),
        "symbol": symbol,
        "exchange": "ARCA",
        "asset_class": "us_equity",
        "asset_marginable": True,
        "qty": str(count),
        "side": "long" if count > 0 else "short",
    }
