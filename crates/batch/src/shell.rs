//! Command lines that come through YARN unchanged.
//!
//! A node replaces markers such as `{{` and `<LOG_DIR>`, puts the line between double quotes in
//! a script, and gives the result to `bash -c`.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

/// Only tasks write logs with these names.
pub(crate) const STDOUT: &str = "stdout";
pub(crate) const STDERR: &str = "stderr";

/// Bytes that mean something to YARN, between double quotes, or in Bash's `$'...'`.
const SPECIAL: &[u8] = b"{}<\"$`\\'";

pub fn task_command(words: &[OsString]) -> Vec<String> {
    let words = words.iter().map(|word| quote(word.as_bytes()));
    let logs = format!("1><LOG_DIR>/{STDOUT} 2><LOG_DIR>/{STDERR}");
    ["exec --".into()].into_iter().chain(words).chain([logs]).collect()
}

pub(crate) fn master_command() -> Vec<String> {
    vec![r#"exec \"\$CREEL_BIN\" batch-master 2><LOG_DIR>/master.stderr"#.into()]
}

fn quote(word: &[u8]) -> String {
    let spell = |&byte: &u8| match byte {
        b' '..=b'~' if !SPECIAL.contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\x{byte:02x}"),
    };
    format!("\\$'{}'", word.iter().map(spell).collect::<String>())
}

#[cfg(test)]
mod tests {
    use std::os::unix::ffi::OsStringExt;
    use std::process::Command;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn word() -> impl Strategy<Value = Vec<u8>> {
        let markers = r#"(\{\{|\}\}|<LOG_DIR>|<CPS>|\$HOME|\\x41|['"`\\ \n*!;é]){0,8}"#;
        prop_oneof![markers.prop_map(String::into_bytes), prop::collection::vec(1u8.., 0..20)]
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1), cases: 64, ..Default::default()
        })]

        #[test]
        fn any_words_arrive_intact(words in prop::collection::vec(word(), 1..5)) {
            let logs = tempfile::tempdir()?;
            let mut command = vec!["printf".into(), r"%s\0".into()];
            command.extend(words.iter().cloned().map(OsString::from_vec));
            let line = task_command(&command).join(" ").replace("<LOG_DIR>", logs.path().to_str().unwrap());
            let line = line.replace("<CPS>", ":").replace("{{", "$").replace("}}", "");
            Command::new("bash").args(["-c", &format!("exec bash -c \"{line}\"")]).status()?;
            prop_assert_eq!(std::fs::read(logs.path().join(STDOUT))?, [words.join(&0), vec![0]].concat());
        }
    }
}
