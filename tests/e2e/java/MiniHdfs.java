import java.io.BufferedReader;
import java.io.File;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.StringJoiner;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.hdfs.MiniDFSNNTopology;

/**
 * A real HDFS on loopback, with one DataNode. The arguments are its folder, its name, and a list of
 * ports, one for each NameNode, where 0 is any. Two NameNodes make an HA nameservice.
 *
 * <p>It answers each line of input with one line. Tabs part the words of both, and an answer starts
 * with {@code ok} or {@code error}.
 */
public final class MiniHdfs {
  private final MiniDFSCluster cluster;
  private int active;

  private MiniHdfs(File folder, String name, String[] ports) throws IOException {
    boolean isNew = !folder.exists();
    Configuration conf = new Configuration();
    conf.setInt("dfs.replication", 1);
    conf.setInt("dfs.heartbeat.interval", 1);
    conf.setInt("dfs.namenode.fs-limits.min-block-size", 0);
    conf.setInt("dfs.namenode.safemode.extension", 0);
    // By default a writer often sleeps 400 ms before it closes a file.
    conf.setInt("dfs.client.block.write.locateFollowingBlock.initial.delay.ms", 5);
    conf.setInt("dfs.client.block.write.locateFollowingBlock.retries", 15);
    conf.setInt("dfs.datanode.scan.period.hours", -1);
    conf.setInt("dfs.datanode.directoryscan.interval", -1);
    MiniDFSNNTopology.NSConf service = new MiniDFSNNTopology.NSConf(ports.length > 1 ? name : null);
    for (int i = 0; i < ports.length; i++) {
      String id = ports.length > 1 ? "nn" + i : null;
      service.addNN(new MiniDFSNNTopology.NNConf(id).setIpcPort(Integer.parseInt(ports[i])));
    }
    if (ports.length > 1) {
      // Left to the minicluster, this folder would be emptied at each start.
      conf.set("dfs.namenode.shared.edits.dir", new File(folder, "edits").toURI().toString());
    }
    cluster =
        new MiniDFSCluster.Builder(conf, folder)
            .nnTopology(new MiniDFSNNTopology().addNameservice(service))
            .manageNameDfsSharedDirs(false)
            .format(isNew)
            .build();
    if (ports.length > 1) {
      cluster.transitionToActive(active);
    }
    cluster.waitActive();
  }

  public static void main(String[] args) throws IOException {
    MiniHdfs hdfs = new MiniHdfs(new File(args[0]), args[1], args[2].split(","));
    BufferedReader input =
        new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line; (line = input.readLine()) != null; ) {
      StringJoiner answer = new StringJoiner("\t").add("ok");
      try {
        hdfs.obey(line.split("\t"), answer);
        System.out.println(answer);
      } catch (IOException | RuntimeException error) {
        System.out.println("error\t" + error.toString().lines().findFirst().orElse(""));
      }
    }
    Runtime.getRuntime().halt(0);
  }

  private void obey(String[] words, StringJoiner answer) throws IOException {
    FileSystem files = cluster.getFileSystem(active);
    Path path = new Path(words.length > 1 ? words[1] : "/");
    switch (words[0]) {
      case "ports" -> {
        for (int i = 0; i < cluster.getNumNameNodes(); i++) {
          answer.add(String.valueOf(cluster.getNameNodePort(i)));
        }
      }
      case "fail-over" -> {
        cluster.transitionToStandby(active);
        active = 1 - active;
        cluster.transitionToActive(active);
      }
      case "put" -> files.copyFromLocalFile(new Path(words[2]), path);
      case "get" -> files.copyToLocalFile(false, path, new Path(words[2]), true);
      case "mkdir" -> files.mkdirs(path);
      case "chmod" -> files.setPermission(path, new FsPermission(Short.parseShort(words[2])));
      case "chown" -> files.setOwner(path, words[2], null);
      case "stat" -> {
        try {
          FileStatus status = files.getFileStatus(path);
          answer.add(status.getOwner()).add(String.valueOf(status.getPermission().toShort()));
          answer.add(String.valueOf(status.getModificationTime()));
        } catch (FileNotFoundException absent) {
          // An empty answer says so. Asking first would race with whoever removes it.
        }
      }
      default -> throw new IOException("no command " + words[0]);
    }
  }
}
