//! Resizing and signalling a container.

use creel_model::{ContainerId, SignalCommand, UpdateError, UpdateRequest, UpdatedContainer};

use super::Or;
use super::container::ContainerProto;
use super::ids::ContainerIdProto;
use super::resource::ResourceProto;

mirror! {
    UpdateRequestProto for UpdateRequest {
        1 => version: i32,
        2 => container: ContainerIdProto,
        3 => kind: i32,
        4 => size: Option<ResourceProto>,
    }

    UpdatedContainerProto for UpdatedContainer {
        1 => kind: i32,
        2 => container: ContainerProto,
    }

    UpdateErrorProto for UpdateError {
        1 => reason: String,
        2 => request: UpdateRequestProto,
        3 => current_version: i32 as Or(-1),
    }
}

pair!(SignalProto(ContainerIdProto, i32) for (ContainerId, SignalCommand););
