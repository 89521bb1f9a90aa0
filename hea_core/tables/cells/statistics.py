"""The words that mark a mean, a standard deviation or a count in a header or a cell."""

import re
from typing import Literal

from hea_core.tables.cells.text import normalize_text, normalize_words

type Statistic = Literal["mean", "std", "standard_error", "other"]

READING_WORD = (
    r"indent(?:ation)?|impression|reading|meas(?:urement)?|test|trial|run|rep(?:licate|eat)?"
    r"|point|spot|value|eindruck|messung"
)
# In order of precedence: 'Std. error of the mean' is a standard error.
_STATISTIC_PATTERNS: dict[Statistic, str] = {
    "standard_error": r"(?:standard|std?)[ ._]*err(?:or)?(?: of (?:the )?mean)?|s\.?e\.?m?",
    "other": r"min(?:imum)?|max(?:imum)?|median|range|cv|cov|rsd|variance|ci(?:95)?|confidence"
    r"|err(?:or)?|uncertainty",
    "std": r"(?:standard|std?)[ ._]*dev(?:iation)?|std|s\.?d|stabw|standardabweichung"
    r"|[ée]cart[ -]type|标准差",
    "mean": r"mean|average|avg|ave|mittelwert|moyenne|平均值?",
}
_STATISTICS = {
    statistic: re.compile(rf"(?<![^\W_])(?:{pattern})(?![^\W_])\.?", re.IGNORECASE)
    for statistic, pattern in _STATISTIC_PATTERNS.items()
}
# A bare σ may be a stress or a phase, except in a unit of hardness.
_STD_SYMBOL = re.compile(r"1 ?σ.*|σ ?[(\[_]?HV.*|±.*|.*±(?: ?[(\[].*)?")
_COUNT = re.compile(r"[,;]? ?\(?\b[nN] ?= ?(\d{1,4})\b\)?")
_SPREAD = re.compile(r"± ?(\d[\d.,]*\d|[.,]?\d+)(?![\d.,]| ?% ?\w| ?(?:e[-+]?\d|[x×]))")


def parse_statistic(header: str) -> Statistic | None:
    """Return the statistic that `header` names, such as 'std' for 'HV_sd' or '±'."""
    text = _split_camel_case(header)
    statistic = next((name for name, regex in _STATISTICS.items() if regex.search(text)), None)
    return statistic or ("std" if _STD_SYMBOL.fullmatch(text) else None)


def remove_statistics(header: str) -> str:
    """Return `header` without its statistics: 'Mean HV ± SD (n=5)' gives 'HV'."""
    text = _COUNT.sub("", _split_camel_case(header))
    for regex in _STATISTICS.values():
        text = regex.sub("", text)
    text = re.sub(r"±(?: ?1?σ)?|^1 ?σ|^σ(?= ?[(\[_]?HV)|_", " ", text)
    text = re.sub(r"[ ,;]+(?=[)\]])|(?<=[(\[])[ ,;]+", "", text)
    return " ".join(re.sub(r"\(\)|\[\]", "", text).split()).strip(" ,;:-").removeprefix("of ")


def is_reading_word(text: str) -> bool:
    """Return whether `text` only names one reading, such as 'Indent no.' or 'Test'."""
    return bool(re.fullmatch(rf"({READING_WORD})?( ?(no|nr|number))?", normalize_words(text)))


def parse_count(text: str) -> float:
    """Return the count in a header or cell such as '457 ± 18 (n=5)', or NaN."""
    match = _COUNT.search(text) if "=" in text else None
    return float(match[1]) if match else float("nan")


def remove_count(text: str) -> str:
    return _COUNT.sub("", text) if "=" in text else text


def extract_spread(text: str) -> str:
    """Return the digits after the ± in the cell `text`, or "" if there is no absolute spread."""
    match = _SPREAD.search(normalize_text(text)) if re.search(r"[±+\\]", text) else None
    return match[1] if match else ""


def _split_camel_case(header: str) -> str:
    text = normalize_text(header)[:200]
    return re.sub(r"(?<=[a-z]{3})(?=[A-Z])|(?<=HV)(?=[A-Za-z]{2})", " ", text)
