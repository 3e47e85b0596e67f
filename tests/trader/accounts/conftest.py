from tests.trader.accounts.serving import service  # noqa: F401 (a fixture)
