"""The categories of a booster's columns, which its trees know only by their codes."""

import json
import re
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from .._arguments import Array
from .graph import Unsupported
from .trees import LEAF


def categorical_places(data: object) -> list[int]:
    dtypes = getattr(data, "dtypes", [])
    return [at for at, each in enumerate(dtypes) if isinstance(each, pd.CategoricalDtype)]


def xgboost_parts(booster: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    """Its saved form, and the part of that which holds the trees or the weights."""
    saved = json.loads(booster.save_raw("json"))
    outer = saved["learner"]["gradient_booster"]
    return saved, outer.get("gbtree", outer)["model"]


def stored_by_xgboost(found: dict[str, Any]) -> dict[int, list[Any]]:
    """From 3.1 on, if it was trained on a frame. Text is one list of bytes, with offsets."""
    stored = {}
    for at, each in enumerate(found.get("cats", {}).get("enc", [])):
        if offsets := each.get("offsets"):
            text = bytes(byte % 256 for byte in each["values"])
            stored[at] = [text[start:stop].decode() for start, stop in pairwise(offsets)]
        elif each["values"]:
            stored[at] = each["values"]
    return stored


def learnt_categories(booster: Any, frame: pd.DataFrame, texts: list[int]) -> dict[int, list[Any]]:
    """By the places of the frame's columns. LightGBM does not store those of all its lists."""
    if hasattr(booster, "get_categories"):
        return stored_by_xgboost(xgboost_parts(booster)[1])
    if not (learnt := getattr(booster, "pandas_categorical", None)):
        return {}
    listed = re.findall(r"^\[categorical_feature: (.*)\]", booster.model_to_string(), re.M)
    declared = [int(each) for each in "".join(listed).split(",") if each.isdigit()]
    places = sorted({*declared, *categorical_places(frame), *texts})
    return dict(zip(places, learnt, strict=True)) if len(places) == len(learnt) else {}


def refuse_codes(name: object) -> Unsupported:
    return Unsupported(
        f"it stores no categories, and {name!r} lacks those that it was trained on, in their "
        "order; give pandas rows with the training frame's dtypes, or fit with "
        "XGBoost 3.1 or later"
    )


def misrouted_column(tree: dict[str, Any], leaves: Array, row_weight: float) -> int | None:
    """A categorical column whose codes are not those of training, if the rows can show that.

    The first tree knows how many rows reached each node. If these rows reach `leaves` in just
    those numbers until a split on categories, they are the training rows with other codes.
    """
    trained = np.array(tree["sum_hessian"]) / row_weight
    counts = np.bincount(leaves, minlength=len(trained))
    left, right = tree["left_children"], tree["right_children"]
    for at in reversed(range(len(counts))):
        counts[at] += 0 if left[at] == LEAF else counts[left[at]] + counts[right[at]]
    margin = 0.01 + 1e-5 * trained
    is_off = abs(counts - trained) > margin
    had_weights = (abs(trained.round() - trained) > margin).any()
    if had_weights or is_off[0] or not is_off.any():
        return None
    parent = tree["parents"][is_off.argmax()]
    return tree["split_indices"][parent] if tree["split_type"][parent] else None
