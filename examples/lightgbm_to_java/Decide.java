package com.example;

import java.lang.reflect.Field;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** For each loan of a table, prints the prediction of the rules and of the whole model, as CSV. */
public final class Decide {
  public static void main(String[] arguments) throws Exception {
    List<String> lines = Files.readAllLines(Path.of(arguments[0]));
    List<String> columns = List.of(lines.get(0).split(","));
    System.out.println("rule,rule_prediction,model_prediction,default_probability");
    for (String line : lines.subList(1, lines.size())) {
      String[] cells = line.split(",", -1);
      LoanRules.Decision decision = LoanRules.decide(fillRow(new LoanRules.Row(), columns, cells));
      LoanModel.Row row = fillRow(new LoanModel.Row(), columns, cells);
      double probability = LoanModel.probabilities(row)[1];
      System.out.println(decision.rule + "," + decision.answer + "," + LoanModel.predict(row) + "," + probability);
    }
  }

  /** A row has a public field for each column that is tested, as in row.age = 40. One left unset is missing. */
  private static <Row> Row fillRow(Row row, List<String> columns, String[] cells) throws IllegalAccessException {
    for (Field field : row.getClass().getFields()) {
      String cell = cells[columns.indexOf(field.getName())];
      if (!cell.isEmpty()) {
        field.set(row, field.getType() == String.class ? cell : Double.valueOf(cell));
      }
    }
    return row;
  }
}
