"""Pages as Chromium shows them: fixtures, and ways to point at charts."""

import shutil

import pytest

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
DESKTOP = {"viewport": {"width": 1240, "height": 900}}
PHONE = {"viewport": {"width": 375, "height": 800}, "is_mobile": True, "has_touch": True}
# A busy machine can take far longer than playwright's own limits.
PATIENCE_MS = 60_000
FIND_MARKS = """charts => charts.map(
    chart => [chart.ariaLabel, !!chart.querySelector(".cartesianlayer .trace path, .hm image")]
)"""


@pytest.fixture(scope="module")
def browser():
    sync_api = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or pytest.skip("chromium is not on PATH")
    sync_api.expect.set_options(timeout=PATIENCE_MS)
    with sync_api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=FLAGS)
        yield browser
        browser.close()


@pytest.fixture
def visit(browser):
    """Open an address, and check that every chart is drawn and the page fits the screen.

    Any console message or dialog fails the test, and so does a request outside that address.
    The page's clock starts at `now`. If it is `paused`, timers fire only when a test moves it.
    """
    problems, pages = [], []

    def open_page(address, device=DESKTOP, now=None, path="", paused=False):
        page = browser.new_page(**device)
        page.set_default_timeout(PATIENCE_MS)
        pages.append(page)
        own = (address, "data:", "blob:")
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(error))
        page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url.startswith(own) or problems.append(request))
        if paused:
            page.clock.pause_at(now)
        elif now:
            page.clock.install(time=now)
        page.goto(address + path)
        marks = settled(page).locator(".chart:visible").evaluate_all(FIND_MARKS)
        assert not problems, problems
        assert [title for title, is_drawn in marks if not is_drawn] == []
        assert page.evaluate("document.documentElement.scrollWidth") == device["viewport"]["width"]
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not problems, problems


def settled(page):
    page.wait_for_selector("body[aria-busy=false]")
    return page


def chart(page, title):
    return page.locator(f'.chart[aria-label="{title}"]:visible')


def axis_range(page, title, axis):
    return chart(settled(page), title).evaluate(f"chart => chart._fullLayout.{axis}.range")


def dates_shown(page):
    return [page.get_by_label(name, exact=True).input_value() for name in ("From", "To")]


def place_of(page, title, day):
    """The point on the screen at that date, halfway up the chart."""
    plot = chart(settled(page), title).locator(".nsewdrag").first
    plot.evaluate("plot => plot.scrollIntoView({block: 'center'})")
    box = plot.bounding_box()
    across = chart(page, title).evaluate("(chart, day) => chart._fullLayout.xaxis.d2p(day)", day)
    return box["x"] + across, box["y"] + box["height"] / 2


def tip_at(page, title, day):
    """The lines that pointing at that date brings up."""
    texts = chart(page, title).locator(".hoverlayer text")
    page.mouse.move(0, 0)
    texts.first.wait_for(state="detached")
    page.mouse.move(*place_of(page, title, day))
    texts.first.wait_for()
    return texts.evaluate_all(
        "texts => texts.flatMap(text => text.children.length ? [...text.children] : [text])"
        ".map(line => line.textContent)"
    )


def swipe(page, *fingers):
    """Drag each finger from its first point to its second."""
    session = page.context.new_cdp_session(page)
    for step in range(7):
        points = [
            {"id": finger, "x": x + (to_x - x) * step / 6, "y": y + (to_y - y) * step / 6}
            for finger, ((x, y), (to_x, to_y)) in enumerate(fingers)
        ]
        kind = "touchMove" if step else "touchStart"
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    page.evaluate("new Promise(requestAnimationFrame)")
    settled(page)


def rows_of(table):
    """By the first line of its first cell, the other cells of each row."""
    rows = table.locator("tbody tr").evaluate_all(
        "rows => rows.map(row => [...row.cells].map(cell => cell.innerText.split('\\n')[0].trim()))"
    )
    return {name: cells for name, *cells in rows}
