//! Clients that submit apps when they are due, whether or not earlier ones have been answered.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use creel_model::{AppId, Ask, LaunchContext, Submission, YarnError};
use creel_protocol::calls::{GetNewApplication, SubmitApplication};
use creel_protocol::{Client, Identity};
use futures_util::{StreamExt, stream};
use tokio::task::JoinHandle;
use tokio::time::sleep;
use tokio_util::task::TaskTracker;

use crate::harness::wait_until;
use crate::rig::Rig;
use crate::simulated::{container_size, launch_context, launch_context_for};

const USERS: usize = 100;
const CALLS_AT_ONCE: usize = 200;
const TICK: Duration = Duration::from_millis(1);

#[derive(Clone, Copy)]
pub enum Pace {
    PerSecond(usize),
    /// So many are kept between their submission and their end.
    AtOnce(usize),
}

/// What came of an offer.
#[derive(Default)]
pub struct Tally {
    /// How long each took to be acknowledged.
    pub accepted: Vec<Duration>,
    pub refused: Vec<Duration>,
    /// Refusals, by their words with no figures.
    pub causes: BTreeMap<String, usize>,
    /// Apps that had been offered, and neither refused nor finished, at the end of each second.
    pub backlog: Vec<usize>,
    /// Before the offer ended.
    pub finished: usize,
}

impl Tally {
    fn count(&mut self, answer: Result<AppId, YarnError>, waited: Duration) {
        let Err(refusal) = answer else { return self.accepted.push(waited) };
        self.refused.push(waited);
        *self.causes.entry(refusal.message.replace(char::is_numeric, "")).or_default() += 1;
    }
}

/// With no `home`, the router chooses.
pub async fn submit(
    user: &Client,
    home: Option<&str>,
    master_launch: LaunchContext,
) -> Result<AppId, YarnError> {
    let id = user.call::<GetNewApplication>(()).await?.id;
    let master_asks = vec![Ask::anywhere(container_size(), 1)];
    let tags = home.iter().map(|home| format!("{}={home}", Submission::SUBCLUSTER_TAG)).collect();
    let submission = Submission { tags, master_asks, master_launch, ..Submission::new(id) };
    user.call::<SubmitApplication>(submission).await.map(|()| id)
}

impl Rig {
    pub fn user(&self, number: usize) -> Client {
        Client::new(&self.router().rpc, Identity::User(format!("user-{number}")))
    }

    /// Each app's master registers, finishes and exits. It ends once each call has its answer.
    pub fn offer(&self, pace: Pace, length: Duration) -> JoinHandle<Tally> {
        let (users, site) = (Vec::from_iter((0..USERS).map(|it| self.user(it))), self.site.clone());
        self.clients.spawn(async move {
            let (tally, calls) = (Arc::<Mutex<Tally>>::default(), TaskTracker::new());
            let (began, earlier, mut offered) = (Instant::now(), site.finished.load(Relaxed), 0);
            while began.elapsed() < length {
                sleep(TICK).await;
                let (elapsed, mut so_far) = (began.elapsed(), tally.lock().unwrap());
                so_far.finished = site.finished.load(Relaxed) - earlier;
                let settled = so_far.finished + so_far.refused.len();
                let due = match pace {
                    Pace::PerSecond(rate) => (rate as f64 * elapsed.as_secs_f64()) as usize,
                    Pace::AtOnce(apps) => settled + apps,
                };
                while offered < due {
                    let (user, tally) = (users[offered % USERS].clone(), tally.clone());
                    let asked = Instant::now();
                    calls.spawn(async move {
                        let answer = submit(&user, None, launch_context_for(Duration::ZERO)).await;
                        tally.lock().unwrap().count(answer, asked.elapsed());
                    });
                    offered += 1;
                }
                so_far.backlog.resize(elapsed.as_secs() as usize, offered.saturating_sub(settled));
            }
            calls.close();
            calls.wait().await;
            std::mem::take(&mut *tally.lock().unwrap())
        })
    }

    pub fn outcome_of(&self, offer: JoinHandle<Tally>) -> Tally {
        self.clients.block_on(offer).unwrap()
    }

    /// Submits apps that never finish.
    pub fn submit_all(&self, apps: usize) {
        let user = &self.user(0);
        let one = async |_| _ = submit(user, None, launch_context()).await.unwrap();
        self.clients.block_on(stream::iter(0..apps).for_each_concurrent(CALLS_AT_ONCE, one));
    }

    /// The same, and waits until each has its containers.
    pub fn fill(&self, apps: usize) {
        self.submit_all(apps);
        let containers = apps * (1 + self.site.workers_per_app);
        wait_until("the containers to start", || self.site.containers() == containers);
    }
}
