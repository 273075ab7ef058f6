import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import org.apache.hadoop.conf.Configured;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.IntWritable;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.NullWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.Reducer;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.util.Tool;
import org.apache.hadoop.util.ToolRunner;

/** Lloyd's algorithm from the first k points, one job a round. Arguments: input, output, k, rounds. */
public class KMeans extends Configured implements Tool {
  private static final String CENTRES = "tunebook.kmeans.centres";

  private static double[] parse(String line) {
    String[] fields = line.split(",");
    double[] numbers = new double[fields.length];
    Arrays.setAll(numbers, i -> Double.parseDouble(fields[i]));
    return numbers;
  }

  private static Text format(double[] numbers) {
    return new Text(Arrays.stream(numbers).mapToObj(Double::toString).collect(Collectors.joining(",")));
  }

  /** Emits each centre's sum of points, with their count last. */
  public static class Assign extends Mapper<LongWritable, Text, IntWritable, Text> {
    private double[][] centres;
    private double[][] sums;

    @Override
    protected void setup(Context context) {
      String[] lines = context.getConfiguration().get(CENTRES).split(";");
      centres = Arrays.stream(lines).map(KMeans::parse).toArray(double[][]::new);
      sums = new double[centres.length][centres[0].length + 1];
    }

    @Override
    protected void map(LongWritable offset, Text line, Context context) {
      double[] point = parse(line.toString());
      int nearest = 0;
      double least = Double.MAX_VALUE;
      for (int c = 0; c < centres.length; c++) {
        double distance = 0;
        for (int d = 0; d < point.length; d++) {
          distance += (point[d] - centres[c][d]) * (point[d] - centres[c][d]);
        }
        if (distance < least) {
          least = distance;
          nearest = c;
        }
      }
      for (int d = 0; d < point.length; d++) {
        sums[nearest][d] += point[d];
      }
      sums[nearest][point.length]++;
    }

    @Override
    protected void cleanup(Context context) throws IOException, InterruptedException {
      for (int c = 0; c < sums.length; c++) {
        if (sums[c][centres[c].length] > 0) {
          context.write(new IntWritable(c), format(sums[c]));
        }
      }
    }
  }

  public static class Average extends Reducer<IntWritable, Text, Text, NullWritable> {
    @Override
    protected void reduce(IntWritable centre, Iterable<Text> parts, Context context)
        throws IOException, InterruptedException {
      double[] total = null;
      for (Text part : parts) {
        double[] sum = parse(part.toString());
        for (int d = 0; total != null && d < sum.length; d++) {
          sum[d] += total[d];
        }
        total = sum;
      }
      double count = total[total.length - 1];
      double[] mean = Arrays.stream(total, 0, total.length - 1).map(sum -> sum / count).toArray();
      context.write(format(mean), NullWritable.get());
    }
  }

  @Override
  public int run(String[] args) throws Exception {
    int k = Integer.parseInt(args[2]);
    int rounds = Integer.parseInt(args[3]);
    List<String> centres = TextFiles.heads(getConf(), new Path(args[0]), k).subList(0, k);
    for (int round = 1; round <= rounds; round++) {
      Path output = new Path(round == rounds ? args[1] : args[1] + "-round-" + round);
      Job job = Job.getInstance(getConf(), "KMeans round " + round);
      job.getConfiguration().set(CENTRES, String.join(";", centres));
      job.setJarByClass(KMeans.class);
      job.setMapperClass(Assign.class);
      job.setReducerClass(Average.class);
      job.setMapOutputKeyClass(IntWritable.class);
      job.setMapOutputValueClass(Text.class);
      FileInputFormat.addInputPath(job, new Path(args[0]));
      FileOutputFormat.setOutputPath(job, output);
      if (!job.waitForCompletion(true)) {
        return 1;
      }
      centres = TextFiles.heads(getConf(), output, k);
    }
    return 0;
  }

  public static void main(String[] args) throws Exception {
    System.exit(ToolRunner.run(new KMeans(), args));
  }
}
