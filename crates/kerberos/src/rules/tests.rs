use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn user(rules: &str, principal: &str) -> Result<String> {
    NameRules::parse(rules, "HOME", false)?.user(principal)
}

#[test]
fn the_first_rule_that_fits_decides() {
    let rules = r"
        RULE:[1:$1@$0](.*@\QA.B\E)s/@.*///L
        RULE:[2:$1;$2](^.*;admin$)s/;admin$//
        RULE:[2:$2](root) RULE:[2:$1/$2@$0]([nd]n/.*@HOME)s/.*/hdfs/
        RULE:[1:$1.$0](.*\.DOTS)s/\.(\w)/_$10/g
        DEFAULT";
    for (principal, name) in [
        ("Ada@A.B", "ada"),
        ("joe/admin@FAR", "joe"),
        ("joe/root@FAR", "root"),
        ("dn/host@HOME", "hdfs"),
        ("a.b@DOTS", "a_b0_D0OTS"),
        ("rm/host@HOME", "rm"),
        ("Ada@HOME", "Ada"),
        ("plain", "plain"),
    ] {
        assert_eq!(user(rules, principal).as_deref(), Ok(name));
    }
    assert!(user(rules, "ada@AxB").unwrap_err().to_string().contains("no auth_to_local rule"));
}

#[test]
fn a_name_keeps_its_realm_only_by_mits_mechanism() {
    assert!(user("RULE:[1:$1@$0] DEFAULT", "ada@HOME").is_err());
    let lenient = NameRules::parse("RULE:[1:$1@$0]/L", "HOME", true).unwrap();
    assert_eq!(lenient.user("ada@FAR").unwrap(), "ada@far");
    assert_eq!(lenient.user("rm/host@FAR").unwrap(), "rm/host@FAR");
}

#[test]
fn patterns_mean_what_they_do_in_java() {
    assert_eq!(user(r"RULE:[1:$1]s/[\W\d]/_/g", "adä1@HOME").unwrap(), "ad__");
    assert_eq!(user("RULE:[1:$1]s/.*/x/g", "ada@HOME").unwrap(), "xx");
}

#[test]
fn a_wrong_rule_is_refused_before_it_is_used() {
    for (rule, cause) in [
        ("RULE:[1:$2]", "from 0 to 1"),
        ("RULE:[1:$]", "from 0 to 1"),
        ("RULE:[:$1]", "number of parts"),
        ("RULE:[1:$1]s/a/$1/", "from 0 to 0"),
        ("RULE:[1:$1]s/(?=a)//", "look-around"),
        ("DEFAULT, DEFAULT", "write DEFAULT"),
    ] {
        let error = NameRules::parse(rule, "HOME", false).unwrap_err().to_string();
        assert!(error.contains(cause), "{rule}: {error}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn whatever_the_rules_a_name_is_simple(
        rules in r"(DEFAULT |RULE:\[[12]:(\$[0-2]|[a@/é]){0,4}\](\([a.*@]{0,3}\))?(s/[a.*()@é]{0,3}/[b$01\\]{0,2}/g?)?(/L)? ){0,3}",
        principal in "[aAé]{0,2}(/[ab]{0,2})?(@(HOME|FAR|))?",
    ) {
        if let Ok(name) = user(&rules, &principal) {
            prop_assert!(!name.is_empty() && !name.contains(['/', '@']));
        }
    }

    #[test]
    fn the_default_rule_is_for_the_default_realm_alone(
        name in "[a-zA-Z.$-]{1,8}", host in "(/[a-z.]{1,8})?", realm in "HOME|home|[A-Z.]{1,5}",
    ) {
        let found = user("DEFAULT", &format!("{name}{host}@{realm}")).ok();
        prop_assert_eq!(found, (realm == "HOME").then_some(name));
    }
}
