//! The numbers of YARN's enums.

use creel_model::{
    AppState, AttemptState, ContainerState, ErrorKind, FinalStatus, NodeAction, NodeState,
    QueueState, ResourceKind, SignalCommand, UpdateKind, Visibility,
};

use super::Wire;
use crate::Result;
use crate::calls::ServiceState;

macro_rules! numbers {
    ($($enum:ident { $($variant:ident = $number:literal),+ })+) => {$(
        impl Wire<$enum> for i32 {
            fn pack(value: $enum) -> i32 {
                match value {
                    $($enum::$variant => $number),+
                }
            }

            fn unpack(self) -> Result<$enum> {
                match self {
                    $($number => Ok($enum::$variant),)+
                    _ if self == 0 => Err(ErrorKind::Refused.because("it is missing")),
                    _ => Err(ErrorKind::Refused.because(format!("{self} is not a known value"))),
                }
            }
        }
    )+};
}

numbers! {
    AppState {
        New = 1, NewSaving = 2, Submitted = 3, Accepted = 4, Running = 5, Finished = 6, Failed = 7,
        Killed = 8
    }
    AttemptState {
        New = 1, Submitted = 2, Scheduled = 3, AllocatedSaving = 4, Allocated = 5, Launched = 6,
        Failed = 7, Running = 8, Finishing = 9, Finished = 10, Killed = 11
    }
    ContainerState { New = 1, Running = 2, Complete = 3 }
    FinalStatus { Undefined = 0, Succeeded = 1, Failed = 2, Killed = 3, Ended = 4 }
    NodeAction { Normal = 0, Resync = 1, Shutdown = 2 }
    NodeState {
        New = 1, Running = 2, Unhealthy = 3, Decommissioned = 4, Lost = 5, Rebooted = 6,
        Decommissioning = 7, Shutdown = 8
    }
    QueueState { Stopped = 1, Running = 2, Draining = 3 }
    ResourceKind { Archive = 1, File = 2, Pattern = 3 }
    ServiceState { Active = 1, Standby = 2 }
    SignalCommand { ThreadDump = 1, Graceful = 2, Forceful = 3 }
    UpdateKind { Increase = 0, Decrease = 1, Promote = 2, Demote = 3 }
    Visibility { Public = 1, Private = 2, Application = 3 }
}
