import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import org.apache.hadoop.conf.Configurable;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.NullWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Partitioner;
import org.apache.hadoop.util.ToolRunner;

/** Sorts 100-byte records into one total order, with ranges cut from a sample. Arguments: input, output. */
public class TeraSort extends Sort {
  private static final String CUTS = "tunebook.terasort.cuts";
  private static final int KEY_LENGTH = 10;

  public static class Ranges extends Partitioner<Text, NullWritable> implements Configurable {
    private Configuration conf;
    private Text[] cuts;

    @Override
    public void setConf(Configuration conf) {
      this.conf = conf;
      cuts = conf.getStringCollection(CUTS).stream().map(Text::new).toArray(Text[]::new);
    }

    @Override
    public Configuration getConf() {
      return conf;
    }

    @Override
    public int getPartition(Text record, NullWritable nothing, int partitions) {
      int found = Arrays.binarySearch(cuts, record);
      return found < 0 ? -found - 1 : found;
    }
  }

  @Override
  protected void partition(Job job, Path input) throws IOException {
    List<String> sample = TextFiles.heads(getConf(), input, 1000).stream().sorted().toList();
    int reducers = job.getNumReduceTasks();
    String[] cuts = new String[reducers - 1];
    Arrays.setAll(cuts, i -> sample.get((i + 1) * sample.size() / reducers).substring(0, KEY_LENGTH));
    job.getConfiguration().set(CUTS, String.join(",", cuts));
    job.setPartitionerClass(Ranges.class);
  }

  public static void main(String[] args) throws Exception {
    System.exit(ToolRunner.run(new TeraSort(), args));
  }
}
