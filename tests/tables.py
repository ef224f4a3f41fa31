"""Made-up tables whose right answer is known."""

import numpy as np
import pandas as pd


def customers(seed, count=150, visits=20):
    """Many rows a customer. A customer's own figures name them, and their label never changes."""
    random = np.random.default_rng(seed)
    own = pd.DataFrame(random.normal(size=(count, 4)).round(3), columns=list("abcd"))
    own["plan"] = random.choice(["basic", "plus", "max"], count)
    risk = 1.6 * own["a"] - own["b"] + (own["plan"] == "basic") - 1.5
    own["left"] = np.where(risk + random.logistic(size=count) > 0, "yes", "no")
    own.insert(0, "customer", [f"K{i:04}" for i in range(count)])
    table = own.loc[own.index.repeat(random.integers(visits // 2, visits * 3 // 2, count))]
    return table.assign(basket=random.gamma(2, 20, len(table)).round(2)).reset_index(drop=True)


def drifting(seed, days=200, a_day=15):
    """An effect that turns over time, and a shock to each day that only that day's rows show."""
    random = np.random.default_rng(seed)
    day = np.repeat(np.arange(days), a_day)
    table = pd.DataFrame(random.normal(size=(len(day), 3)).round(3), columns=list("abc"))
    table["temperature"] = random.normal(15, 6, days).round(2)[day]
    turning = (1.5 * day / days - 0.3) * table["b"]
    risk = 1.5 * table["a"] + turning + 1.5 * random.normal(size=days)[day] - 1
    table["left"] = np.where(risk + random.logistic(size=len(day)) > 0, "yes", "no")
    return table.assign(day=pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D"))


def listings(seed, rows=1500):
    """Most of a price stands in its description."""
    random = np.random.default_rng(seed)
    worth = {"sea view": 150, "heated pool": 90, "needs renovation": -120, "noisy road": -60}
    worth |= dict.fromkeys(["near the shops", "bright hall", "gas heating", "by the school"], 0)
    has = random.random((rows, len(worth))) < 0.35
    phrases = [", ".join(random.permutation(np.array(list(worth))[row])) for row in has]
    texts = [f"House {random.integers(9999)} for sale: {own}." for own in phrases]
    area = random.uniform(40, 200, rows).round(1)
    price = 1000 * (250 + area + has @ list(worth.values()) + random.normal(0, 30, rows))
    return pd.DataFrame({"area": area, "description": texts, "price": price.round()})


def churn():
    """A small table with an id, a date, categories, numbers and two classes."""
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "id": [f"C{i:04}" for i in range(200)],
            "joined": pd.Timestamp("2023-01-01")
            + pd.to_timedelta(random.integers(0, 600, 200), "D"),
            "country": random.choice(["NA", "DE", "Côte d'Ivoire"], 200),
            "code": random.choice(["007", "012", "105"], 200),
            "branch": random.integers(1, 12, 200),
            "amount": random.uniform(-50, 9000, 200).round(2),
        }
    )
    risk = table["amount"] / 1500 + 2 * (table["country"] == "NA") + random.normal(size=200)
    return table.assign(Churn=np.where(risk > 3.5, "Yes", "No"))
