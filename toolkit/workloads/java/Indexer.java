import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.StringJoiner;
import java.util.TreeMap;
import org.apache.hadoop.conf.Configured;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.Reducer;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.util.Tool;
import org.apache.hadoop.util.ToolRunner;

/**
 * Builds an inverted index of pages. As in Nutch, a link's anchor text counts for the page that it points to.
 * A page is "id target anchor word word ..."; a result is "word, tab, page:count page:count ...".
 * Arguments: input, output.
 */
public class Indexer extends Configured implements Tool {
  /** A posting is a page in the high half of a long, and a count in the low half. */
  public static class Terms extends Mapper<LongWritable, Text, Text, LongWritable> {
    @Override
    protected void map(LongWritable offset, Text line, Context context) throws IOException, InterruptedException {
      String[] fields = line.toString().split(" +");
      context.write(new Text(fields[2]), new LongWritable(Long.parseLong(fields[1]) << 32 | 1));
      Map<String, Integer> counts = new HashMap<>();
      for (int i = 3; i < fields.length; i++) {
        counts.merge(fields[i], 1, Integer::sum);
      }
      long page = Long.parseLong(fields[0]);
      for (var term : counts.entrySet()) {
        context.write(new Text(term.getKey()), new LongWritable(page << 32 | term.getValue()));
      }
    }
  }

  public static class Postings extends Reducer<Text, LongWritable, Text, Text> {
    @Override
    protected void reduce(Text term, Iterable<LongWritable> postings, Context context)
        throws IOException, InterruptedException {
      Map<Long, Integer> counts = new TreeMap<>();
      for (LongWritable posting : postings) {
        counts.merge(posting.get() >> 32, (int) posting.get(), Integer::sum);
      }
      StringJoiner list = new StringJoiner(" ");
      counts.forEach((page, count) -> list.add(page + ":" + count));
      context.write(term, new Text(list.toString()));
    }
  }

  @Override
  public int run(String[] args) throws Exception {
    Job job = Job.getInstance(getConf(), "Indexer");
    job.setJarByClass(Indexer.class);
    job.setMapperClass(Terms.class);
    job.setReducerClass(Postings.class);
    job.setMapOutputValueClass(LongWritable.class);
    job.setOutputKeyClass(Text.class);
    job.setOutputValueClass(Text.class);
    FileInputFormat.addInputPath(job, new Path(args[0]));
    FileOutputFormat.setOutputPath(job, new Path(args[1]));
    return job.waitForCompletion(true) ? 0 : 1;
  }

  public static void main(String[] args) throws Exception {
    System.exit(ToolRunner.run(new Indexer(), args));
  }
}
