"""Written amounts and their units: measures, money and words of scale, and how they convert."""

import functools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from claimsieve.text.numbers import SCALE_LETTERS, SCALES, SPELLED_NUMBER, exact_values, in_digits

if TYPE_CHECKING:
    import pint

# Pint is asked only about these words: left to itself it reads "cats" as a pressure.
_SPELLINGS = {
    "time": "millisecond ms|second sec s|minute min|hour hr h|day|week wk|month"
    "|year yr|decade|century centuries",
    "length": "millimeter millimetre mm|centimeter centimetre cm|meter metre m"
    "|kilometer kilometre km|inch inches|foot feet ft|yard yd|mile mi",
    "mass": "microgram mcg μg µg|milligram mg|gram g|kilogram kilo kg|tonne|ounce oz|pound lb|ton",
    "volume": "milliliter millilitre ml|liter litre l|teaspoon tsp|tablespoon tbsp|cup"
    "|pint|quart|gallon gal",
    "area": "hectare|acre",
    "speed": "mph|kph kmh",
    "energy": "joule|kilojoule kj|kilocalorie kcal|watt_hour wh|kilowatt_hour kwh"
    "|megawatt_hour mwh|gigawatt_hour gwh",
    "power": "watt|milliwatt|kilowatt kw|megawatt|gigawatt gw",
    "voltage": "volt|millivolt mv|kilovolt kv",
    "current": "ampere amp|milliampere",
    "frequency": "hertz hz|kilohertz khz|megahertz mhz|gigahertz ghz",
    "pressure": "psi|bar|kilopascal kpa",
    "bandwidth": "kilobaud kbps|megabaud mbps|gigabaud gbps",
    "data": "bit|byte|kilobyte kb|megabyte mb|gigabyte gb|terabyte tb",
    "angle": "degree|radian rad",
    "money": "dollar $ euro usd|cent penny pennies pence|nickel|dime|quarter",
    "scale": "dozen|hundred|thousand k|million mn|billion bn|trillion|lakh|crore",
}
_CONVENTIONAL = {"dollar": 100, "cent": 1, "nickel": 5, "dime": 10, "quarter": 25, **SCALES}
_DAY = 86400
# A result is often given in another unit than its working, which names none: "45 + 75 = 2 hours".
SILENT_FACTORS = {
    "time": (60, 3600, 24, 7, 12, 1000, _DAY, 7 * _DAY),
    "length": (100, 1000, 12, 5280),
    "mass": (1000, 16, 2000),
    "volume": (1000, 8, 16),
    "money": (100,),
    "power": (1000,),
    "energy": (1000,),
    "data": (1000, 1024, 10**6, 1024**2, 10**9, 1024**3),
    "area": (10_000, 43_560),
}
_DERIVED = {"area": {"length": 2}, "volume": {"length": 3}, "speed": {"length": 1, "time": -1}}
_POWERS_BEFORE = {"square": 2, "sq": 2, "cubic": 3}
_POWERS_AFTER = {"^2": 2, "^3": 3}

