//! Starting and stopping containers on a node.

use bytes::Bytes;
use creel_model::{Blob, ContainerId, LaunchContext, LocalResource, ResourceUrl, YarnError};

use super::container::{SizedStatusProto, TokenProto};
use super::ids::ContainerIdProto;
use super::{Or, Wire, pack, refuse_if};
use crate::exception::{class_of, kind_of};
use crate::{Outcomes, Result, StartContainer, Started, Statuses};

const VIEW: i32 = 1;
const MODIFY: i32 = 2;
const NEVER_RETRY: i32 = 0;

mirror! {
    UrlProto for ResourceUrl {
        1 => scheme: String,
        2 => host: Option<String>,
        3 => port: i32 = "-1" as Or(-1),
        4 => path: String,
        5 => user_info: Option<String>,
    }

    LocalResourceProto for LocalResource {
        1 => url: UrlProto,
        2 => size: i64 = "-1" as Or(-1),
        3 => timestamp: i64,
        4 => kind: i32,
        5 => visibility: i32,
        6 => pattern: Option<String>,
    }

    StartContainerProto for StartContainer {
        1 => launch: LaunchProto,
        2 => token: TokenProto,
    }

    StartedProto for Started {
        1 => services: Vec<BytesEntryProto>,
        2 => succeeded: Vec<ContainerIdProto>,
        3 => failed: Vec<FailureProto>,
    }

    OutcomesProto for Outcomes {
        1 => succeeded: Vec<ContainerIdProto>,
        2 => failed: Vec<FailureProto>,
    }

    StatusesProto for Statuses {
        1 => found: Vec<SizedStatusProto>,
        2 => failed: Vec<FailureProto>,
    }
}

pair! {
    ResourceEntryProto(String, LocalResourceProto) for (String, LocalResource);
    BytesEntryProto(String, Bytes) for (String, Blob);
    TextEntryProto(String, String) for (String, String);
    FailureProto(ContainerIdProto, ExceptionProto) for (ContainerId, YarnError);
}

message! {
    LaunchProto {
        1 => resources: Vec<ResourceEntryProto>,
        2 => credentials: Option<Bytes>,
        3 => service_data: Vec<BytesEntryProto>,
        4 => environment: Vec<TextEntryProto>,
        5 => commands: Vec<String>,
        6 => acls: Vec<AclProto>,
        7 => retry: Option<RetryProto>,
        8 => token_settings: Option<Bytes>,
    }

    RetryProto {
        1 => policy: i32,
    }

    AclProto {
        1 => access: i32,
        2 => acl: String = " ",
    }

    ExceptionProto {
        1 => message: String,
        3 => class: String,
    }
}

impl Wire<LaunchContext> for LaunchProto {
    fn pack(launch: LaunchContext) -> Self {
        Self {
            resources: pack(launch.resources),
            // Java fails on credentials that are present but empty.
            credentials: Some(launch.credentials.0).filter(|bytes| !bytes.is_empty()),
            service_data: pack(launch.service_data),
            environment: pack(launch.environment),
            commands: launch.commands,
            acls: pack_acls(launch.view_acl, launch.modify_acl),
            retry: None,
            token_settings: None,
        }
    }

    fn unpack(self) -> Result<LaunchContext> {
        let retries = self.retry.is_some_and(|retry| retry.policy != NEVER_RETRY);
        refuse_if(retries, "container retry policies", "let the ApplicationMaster retry")?;
        let [view_acl, modify_acl] = unpack_acls(&self.acls);
        Ok(LaunchContext {
            resources: field!(self.resources),
            credentials: Blob(self.credentials.unwrap_or_default()),
            service_data: field!(self.service_data),
            environment: field!(self.environment),
            commands: self.commands,
            view_acl,
            modify_acl,
        })
    }
}

pub(super) fn pack_acls(view: Option<String>, modify: Option<String>) -> Vec<AclProto> {
    let acls = [(VIEW, view), (MODIFY, modify)].into_iter();
    acls.filter_map(|(access, acl)| Some(AclProto { access, acl: acl? })).collect()
}

/// Who may view, and who may modify.
pub(super) fn unpack_acls(acls: &[AclProto]) -> [Option<String>; 2] {
    [VIEW, MODIFY].map(|access| acls.iter().find(|it| it.access == access).map(|it| it.acl.clone()))
}

impl Wire<YarnError> for ExceptionProto {
    fn pack(error: YarnError) -> Self {
        Self { message: error.message, class: class_of(error.kind).into() }
    }

    fn unpack(self) -> Result<YarnError> {
        Ok(kind_of(&self.class).because(self.message))
    }
}
