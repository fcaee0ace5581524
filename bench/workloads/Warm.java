import java.util.ArrayList;
import java.util.HashMap;
import java.util.Map;

/** Objects, interfaces, sorting and strings in a JIT. Prints the seconds after warm-up. */
public class Warm {
  record Tree(Tree left, Tree right) {
    static Tree build(int depth) {
      return depth == 0 ? new Tree(null, null) : new Tree(build(depth - 1), build(depth - 1));
    }

    int size() {
      return left == null ? 1 : 1 + left.size() + right.size();
    }
  }

  static int round() {
    var counts = new HashMap<String, Integer>();
    long seed = 1;
    for (int i = 0; i < 50000; i++) {
      seed = seed * 48271 % 2147483647;
      counts.merge(Long.toHexString(seed % 20000), 1, Integer::sum);
    }
    var entries = new ArrayList<>(counts.entrySet());
    entries.sort(Map.Entry.comparingByValue());
    return entries.size() + Tree.build(15).size();
  }

  public static void main(String[] arguments) {
    long sum = 0;
    for (int i = 0; i < 400; i++) sum += round();
    long start = System.nanoTime();
    for (int i = 0; i < 200; i++) sum += round();
    System.out.println((System.nanoTime() - start) / 1e9 + " " + sum);
  }
}
