"""A small client for Alpaca's paper API. It repeats a question, and never an order."""

import ipaddress
import os
import re
import time
from datetime import date
from functools import cached_property
from http import HTTPStatus
from typing import Any, Self, TypeVar
from urllib.parse import quote, urlsplit
from zoneinfo import ZoneInfo

import requests
from pydantic import AwareDatetime, BaseModel, FiniteFloat, TypeAdapter, ValidationError

from trader.core.errors import InputError

PAPER_HOST = "paper-api.alpaca.markets"
ADDRESS_VARIABLE = "APCA_API_BASE_URL"
KEY_HEADERS = {"APCA_API_KEY_ID": "APCA-API-KEY-ID", "APCA_API_SECRET_KEY": "APCA-API-SECRET-KEY"}
TIMEOUT_SECONDS = 10.0
# The pause before each further try of a question. A rate limit can ask for up to a minute.
BACK_OFF_SECONDS = (0.5, 2.0)
LONGEST_WAIT_SECONDS = 60.0
PAGE = 500

Reply = TypeVar("Reply")


class BrokerError(InputError):
    """The broker cannot be used now."""


class NoAnswerError(BrokerError):
    """There was no clear answer, so an order may or may not have arrived."""


class RefusedError(BrokerError):
    """The broker understood the request, and declined it. The message is the broker's."""


class BrokerAccount(BaseModel):
    id: str
    equity: FiniteFloat | None = None
    shorting_enabled: bool = True
    trading_blocked: bool = False


class BrokerClock(BaseModel):
    timestamp: AwareDatetime
    is_open: bool
    next_open: AwareDatetime

    @property
    def session(self) -> date:
        """The trading day on which an order sent now would fill."""
        moment = self.timestamp if self.is_open else self.next_open
        return moment.astimezone(ZoneInfo("America/New_York")).date()


class Asset(BaseModel):
    tradable: bool
    shortable: bool
    borrow_status: str | None = None

    @property
    def can_short(self) -> bool:
        """A share that is hard to borrow needs a locate, which paper accounts cannot get."""
        return self.shortable and self.borrow_status in (None, "easy_to_borrow")


class Position(BaseModel):
    symbol: str
    qty: FiniteFloat
    side: str


class OrderState(BaseModel):
    id: str
    client_order_id: str
    symbol: str | None = None
    side: str | None = None
    status: str
    filled_qty: FiniteFloat = 0.0
    filled_avg_price: FiniteFloat | None = None
    filled_at: AwareDatetime | None = None


def broker_symbol(symbol: str) -> str:
    """Yahoo's BRK-B is Alpaca's BRK.B."""
    return symbol.upper().replace("-", ".")


def paper_address(text: str) -> str:
    """The API's root, if `text` is Alpaca's paper address or this machine's own."""
    try:
        parts = urlsplit(text.strip())
        host, port = parts.hostname or "", parts.port
        plain = parts.path.rstrip("/") in ("", "/v2") and "@" not in parts.netloc
        if plain and not parts.query and not parts.fragment:
            # Rebuilt from the parts that were checked, so no parser can read it otherwise.
            if (parts.scheme, host) == ("https", PAPER_HOST) and port in (None, 443):
                return f"https://{PAPER_HOST}/v2"
            address = ipaddress.ip_address("127.0.0.1" if host == "localhost" else host)
            if parts.scheme in ("http", "https") and address.is_loopback and "%" not in host:
                host = f"[{host}]" if ":" in host else host
                return f"{parts.scheme}://{host}{f':{port}' if port else ''}/v2"
    except ValueError:
        pass
    raise BrokerError(
        f"{ADDRESS_VARIABLE} must be https://{PAPER_HOST}, or a loopback address for a test."
        " Orders are never sent anywhere else, so nothing was sent. Unset it to use Alpaca's."
    )


