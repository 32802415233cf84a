//! An application as its submitter describes it.

use std::time::Duration;

use bytes::Bytes;
use creel_model::{Ask, ErrorKind, Location, NewApp, PassedOn, Resource, Submission};

use super::container::AskProto;
use super::ids::{AppIdProto, PriorityProto};
use super::launch::{LaunchProto, TextEntryProto};
use super::resource::ResourceProto;
use super::{Codec, Or, Wire, pack, refuse_if};
use crate::Result;

/// The only kind of timeout that YARN has.
pub(super) const LIFETIME: i32 = 1;

mirror! {
    NewAppProto for NewApp {
        1 => id: AppIdProto,
        2 => maximum_allocation: ResourceProto,
    }
}

message! {
    SubmissionProto {
        1 => id: AppIdProto,
        2 => name: String = "N/A",
        3 => queue: String = "default",
        4 => priority: Option<PriorityProto>,
        5 => master_launch: LaunchProto,
        6 => cancel_tokens: bool = "true",
        7 => unmanaged: bool,
        8 => max_attempts: i32,
        9 => master_size: Option<ResourceProto>,
        10 => app_type: String = "YARN",
        11 => keep_containers: bool,
        12 => tags: Vec<String>,
        13 => failure_validity: i64,
        14 => log_aggregation: Option<Bytes>,
        15 => reservation: Option<Bytes>,
        16 => label: Option<String>,
        17 => master_asks: Vec<AskProto>,
        18 => timeouts: Vec<TimeoutProto>,
        19 => scheduling_properties: Vec<TextEntryProto>,
    }

    TimeoutProto {
        1 => kind: i32,
        2 => seconds: i64,
    }
}

impl Wire<Submission> for SubmissionProto {
    fn pack(app: Submission) -> Self {
        let anywhere = app.master_asks.iter().find(|ask| ask.location == Location::Any);
        let lifetime = |span: Duration| {
            let seconds = span.as_secs().saturating_add((span.subsec_nanos() > 0).into());
            TimeoutProto { kind: LIFETIME, seconds: pack(seconds) }
        };
        let passed_on = *app.passed_on.unwrap_or_default();
        let token_settings = pack(passed_on.token_settings);
        Self {
            log_aggregation: pack(passed_on.log_aggregation),
            scheduling_properties: pack(passed_on.scheduling_properties),
            id: pack(app.id),
            name: app.name,
            queue: app.queue,
            priority: pack(app.priority),
            master_launch: LaunchProto { token_settings, ..pack(app.master_launch) },
            cancel_tokens: !app.keep_tokens,
            unmanaged: app.unmanaged,
            max_attempts: Or(0).pack(app.max_attempts),
            master_size: anywhere.map(|ask| pack(ask.size.clone())),
            app_type: app.app_type,
            keep_containers: app.keep_containers,
            tags: pack(app.tags),
            failure_validity: Or(-1).pack(app.failure_validity),
            reservation: None,
            label: app.label,
            master_asks: pack(app.master_asks),
            timeouts: app.lifetime.map(lifetime).into_iter().collect(),
        }
    }

    fn unpack(self) -> Result<Submission> {
        refuse_if(self.reservation.is_some(), "reservations", "submit with no reservation id")?;
        let master_asks = if self.unmanaged {
            Vec::new()
        } else {
            master_asks(field!(self.master_asks), field!(self.master_size))?
        };
        let lifetime = self.timeouts.iter().find(|timeout| timeout.kind == LIFETIME);
        let passed_on = PassedOn {
            token_settings: self.master_launch.token_settings.clone().unpack()?,
            log_aggregation: field!(self.log_aggregation),
            scheduling_properties: field!(self.scheduling_properties),
        };
        Ok(Submission {
            passed_on: (passed_on != PassedOn::default()).then(|| passed_on.into()),
            id: field!(self.id),
            name: self.name,
            app_type: self.app_type,
            queue: self.queue,
            priority: field!(self.priority),
            tags: field!(self.tags),
            unmanaged: self.unmanaged,
            master_asks,
            master_launch: field!(self.master_launch),
            max_attempts: if_positive(self.max_attempts),
            failure_validity: if_positive(self.failure_validity).map(Duration::from_millis),
            keep_containers: self.keep_containers,
            label: self.label,
            lifetime: lifetime.and_then(|it| if_positive(it.seconds)).map(Duration::from_secs),
            keep_tokens: !self.cancel_tokens,
        })
    }
}

/// Clients say "no limit of my own" with zero or any negative number.
fn if_positive<W: TryInto<D>, D: Default + PartialEq>(number: W) -> Option<D> {
    number.try_into().ok().filter(|number| *number != D::default())
}

/// A client gives either rows or just a size. Every row is for the one container whose size is
/// in the row for anywhere.
fn master_asks(mut rows: Vec<Ask>, size: Option<Resource>) -> Result<Vec<Ask>> {
    if rows.is_empty() {
        rows.extend(size.map(|size| Ask::anywhere(size, 1)));
    }
    let mut anywhere = rows.iter().filter(|row| row.location == Location::Any);
    let (Some(Ask { size, .. }), None) = (anywhere.next().cloned(), anywhere.next()) else {
        return Err(ErrorKind::InvalidResourceRequest.because(
            "the ApplicationMaster needs a size: set the submission's resource, or give exactly \
             one request whose resource name is *",
        ));
    };
    Ok(rows
        .into_iter()
        .map(|row| Ask { priority: 0, count: 1, size: size.clone(), ..row })
        .collect())
}
