import java.io.IOException;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.conf.Configured;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.mapreduce.lib.reduce.LongSumReducer;
import org.apache.hadoop.util.Tool;
import org.apache.hadoop.util.ToolRunner;

/** Counts equal lines. Arguments: input, output, and a quirk. The setting mapreduce.test.fault makes it misbehave. */
public class Count extends Configured implements Tool {
  public static class Ones extends Mapper<LongWritable, Text, Text, LongWritable> {
    @Override
    protected void map(LongWritable offset, Text line, Context context) throws IOException, InterruptedException {
      switch (context.getConfiguration().get("mapreduce.test.fault", "none")) {
        case "sleep" -> Thread.sleep(600_000);
        case "throw" -> throw new IllegalStateException("asked to fail");
        case "drop" -> context.write(new Text("one key"), new LongWritable(1));
        default -> context.write(line, new LongWritable(1));
      }
    }
  }

  /** The same job, with no ToolRunner. */
  public static class Plain {
    public static void main(String[] args) throws Exception {
      Count count = new Count();
      count.setConf(new Configuration());
      System.exit(count.run(args));
    }
  }

  @Override
  public int run(String[] args) throws Exception {
    String quirk = args.length > 2 ? args[2] : "";
    Job job = Job.getInstance(getConf());
    job.setJarByClass(Count.class);
    job.setMapperClass(Ones.class);
    job.setReducerClass(LongSumReducer.class);
    job.setOutputKeyClass(Text.class);
    job.setOutputValueClass(LongWritable.class);
    FileInputFormat.addInputPath(job, new Path(args[0]));
    FileOutputFormat.setOutputPath(job, new Path(args[1]));
    System.out.println("Connecting with " + getConf().get("fs.azure.account.key.shop", "nothing"));
    switch (quirk) {
      case "override" -> job.getConfiguration().setInt("mapreduce.task.io.sort.mb", 17);
      case "map-only" -> job.setNumReduceTasks(0);
      case "detach" -> {
        job.submit();
        return 0;
      }
      default -> {}
    }
    boolean succeeded = job.waitForCompletion(!quirk.equals("quiet"));
    return succeeded || quirk.equals("careless") ? 0 : 1;
  }

  public static void main(String[] args) throws Exception {
    System.exit(ToolRunner.run(new Count(), args));
  }
}
