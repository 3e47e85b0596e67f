"""The `[paper]` table: how long an account waits for bars, and where it publishes."""

from pydantic import Field

from strategies.rules import SettingsTable


class Paper(SettingsTable):
    settle_minutes: float = Field(
        20.0, ge=0, le=1440, description="a bar is final this long after its exchange closes"
    )
    deadline_hours: float = Field(
        12.0, gt=0, le=240, description="stop waiting for a missing bar this long after the close"
    )
    retry_minutes: float = Field(
        10.0, ge=1, le=1440, description="the wait between tries while data is late"
    )
    report: str | None = Field(None, description="an HTML page to rewrite after each day")
