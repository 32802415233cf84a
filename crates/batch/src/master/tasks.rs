//! Which task runs where. Events go in, and requests for the manager come out.

use std::collections::{BTreeSet, HashMap};
use std::mem::take;

use creel_model::{
    Allocate, Ask, Container, ContainerId, ContainerStatus, ExitStatus, FinalStatus, MasterExit,
    NodeId, Resource,
};

/// How often one task may be lost before the job fails. Preemptions are not counted.
const MAX_LOSSES: u32 = 10;

pub(super) struct Tasks {
    size: Resource,
    /// For each task.
    losses: Vec<u32>,
    waiting: BTreeSet<u32>,
    running: HashMap<ContainerId, (u32, NodeId)>,
    /// Until the manager confirms them.
    releases: BTreeSet<ContainerId>,
    /// Whether the manager's count of wanted containers may differ from `waiting`.
    must_ask: bool,
    failure: Option<String>,
}

impl Tasks {
    pub fn new(count: u32, size: Resource) -> Self {
        Self {
            size,
            losses: vec![0; count as usize],
            waiting: (0..count).collect(),
            running: HashMap::new(),
            releases: BTreeSet::new(),
            must_ask: true,
            failure: None,
        }
    }

    /// A manager that has restarted remembers no asks.
    pub fn registered(&mut self) {
        self.must_ask = true;
    }

    pub fn next_request(&mut self, response_id: i32) -> Allocate {
        let ask = Ask::anywhere(self.size.clone(), self.waiting.len() as u32);
        let unfinished = self.waiting.len() + self.running.len();
        Allocate {
            response_id,
            progress: 1.0 - unfinished as f32 / self.losses.len() as f32,
            asks: take(&mut self.must_ask).then_some(ask).into_iter().collect(),
            releases: self.releases.iter().copied().collect(),
            ..Allocate::default()
        }
    }

    pub fn answered(&mut self, request: &Allocate) {
        for released in &request.releases {
            self.releases.remove(released);
        }
    }

    /// The task to start in the container. With none, the container is given back.
    pub fn granted(&mut self, container: &Container) -> Option<u32> {
        self.must_ask = true;
        let Some(task) = self.waiting.pop_first() else {
            self.releases.insert(container.id);
            return None;
        };
        self.running.insert(container.id, (task, container.node.clone()));
        Some(task)
    }

    pub fn ended(&mut self, ContainerStatus { id, exit, diagnostics, .. }: ContainerStatus) {
        // Even an unknown container may be a grant that was taken back before it was seen.
        self.must_ask = true;
        let Some((task, node)) = self.running.remove(&id) else { return };
        let lost = exit.is_blameless() && exit != ExitStatus::PREEMPTED;
        let losses = &mut self.losses[task as usize];
        *losses += u32::from(lost);
        if exit.is_blameless() && *losses < MAX_LOSSES {
            self.waiting.insert(task);
        } else if exit != ExitStatus::SUCCESS {
            let how = if lost { format!("was lost {losses} times, last") } else { "failed".into() };
            self.fail(format!("task {task} {how} on {node}, in {id}. {diagnostics}"));
        }
    }

    /// The master has learnt of an end by itself, so the manager may still count the container.
    pub fn abandon(&mut self, status: ContainerStatus) {
        self.releases.insert(status.id);
        self.ended(status);
    }

    pub fn fail(&mut self, cause: String) {
        self.failure.get_or_insert(cause);
    }

    pub fn running(&self) -> impl Iterator<Item = (ContainerId, &NodeId)> {
        self.running.iter().map(|(id, (_, node))| (*id, node))
    }

    pub fn verdict(&self) -> Option<MasterExit> {
        let final_status = match self.failure {
            Some(_) => FinalStatus::Failed,
            None if self.waiting.is_empty() && self.running.is_empty() => FinalStatus::Succeeded,
            None => return None,
        };
        let diagnostics = self.failure.clone().unwrap_or_default();
        Some(MasterExit { final_status, diagnostics, tracking_url: String::new() })
    }
}

#[cfg(test)]
mod tests {
    use creel_model::AppId;

    use super::*;

    fn grant(sequence: u64) -> Container {
        Container {
            id: AppId { cluster_timestamp: 1, sequence: 1 }.attempt(1).container(0, sequence),
            node: "n1:8041".parse().unwrap(),
            node_http: String::new(),
            size: Resource::default(),
            priority: 0,
            request_id: 0,
            version: 0,
            token: None,
        }
    }

    fn run(tasks: &mut Tasks, sequence: u64, exit: ExitStatus) -> Option<u32> {
        let task = tasks.granted(&grant(sequence));
        tasks.ended(ContainerStatus::complete(grant(sequence).id, exit, "The cause."));
        task
    }

    fn asked(tasks: &mut Tasks) -> Option<u32> {
        tasks.next_request(0).asks.first().map(|ask| ask.count)
    }

    #[test]
    fn registering_again_keeps_containers_and_asks_for_the_rest() {
        let mut tasks = Tasks::new(3, Resource::default());
        assert_eq!([asked(&mut tasks), asked(&mut tasks)], [Some(3), None]);
        tasks.granted(&grant(2));
        assert_eq!([asked(&mut tasks), asked(&mut tasks)], [Some(2), None]);
        tasks.registered();
        assert_eq!((asked(&mut tasks), tasks.running().count()), (Some(2), 1));
    }

    #[test]
    fn a_surplus_grant_is_released_until_the_manager_answers() {
        let mut tasks = Tasks::new(1, Resource::default());
        assert_eq!([tasks.granted(&grant(2)), tasks.granted(&grant(3))], [Some(0), None]);
        let unanswered = tasks.next_request(0);
        assert_eq!(
            (&unanswered.releases, tasks.next_request(0).releases),
            (&vec![grant(3).id], vec![grant(3).id])
        );
        tasks.answered(&unanswered);
        assert_eq!(tasks.next_request(1).releases, []);
    }

    #[test]
    fn a_preempted_task_is_rerun_however_often() {
        let mut tasks = Tasks::new(1, Resource::default());
        for sequence in 0..100 {
            assert_eq!(run(&mut tasks, sequence, ExitStatus::PREEMPTED), Some(0));
            assert_eq!((asked(&mut tasks), tasks.verdict()), (Some(1), None));
        }
        run(&mut tasks, 100, ExitStatus::SUCCESS);
        assert_eq!(tasks.verdict().unwrap().final_status, FinalStatus::Succeeded);
    }

    #[test]
    fn a_task_that_is_always_lost_fails_the_job() {
        let mut tasks = Tasks::new(1, Resource::default());
        for sequence in 0..MAX_LOSSES {
            assert_eq!(tasks.verdict(), None);
            run(&mut tasks, sequence.into(), ExitStatus::ABORTED);
        }
        assert!(tasks.verdict().unwrap().diagnostics.starts_with("task 0 was lost 10 times"));
    }

    #[test]
    fn the_first_failure_is_the_verdict() {
        let mut tasks = Tasks::new(3, Resource::default());
        for (sequence, code) in [(2, 0), (3, 7), (4, 8)] {
            run(&mut tasks, sequence, ExitStatus(code));
        }
        let verdict = tasks.verdict().unwrap();
        assert_eq!(verdict.final_status, FinalStatus::Failed);
        assert_eq!(
            verdict.diagnostics,
            "task 1 failed on n1:8041, in container_1_0001_01_000003. The cause."
        );
    }
}
