import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import org.apache.flink.api.common.functions.MapFunction;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.source.legacy.SourceFunction;

/** Streams rising numbers into the file {@code flink} of a folder, until {@code release} exists. */
public final class FlinkTicks {
  private FlinkTicks() {}

  @SuppressWarnings("deprecation")
  public static void main(String[] args) throws Exception {
    StreamExecutionEnvironment flink = StreamExecutionEnvironment.getExecutionEnvironment();
    flink.addSource(new Count(args[0])).map(new Append(args[0]));
    flink.execute("ticks");
  }

  @SuppressWarnings("deprecation")
  private record Count(String folder) implements SourceFunction<Long> {
    @Override
    public void run(SourceContext<Long> stream) throws InterruptedException {
      for (long number = 0; !Files.exists(Path.of(folder, "release")); number++) {
        stream.collect(number);
        Thread.sleep(200);
      }
    }

    @Override
    public void cancel() {}
  }

  private record Append(String folder) implements MapFunction<Long, Long> {
    @Override
    public Long map(Long number) throws IOException {
      Path ticks = Path.of(folder, "flink");
      Files.writeString(ticks, number + "\n", StandardOpenOption.CREATE, StandardOpenOption.APPEND);
      return number;
    }
  }
}
