"""Map text answers, such as "agree" or 比较满意, to the points of a rating scale of four to seven points."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import cache

import numpy as np
import pandas as pd

from eigenlens.io.codebook import RatingScale
from eigenlens.io.grid.cells import format_cell
from eigenlens.io.questionnaire.ratings import MIN_RATING_FRACTION

type ScalePoints = list[list[str]]  # lowest point first; each lists its synonyms

MIN_ANSWERS_FOR_OWN_SCALE = 30  # for one column to have a shorter scale than the others
MIN_ANSWERS_FOR_UNUSED_POINTS = 100
TO_SIMPLIFIED = str.maketrans(
    "較點滿贊認願歡確說極為從爾時經總幾沒見無謂適瞭", "较点满赞认愿欢确说极为从尔时经总几没见无谓适了"
)
LETTER_PREFIX_PATTERN = re.compile(r"^[a-g][.、．)）] ?")
NO_ANSWER = ("不适用", "not applicable", "prefer not to say", "prefer not to answer")

CHINESE_STEMS = "同意 满意 符合 重要 赞同 赞成 认同 愿意 了解 喜欢"
OPPOSITES = """agree/disagree satisfied/dissatisfied satisfied/unsatisfied important/unimportant
likely/unlikely good/poor 好/差"""
NEUTRAL_LABELS = (
    "一般|中立|普通|不确定|说不清|不一定|没意见|无意见|无所谓|neutral|undecided|not sure|unsure|uncertain"
)
STRONGLY = "非常|很|十分|完全|极|极其|strongly |very |extremely |completely |totally "
SLIGHTLY = "有点|有些|稍微|slightly |somewhat "
FAIRLY = "比较|较|基本|moderately |fairly |mostly "
# The degrees on each side of the midpoint, mildest first. "" is the stem alone, as in "agree".
DEGREES = [
    [f"|{SLIGHTLY}|{FAIRLY}", STRONGLY],
    [f"{SLIGHTLY}|{FAIRLY}", "", STRONGLY],
    [SLIGHTLY, FAIRLY, STRONGLY],
    [f"|{SLIGHTLY}|{FAIRLY}", "很|非常|very ", "完全|极其|extremely |completely "],
]
FREQUENCIES = [
    "从不|从来不|从未|从来没有|never, 很少|偶尔|rarely|seldom, 有时|sometimes, 经常|常常|often, 总是|always",
    "从不|从来不|从未|从来没有, 很少, 偶尔, 经常|常常, 总是",
]


def detect_rating_scales(columns: Mapping[int, np.ndarray]) -> dict[int, RatingScale]:
    """Map the index of each of `columns` that holds ratings to its scale.

    Answers are pooled over the columns, because one column may not use every point.
    """
    counts_by_column = {index: _count_answers(cells) for index, cells in columns.items()}
    scales: dict[int, RatingScale] = {}
    for family in _build_scale_families():
        valid_answers = {answer for points in family for point in points for answer in point}
        members = {
            index: Counter(
                {answer: count for answer, count in answer_counts.items() if answer in valid_answers}
            )
            for index, answer_counts in counts_by_column.items()
            if index not in scales
            and sum(answer_counts[answer] for answer in valid_answers & set(answer_counts))
            > MIN_RATING_FRACTION * answer_counts.total()
        }
        pooled_counts = sum(members.values(), Counter[str]())
        pooled_scale = _match_shortest_scale(family, pooled_counts) or _match_even_scale(
            family, pooled_counts
        )
        for index, answer_counts in members.items():
            column_scale = _match_shortest_scale(family, answer_counts)
            uses_every_point = (
                column_scale
                and len(column_scale) == len(answer_counts)
                and answer_counts.total() >= MIN_ANSWERS_FOR_OWN_SCALE
            )
            if scale := column_scale if uses_every_point else pooled_scale or column_scale:
                scales[index] = scale
    return scales


def encode_answers(cells: pd.Series, scale: RatingScale) -> np.ndarray:
    """Replace the answers on `scale` by their numbers. Other cells are unchanged, and are parsed later."""
    numbers: dict[str, float] = {**scale, **dict.fromkeys(NO_ANSWER, np.nan)}
    return np.array(
        [numbers.get(_normalize_answer(format_cell(cell)), cell) for cell in cells.tolist()], object
    )


def format_scale_legend(scale: RatingScale, cells: np.ndarray) -> list[str]:
    """Return entries such as "4 = agree", with the spelling in `cells`."""
    spellings = {
        scale[_normalize_answer(text)]: text
        for text in map(format_cell, cells)
        if _normalize_answer(text) in scale
    }
    return [f"{number} = {text.strip()}" for number, text in sorted(spellings.items())]


def _normalize_answer(text: str) -> str:
    return LETTER_PREFIX_PATTERN.sub("", " ".join(text.casefold().split())).translate(TO_SIMPLIFIED)


def _count_answers(cells: np.ndarray) -> Counter[str]:
    answer_counts: Counter[str] = Counter()
    for text, count in Counter(map(format_cell, cells)).items():
        answer_counts[_normalize_answer(text)] += count
    return Counter({answer: count for answer, count in answer_counts.items() if answer not in NO_ANSWER})


def _match_shortest_scale(family: Iterable[ScalePoints], answer_counts: Counter[str]) -> RatingScale | None:
    """Return the first scale of `family` with a separate point for each answer and enough points in use."""
    for points in family:
        used = [[answer for answer in point if answer in answer_counts] for point in points]
        min_used_points = 3 if answer_counts.total() >= MIN_ANSWERS_FOR_UNUSED_POINTS else len(points) - 1
        if sum(map(bool, used)) == len(answer_counts) >= min_used_points and used[len(points) // 2]:
            wordings = (used_answers or point for used_answers, point in zip(used, points, strict=True))
            return {answer: number for number, point in enumerate(wordings, 1) for answer in point}
    return None


def _match_even_scale(family: Iterable[ScalePoints], answer_counts: Counter[str]) -> RatingScale | None:
    """Return a 4- or 6-point scale, if many answers use every point of a scale except its midpoint."""
    for points in family if answer_counts.total() >= MIN_ANSWERS_FOR_UNUSED_POINTS else ():
        sides = [[answer for answer in point if answer in answer_counts] for point in points]
        is_bipolar = "neutral" in points[middle := len(points) // 2]
        if is_bipolar and not sides.pop(middle) and all(sides) and len(sides) == len(answer_counts):
            return {answer: number for number, point in enumerate(sides, 1) for answer in point}
    return None


@cache
def _build_scale_families() -> list[list[ScalePoints]]:
    """Return the scales of each pair of opposites, shortest first, and the frequency scales."""
    pairs = [
        *([stem, f"不{stem}"] for stem in CHINESE_STEMS.split()),
        *(pair.split("/") for pair in OPPOSITES.split()),
    ]
    frequencies = [[point.split("|") for point in scale.split(", ")] for scale in FREQUENCIES]
    return [*(list(_iter_bipolar_scales(positive, negative)) for positive, negative in pairs), frequencies]


def _iter_bipolar_scales(positive: str, negative: str) -> Iterator[ScalePoints]:
    middle = [
        *NEUTRAL_LABELS.split("|"),
        f"neither {positive} nor {negative}",
        f"neither {negative} nor {positive}",
        f"既不{positive}也不反对",
    ]
    for degrees in DEGREES:
        positive_points, negative_points = (
            [
                [adverb + side for adverb in degree.split("|") if _is_same_script(adverb, side)]
                for degree in degrees
            ]
            for side in (positive, negative)
        )
        if not positive.isascii():
            negative_points[0] += [f"不太{positive}", f"不大{positive}"]
        yield [*negative_points[::-1], middle, *positive_points]


def _is_same_script(degree: str, stem: str) -> bool:
    return not degree or degree.isascii() == stem.isascii()
