//! Errors under the Java class names from which Hadoop's clients rebuild them.

use creel_model::ErrorKind;

pub(crate) const NO_SUCH_PROTOCOL: &str = "org.apache.hadoop.ipc.RpcNoSuchProtocolException";

macro_rules! classes {
    ($($kind:ident = $class:literal $(| $alike:pat_param)*,)+) => {
        pub(crate) fn class_of(kind: ErrorKind) -> &'static str {
            match kind {
                $(ErrorKind::$kind => $class),+
            }
        }

        pub(crate) fn kind_of(class: &str) -> ErrorKind {
            match class {
                $($class $(| $alike)* => ErrorKind::$kind,)+
                _ => ErrorKind::Refused,
            }
        }
    };
}

// Creel sends the first class of each kind. Stock daemons also send the others.
classes! {
    Unavailable = "org.apache.hadoop.ipc.StandbyException"
        | "org.apache.hadoop.ipc.RetriableException"
        | "org.apache.hadoop.yarn.exceptions.NMNotYetReadyException",
    Refused = "org.apache.hadoop.yarn.exceptions.YarnException",
    AccessDenied = "org.apache.hadoop.security.AccessControlException"
        | "org.apache.hadoop.security.authorize.AuthorizationException",
    InvalidToken = "org.apache.hadoop.security.token.SecretManager$InvalidToken",
    AppNotFound = "org.apache.hadoop.yarn.exceptions.ApplicationNotFoundException",
    AttemptNotFound = "org.apache.hadoop.yarn.exceptions.ApplicationAttemptNotFoundException",
    ContainerNotFound = "org.apache.hadoop.yarn.exceptions.ContainerNotFoundException",
    MasterNotRegistered = "org.apache.hadoop.yarn.exceptions.ApplicationMasterNotRegisteredException",
    InvalidMasterRequest = "org.apache.hadoop.yarn.exceptions.InvalidApplicationMasterRequestException",
    InvalidResourceRequest = "org.apache.hadoop.yarn.exceptions.InvalidResourceRequestException"
        | "org.apache.hadoop.yarn.exceptions.InvalidLabelResourceRequestException",
    Unsupported = "org.apache.hadoop.ipc.RpcNoSuchMethodException" | NO_SUCH_PROTOCOL,
}
