"""The substitution parameters of the 22 queries, by the rules of the specification's clause 2.4.

A tuple stands for an SQL list: its Python spelling is also its SQL spelling.
"""

from collections.abc import Callable
from datetime import date
from random import Random

Parameters = dict[str, object]

_NATIONS_BY_REGION = {
    "AFRICA": ("ALGERIA", "ETHIOPIA", "KENYA", "MOROCCO", "MOZAMBIQUE"),
    "AMERICA": ("ARGENTINA", "BRAZIL", "CANADA", "PERU", "UNITED STATES"),
    "ASIA": ("INDIA", "INDONESIA", "JAPAN", "CHINA", "VIETNAM"),
    "EUROPE": ("FRANCE", "GERMANY", "ROMANIA", "RUSSIA", "UNITED KINGDOM"),
    "MIDDLE EAST": ("EGYPT", "IRAN", "IRAQ", "JORDAN", "SAUDI ARABIA"),
}
REGIONS = tuple(_NATIONS_BY_REGION)
NATIONS = tuple(nation for nations in _NATIONS_BY_REGION.values() for nation in nations)
SEGMENTS = ("AUTOMOBILE", "BUILDING", "FURNITURE", "MACHINERY", "HOUSEHOLD")
SHIP_MODES = ("REG AIR", "AIR", "RAIL", "SHIP", "TRUCK", "MAIL", "FOB")
TYPE_SYLLABLES = (
    ("STANDARD", "SMALL", "MEDIUM", "LARGE", "ECONOMY", "PROMO"),
    ("ANODIZED", "BURNISHED", "PLATED", "POLISHED", "BRUSHED"),
    ("TIN", "NICKEL", "BRASS", "STEEL", "COPPER"),
)
CONTAINER_SYLLABLES = (
    ("SM", "LG", "MED", "JUMBO", "WRAP"),
    ("CASE", "BOX", "BAG", "JAR", "PKG", "PACK", "CAN", "DRUM"),
)
_COLOR_WORDS = """
    almond antique aquamarine azure beige bisque black blanched blue blush brown burlywood
    burnished chartreuse chiffon chocolate coral cornflower cornsilk cream cyan dark deep dim
    dodger drab firebrick floral forest frosted gainsboro ghost goldenrod green grey honeydew hot
    indian ivory khaki lace lavender lawn lemon light lime linen magenta maroon medium metallic
    midnight mint misty moccasin navajo navy olive orange orchid pale papaya peach peru pink plum
    powder puff purple red rose rosy royal saddle salmon sandy seashell sienna sky slate smoke
    snow spring steel tan thistle tomato turquoise violet wheat white yellow
"""
COLORS = tuple(_COLOR_WORDS.split())

VALIDATION: dict[int, Parameters] = {
    1: {"delta": 90},
    2: {"size": 15, "type": "BRASS", "region": "EUROPE"},
    3: {"segment": "BUILDING", "date": "1995-03-15"},
    4: {"date": "1993-07-01"},
    5: {"region": "ASIA", "date": "1994-01-01"},
    6: {"date": "1994-01-01", "discount": "0.06", "quantity": 24},
    7: {"nations": ("FRANCE", "GERMANY")},
    8: {"nation": "BRAZIL", "region": "AMERICA", "type": "ECONOMY ANODIZED STEEL"},
    9: {"color": "green"},
    10: {"date": "1993-10-01"},
    11: {"nation": "GERMANY"},
    12: {"ship_modes": ("MAIL", "SHIP"), "date": "1994-01-01"},
    13: {"adjective": "special", "noun": "requests"},
    14: {"date": "1995-09-01"},
    15: {"date": "1996-01-01"},
    16: {"brand": "Brand#45", "type": "MEDIUM POLISHED", "sizes": (49, 14, 23, 45, 19, 3, 36, 9)},
    17: {"brand": "Brand#23", "container": "MED BOX"},
    18: {"quantity": 300},
    19: {"quantities": (1, 10, 20), "brands": ("Brand#12", "Brand#23", "Brand#34")},
    20: {"color": "forest", "date": "1994-01-01", "nation": "CANADA"},
    21: {"nation": "SAUDI ARABIA"},
    22: {"codes": ("13", "31", "23", "29", "30", "18", "17")},
}


