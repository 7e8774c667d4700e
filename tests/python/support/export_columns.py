"""A seeded sample of each type of column, for the differential test of the exports."""

import unicodedata
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

ROW_COUNT = 240
COLUMN_TYPES = {}


@dataclass
class Sample:
    training: pd.DataFrame
    labels: np.ndarray  # a function of the training columns, which a tree learns exactly
    scoring: pd.DataFrame  # new rows, as the user stores them
    canonical: pd.DataFrame | None = None  # the same rows in the spelling and the types of `training`
    is_category: bool = False
    is_importable: bool = True
    sql_options: dict = field(default_factory=dict)


def register_column_type(function):
    return COLUMN_TYPES.setdefault(function.__name__.removeprefix("sample_"), function)


def draw_sample(random, values, dtype=None, name="value", **options):
    """Each distinct value is a class of its own."""
    codes = random.permutation(np.arange(ROW_COUNT) % len(values))
    column = pd.Series(values, dtype=dtype).rename(name)
    return Sample(column.take(codes).reset_index(drop=True).to_frame(), codes, column.to_frame(), **options)


def draw_category(random, values, dtype=None, unseen=()):
    sample = draw_sample(random, values, dtype, is_category=True)
    sample.training = sample.training.astype("category")
    sample.scoring = pd.Series([*values, *unseen], dtype=dtype, name="value").to_frame()
    return sample


def draw_text(random, levels, spellings):
    """`spellings` maps a stored text to the level that it means, to None if it is missing, or to "unseen"."""
    sample = draw_sample(random, [*levels, None], object, is_category=True)
    sample.scoring = pd.DataFrame({"value": [*levels, None, *spellings]}, dtype=object)
    sample.canonical = pd.DataFrame({"value": [*levels, None, *spellings.values()]}, dtype=object)
    return sample


@register_column_type
def sample_float(random):
    return draw_sample(random, [*random.normal(size=4), np.nan], name="data_row")


@register_column_type
def sample_float32(random):
    return draw_sample(random, [0.1, 0.35, 0.4], np.float32, name="x_value")


@register_column_type
def sample_integer(random):
    return draw_sample(random, [-3, 0, 7, 2**40])


@register_column_type
def sample_boolean(random):
    return draw_sample(random, [True, False])


@register_column_type
def sample_number_text(random):
    sample = draw_sample(random, [-2.5, 0.0, 1200.0, np.nan])
    texts = {"-2.5": -2.5, " 0 ": 0, "1.2e3": 1200} | dict.fromkeys(["", "NA", "NaN", "N/A", " null", "?", None])
    sample.scoring = pd.DataFrame({"value": list(texts)}, dtype=object)
    sample.canonical = pd.DataFrame({"value": list(texts.values())}, dtype=float)
    return sample


@register_column_type
def sample_dummies(random):
    sample = draw_sample(random, ["red", "green", "blue"], name="colour")
    sample.training, sample.scoring = pd.get_dummies(sample.training), pd.get_dummies(sample.scoring)
    return sample


@register_column_type
def sample_dummies_text(random):
    sample = sample_dummies(random)
    sample.canonical, sample.scoring = sample.scoring, sample.scoring.astype(str)
    return sample


@register_column_type
def sample_boolean_category(random):
    return draw_category(random, [True, False])


@register_column_type
def sample_integer_category(random):
    return draw_category(random, [0, 1, -4, 20_000_000], unseen=[9])


@register_column_type
def sample_float_category(random):
    return draw_category(random, [0.0, 1.0, 2.5, 20_000_000.0, np.nan], unseen=[9.0, 0.25])


@register_column_type
def sample_large_integer_category(random):
    return draw_category(random, [2**60, 2**60 + 1, 5], unseen=[2**60 + 2])


@register_column_type
def sample_spelling(random):
    levels = ["No", "New York", "Zürich", "Straße", "москва", "서울", "Việt", unicodedata.normalize("NFD", "Île")]
    spellings = {"no": "No", " NO\t": "No", "new\xa0york\xa0": "New York", "STRASSE": "Straße", "Москва": "москва"}
    spellings |= {"ZÜRICH": "Zürich", "île": levels[-1], "Zurich": "unseen", "N o": "unseen", "Nor": "unseen"}
    return draw_text(random, levels, spellings | {unicodedata.normalize("NFD", level): level for level in levels[2:7]})


@register_column_type
def sample_padded_levels(random):
    return draw_text(random, [" shop", " farm", "office "], {"shop": " shop", " Office": "office ", "home": "unseen"})


@register_column_type
def sample_ambiguous_levels(random):
    spellings = {"YES": "unseen", " yes": "unseen", "NO": "No", "07": "unseen"}
    return draw_text(random, ["Yes", "yes", "No", "1.1", "1.10", "007", "7"], spellings)


@register_column_type
def sample_missing_words(random):
    spellings = dict.fromkeys(["", " ", "N/A", " ? ", "NULL"]) | {"None": "none", "Null": "unseen"}
    return draw_text(random, ["NA", "EU", "none"], spellings)


@register_column_type
def sample_empty_level(random):
    return draw_text(random, ["", "a|b", *"cdefghijklm"], {" ": "", "A|B": "a|b", "M": "m", "z": "unseen"})


@register_column_type
def sample_timestamp(random):
    times = ["1969-12-31 23:00:00", "2024-03-10 01:30:00", "2024-03-10 02:30:00", "2024-03-10 03:30:00.25", None]
    return draw_sample(random, times, "datetime64[us]", is_importable=False)


@register_column_type
def sample_zoned_timestamp(random):
    times = pd.date_range("2024-11-03 04:30", periods=4, freq="h", tz="UTC").tz_convert("America/Chicago")
    return draw_sample(random, times, is_importable=False)


@register_column_type
def sample_duration(random):
    durations = pd.to_timedelta([-5, 0.5, 3600, 400 * 86_400, None], unit="s").as_unit("us")
    return draw_sample(random, durations, is_importable=False, sql_options={"duration_unit": "us"})
