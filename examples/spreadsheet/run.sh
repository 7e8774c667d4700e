#!/usr/bin/env bash
# A price list for houses, from a spreadsheet of sales. It needs boxwood with its extra `excel`, and writes into the
# current directory.
set -euo pipefail
sales=$(dirname "$0")/sales.xlsx

# boxwood finds the sheet, skips the title, the totals and the sale numbers, and trains a forest to describe.
boxwood extract "$sales" --target Price --max-rules 8 -o prices.json --report prices.html

# The rules as a table, and the price that they give for each sale. A spreadsheet program opens both.
boxwood export prices.json -o price_list.csv
boxwood predict prices.json "$sales" > estimates.csv

# Are they further off in some districts? And why does the third house get its price?
boxwood score prices.json "$sales" --by District
boxwood explain prices.json "$sales" --row 3