_MEASURE_NAME = (
    r"(?:kilo|centi|milli)?(?:met(?:er|re)|gram|lit(?:er|re)|second)s?|[kcm]?m|[km]?g|m?[lL]|mph"
    r"|(?:mile|yard|pound|ounce|gallon|minute|hour|day|week|month|year|cent|degree|lb|hr|min|sec)s?"
    r"|inch(?:es)?|f(?:oo|ee)?t|oz|h|s"
)
_UNIT = (
    rf"%|per ?cent\b|°[CF]?|(?:square |cubic )?(?:{_MEASURE_NAME})(?:\^?[23²³])?"
    rf"(?:(?:/| per )(?:{_MEASURE_NAME})(?:\^?[23²³])?)?\b"
)
# Dozens are as often what is counted: "How many dozen?"
_SCALE = "|".join(word for word in SCALES if word != "dozen")
_PARTS = "¼½¾⅓⅔⅕⅛⅜⅝⅞"
QUANTITY = re.compile(
    rf"""(?=[-−–\d.$€£¥₹\\mn{_PARTS}])(?<![A-Za-z\d_.^])
    (?P<sign> (?<![)%])[-−] | (?<!\S)(?<!\d\ )–
      | (?:^|(?<=\bis\ )|(?<=\bwas\ ))(?:minus|negative)[ ] )?
    (?:\\?(?P<currency>[$€£¥₹])\ ?)? (?P<late_sign>[-−])?
    (?P<number>
        (?:\d{{1,9}}\ )?\d{{1,30}}/\d{{1,30}} | (?:\d{{1,9}}\ ?)?[{_PARTS}]
      | \d\d?:\d\d(?:\ ?[aApP]\.?[mM])?
      | \d{{1,3}}(?:[\ \u00a0\u202f]\d{{3}}){{1,9}}(?!\d)(?:[.,]\d{{1,30}})?
      | (?:\d{{1,60}}(?:[.,]\d{{1,30}}){{0,12}}|\.\d{{1,30}})(?:[eE][-+]?\d{{1,3}})? )(?!\d)
    (?P<scale> \ ?(?i:{_SCALE}|bn\b)(?:s\b)? | [kKMB]\b
      | (?(currency)\ ?(?i:mn?|[kb])\b|(?!)) )?
    (?:\ ?(?P<unit>{_UNIT.replace(" ", "[ ]")}))?""",
    re.VERBOSE,
)
# What is counted, as in "18 fresh eggs". A lone letter would be a variable.
_COUNTED = re.compile(
    r"(?: (?!(?:or|and|to|pi|plus|minus|times|over|squared|cubed|[ap]m)\b)"
    r"[^\W\d_]{2,}(?:-\w+)?){0,4}"
    r"|/[a-z]{3,}|[\u4e00-\u9fff]{1,3}| ?[$€£¥₹]",
    re.IGNORECASE,
)
_LATEX = [
    (re.compile(pattern), plain)
    for pattern, plain in [
        (r"\{,\}|,\\!", ","),
        (r"\^\s*\{?\\circ\}?", "°"),
        (r"(?<=\d)\\,(?=\d{3})|\\(?=[%$])|\\!", ""),
        (r"\\(?:text|textbf|mathrm|mathbf|mbox)\s*\{([^{}]*)\}", r" \1"),
        (r"(-?)\\[dt]?frac\s*(?:\{(\d+)\}|(\d))\s*(?:\{(\d+)\}|(\d))", r" \1\2\3/\4\5"),
        (r"(?<=\d) -(?=\d+/)", " - "),
        (r"(?:\\[,;: ]|~|\s)+", " "),
    ]
]
_OPENS_SPELLED = re.compile(
    rf"^{SPELLED_NUMBER}(?![\w-])(?! (?:half|third|quarter|fourth|fifth|of)s?\b)(?!(?-i: [A-Z]))",
    re.IGNORECASE,
)
# A bare "$" may be any of the dollars.
_CURRENCY_NAMES = """$ dollar dollars|US$ usd|C$ cad|A$ aud|€ euro euros eur|£ gbp|¥ yen jpy yuan
    |₹ rupee rupees inr|₩ krw|CHF francs"""
_CURRENCIES = {
    name.lower(): names.split()[0] for names in _CURRENCY_NAMES.split("|") for name in names.split()
}
_UNIT_WORD = re.compile(
    r"""[ -]{0,3} (?: (?P<percent> %|per\ ?cent(?:age)?\b ) | (?P<points> basis\ points?|bps?\b )
      | (?:°|degrees?\b) (?:\ ?(?P<degrees>[CF])(?:elsius|ahrenheit)?\b)?
      | (?:(?:business|working|calendar)\ )? (?P<word>[a-zµμ]+|[/$€£¥₹]) (?:\^?(?P<power>[23²³])\b)?
    )""",
    re.VERBOSE | re.IGNORECASE,
)
# Words of a unit that are no measure by themselves, or only in this case.
_SPELLED_OUT = {
    **dict.fromkeys(("/", "per", "a", "an"), "per"),
    **{"square": "sq", "sq": "sq", "cubic": "cubic", "daily": "per day", "weekly": "per week"},
    **{"monthly": "per month", "yearly": "per year", "annually": "per year", "hourly": "per hour"},
    **{"W": "watt", "mW": "milliwatt", "MW": "megawatt", "V": "volt", "mA": "milliampere"},
}
# The kind of each unit that Pint is not asked about, its size, and where its zero lies.
_OWN_SCALES: dict[tuple[str, ...], tuple[str, Fraction, int]] = {
    ("°C",): ("temperature", Fraction(1), 0),
    ("°F",): ("temperature", Fraction(5, 9), 32),
    ("%",): ("share", Fraction(1), 0),
    ("bp",): ("share", Fraction(1, 100), 0),
}
_ON_ANY_SCALE = ({"degree", "°C"}, {"degree", "°F"})


