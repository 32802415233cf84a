import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.apache.hadoop.yarn.api.protocolrecords.AllocateResponse;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.ContainerLaunchContext;
import org.apache.hadoop.yarn.api.records.ContainerUpdateType;
import org.apache.hadoop.yarn.api.records.FinalApplicationStatus;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.UpdateContainerError;
import org.apache.hadoop.yarn.api.records.UpdateContainerRequest;
import org.apache.hadoop.yarn.client.api.AMRMClient;
import org.apache.hadoop.yarn.client.api.NMClient;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.exceptions.YarnException;

/**
 * A master that starts the script in its argument, grows and shrinks that container, and waits for
 * it to end. It prints what it is told.
 */
public final class Resizer {
  private final AMRMClient<AMRMClient.ContainerRequest> manager = AMRMClient.createAMRMClient();
  private final NMClient nodes = NMClient.createNMClient();

  public static void main(String[] args) throws Exception {
    new Resizer().run(args[0]);
    System.exit(0);
  }

  @SuppressWarnings("deprecation")
  private void run(String script) throws Exception {
    for (var client : List.of(manager, nodes)) {
      client.init(new YarnConfiguration());
      client.start();
    }
    manager.registerApplicationMaster("", -1, "");
    manager.addContainerRequest(
        new AMRMClient.ContainerRequest(memory(1024), null, null, Priority.newInstance(0)));
    Container first = await(AllocateResponse::getAllocatedContainers);
    List<String> command = List.of("exec bash " + script);
    nodes.startContainer(
        first, ContainerLaunchContext.newInstance(Map.of(), Map.of(), command, null, null, null));

    Container grown = resize(first, ContainerUpdateType.INCREASE_RESOURCE, 2000);
    nodes.updateContainerResource(grown);
    describe("grown", grown);
    Container larger = resize(grown, ContainerUpdateType.INCREASE_RESOURCE, 3072);
    nodes.increaseContainerResource(larger);
    describe("grown again", larger);

    refuse("stale", first, 4096);
    refuse("huge", larger, 1 << 20);
    try {
      nodes.updateContainerResource(grown);
    } catch (YarnException refusal) {
      System.out.println("old token: " + refusal.getMessage());
    }

    // The node hears of this one from the manager alone.
    Container shrunk = resize(larger, ContainerUpdateType.DECREASE_RESOURCE, 1024);
    while (memoryOnNode(shrunk) != 1024) {
      Thread.sleep(50);
    }
    describe("shrunk", shrunk);

    Files.writeString(Path.of(script).resolveSibling("resized"), first.getId() + "\n");
    int exit = await(AllocateResponse::getCompletedContainersStatuses).getExitStatus();
    System.out.println("ended with " + exit);
    manager.unregisterApplicationMaster(FinalApplicationStatus.SUCCEEDED, "", "");
  }

  private void request(Container container, ContainerUpdateType type, int megabytes) {
    manager.requestContainerUpdate(
        container,
        UpdateContainerRequest.newInstance(
            container.getVersion(), container.getId(), type, memory(megabytes), null));
  }

  private Container resize(Container container, ContainerUpdateType type, int megabytes)
      throws Exception {
    request(container, type, megabytes);
    return await(AllocateResponse::getUpdatedContainers).getContainer();
  }

  private void refuse(String what, Container container, int megabytes) throws Exception {
    request(container, ContainerUpdateType.INCREASE_RESOURCE, megabytes);
    UpdateContainerError error = await(AllocateResponse::getUpdateErrors);
    System.out.println(
        what + ": " + error.getReason() + " at " + error.getCurrentContainerVersion());
  }

  private void describe(String what, Container container) throws IOException, YarnException {
    System.out.printf(
        "%s: version %d has %d MB, and %d on its node%n",
        what,
        container.getVersion(),
        container.getResource().getMemorySize(),
        memoryOnNode(container));
  }

  private long memoryOnNode(Container container) throws IOException, YarnException {
    return nodes
        .getContainerStatus(container.getId(), container.getNodeId())
        .getCapability()
        .getMemorySize();
  }

  private <T> T await(Function<AllocateResponse, List<T>> part) throws Exception {
    for (; ; Thread.sleep(50)) {
      List<T> news = part.apply(manager.allocate(0));
      if (!news.isEmpty()) {
        return news.get(0);
      }
    }
  }

  private static Resource memory(int megabytes) {
    return Resource.newInstance(megabytes, 1);
  }
}
