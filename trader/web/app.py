"""The dashboard's addresses, and what guards them."""

import importlib.resources
from pathlib import Path
from urllib.parse import quote

from flask import Flask, Response, abort, redirect, request
from werkzeug.exceptions import HTTPException
from werkzeug.wrappers import Response as AnyResponse

from trader.core.errors import EXPECTED_ERRORS
from trader.reporting import html
from trader.text.spreadsheet import csv_text
from trader.web import home
from trader.web.pages import Pages, render

# A site whose name has been pointed at 127.0.0.1 still sends that name, and is refused.
OWN_NAMES = ["127.0.0.1", "localhost"]
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; connect-src 'self';"
    " style-src 'unsafe-inline'; img-src data: blob:; form-action 'self'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def create_app(db: Path) -> Flask:
    """The dashboard of the database at `db`, which need not exist yet."""
    db = db.absolute()
    app = Flask(__name__, static_folder=None)
    app.config["TRUSTED_HOSTS"] = OWN_NAMES
    _add_home(app, db)
    _add_runs(app, Pages(db))
    _add_scripts(app)
    for kind in (HTTPException, *EXPECTED_ERRORS):
        app.register_error_handler(kind, _problem)

    @app.after_request
    def guard(response: Response) -> Response:
        response.headers.update(HEADERS)
        return response

    return app


def _add_home(app: Flask, db: Path) -> None:
    @app.get("/")
    def home_page() -> str:
        return home.page(db, cells="cells" in request.args)

    @app.get("/runs.csv")
    def run_list() -> Response:
        return _csv(csv_text(home.runs(db, cells="cells" in request.args)), "runs")

    @app.get("/compare")
    def compare() -> AnyResponse:
        ticked = request.args.getlist("run", int)
        return redirect(f"/runs/{','.join(map(str, ticked))}" if ticked else "/")


def _add_runs(app: Flask, pages: Pages) -> None:
    """`runs` is a run's id or name, or several ids with commas between them."""

    @app.get("/runs/<runs>")
    def run_page(runs: str) -> str:
        with pages.open(runs) as page:
            return page.whole_html

    @app.get("/runs/<runs>/sections/<int:section>")
    def one_section(runs: str, section: int) -> str:
        with pages.open(runs) as page:
            return page.section_html(section)

    @app.get("/runs/<runs>/days/<day>")
    def one_day(runs: str, day: str) -> Response:
        with pages.open(runs) as page:
            return Response(html.encode(page.explain(day)), mimetype="application/json")

    @app.get("/runs/<runs>/<name>.csv")
    def export(runs: str, name: str) -> Response:
        with pages.open(runs) as page:
            return _csv(csv_text(page.export(name)), f"run-{page.ids}-{name}")

    @app.get("/runs/<runs>/sections/<int:section>/<int:block>/<int:view>.csv")
    def shown_table(runs: str, section: int, block: int, view: int) -> Response:
        with pages.open(runs) as page:
            table = page.table(section, block, view)
            return _csv(csv_text(table), f"run-{page.ids}-table-{section}-{block}-{view}")


def _add_scripts(app: Flask) -> None:
    own = importlib.resources.files("trader.web").joinpath("home.js").read_text("utf-8")
    scripts = {"plotly": html.plotly_script(), "report": html.report_script(), "home": own}

    @app.get("/scripts/<name>.js")
    def script(name: str) -> AnyResponse:
        response = Response(scripts.get(name) or abort(404), mimetype="text/javascript")
        response.add_etag()
        return response.make_conditional(request)


def _csv(text: str, name: str) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{name}.csv"'}
    return Response(text, mimetype="text/csv", headers=headers)


def _problem(error: Exception) -> Response:
    """A page that says what went wrong. Scripts read the same words from a header."""
    status, text = 503, str(error)
    if isinstance(error, HTTPException):
        status, text = error.code or 500, error.description or ""
    page = render("problem.html", problem=text, status=status)
    return Response(page, status, {"X-Problem": quote(text)})
