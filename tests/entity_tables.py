"""Made-up tables in which several rows belong to one patient or customer."""

import numpy as np
import pandas as pd


def visits(seed, *, patients=30, rows_each=30, patient_effect=9.0):
    """Each patient has a level of their own, which their age and sex do not explain."""
    generator = np.random.default_rng(seed)
    people = pd.DataFrame(
        {
            "patient_id": [f"P{seed}-{number:03}" for number in range(patients)],
            "age": generator.integers(20, 80, patients),
            "sex": generator.choice(["f", "m"], patients),
            "score": generator.normal(0, patient_effect, patients),
        }
    )
    table = people.loc[people.index.repeat(rows_each)].reset_index(drop=True)
    table["dose"] = generator.normal(size=len(table)).round(3)
    table["score"] += 2 * table["dose"] + generator.normal(0, 0.3, len(table))
    return table.sample(frac=1, random_state=seed, ignore_index=True)


def orders(seed, *, customers=200, rows_each=5):
    """There is no id, and whether a customer leaves is pure chance."""
    generator = np.random.default_rng(seed)
    people = pd.DataFrame(
        {
            "age": generator.integers(20, 80, customers),
            "region": generator.choice(list("nesw"), customers),
            "plan": generator.choice(["basic", "plus", "gold"], customers),
            "months": generator.integers(1, 25, customers),
            "left": generator.choice(["no", "yes"], customers),
        }
    )
    table = people.loc[people.index.repeat(rows_each)].reset_index(drop=True)
    table["amount"] = generator.gamma(2, 20, len(table)).round(2)
    table["weekday"] = generator.integers(1, 8, len(table))
    return table.sample(frac=1, random_state=seed, ignore_index=True)
