import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.compress.CompressionCodec;
import org.apache.hadoop.io.compress.CompressionCodecFactory;

final class TextFiles {
  private TextFiles() {}

  /** The first lines of each part file in a folder, in the order of the files' names. */
  static List<String> heads(Configuration conf, Path folder, int linesPerFile) throws IOException {
    FileSystem files = folder.getFileSystem(conf);
    FileStatus[] parts = files.globStatus(new Path(folder, "part-*"));
    Arrays.sort(parts);
    List<String> lines = new ArrayList<>();
    for (FileStatus part : parts) {
      CompressionCodec codec = new CompressionCodecFactory(conf).getCodec(part.getPath());
      InputStream raw = files.open(part.getPath());
      InputStream plain = codec == null ? raw : codec.createInputStream(raw);
      try (var reader = new BufferedReader(new InputStreamReader(plain, StandardCharsets.UTF_8))) {
        reader.lines().limit(linesPerFile).forEach(lines::add);
      }
    }
    return lines;
  }
}
