import java.security.PrivilegedExceptionAction;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.security.token.Token;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.ContainerLaunchContext;
import org.apache.hadoop.yarn.api.records.FinalApplicationStatus;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.client.ClientRMProxy;
import org.apache.hadoop.yarn.client.api.AMRMClient;
import org.apache.hadoop.yarn.client.api.NMClient;
import org.apache.hadoop.yarn.client.api.NMTokenCache;
import org.apache.hadoop.yarn.client.api.YarnClient;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.security.NMTokenIdentifier;
import org.apache.hadoop.yarn.security.client.RMDelegationTokenIdentifier;
import org.apache.hadoop.yarn.util.ConverterUtils;

/**
 * Gets a delegation token, submits an app with it, and is that app's master while the keys roll.
 * It prints what it is told.
 */
public final class TokenUser {
  private static final YarnConfiguration CONF = new YarnConfiguration();
  /** More than a node keeps keys for. */
  private static final int ROLLS = 3;

  public static void main(String[] args) throws Exception {
    Token<RMDelegationTokenIdentifier> token = as("ada", null, () -> ConverterUtils.convertFromYarn(
        client().getRMDelegationToken(new Text("oozie/host@REALM")),
        ClientRMProxy.getRMDelegationTokenService(CONF)));
    var id = token.decodeIdentifier();
    long days = (id.getMaxDate() - id.getIssueDate()) / 86_400_000;
    System.out.printf("%s of %s for %s, %d days%n", id.getKind(), id.getOwner(), id.getRenewer(), days);
    show("bob renews", () -> as("bob", null, () -> token.renew(CONF)));
    show("oozie renews", () -> as("oozie", null, () -> token.renew(CONF) > id.getIssueDate()));

    ApplicationId app = as("launcher", token, TokenUser::submit);
    show("submitted by", () -> as("ada", null, () -> client().getApplicationReport(app).getUser()));
    var masterToken = as("ada", null, () -> client().getAMRMToken(app));
    masterToken.setService(ClientRMProxy.getAMRMTokenService(CONF));
    show("task after rolls", () -> as("ada", masterToken, TokenUser::outlastKeys));

    as("ada", null, () -> {
      token.cancel(CONF);
      return null;
    });
    show("after cancelling", () -> as("launcher", token, TokenUser::submit));
    System.exit(0);
  }

  private static ApplicationId submit() throws Exception {
    YarnClient client = client();
    var app = client.createApplication().getApplicationSubmissionContext();
    app.setUnmanagedAM(true);
    app.setAMContainerSpec(launch("true"));
    return client.submitApplication(app);
  }

  private static Object outlastKeys() throws Exception {
    AMRMClient<AMRMClient.ContainerRequest> manager = AMRMClient.createAMRMClient();
    NMClient nodes = NMClient.createNMClient();
    for (var client : List.of(manager, nodes)) {
      client.init(CONF);
      client.start();
    }
    manager.registerApplicationMaster("", -1, "");
    manager.addContainerRequest(
        new AMRMClient.ContainerRequest(Resource.newInstance(128, 1), null, null, Priority.UNDEFINED));
    List<Container> granted = List.of();
    for (; granted.isEmpty(); Thread.sleep(50)) {
      granted = manager.allocate(0).getAllocatedContainers();
    }
    Container task = granted.get(0);
    nodes.startContainer(task, launch("sleep 600"));
    for (int last = keyFor(task) + ROLLS; keyFor(task) < last; Thread.sleep(50)) {
      manager.allocate(0);
    }
    var state = nodes.getContainerStatus(task.getId(), task.getNodeId()).getState();
    manager.unregisterApplicationMaster(FinalApplicationStatus.SUCCEEDED, "", "");
    return state;
  }

  private static int keyFor(Container task) throws Exception {
    var token = NMTokenCache.getNMToken(task.getNodeId().toString());
    Token<NMTokenIdentifier> decoded = ConverterUtils.convertFromYarn(token, (Text) null);
    return decoded.decodeIdentifier().getKeyId();
  }

  private static ContainerLaunchContext launch(String command) {
    return ContainerLaunchContext.newInstance(Map.of(), Map.of(), List.of(command), null, null, null);
  }

  private static YarnClient client() {
    YarnClient client = YarnClient.createYarnClient();
    client.init(CONF);
    client.start();
    return client;
  }

  private static <T> T as(String name, Token<?> token, PrivilegedExceptionAction<T> action)
      throws Exception {
    UserGroupInformation user = UserGroupInformation.createRemoteUser(name);
    if (token != null) {
      user.addToken(token);
    }
    return user.doAs(action);
  }

  private static void show(String what, Callable<?> action) {
    try {
      System.out.println(what + ": " + action.call());
    } catch (Exception refusal) {
      System.out.println(what + ": " + refusal.getMessage());
    }
  }
}
