//! Both managers are asked the same over REST, and their replies must have the same fields, of the
//! same JSON types. Figures that do not depend on timing must be the same too.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use creel_model::{AppId, Resource};
use reqwest::Method;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::driver::{Driver, until};
use crate::managers::{Creel, Hadoop, Manager};
use crate::queue_files::fixed;
use crate::workload::{App, Step};

/// What Hadoop has and Creel leaves out, as `docs/http-api.md` lists it: the start of a field's name.
const LEFT_OUT: [&str; 13] = [
    "resourceRequests",
    "AMContainerAllocationDelay",
    "AMLaunchDelay",
    "AMRegisterDelay",
    "AppAttemptFirstContainerAllocationDelay",
    "AggregateMemoryMBSecondsPreempted",
    "AggregateVcoreSecondsPreempted",
    "AggregateNodeLocal",
    "AggregateRackLocal",
    "AggregateOffSwitch",
    "ContainerAssignedPerSecond",
    "RmEventProc",
    "UnmanagedApps",
];
/// Hadoop has these for some apps, and Creel for all.
const ALWAYS_GIVEN: [&str; 3] =
    [".appNodeLabelExpression", ".resourceSecondsMap", ".nodesBlacklistedBySystem"];
/// The ends of the places whose values must agree.
const EQUAL: &str = "
    allocatedMB allocatedVCores runningContainers totalMB availableMB pendingMB totalVirtualCores
    appsSubmitted appsKilled containersAllocated containersPending activeNodes totalNodes count
    usedMemoryMB availMemoryMB numContainers allocatedContainers pendingContainers numApplications
    capacity maxCapacity usedCapacity absoluteCapacity absoluteMaxCapacity absoluteUsedCapacity
    maxApplications maxApplicationsPerUser userLimit userLimitFactor configuredCapacityVector mode
    queueUsagePercentage clusterUsagePercentage usedNodeCapacity availNodeCapacity totalNodeCapacity
    AllocatedMB AllocatedContainers AppsSubmitted GuaranteedCapacity NumActiveNMs CapabilityMB
    steadyFairResources.memory usedResources.memory resourcesUsed.memory AMResourceLimit.memory
    type app.queue user finalStatus trackingUI applicationTags exception javaClassName modelerType";
/// The field that tells the items of a list apart.
const KEYS: [&str; 8] =
    ["queuePath", "queueName", "user", "name", "key", "accessType", "operation", "state"];

/// Every leaf of every reply, by the request and its place in the reply.
type Leaves = BTreeMap<String, Value>;