def random_parameters(number: int, random: Random) -> Parameters:
    """Draw the parameters of one query."""
    return _RULES[number](random)


def _month(random: Random, first: tuple[int, int], last: tuple[int, int]) -> date:
    """The first day of a month between two (year, month) pairs, both included."""
    year, month = divmod(random.randint(first[0] * 12 + first[1], last[0] * 12 + last[1]) - 1, 12)
    return date(year, month + 1, 1)


def _year(random: Random) -> date:
    return date(random.randint(1993, 1997), 1, 1)


def _brand(random: Random) -> str:
    return f"Brand#{random.randint(1, 5)}{random.randint(1, 5)}"


def _phrase(random: Random, syllables: tuple[tuple[str, ...], ...]) -> str:
    return " ".join(random.choice(choices) for choices in syllables)


def _nation_in_its_region(random: Random) -> Parameters:
    region = random.choice(REGIONS)
    return {"region": region, "nation": random.choice(_NATIONS_BY_REGION[region])}


_RULES: dict[int, Callable[[Random], Parameters]] = {
    1: lambda random: {"delta": random.randint(60, 120)},
    2: lambda random: {
        "size": random.randint(1, 50),
        "type": random.choice(TYPE_SYLLABLES[2]),
        "region": random.choice(REGIONS),
    },
    3: lambda random: {
        "segment": random.choice(SEGMENTS),
        "date": date(1995, 3, random.randint(1, 31)),
    },
    4: lambda random: {"date": _month(random, (1993, 1), (1997, 10))},
    5: lambda random: {"region": random.choice(REGIONS), "date": _year(random)},
    6: lambda random: {
        "date": _year(random),
        "discount": f"0.0{random.randint(2, 9)}",
        "quantity": random.randint(24, 25),
    },
    7: lambda random: {"nations": tuple(random.sample(NATIONS, 2))},
    8: lambda random: {**_nation_in_its_region(random), "type": _phrase(random, TYPE_SYLLABLES)},
    9: lambda random: {"color": random.choice(COLORS)},
    10: lambda random: {"date": _month(random, (1993, 2), (1995, 1))},
    11: lambda random: {"nation": random.choice(NATIONS)},
    12: lambda random: {"ship_modes": tuple(random.sample(SHIP_MODES, 2)), "date": _year(random)},
    13: lambda random: {
        "adjective": random.choice(("special", "pending", "unusual", "express")),
        "noun": random.choice(("packages", "requests", "accounts", "deposits")),
    },
    14: lambda random: {"date": _month(random, (1993, 1), (1997, 12))},
    15: lambda random: {"date": _month(random, (1993, 1), (1997, 10))},
    16: lambda random: {
        "brand": _brand(random),
        "type": _phrase(random, TYPE_SYLLABLES[:2]),
        "sizes": tuple(random.sample(range(1, 51), 8)),
    },
    17: lambda random: {"brand": _brand(random), "container": _phrase(random, CONTAINER_SYLLABLES)},
    18: lambda random: {"quantity": random.randint(312, 315)},
    19: lambda random: {
        "quantities": (random.randint(1, 10), random.randint(10, 20), random.randint(20, 30)),
        "brands": (_brand(random), _brand(random), _brand(random)),
    },
    20: lambda random: {
        "color": random.choice(COLORS),
        "date": _year(random),
        "nation": random.choice(NATIONS),
    },
    21: lambda random: {"nation": random.choice(NATIONS)},
    22: lambda random: {"codes": tuple(str(code) for code in random.sample(range(10, 35), 7))},
}
