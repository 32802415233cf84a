//! Comparing JSON that has been through this release with what an earlier one wrote.

use serde_json::{Value, json};

pub const LATER_FIELD: &str = "of-a-later-release";
/// The fields of `Duration` and of ranges, which will gain none.
const STANDARD_TYPES: [[&str; 2]; 2] = [["nanos", "secs"], ["end", "start"]];

/// Fields may have been added, and nothing else may differ.
#[track_caller]
pub fn assert_keeps(what: &str, earlier: &Value, now: &Value) {
    match (earlier, now) {
        (Value::Object(fields), Value::Object(kept)) => {
            for (name, value) in fields {
                let what = format!("{what}/{name}");
                assert_keeps(&what, value, kept.get(name).expect(&what));
            }
        }
        (Value::Array(items), Value::Array(kept)) if items.len() == kept.len() => {
            items.iter().zip(kept).for_each(|(item, kept)| assert_keeps(what, item, kept));
        }
        _ => assert_eq!(earlier, now, "{what}"),
    }
}

/// `reread` must give `sample` back whole, also with a new field in any one of its structures.
pub fn assert_read_whole(
    what: &str,
    sample: &Value,
    reread: impl Fn(&Value) -> Result<Value, String>,
) {
    assert_keeps(what, sample, &reread(sample).expect(what));
    for pointer in objects_in(sample, String::new()) {
        let what = format!("{what} with a field at {pointer:?}");
        match reread(&with_field(sample, &pointer, LATER_FIELD)) {
            Ok(read) => assert_keeps(&what, sample, &read),
            // A map or a variant has no fields to add to, and objects in other words.
            Err(fault) => assert!(!fault.contains("unknown field"), "{what}: {fault}"),
        }
    }
}

/// The field's value fits no type of Creel's.
pub fn with_field(sample: &Value, pointer: &str, name: &str) -> Value {
    let mut changed = sample.clone();
    changed.pointer_mut(pointer).unwrap()[name] = json!([{"any": [1]}, "thing"]);
    changed
}

fn objects_in(value: &Value, pointer: String) -> Vec<String> {
    let below =
        |step: &str, inner| objects_in(inner, format!("{pointer}/{}", step.replace('/', "~1")));
    match value {
        Value::Object(fields)
            if STANDARD_TYPES
                .iter()
                .any(|names| fields.keys().all(|it| names.contains(&&**it))) =>
        {
            Vec::new()
        }
        Value::Object(fields) => {
            fields.iter().flat_map(|(name, it)| below(name, it)).chain([pointer.clone()]).collect()
        }
        Value::Array(items) => {
            items.iter().enumerate().flat_map(|(at, it)| below(&at.to_string(), it)).collect()
        }
        _ => Vec::new(),
    }
}