#[tokio::test]
async fn replies_have_hadoops_fields_and_types() {
    let mut hadoop = Hadoop::launch().await.unwrap();
    let mut differences = Vec::new();
    for scheduler in ["capacity.Capacity", "fair.Fair", "fifo.Fifo"] {
        let folder = TempDir::with_prefix("creel-").unwrap();
        for (name, text) in fixed(scheduler) {
            std::fs::write(folder.path().join(name), text).unwrap();
        }
        let (creel, started) =
            tokio::join!(Creel::start(folder.path()), hadoop.start(folder.path()));
        started.unwrap();
        let theirs = visit(&mut hadoop, scheduler).await.context("Hadoop").unwrap();
        let ours = visit(&mut creel.unwrap(), scheduler).await.context("Creel").unwrap();
        assert!(theirs.len() > 40, "Hadoop said little: {theirs:#?}");
        differences.extend(compare(&theirs, &ours).map(|it| format!("{scheduler} {it}")));
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

/// Only `/scheduler` and `/jmx` depend on the scheduler, so the rest is asked under one alone.
async fn visit(manager: &mut impl Manager, scheduler: &str) -> Result<Leaves> {
    let whole = scheduler.starts_with("capacity");
    let queue = if scheduler.starts_with("fifo") { "q0=default" } else { "q0=root,q1=default" };
    let mut web = Web { address: manager.addresses().web.clone(), leaves: Leaves::new() };
    let mut driver = Driver::new(manager);
    let size = Resource::new(1024, 1);
    let app =
        App { queue: "default".into(), user: "ada", master: Some(size.clone()), tasks: 2, size };
    web.get("no apps", "/apps").await?;
    web.get("no nodes", "/nodes").await?;
    driver.take(&Step::Join(Resource::new(10_240, 10))).await?;
    driver.take(&Step::Submit(app)).await?;
    driver.settle(Default::default()).await?;
    web.wait_for("/metrics", "/clusterMetrics/containersAllocated", 3.into()).await?;
    let source = "/jmx?qry=Hadoop:service=ResourceManager,name=";
    let queue_bean = format!("{source}QueueMetrics,{queue}");
    // Both managers renew these figures from time to time.
    web.wait_for(&queue_bean, "/beans/0/AllocatedContainers", 3.into()).await?;
    if whole {
        let user = "/scheduler/schedulerInfo/queues/queue/0/users/user/0/resourcesUsed/memory";
        web.wait_for("/scheduler", user, 3072.into()).await?;
        web.wait_for("/apps", "/apps/app/0/queueUsagePercentage", 50.0.into()).await?;
        web.read_everything().await?;
        web.get("cluster bean", &format!("{source}ClusterMetrics")).await?;
    }
    web.get("scheduler", "/scheduler").await?;
    web.get("queue bean", &queue_bean).await?;
    if whole {
        web.change_everything().await?;
    }
    Ok(web.leaves)
}

struct Web {
    address: String,
    leaves: Leaves,
}

impl Web {
    async fn read_everything(&mut self) -> Result<()> {
        for path in [
            "",
            "/info",
            "/metrics",
            "/appstatistics",
            "/apps?states=x",
            "/apps/application_1_0001",
        ] {
            self.get(path, path).await?;
        }
        self.get("lean apps", "/apps?deSelects=resourceInfo,timeouts&user=ada&limit=1").await?;
        let node = self.get("nodes", "/nodes").await?["nodes"]["node"][0]["id"].take();
        self.get("node", &format!("/nodes/{}", node.as_str().context("no node")?)).await?;
        let app: AppId = serde_json::from_value(
            self.get("apps", "/apps").await?["apps"]["app"][0]["id"].take(),
        )?;
        for part in
            ["", "/appattempts", "/state", "/queue", "/priority", "/timeouts", "/timeouts/LIFETIME"]
        {
            self.get(&format!("app{part}"), &format!("/apps/{app}{part}")).await?;
        }
        let containers = format!("/apps/{app}/appattempts/{}/containers", app.attempt(1));
        let id = self.get("containers", &containers).await?["container"][0]["containerId"].take();
        self.get("container", &format!("{containers}/{}", id.as_str().context("no container")?))
            .await?;
        Ok(())
    }

    /// With an app whose master waits for room.
    async fn change_everything(&mut self) -> Result<()> {
        let mut new = self.note("new", Method::POST, "/apps/new-application", Value::Null).await?;
        let app: AppId = serde_json::from_value(new["application-id"].take())?;
        let submission = json!({
            "application-id": app,
            "application-tags": {"tag": ["Nightly"]},
            "queue": "default",
            "resource": {"memory": 8192, "vCores": 1},
            "am-container-spec": {"commands": {"command": "true"}},
        });
        self.note("submit", Method::POST, "/apps", submission).await?;
        let path = format!("/apps/{app}");
        self.wait_for(&path, "/app/state", "ACCEPTED".into()).await?;
        self.get("waiting", &path).await?;
        self.get("waiting attempts", &format!("{path}/appattempts")).await?;
        let timeout = json!({"type": "LIFETIME", "expiryTime": "2090-01-01T00:00:00.000+0000"});
        for (part, value) in [
            ("priority", json!(0)),
            ("queue", json!("nightly")),
            ("timeout", timeout),
            ("state", json!("RUNNING")),
        ] {
            self.note(
                &format!("put {part}"),
                Method::PUT,
                &format!("{path}/{part}"),
                json!({part: value}),
            )
            .await?;
        }
        let (state, kill) = (format!("{path}/state"), json!({"state": "KILLED"}));
        until(async || Ok(self.send(Method::PUT, &state, &kill).await?.0 == 200)).await?;
        self.note("kill", Method::PUT, &state, kill).await?;
        self.get("killed", &path).await.map(drop)
    }

    async fn wait_for(&self, path: &str, pointer: &str, value: Value) -> Result<()> {
        let holds = async || {
            Ok(self.send(Method::GET, path, &Value::Null).await?.1.pointer(pointer) == Some(&value))
        };
        let waited = until(holds).await;
        let (_, last) = self.send(Method::GET, path, &Value::Null).await?;
        waited.with_context(|| format!("{pointer} of {path} is never {value}: {last}"))
    }

    async fn get(&mut self, label: &str, path: &str) -> Result<Value> {
        self.note(label, Method::GET, path, Value::Null).await
    }

    async fn note(
        &mut self,
        label: &str,
        method: Method,
        path: &str,
        body: Value,
    ) -> Result<Value> {
        let (status, reply) = self.send(method, path, &body).await?;
        ensure!(status < 500, "{path}: {reply}");
        flatten(format!("{label} ({status}) "), &reply, &mut self.leaves);
        Ok(reply)
    }

    async fn send(&self, method: Method, path: &str, body: &Value) -> Result<(u16, Value)> {
        let base = if path.starts_with("/jmx") { "" } else { "/ws/v1/cluster" };
        let request = creel_api::http_client()?
            .request(method, format!("http://{}{base}{path}", self.address));
        let request = request.query(&[("user.name", "bob")]).header("accept", "application/json");
        let reply = if body.is_null() { request } else { request.json(body) }.send().await?;
        let (status, text) = (reply.status().as_u16(), reply.text().await?);
        Ok((
            status,
            if text.is_empty() {
                Value::Null
            } else {
                serde_json::from_str(&text).context(text)?
            },
        ))
    }
}

fn flatten(place: String, value: &Value, leaves: &mut Leaves) {
    match value {
        Value::Object(fields) if !fields.is_empty() => {
            let kept =
                fields.iter().filter(|(name, _)| !LEFT_OUT.iter().any(|it| name.starts_with(it)));
            kept.for_each(|(name, value)| flatten(format!("{place}.{name}"), value, leaves));
        }
        Value::Array(items) if !items.is_empty() => {
            for item in items {
                let key = KEYS.iter().find_map(|key| item[key].as_str()).unwrap_or_default();
                flatten(format!("{place}[{key}]"), item, leaves);
            }
        }
        leaf => drop(leaves.insert(place, leaf.clone())),
    }
}

fn compare<'a>(theirs: &'a Leaves, ours: &'a Leaves) -> impl Iterator<Item = String> {
    let places: BTreeSet<_> = theirs.keys().chain(ours.keys()).collect();
    places.into_iter().filter_map(|place| {
        let (theirs, ours) = (theirs.get(place), ours.get(place));
        let must_be_equal =
            EQUAL.split_whitespace().any(|name| place.ends_with(&format!(".{name}")));
        let agree = theirs.zip(ours).is_some_and(|(theirs, ours)| {
            kind(theirs) == kind(ours) && (!must_be_equal || is_close(theirs, ours))
        });
        let is_extra = theirs.is_none() && ALWAYS_GIVEN.iter().any(|name| place.contains(name));
        (!agree && !is_extra).then(|| format!("{place}: Hadoop {theirs:?}, Creel {ours:?}"))
    })
}

/// Whole numbers and fractions are told apart, since typed clients do.
fn kind(value: &Value) -> (std::mem::Discriminant<Value>, bool) {
    (std::mem::discriminant(value), value.is_f64())
}

/// Hadoop works in single precision.
fn is_close(theirs: &Value, ours: &Value) -> bool {
    theirs
        .as_f64()
        .zip(ours.as_f64())
        .map_or(theirs == ours, |(theirs, ours)| (theirs - ours).abs() < 0.01)
}
