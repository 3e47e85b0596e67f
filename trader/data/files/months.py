"""Month names in many languages."""

# ruff: noqa: RUF001 (other scripts are meant)

from collections.abc import Sequence
from functools import cache

from trader.data.files.headings import folded

# By language, January first. Any start of a name stands for it, so only other endings are listed.
_MONTHS = {
    "en": "january february march april may june july august september october november december",
    "de": """januar/janner februar marz/mrz april mai juni juli august september oktober november
        dezember""",
    "fr": "janvier fevrier mars avril mai juin juillet aout septembre octobre novembre decembre",
    "es": """enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre
        diciembre""",
    "pt": """janeiro fevereiro marco abril maio junho julho agosto setembro outubro novembro
        dezembro""",
    "it": """gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre
        dicembre""",
    "nl": """januari februari maart/mrt april mei juni juli augustus september oktober november
        december""",
    "sv da no": """januari februari mars/marts april maj/mai juni juli augusti september oktober
        november december/desember""",
    "fi": """tammikuuta helmikuuta maaliskuuta huhtikuuta toukokuuta kesakuuta heinakuuta elokuuta
        syyskuuta lokakuuta marraskuuta joulukuuta""",
    "pl": """styczen/stycznia luty/lutego marzec/marca kwiecien/kwietnia maja czerwiec/czerwca
        lipiec/lipca sierpien/sierpnia wrzesien/wrzesnia pazdziernika listopada grudzien/grudnia""",
    "cs": """leden/ledna unora brezen/brezna duben/dubna kveten/kvetna cerven/cervna/cvn
        cervenec/cervence/cvc srpen/srpna zari rijen/rijna listopadu prosinec/prosince""",
    "sk": """januara februara marec/marca aprila maja juna jula augusta september/septembra
        oktober/oktobra november/novembra december/decembra""",
    "hu": """januar februar marcius aprilis majus junius julius augusztus szeptember oktober
        november december""",
    "ro": """ianuarie februarie martie aprilie mai iunie iulie august septembrie octombrie
        noiembrie/nov decembrie""",
    "tr": "ocak subat mart nisan mayis haziran temmuz agustos eylul ekim kasim aralik",
    "ru": """январь/января февраль/февраля марта апрель/апреля май/мая июнь/июня июль/июля августа
        сентябрь/сентября октябрь/октября ноябрь/ноября декабрь/декабря""",
    "uk": """січень/січня лютий/лютого березень/березня квітень/квітня травень/травня червень/червня
        липень/липня серпень/серпня вересень/вересня жовтень/жовтня листопада грудень/грудня""",
    "el": """ιανουαριος/ιανουαριου φεβρουαριος/φεβρουαριου μαρτιος/μαρτιου απριλιος/απριλιου
        μαιος/μαιου ιουνιος/ιουνιου ιουλιος/ιουλιου αυγουστος/αυγουστου σεπτεμβριος/σεπτεμβριου
        οκτωβριος/οκτωβριου νοεμβριος/νοεμβριου δεκεμβριος/δεκεμβριου""",
    "id ms": """januari februari maret/mac april mei juni juli/julai agustus/ogos september oktober
        november desember/disember""",
}


def month_numbers(phrases: Sequence[str]) -> list[int]:
    """Return the month named in each phrase, such as "mon jan"; 0 where none is, or it is unclear.

    A file has one language: one that knows the most of its phrases.
    """
    english = [_month(phrase, "en") for phrase in phrases]
    if all(english):
        return english
    readings = [[_month(phrase, language) for phrase in phrases] for language in _MONTHS]
    fewest = min(reading.count(0) for reading in readings)
    best = [reading for reading in readings if reading.count(0) == fewest]
    return [months[0] if len(set(months)) == 1 else 0 for months in zip(*best, strict=True)]


def _month(phrase: str, language: str) -> int:
    # From the end, since a weekday comes first and may look like a month: Spanish "mar".
    names = _names(language)
    return next((names[word] for word in reversed(folded(phrase).split()) if word in names), 0)


@cache
def _names(language: str) -> dict[str, int]:
    """Return each name, and each start of one that no other month shares."""
    names = {
        name: month
        for month, spellings in enumerate(_MONTHS[language].split(), 1)
        for name in folded(spellings).split()
    }
    months: dict[str, set[int]] = {}
    for name, month in names.items():
        for length in range(3, len(name)):
            months.setdefault(name[:length], set()).add(month)
    return {start: found.pop() for start, found in months.items() if len(found) == 1} | names
