import java.io.BufferedReader;
import java.io.File;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.util.ReflectionUtils;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.api.ApplicationInitializationContext;
import org.apache.hadoop.yarn.server.api.ApplicationTerminationContext;
import org.apache.hadoop.yarn.server.api.AuxiliaryLocalPathHandler;
import org.apache.hadoop.yarn.server.api.AuxiliaryService;

/**
 * Stands in for YARN's NodeManager towards one {@link AuxiliaryService}, and speaks Creel's
 * protocol for services. The arguments are the class, and then the names and values of properties.
 */
public final class ServiceHost implements AuxiliaryLocalPathHandler {
  private ServiceHost() {}

  public static void main(String[] args) {
    PrintStream answers = System.out;
    System.setOut(System.err);
    try (AuxiliaryService service = start(args)) {
      answers.println("ok " + metadata(service));
      BufferedReader input =
          new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
      for (String line; (line = input.readLine()) != null; ) {
        answers.println(obey(service, line.split(" ", -1)));
      }
    } catch (Exception | LinkageError failure) {
      answers.println(error(failure));
      System.exit(1);
    }
    System.exit(0);
  }

  private static AuxiliaryService start(String[] args) throws Exception {
    YarnConfiguration conf = new YarnConfiguration();
    for (int i = 1; i + 1 < args.length; i += 2) {
      conf.set(args[i], args[i + 1]);
    }
    Class<? extends AuxiliaryService> type =
        Class.forName(args[0]).asSubclass(AuxiliaryService.class);
    AuxiliaryService service = ReflectionUtils.newInstance(type, conf);
    service.setRecoveryPath(new Path(System.getProperty("user.dir")));
    service.setAuxiliaryLocalPathHandler(new ServiceHost());
    service.init(conf);
    service.start();
    // Spark's service only notes that it could not bind its port, and goes on without one.
    if (service.getFailureCause() != null) {
      throw new IOException(service.getFailureCause());
    }
    return service;
  }

  private static String metadata(AuxiliaryService service) {
    ByteBuffer metadata = service.getMetaData();
    return metadata == null
        ? ""
        : StandardCharsets.US_ASCII.decode(Base64.getEncoder().encode(metadata)).toString();
  }

  private static String obey(AuxiliaryService service, String[] words) {
    try {
      ApplicationId app = ApplicationId.fromString(words[1]);
      if (words[0].equals("start")) {
        String user = new String(Base64.getDecoder().decode(words[2]), StandardCharsets.UTF_8);
        ByteBuffer data = ByteBuffer.wrap(Base64.getDecoder().decode(words[3]));
        service.initializeApplication(new ApplicationInitializationContext(user, app, data));
      } else {
        service.stopApplication(new ApplicationTerminationContext(app));
      }
      return "ok";
    } catch (RuntimeException failure) {
      return error(failure);
    }
  }

  private static String error(Throwable failure) {
    failure.printStackTrace();
    return "error " + failure.toString().replace('\n', ' ');
  }

  /** Services name an app's files as YARN lays them out: {@code usercache/USER/appcache/APP/}. */
  @Override
  public List<Path> getAllLocalPathsForRead(String path) {
    String inApps = path.replaceFirst("^usercache/[^/]+/appcache/", "");
    List<Path> found = new ArrayList<>();
    for (String folder : System.getenv("CREEL_APP_FOLDERS").split(":")) {
      File file = new File(folder, inApps);
      if (file.exists()) {
        found.add(new Path(file.getPath()));
      }
    }
    return found;
  }

  @Override
  public Path getLocalPathForRead(String path) throws IOException {
    return getAllLocalPathsForRead(path).stream()
        .findFirst()
        .orElseThrow(() -> new FileNotFoundException(path + " is in none of the local folders"));
  }

  @Override
  public Path getLocalPathForWrite(String path) {
    return new Path(System.getProperty("user.dir"), path);
  }

  @Override
  public Path getLocalPathForWrite(String path, long size) {
    return getLocalPathForWrite(path);
  }
}
