import numpy as np
import pandas as pd
import pytest

from reports import compare

FEEDS = {"horsebean": 10, "linseed": 12, "soybean": 14, "sunflower": 12, "meatmeal": 11, "casein": 12}
WEIGHTS = """179 160 136 227 217 168 108 124 143 140 309 229 181 141 260 203 148 169 213 257 244 271 243 230 248 327 329
250 193 271 316 267 199 171 158 248 423 340 392 339 341 226 320 295 334 322 297 318 325 257 303 315 380 153 263 242 206
344 258 368 390 379 260 404 318 352 359 216 222 283 332"""


@pytest.fixture(scope="session")
def chicks():
    """The weights of chicks on six feeds, from R's datasets package."""
    return pd.DataFrame({"weight": map(float, WEIGHTS.split()), "feed": np.repeat(list(FEEDS), list(FEEDS.values()))})


@pytest.fixture(scope="session")
def anova(chicks):
    return compare("linear", chicks, formula="weight ~ feed", ask=["terms", "means(feed)", "effect(feed)"])


@pytest.fixture(scope="session")
def budworms():
    """Deaths among 20 moths of each sex at each dose, from Venables and Ripley's Modern Applied Statistics with S."""
    dead = np.array([1, 4, 9, 13, 18, 20, 0, 2, 6, 10, 12, 16])
    cells = pd.DataFrame({"dose": 2 ** np.tile(np.arange(6), 2), "sex": np.repeat(["M", "F"], 6)})
    return pd.concat([cells.assign(dead=1, n=dead), cells.assign(dead=0, n=20 - dead)], ignore_index=True)


@pytest.fixture(scope="session")
def dose_response(budworms):
    return compare("logistic", budworms, formula="dead ~ sex + log2(dose)", counts="n")


@pytest.fixture(scope="session")
def unbalanced():
    """Two factors with unequal cells, and a number."""
    rng = np.random.default_rng(3)
    rows = pd.DataFrame({"a": rng.choice(list("pqr"), 150, p=[0.5, 0.3, 0.2]), "b": rng.choice(list("uv"), 150)})
    rows["x"] = rng.uniform(1, 5, 150) + (rows.a == "q")
    rows["y"] = 0.5 * rows.x + (rows.a == "r") * (rows.b == "v") + rng.normal(size=150)
    rows["z"] = (rows.y > rows.y.median()).astype(int)
    return rows
