"""Writes loans.csv: invented consumer loans, and whether each was repaid. No row describes a real person."""

import csv
import math
import random
from pathlib import Path

ROW_COUNT = 2000
EMPLOYMENT = {"salaried": 60, "self-employed": 15, "temporary": 12, "retired": 8, "unemployed": 5}
HOUSING = {"mortgage": 42, "rent": 40, "own": 18}
PURPOSE = {"car": 25, "consolidation": 30, "home improvement": 20, "education": 8, "medical": 7, "business": 10}


def choose_weighted(generator: random.Random, weights: dict[str, int]) -> str:
    return generator.choices(list(weights), list(weights.values()))[0]


def make_loan(generator: random.Random) -> dict[str, object]:
    employment = choose_weighted(generator, EMPLOYMENT)
    age = generator.randint(62, 80) if employment == "retired" else round(generator.triangular(20, 66, 34))
    income = generator.lognormvariate(math.log(18_000 if employment == "unemployed" else 48_000), 0.4)
    credit_score = min(round(generator.gauss(660 + age / 2, 65)), 850)
    has_history = generator.random() > (0.2 if age < 28 else 0.03)
    late_payments = min(int(generator.expovariate(0.7 if credit_score < 640 else 1.3)), 9)
    debt_ratio = generator.betavariate(3, 7)

    log_odds = -4.2 + (680 - credit_score) / 150
    log_odds += 5.5 * (has_history and credit_score < 620 and debt_ratio > 0.3)
    log_odds += 5.5 * (late_payments >= 3)
    log_odds += 5.5 * (employment in ("temporary", "unemployed") and debt_ratio > 0.35)
    defaulted = generator.random() < 1 / (1 + math.exp(-log_odds))
    return {
        "age": age,
        "employment": employment,
        "income": int(round(income, -2)) if generator.random() > 0.05 else None,
        "housing": choose_weighted(generator, HOUSING) if generator.random() > 0.02 else None,
        "credit_score": credit_score if has_history else None,
        "late_payments": late_payments,
        "debt_to_income": round(debt_ratio, 2),
        "purpose": choose_weighted(generator, PURPOSE),
        "amount": 500 * max(round(income * generator.uniform(0.05, 0.5) / 500), 2),
        "term_months": generator.choice([12, 24, 36, 48, 60]),
        "outcome": "default" if defaulted else "repaid",
    }


def main() -> None:
    generator = random.Random(0)
    loans = [make_loan(generator) for _ in range(ROW_COUNT)]
    with Path(__file__).with_name("loans.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list(loans[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(loans)


if __name__ == "__main__":
    main()
