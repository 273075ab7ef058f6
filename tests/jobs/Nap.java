import java.util.List;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaSparkContext;

/** Writes four numbers to its argument. Each task first sleeps for spark.test.seconds. */
public class Nap {
  public static void main(String[] args) {
    try (JavaSparkContext spark = new JavaSparkContext(new SparkConf().setAppName("nap"))) {
      long seconds = spark.getConf().getLong("spark.test.seconds", 0);
      spark.parallelize(List.of(1, 2, 3, 4), 2)
          .mapPartitions(numbers -> {
            Thread.sleep(1000 * seconds);
            return numbers;
          })
          .saveAsTextFile(args[0]);
    }
  }
}
