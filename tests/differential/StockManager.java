import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.Lock;
import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.event.AbstractEvent;
import org.apache.hadoop.yarn.event.AsyncDispatcher;
import org.apache.hadoop.yarn.event.Event;
import org.apache.hadoop.yarn.event.EventHandler;
import org.apache.hadoop.yarn.server.resourcemanager.ResourceManager;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.QueueMetrics;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacitySchedulerConfiguration;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.SchedulerEvent;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FairScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FairSchedulerConfiguration;

/**
 * Hadoop's own ResourceManager on loopback. It has a web server only if its files give that an
 * address. Each line of input gets one line of output.
 *
 * <ul>
 *   <li>A folder's path starts a manager with the files there, in place of the last one, and gives
 *       its client, master, tracker, admin and web ports.
 *   <li>{@code catch up} waits until the manager has acted on all that it was told.
 *   <li>{@code preempt} runs one round of preemption. Its timer would run that in the middle of
 *       other changes, and then two runs of Hadoop would not agree with each other.
 *   <li>{@code corrections} gives the number made by {@link #countOverlookedUsers}, the one place
 *       where this manager decides otherwise than Hadoop's.
 * </ul>
 */
public final class StockManager extends ResourceManager {
  private enum Marker { REACHED }

  private static final String[] ADDRESSES = {
    YarnConfiguration.RM_ADDRESS,
    YarnConfiguration.RM_SCHEDULER_ADDRESS,
    YarnConfiguration.RM_RESOURCE_TRACKER_ADDRESS,
    YarnConfiguration.RM_ADMIN_ADDRESS,
    YarnConfiguration.RM_WEBAPP_ADDRESS,
  };

  private static final String[] THREAD_POOLS = {
    YarnConfiguration.RM_CLIENT_THREAD_COUNT,
    YarnConfiguration.RM_SCHEDULER_CLIENT_THREAD_COUNT,
    YarnConfiguration.RM_RESOURCE_TRACKER_CLIENT_THREAD_COUNT,
    YarnConfiguration.RM_AMLAUNCHER_THREAD_COUNT,
  };

  private static final int NEVER = Integer.MAX_VALUE;

  private final Semaphore drained = new Semaphore(0);
  private int corrections;

  public static void main(String[] args) {
    DefaultMetricsSystem.setMiniClusterMode(true);
    var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    try {
      StockManager manager = null;
      for (String line = input.readLine(); line != null; line = input.readLine()) {
        switch (line) {
          case "catch up" -> manager.catchUp();
          case "preempt" -> manager.preempt();
          case "corrections" -> {
            System.out.println(manager.corrections);
            continue;
          }
          default -> {
            if (manager != null) {
              manager.retire();
            }
            manager = startIn(Path.of(line));
          }
        }
        System.out.println(manager.ports());
      }
    } catch (Throwable failure) {
      failure.printStackTrace();
    } finally {
      Runtime.getRuntime().halt(0);
    }
  }

  private static StockManager startIn(Path folder) throws Exception {
    var files = new URLClassLoader(new URL[] {folder.toUri().toURL()});
    Thread.currentThread().setContextClassLoader(files);
    var settings = new YarnConfiguration();
    boolean servesWeb = settings.get(YarnConfiguration.RM_WEBAPP_ADDRESS).startsWith("127.0.0.1");
    // This makes it note the port that its web server gets.
    settings.setBoolean(YarnConfiguration.IS_MINI_YARN_CLUSTER, servesWeb);
    for (String address : ADDRESSES) {
      settings.set(address, "127.0.0.1:0");
    }
    for (String pool : THREAD_POOLS) {
      settings.setInt(pool, 1);
    }
    var store = Files.createTempDirectory(folder, "attributes").toUri();
    settings.set(YarnConfiguration.FS_NODE_ATTRIBUTE_STORE_ROOT_DIR, store.toString());
    settings.setInt(CapacitySchedulerConfiguration.PREEMPTION_MONITORING_INTERVAL, NEVER);
    settings.setInt(FairSchedulerConfiguration.UPDATE_INTERVAL_MS, NEVER);
    // By default a thread of its own places containers, at moments that no caller can wait for.
    settings.setBoolean(CapacitySchedulerConfiguration.SCHEDULE_ASYNCHRONOUSLY_ENABLE, false);
    var manager = new StockManager();
    manager.init(settings);
    manager.events().register(Marker.class, event -> manager.reached(event));
    manager.start();
    return manager;
  }