class Measure(NamedTuple):
    name: str
    kind: str


_MEASURES = {
    spelling + plural: Measure(spellings.split()[0], kind)
    for kind, units in _SPELLINGS.items()
    for spellings in units.split("|")
    for spelling in spellings.split()
    for plural in (("", "s") if len(spelling) > 1 else ("",))
}


def is_measure(word: str) -> bool:
    return word.lower() in _MEASURES


def measures(words: Sequence[str]) -> Iterator[tuple[Measure, int]]:
    """Each measure among the words after a number, with its power.

    >>> [(measure.name, power) for measure, power in measures(["km", "per", "h"])]
    [('kilometer', 1), ('hour', -1)]
    """
    sign = 1
    for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False):
        if word in ("per", "a", "an", "each", "every"):
            sign = -1
        elif found := _MEASURES.get(word.lower()):
            yield found, sign * _POWERS_BEFORE.get(before, _POWERS_AFTER.get(after, 1))


@functools.cache
def _registry() -> "pint.UnitRegistry[Fraction]":
    import pint  # Slow to load, and needed only where units are converted.

    # Given its definitions at once, it would work out the size of each of a thousand units.
    registry: pint.UnitRegistry[Fraction] = pint.UnitRegistry(None, non_int_type=Fraction)
    registry.load_definitions(Path(pint.__file__).with_name("default_en.txt"))
    return registry


@functools.cache
def _size(name: str) -> Fraction:
    return Fraction(str(_CONVENTIONAL.get(name) or _registry().get_root_units(name)[0]))


def _dimensions(words: Sequence[str]) -> Counter[str]:
    """Give the power of each kind of measure in a unit, which is the same for mph and km/h."""
    powers: Counter[str] = Counter()
    for measure, power in measures(words):
        for kind, each in _DERIVED.get(measure.kind, {measure.kind: 1}).items():
            powers[kind] += each * power
    return powers


def size(words: Sequence[str]) -> Fraction:
    """What the words multiply a number by, in base units. Beside "cents", "$" is one too many."""
    product = Fraction(1)
    found = list(measures(words))
    if words[:1] == ("$",) and any(m.kind == "money" and power > 0 for m, power in found[1:]):
        found = found[1:]
    for measure, power in found:
        product *= _size(measure.name) ** power
    return product


class Quantity(NamedTuple):
    """A written amount. `value` includes its `scale`, and `nouns` are the words for what it counts.

    `places` counts the written decimals. A fraction has none, as it is exact. `unit` holds words
    with one spelling each, such as `("kilometer", "per", "hour")`.
    """

    value: Fraction
    places: int | None = None
    unit: tuple[str, ...] = ()
    scale: int = 1
    currency: str = ""
    nouns: frozenset[str] = frozenset()


def _match(value: str) -> re.Match[str] | None:
    if not value.replace(".", "").isdecimal():
        for pattern, plain in _LATEX:
            value = pattern.sub(plain, value)
        value = _OPENS_SPELLED.sub(in_digits, value.strip())
    match = QUANTITY.match(value)
    return match if match and _COUNTED.fullmatch(value, match.end()) else None


def is_quantity(value: str) -> bool:
    return _match(value) is not None


def stated(value: str) -> str:
    """A quantity without its currency sign, and without the name of what it counts.

    >>> stated("$1,200"), stated("18 fresh eggs"), stated("-1.5 kg")
    ('1,200', '18', '-1.5 kg')
    """
    match = _match(value)
    if not match or "frac" in value:
        return value
    sign = "-" if match["sign"] or match["late_sign"] else ""
    return sign + match.string[match.start("number") : match.end()]


def compound(text: str) -> str | None:
    """A measure in two units, such as "1 hour 30 minutes", if the text's last number ends one."""
    found = list(QUANTITY.finditer(text))[-2:]
    if len(found) < 2 or not all(each["unit"] for each in found):
        return None
    first, second = found
    is_joined = text[first.end() : second.start()] in (" ", " and ")
    is_compound = is_joined and first["unit"] != second["unit"]
    return text[first.start() : second.end()] if is_compound else None


