"""Writes sales.xlsx: invented sales of houses, laid out as a person would keep them. It needs openpyxl."""

import datetime
import random
from pathlib import Path

import openpyxl
from openpyxl.styles import Font

ROW_COUNT = 800
PRICE_PER_M2 = {"Old Town": 4200, "Riverside": 3900, "Northgate": 2500, "Mill Lane": 2300, "Eastfield": 2200}
HEADER = ["Sale no.", "Sold on", "District", "Floor area (m²)", "Rooms", "Built", "Garden", "Condition", "Price"]


def make_sale(generator: random.Random, number: int) -> list[object]:
    district = generator.choice(list(PRICE_PER_M2))
    area = round(generator.lognormvariate(4.5, 0.3), 1)
    condition = generator.choices(["good", "fair", "needs work"], [5, 3, 2])[0]
    garden = generator.random() < 0.4
    price = area * PRICE_PER_M2[district] * (0.7 if condition == "needs work" else 1) + 15_000 * garden
    return [
        number,
        datetime.date(2024, 1, 1) + datetime.timedelta(generator.randrange(730)),
        district,
        area,
        max(round(area / 25 + generator.gauss(0, 0.6)), 1),
        generator.randint(1900, 2022) if generator.random() > 0.06 else "n/a",
        "yes" if garden else "no",
        condition,
        round(price * generator.lognormvariate(0, 0.06), -3),
    ]


def main() -> None:
    generator = random.Random(0)
    workbook = openpyxl.Workbook()
    workbook.active.title = "About"
    workbook.active.append(["Invented sales. No row describes a real house."])
    sheet = workbook.create_sheet("Sales")
    for row in (["House sales, 2024 and 2025"], [], HEADER):
        sheet.append(row)
    for cell in (sheet["A1"], *sheet[3]):
        cell.font = Font(bold=True)
    sales = [make_sale(generator, 1001 + index) for index in range(ROW_COUNT)]
    for sale in sales:
        sheet.append(sale)
    sheet.append(["Total", *[None] * 7, sum(sale[-1] for sale in sales)])
    for cell in sheet["I"]:
        cell.number_format = "#,##0"
    for column in "ABCDEFGHI":
        sheet.column_dimensions[column].width = 16
    workbook.save(Path(__file__).with_name("sales.xlsx"))


if __name__ == "__main__":
    main()
