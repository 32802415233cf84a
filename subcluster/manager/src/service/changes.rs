//! Calls from clients and routers that change apps or queues.

use std::sync::Arc;

use creel_api::member::{CheckQueues, Deliver, Delivery, Evict, GetLoad, Holds, Receipt, SetParts};
use creel_daemon::now;
use creel_model::{AppId, ErrorKind, NewApp, Submission, Time, YarnError};
use creel_protocol::calls::*;
use creel_protocol::{Call, Caller, Dispatcher, Method};
use creel_releases::Passed;

use super::{Service, actor};
use crate::files;
use crate::lifecycle::{Actor, Manager};

pub(super) fn add(calls: Dispatcher<Service>) -> Dispatcher<Service> {
    calls
        .on::<GetNewApplication, _>(async |service, _, ()| service.new_app())
        .on::<SubmitApplication, _>(async |service, call, submission| {
            service.submit(call.caller.user()?, submission).await
        })
        .on::<Deliver, _>(async |service, _, delivery| {
            service.take_in(Arc::unwrap_or_clone(delivery)).await
        })
        .on::<ForceKillApplication, _>(async |service, call, kill| {
            service.kill(actor(&call.caller), kill).await
        })
        .on::<Holds, _>(async |service, _, app| {
            service.core.ask_durably(move |manager, _| manager.holds(app)).await
        })
        .on::<GetLoad, _>(async |service, _, ()| {
            service.core.ask(|manager, _| manager.load()).await
        })
        .on::<SetParts, _>(async |service, _, parts| {
            service.core.ask_durably(|manager, now| manager.set_parts(parts, now)).await?
        })
        .on::<Evict, _>(async |service, _, (app, generation)| {
            service
                .core
                .ask_durably(move |manager, now| manager.give_up(app, generation, now))
                .await
        })
        .change::<FailApplicationAttempt>(|manager, actor, id, now| {
            manager.fail_on_request(id, actor, now)
        })
        .change::<SignalToContainer>(|manager, actor, (id, command), _| {
            manager.signal(id, command, actor)
        })
        .on::<MoveApplicationAcrossQueues, _>(async |service, call, (app, queue)| {
            if !call.relayed && call.caller != Caller::Daemon {
                service.check_is_standalone()?;
            }
            service.move_app(actor(&call.caller), app, queue).await
        })
        .change::<UpdateApplicationPriority>(|manager, _, (app, priority), now| {
            manager.set_priority(app, priority, now)
        })
        .change::<UpdateApplicationTimeouts>(|manager, _, (app, end), now| {
            manager.set_expiry(app, end, now)
        })
        .on::<CheckQueues, _>(Service::check_queues)
        .on::<RefreshQueues, _>(Service::refresh_queues)
}

impl Service {
    pub(super) fn new_app(&self) -> Result<NewApp, YarnError> {
        self.check_is_standalone()?;
        let maximum_allocation = self.core.snapshot().status.maximum_allocation.clone();
        Ok(NewApp { id: self.ids.next()?, maximum_allocation })
    }

    pub(super) async fn submit(&self, user: &str, submission: Submission) -> Result<(), YarnError> {
        let (gate, user) = (self.gate()?, user.to_owned());
        // A client's retry is not put to the plugins again.
        if self.core.snapshot().app(submission.id).is_ok_and(|app| app.report.user == user) {
            return Ok(());
        }
        gate.check_keeps_up()?;
        let Passed { groups, submission } = gate.pass(&user, submission, None).await?;
        if let Some(custodian) = &self.custodian {
            custodian.adopt(&submission).await?;
        }
        let delivery =
            Delivery { submission, user, groups, submitted: now(), past: Default::default() };
        match self.take_in(delivery).await? {
            Receipt::Taken(_) => Ok(()),
            Receipt::Full(refusal) => Err(ErrorKind::Refused.because(refusal)),
        }
    }

    pub(super) async fn kill(
        &self,
        actor: Actor,
        Kill { app, diagnostics }: Kill,
    ) -> Result<bool, YarnError> {
        self.core.change(move |manager, now| manager.kill(app, &actor, diagnostics, now)).await?;
        Ok(self.core.shows_outcome(app).await)
    }

    /// In a federation, only routers issue ids, and know where each queue's apps may run.
    pub(super) fn check_is_standalone(&self) -> Result<(), YarnError> {
        self.gate().map(drop)
    }

    pub(super) async fn move_app(
        &self,
        actor: Actor,
        app: AppId,
        queue: String,
    ) -> Result<(), YarnError> {
        self.core.change(move |manager, now| manager.move_app(app, &queue, &actor, now)).await
    }

    async fn take_in(&self, delivery: Delivery) -> Result<Receipt, YarnError> {
        delivery.check()?;
        let is_repeat = self.core.snapshot().app(delivery.submission.id).is_ok();
        if let Some(refusal) = self.overload().or_else(|| self.core.stall()).filter(|_| !is_repeat)
        {
            return Ok(Receipt::Full(refusal));
        }
        self.core.change(|manager, now| manager.submit(delivery, now)).await
    }

    async fn check_queues(self: Arc<Self>, _: Call, (): ()) -> Result<(), YarnError> {
        let queues = files::reload_queues(self.config.path.clone()).await?;
        self.core
            .change(move |manager, _| {
                manager.adjust_scheduler(|scheduler| scheduler.check_queues(&queues))
            })
            .await
    }

    async fn refresh_queues(
        self: Arc<Self>,
        call: Call,
        _subcluster: Option<String>,
    ) -> Result<(), YarnError> {
        let queues = files::reload_queues(self.config.path.clone()).await?;
        self.core.change(|manager, now| manager.set_queues(queues, now)).await?;
        self.plugins.follow_queues(&self.core).await?;
        tracing::info!(by = ?call.caller, "queues refreshed");
        Ok(())
    }
}

type Change<M> = fn(
    &mut Manager,
    &Actor,
    <M as Method>::Request,
    Time,
) -> Result<<M as Method>::Response, YarnError>;

trait OnBehalf {
    /// Serves `M` in the core, as its caller.
    fn change<M: Method>(self, change: Change<M>) -> Self;
}

impl OnBehalf for Dispatcher<Service> {
    fn change<M: Method>(self, change: Change<M>) -> Self {
        self.on::<M, _>(move |service, call, request| async move {
            let actor = actor(&call.caller);
            service.core.change(move |manager, now| change(manager, &actor, request, now)).await
        })
    }
}
