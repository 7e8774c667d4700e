#!/usr/bin/env bash
# From a LightGBM file to a Java program that needs no library. It needs boxwood and a JDK, and writes into the current
# directory. Only train.py, which stands for whoever made the file, needs lightgbm and pandas.
set -euo pipefail
here=$(dirname "$0")
loans=$here/../loans.csv
[ -f model.txt ] || python "$here/train.py" "$loans"

# The file knows its classes only as 0 and 1.
boxwood extract "$loans" --model model.txt --classes repaid,default --target outcome --max-rules 3 -o rules.json
boxwood export rules.json -o LoanRules.java --name com.example.LoanRules

# The whole model, exactly. The table determines which column each list of categories in the file belongs to.
boxwood export model.txt --classes repaid,default --data "$loans" -o LoanModel.java --name com.example.LoanModel

javac -d classes LoanRules.java LoanModel.java "$here/Decide.java"
java -cp classes com.example.Decide "$loans" > decisions.csv
head -n 5 decisions.csv