  @Override
  protected void startWepApp() {
    if (getConfig().getBoolean(YarnConfiguration.IS_MINI_YARN_CLUSTER, false)) {
      super.startWepApp();
    }
  }

  /** One queue for all events, so that an empty queue means that the scheduler is done too. */
  @Override
  protected EventHandler<SchedulerEvent> createSchedulerEventDispatcher() {
    return event -> getResourceScheduler().handle(event);
  }

  private void catchUp() throws InterruptedException {
    events().getEventHandler().handle(new AbstractEvent<>(Marker.REACHED) {});
    drained.acquire();
    if (getResourceScheduler() instanceof FairScheduler fair) {
      var root = fair.getQueueManager().getRootQueue();
      root.updateDemand();
      root.update(fair.getClusterResource());
    } else if (getResourceScheduler() instanceof CapacityScheduler capacity) {
      countOverlookedUsers(capacity);
    }
  }

  /**
   * Hadoop marks a user as active only at the moment of a request, and not if the AM limit then
   * holds all their apps back (UsersManager.activateApplication). Once let in, such a user's master
   * waits without the minimum user limit, perhaps for ever. Creel counts the user on purpose.
   */
  private void countOverlookedUsers(CapacityScheduler capacity) {
    for (var app : capacity.getSchedulerApplications().values()) {
      var attempt = app.getCurrentAppAttempt();
      if (attempt != null
          && attempt.getAppAttemptResourceUsage().getPending().getMemorySize() > 0
          && attempt.getCSLeafQueue().getApplications().contains(attempt)) {
        var users = attempt.getCSLeafQueue().getUsersManager();
        int before = users.getNumActiveUsers();
        users.activateApplication(attempt.getUser(), attempt.getApplicationId());
        corrections += users.getNumActiveUsers() - before;
      }
    }
  }

  private void preempt() throws ReflectiveOperationException {
    if (getResourceScheduler() instanceof FairScheduler fair && preempts(fair)) {
      // Starved apps are served in order of need only if all are listed before one is taken.
      var starved = (Lock) field(fair.getContext(), "starvedApps", "appsToProcess", "lock");
      starved.lock();
      try {
        fair.update();
      } finally {
        starved.unlock();
      }
    } else if (getResourceScheduler() instanceof CapacityScheduler capacity) {
      var monitor = capacity.getSchedulingMonitorManager().getAvailableSchedulingMonitor();
      if (monitor != null) {
        monitor.invokePolicy();
      }
    }
  }

  private static boolean preempts(FairScheduler fair) {
    return fair.getConf().getBoolean("yarn.scheduler.fair.preemption", false);
  }

  private static Object field(Object owner, String... path) throws ReflectiveOperationException {
    for (String name : path) {
      var field = owner.getClass().getDeclaredField(name);
      field.setAccessible(true);
      owner = field.get(owner);
    }
    return owner;
  }

  private void retire() throws InterruptedException {
    catchUp();
    stop();
    QueueMetrics.clearQueueMetrics();
  }

  private void reached(Event<?> marker) {
    if (events().getEventQueueSize() == 0) {
      drained.release();
    } else {
      events().getEventHandler().handle(marker);
    }
  }

  private AsyncDispatcher events() {
    return (AsyncDispatcher) getRMContext().getDispatcher();
  }

  private String ports() {
    var ports = new StringBuilder();
    for (String address : ADDRESSES) {
      ports.append(getConfig().getSocketAddr(address, null, 0).getPort()).append(' ');
    }
    return ports.toString();
  }
}
