import java.io.BufferedOutputStream;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Map;

/** Serves the requests of package compat with pgjdbc. Usage: Client.java MODE */
public class Client {
  private static final int FETCH_SIZE = 100;
  private static final int FIRST_ID = 4;
  private static final PrintStream OUT =
      new PrintStream(new BufferedOutputStream(System.out), false, StandardCharsets.UTF_8);

  public static void main(String[] arguments) throws Exception {
    Map<String, String> env = System.getenv();
    String url = "jdbc:postgresql://" + env.get("PGHOST") + ":" + env.get("PGPORT") + "/" + env.get("PGDATABASE");
    if (env.containsKey("PGSSLMODE")) {
      url += "?sslmode=" + env.get("PGSSLMODE");
    }
    // The driver heeds a fetch size only inside a transaction.
    boolean paged = arguments[0].equals("cursor");
    var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    try (Connection connection = DriverManager.getConnection(url, env.get("PGUSER"), env.get("PGPASSWORD"))) {
      connection.setAutoCommit(!paged);
      for (String line; (line = input.readLine()) != null; ) {
        String[] request = line.split("\t");
        try (PreparedStatement statement = connection.prepareStatement(request[1])) {
          statement.setFetchSize(paged ? FETCH_SIZE : 0);
          serve(statement, request);
        }
        if (paged) {
          connection.commit();
        }
        OUT.println();
        OUT.flush();
      }
    }
  }

  private static void serve(PreparedStatement statement, String[] request) throws SQLException {
    statement.setString(1, request[2]);
    statement.setDouble(2, Double.parseDouble(request[3]));
    statement.setInt(3, Integer.parseInt(request[FIRST_ID]));
    switch (request[0]) {
      case "query" -> print(statement.executeQuery());
      case "execute" -> OUT.println(statement.executeUpdate());
      default -> {
        for (int i = FIRST_ID; i < request.length; i++) {
          statement.setInt(3, Integer.parseInt(request[i]));
          statement.addBatch();
        }
        statement.executeBatch();
      }
    }
  }

  private static void print(ResultSet rows) throws SQLException {
    while (rows.next()) {
      OUT.print(rows.getLong(1));
      for (String tag : (String[]) rows.getArray(2).getArray()) {
        OUT.print("\t" + tag);
      }
      OUT.println();
    }
  }
}
