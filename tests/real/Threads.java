import java.util.HashMap;
import java.util.stream.IntStream;

// Compiled code in several threads, garbage collection, and the faults that HotSpot relies on.
public class Threads {
  static long churn(int seed) {
    var seen = new HashMap<String, Integer>();
    for (int i = 0, x = seed; i < 1_000_000; i++) {
      x = x * 1103515245 + 12345;
      seen.merge("k" + (x >>> 16), 1, Integer::sum);
    }
    return seen.hashCode();
  }

  static int descend(int depth) {
    return descend(depth + 1) + 1;
  }

  static int countNulls() {
    int caught = 0;
    for (int i = 0; i < 3_000_000; i++) {
      int[] cell = i % 100_000 == 99_999 ? null : new int[1];
      try {
        cell[0] = i;
      } catch (NullPointerException expected) {
        caught++;
      }
    }
    return caught;
  }

  public static void main(String[] arguments) throws Exception {
    System.out.println(IntStream.range(0, 4).parallel().mapToLong(Threads::churn).sum());
    System.out.println(countNulls());
    try {
      descend(0);
    } catch (StackOverflowError expected) {
      System.out.println("overflow");
    }
    System.gc();
    System.out.println(new ProcessBuilder("echo", "child").inheritIO().start().waitFor());
    System.exit(4);
  }
}