def read_quantity(value: str) -> Quantity | None:
    """Read a text that is one amount and nothing else."""
    if compound(value) == value:
        large, small = (read_quantity(each[0]) for each in QUANTITY.finditer(value))
        if large and small and (converted := value_in(large, small)):
            return small._replace(value=converted + small.value)
    match = _match(value)
    return _quantity_of(match) if match else None


def _quantity_of(match: re.Match[str]) -> Quantity | None:
    """Read a match of `QUANTITY`, with the unit and the nouns that follow it."""
    try:
        (amount, *_), places = exact_values(match["number"])
    except (ValueError, ZeroDivisionError):
        return None
    scale_word = (match["scale"] or "").strip().lower().removesuffix("s")
    scale = SCALES.get(SCALE_LETTERS.get(scale_word, scale_word), 1)
    currency = match["currency"] or ""
    unit, end = _unit_after(match.string, match.end("scale" if match["scale"] else "number"))
    if unit and unit[0] in _CURRENCIES.values():
        currency, unit = unit[0], unit[1:]
    value = -amount * scale if match["sign"] or match["late_sign"] else amount * scale
    is_scaled = scale > 1 or "e" in match["number"].lower()
    words = re.findall(r"[^\W\d]{2,}", match.string[end:].lower())
    nouns = frozenset(word.removesuffix("s") for word in words)
    return Quantity(value, 0 if is_scaled else places, unit, scale, currency, nouns)


def _unit_after(text: str, start: int) -> tuple[tuple[str, ...], int]:
    """Read the unit that follows a number, as in "km/h" and "a month", and say where it ends."""
    words: list[str] = []
    unit: tuple[str, ...] = ()
    place = end = start
    while (found := _UNIT_WORD.match(text, place)) and (spelled := _spelled(found, not words)):
        words += spelled
        place = found.end()
        if spelled[-1] not in ("per", "sq", "cubic"):
            unit, end = tuple(words), place
    return unit, end


def _spelled(found: re.Match[str], is_first: bool) -> list[str]:
    """Give one word of a unit in its one spelling, or nothing if it is none."""
    if found["percent"] or found["points"]:
        return ["%" if found["percent"] else "bp"]
    if not (word := found["word"]):
        return [f"°{found['degrees'].upper()}" if found["degrees"] else "degree"]
    if is_first and (currency := _CURRENCIES.get(word.lower())):
        return [currency]
    if spelled := _SPELLED_OUT.get(word):
        return spelled.split()
    measure = _MEASURES.get(word.lower())
    if not measure or measure.kind == "scale":
        return []
    if found["power"]:
        return ["sq" if found["power"] in "2²" else "cubic", measure.name]
    return [measure.name]


def value_in(quantity: Quantity, other: Quantity) -> Fraction | None:
    """Give an amount in the other's unit, or None if they measure different things.

    >>> value_in(read_quantity("1.5 kg"), read_quantity("3 grams"))
    Fraction(1500, 1)
    """
    if _differ_in_currency(quantity, other) or _differ_in_currency(other, quantity):
        return None
    ours, theirs = quantity.unit, other.unit
    if not ours or not theirs or ours == theirs:
        return quantity.value
    if ours in _OWN_SCALES and theirs in _OWN_SCALES:
        kind, step, zero = _OWN_SCALES[ours]
        other_kind, other_step, other_zero = _OWN_SCALES[theirs]
        converted = (quantity.value - zero) * step / other_step + other_zero
        return converted if kind == other_kind else None
    if _dimensions(ours) == _dimensions(theirs):
        return quantity.value * size(ours) / size(theirs)
    # One may say less, as "30 miles" does beside "30 miles an hour", and "degrees" beside "°C".
    says_less = ours[0] == theirs[0] != "per" or {ours[0], theirs[0]} in _ON_ANY_SCALE
    return quantity.value if says_less else None


def _differ_in_currency(one: Quantity, other: Quantity) -> bool:
    if not other.currency:
        return bool(one.currency) and one.currency != "£" and other.unit[:1] == ("pound",)
    return not (one.currency.endswith(other.currency) or other.currency.endswith(one.currency))
