//! Whom a federation takes a caller for.

use creel_model::{ErrorKind, Submission, YarnError};
use creel_protocol::calls::{
    GetApplicationReport, GetNewApplication, RefreshSuperUserGroupsConfiguration, SubmitApplication,
};
use creel_protocol::{Identity, Kerberos};

use crate::harness::{Federation, Kdc, Run, assert_mentions, eventually};

const SETTINGS: &str = r#"
    subclusters.east.nodes = 1
    access.administrators = { users = ["sre"] }
    [security]
    protection = ["privacy"]
    auth-to-local = "RULE:[2:$1.$2](ada\\.batch)s/\\./_/ RULE:[2:$1/$2](stranger/.*) DEFAULT"
    proxy-users.livy = { hosts = ["127.0.0.0/8"], users = ["bob"] }
    proxy-users.oozie = { hosts = ["10.0.0.0/8"], users = ["*"] }"#;

/// Submits an app in several wrapped pieces, and gives its user.
fn user_of(federation: &Federation, identity: Identity) -> Result<String, YarnError> {
    let id = federation.call_as::<GetNewApplication>(identity.clone(), ())?.id;
    let mut submission = Submission { unmanaged: true, ..Submission::new(id) };
    submission.master_launch.commands.push("x".repeat(130_000));
    federation.call_as::<SubmitApplication>(identity.clone(), submission)?;
    Ok(federation.call_as::<GetApplicationReport>(identity, id)?.user)
}

#[track_caller]
fn refusal(federation: &Federation, identity: Identity) -> String {
    let error = user_of(federation, identity).unwrap_err();
    assert_eq!(error.kind, ErrorKind::AccessDenied, "{error}");
    error.message
}

#[test]
fn a_ticket_says_who_is_calling() {
    let kdc = Kdc::start();
    let federation = Federation::secure(&kdc, SETTINGS);
    let user = |principal, acting_for| user_of(&federation, kdc.identity(principal, acting_for));
    let refused = |principal, acting_for| refusal(&federation, kdc.identity(principal, acting_for));

    assert_eq!(user("ada", None).unwrap(), "ada");
    assert_eq!(user("ada/batch", None).unwrap(), "ada_batch");
    assert_mentions!(refused("stranger/x", None), "stranger/x@CREEL.TEST", "no user name");
    assert_mentions!(
        refusal(&federation, Identity::User("ada".into())),
        "SIMPLE authentication is not enabled.  Available:[TOKEN, KERBEROS]"
    );
    let Identity::Kerberos(ada) = kdc.identity("ada", None) else { unreachable!() };
    let wary = Identity::Kerberos(Kerberos { server: "rm/_HOST".into(), ..ada });
    assert_mentions!(refusal(&federation, wary), "yarn/localhost", "rm/_HOST is expected");

    assert_eq!(user("livy", Some("bob")).unwrap(), "bob");
    assert_mentions!(refused("livy", Some("ada")), "livy is not allowed to impersonate ada");
    assert_mentions!(refused("ada", Some("bob")), "ada is not allowed to impersonate bob");
    assert_mentions!(refused("oozie", Some("bob")), "super-user: oozie from IP 127.0.0.1");

    federation.sandbox.write(
        "creel.toml",
        "include = 'kerberos.toml'\n".to_owned() + &SETTINGS.replace("bob", "ada"),
    );
    let admin = kdc.identity("sre", None);
    federation.call_as::<RefreshSuperUserGroupsConfiguration>(admin, None).unwrap();
    assert_eq!(user("livy", Some("ada")).unwrap(), "ada");
    assert_mentions!(refused("livy", Some("bob")), "livy is not allowed to impersonate bob");

    // A new key serves at once, and tickets made with the old one still do.
    kdc.keytab("yarn", &["yarn/localhost"]);
    assert_eq!(user("cyd", None).unwrap(), "cyd");
    assert_eq!(user("ada", None).unwrap(), "ada");

    let mut run = federation.creel(&["run", "--name", "mine", "--", "echo", "let in"]);
    assert_mentions!(run.env("HADOOP_USER_NAME", "bob").run().failure(), "kinit");
    assert_eq!(run.env("KRB5CCNAME", kdc.kinit("dee")).run().success(), "let in\n");
    let mine = || federation.apps().into_iter().find(|app| app.name == "mine");
    assert_eq!(eventually("the app to be listed", mine).user, "dee");
}
