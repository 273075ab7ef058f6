import com.sun.nio.file.ExtendedOpenOption;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.security.MessageDigest;
import java.util.Arrays;
import java.util.SplittableRandom;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import java.util.stream.Stream;
import java.util.zip.Deflater;

/** Small programs, each written to be of one class. Arguments: its name, a large file to read, a folder to write in. */
public class Programs {
  static final int BLOCK = 1 << 20, PAGE = 4096;
  // Three seconds from a thread's first step, since filling memory can take longer than that.
  static final ThreadLocal<Long> END = ThreadLocal.withInitial(() -> System.nanoTime() + 3_000_000_000L);
  static Path input, folder;

  static boolean running() {
    return System.nanoTime() < END.get();
  }

  static long primes() {
    long found = 0;
    for (long n = 1_000_000_001L; running(); n += 2) {
      long d = 3;
      while (d * d <= n && n % d != 0) d += 2;
      if (d * d > n) found++;
    }
    return found;
  }

  static long hashes() throws Exception {
    MessageDigest sha = MessageDigest.getInstance("SHA-512");
    byte[] block = new byte[BLOCK];
    while (running()) sha.update(block);
    return sha.digest()[0];
  }

  static long mandelbrot() {
    long steps = 0;
    for (SplittableRandom random = new SplittableRandom(1); running(); ) {
      double a = random.nextDouble(-2, 1), b = random.nextDouble(-1, 1), x = 0, y = 0;
      for (int i = 0; i < 10_000 && x * x + y * y < 4; i++, steps++) {
        double next = x * x - y * y + a;
        y = 2 * x * y + b;
        x = next;
      }
    }
    return steps;
  }

  static long chase() {
    int[] next = new int[300 << 20];
    Arrays.setAll(next, i -> (int) ((i * 1_000_003L + 12_345) % next.length));
    int at = 0;
    while (running()) for (int i = 0; i < 1000; i++) at = next[at];
    return at;
  }

  static long triad() {
    double[] a = new double[70 << 20], b = new double[a.length], c = new double[a.length];
    while (running()) for (int i = 0; i < a.length; i++) a[i] = b[i] + 3 * c[i];
    return (long) a[0];
  }

  static long histogram() {
    long[] counts = new long[180 << 20];
    SplittableRandom random = new SplittableRandom(1);
    while (running()) for (int i = 0; i < 1000; i++) counts[random.nextInt(counts.length)]++;
    return counts[0];
  }

  interface Work {
    /** Returns what to write, or null. */
    ByteBuffer on(ByteBuffer block) throws Exception;
  }

  /** Reads at random places and writes in order. Direct and synced, so that the page cache hides none of it. */
  static long io(int bytes, boolean reads, Work work) throws Exception {
    Path output = folder.resolve(Thread.currentThread().getName());
    ByteBuffer block = ByteBuffer.allocateDirect(bytes + PAGE).alignedSlice(PAGE).slice(0, bytes);
    SplittableRandom random = new SplittableRandom();
    try (var in = FileChannel.open(input, StandardOpenOption.READ, ExtendedOpenOption.DIRECT);
        var out = FileChannel.open(output, StandardOpenOption.WRITE, StandardOpenOption.CREATE, StandardOpenOption.DSYNC)) {
      do {
        if (reads || out.position() == 0) in.read(block.clear(), random.nextLong(in.size() / bytes) * bytes);
        ByteBuffer result = work.on(block.clear());
        if (result != null) out.write(result);
      } while (running());
      return out.position();
    }
  }

  static long compress() throws Exception {
    Deflater deflater = new Deflater(1);
    ByteBuffer packed = ByteBuffer.allocateDirect(2 * BLOCK);
    return io(BLOCK, true, block -> {
      deflater.reset();
      deflater.setInput(block);
      deflater.finish();
      deflater.deflate(packed.clear());
      return packed.flip();
    });
  }

  static long checksum() throws Exception {
    MessageDigest sha = MessageDigest.getInstance("SHA3-512");
    return io(BLOCK, true, block -> {
      sha.update(block);
      return null;
    });
  }

  static long sortRuns() throws Exception {
    long[] keys = new long[BLOCK / Long.BYTES];
    return io(BLOCK, true, block -> {
      block.asLongBuffer().get(keys);
      Arrays.sort(keys);
      block.asLongBuffer().put(keys);
      return block;
    });
  }

  static long run(String name) throws Exception {
    return switch (name) {
      case "primes" -> primes();
      case "hashes" -> hashes();
      case "mandelbrot" -> mandelbrot();
      case "pointer-chase" -> chase();
      case "triad" -> triad();
      case "histogram" -> histogram();
      case "scan" -> io(BLOCK, true, block -> null);
      case "journal" -> io(BLOCK / 4, false, block -> block);
      case "copy" -> io(BLOCK, true, block -> block);
      case "compress" -> compress();
      case "checksum" -> checksum();
      case "sort-runs" -> sortRuns();
      default -> throw new IllegalArgumentException(name);
    };
  }

  public static void main(String[] args) throws Exception {
    input = Path.of(args[1]);
    folder = Path.of(args[2]);
    var pool = Executors.newFixedThreadPool(2);
    Callable<Long> task = () -> run(args[0]);
    try {
      for (var result : pool.invokeAll(Stream.of(task, task).toList())) System.out.println(result.get());
    } finally {
      pool.shutdown();
    }
  }
}