class Alpaca:
    """Takes its address and keys from the environment, and checks them before any connection."""

    def __init__(self) -> None:
        self._root = paper_address(os.environ.get(ADDRESS_VARIABLE) or f"https://{PAPER_HOST}")
        self._keys = {header: _key(variable) for variable, header in KEY_HEADERS.items()}
        self._session = requests.Session()
        self._session.headers.update(self._keys)
        # A proxy would take a loopback request, and its keys, off this machine.
        self._session.trust_env = PAPER_HOST in self._root

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._session.close()

    @cached_property
    def account(self) -> BrokerAccount:
        """As it was when first asked for. A client serves one command."""
        return self._ask(BrokerAccount, "account")

    def clock(self) -> BrokerClock:
        return self._ask(BrokerClock, "clock")

    def positions(self) -> dict[str, float]:
        """Signed shares by the broker's symbol."""
        return {
            each.symbol: -abs(each.qty) if each.side == "short" else each.qty
            for each in self._ask(list[Position], "positions")
        }

    def asset(self, symbol: str) -> Asset | None:
        return self._find(Asset, f"assets/{quote(broker_symbol(symbol), safe='')}")

    def order(self, client_id: str) -> OrderState | None:
        return self._find(OrderState, "orders:by_client_order_id", client_order_id=client_id)

    def open_orders(self) -> list[OrderState]:
        """Everyone's, not only ours."""
        orders = page = self._ask(list[OrderState], "orders", status="open", limit=PAGE)
        while len(page) == PAGE:
            older = {"status": "open", "limit": PAGE, "before_order_id": page[-1].id}
            seen = {order.id for order in orders}
            page = [
                each
                for each in self._ask(list[OrderState], "orders", **older)
                if each.id not in seen
            ]
            orders = orders + page
        return orders

    def closed_orders(self, symbol: str, after: str) -> list[OrderState]:
        """Everyone's in this symbol, sent after an instant: the latest PAGE of them."""
        query = {"status": "closed", "symbols": broker_symbol(symbol), "after": after}
        return self._ask(list[OrderState], "orders", limit=PAGE, **query)

    def submit(self, client_id: str, symbol: str, quantity: float, intent: str) -> OrderState:
        """Post a market order for the day, once. `quantity` is signed."""
        body = {
            "symbol": broker_symbol(symbol),
            "qty": f"{abs(quantity):.9f}".rstrip("0").rstrip("."),
            "side": "buy" if quantity > 0 else "sell",
            "type": "market",
            "time_in_force": "day",
            "client_order_id": client_id,
            "position_intent": intent,
        }
        return self._read(OrderState, self._request("POST", "orders", json=body))

    def cancel(self, broker_id: str) -> None:
        """An order that has just filled cannot be cancelled, which a look-up then shows."""
        self._request_again("DELETE", f"orders/{quote(broker_id, safe='')}")

    def _ask(self, shape: type[Reply], path: str, **query: Any) -> Reply:
        return self._read(shape, self._request_again("GET", path, params=query))

    def _find(self, shape: type[Reply], path: str, **query: Any) -> Reply | None:
        response = self._request_again("GET", path, params=query)
        return None if response.status_code == HTTPStatus.NOT_FOUND else self._read(shape, response)

    def _request_again(self, method: str, path: str, **options: Any) -> requests.Response:
        for pause in BACK_OFF_SECONDS:
            try:
                return self._request(method, path, **options)
            except NoAnswerError:
                time.sleep(pause)
        return self._request(method, path, **options)

    def _request(self, method: str, path: str, **options: Any) -> requests.Response:
        try:
            response = self._session.request(
                method,
                f"{self._root}/{path}",
                timeout=TIMEOUT_SECONDS,
                allow_redirects=False,
                **options,
            )
        except requests.RequestException as error:
            raise NoAnswerError(
                f"The broker gave no answer ({type(error).__name__}). Try again later."
            ) from None
        status = response.status_code
        if status == HTTPStatus.TOO_MANY_REQUESTS:
            reset = response.headers.get("X-RateLimit-Reset", "")
            wait = int(reset) - time.time() if reset.isdecimal() else 0
            time.sleep(min(max(wait, 0), LONGEST_WAIT_SECONDS))
            raise NoAnswerError(
                "The broker is limiting the rate of requests. Try again in a minute."
            )
        if status >= HTTPStatus.INTERNAL_SERVER_ERROR or status == HTTPStatus.REQUEST_TIMEOUT:
            raise NoAnswerError(f"The broker failed with HTTP {status}. Try again later.")
        if HTTPStatus.MULTIPLE_CHOICES <= status < HTTPStatus.BAD_REQUEST:
            raise BrokerError("The broker answered with a redirect, which is never followed.")
        if status == HTTPStatus.UNAUTHORIZED or (
            status == HTTPStatus.FORBIDDEN and method == "GET"
        ):
            raise BrokerError(
                f"The broker does not accept the keys in {' and '.join(KEY_HEADERS)}. They must be"
                " a paper account's. A reset gives it new keys: set those, and run"
                " `trader broker unlink` and `trader broker link`."
            )
        return response

    def _read(self, shape: type[Reply], response: requests.Response) -> Reply:
        if not response.ok:
            raise RefusedError(self._message(response))
        try:
            return TypeAdapter(shape).validate_json(response.content)
        except ValidationError:
            raise NoAnswerError("The broker's answer cannot be read. Try again later.") from None

    def _message(self, response: requests.Response) -> str:
        """The broker's reason. It is stored and shown, so any echo of a key is removed."""
        try:
            text = str(response.json()["message"])
        except (ValueError, KeyError, TypeError):
            text = f"HTTP {response.status_code}"
        for key in self._keys.values():
            text = text.replace(key, "[key]")
        return text[:300]


def _key(variable: str) -> str:
    key = os.environ.get(variable, "").strip()
    if not re.fullmatch(r"[!-~]+", key):
        raise BrokerError(
            f"Set the environment variable {variable} to the key that Alpaca's dashboard gives"
            " for your paper account. It is missing, or holds characters that no key has."
        )
    return key
