//! Whether a job asked to keep its staging folder. Its settings are in that folder.

use std::io::{self, Cursor, ErrorKind, Read};
use std::path::Path;

use creel_files::Location;
use roxmltree::{Document, Node};
use zip::ZipArchive;

use crate::{MAPREDUCE, SPARK};

const LARGEST_SETTINGS: u64 = 64 << 20;

type Judge = fn(Vec<u8>) -> Option<bool>;

/// Settings that cannot be understood count as such a request.
pub(crate) async fn is_preserved(folder: &Location) -> io::Result<bool> {
    let framework = Path::new(&folder.url().path).parent().and_then(Path::file_name);
    let (file, judge): (_, Judge) = match framework.and_then(|name| name.to_str()) {
        Some(SPARK) => (folder.join("__spark_conf__.zip"), by_spark),
        Some(MAPREDUCE) => (folder.join("job.xml"), by_mapreduce),
        _ => return Ok(false),
    };
    let length = match file.status().await {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(false),
        status => status?.bytes.filter(|bytes| *bytes <= LARGEST_SETTINGS),
    };
    let Some(length) = length else { return Ok(true) };
    let settings = file.read(0).await?.gather(length).await?;
    Ok(tokio::task::spawn_blocking(move || judge(settings)).await?.unwrap_or(true))
}

fn by_spark(zipped: Vec<u8>) -> Option<bool> {
    let mut zip = ZipArchive::new(Cursor::new(zipped)).ok()?;
    let properties = zip.by_name("__spark_conf__.properties").ok()?;
    let text = io::read_to_string(properties.take(LARGEST_SETTINGS)).ok()?;
    let mut values =
        text.lines().filter_map(|it| it.strip_prefix("spark.yarn.preserve.staging.files="));
    Some(values.any(is_true))
}

fn by_mapreduce(xml: Vec<u8>) -> Option<bool> {
    let document = Document::parse(str::from_utf8(&xml).ok()?).ok()?;
    let asks = |property: Node| {
        let field = |name| property.children().find(|it| it.has_tag_name(name))?.text();
        match field("name").zip(field("value")) {
            Some(("mapreduce.task.files.preserve.failedtasks", value)) => is_true(value),
            Some(("mapreduce.task.files.preserve.filepattern", _)) => true,
            _ => false,
        }
    };
    Some(document.root_element().children().any(asks))
}

fn is_true(value: &str) -> bool {
    value.trim().eq_ignore_ascii_case("true")
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn spark_keeps_its_folder_by_one_property() {
        let judged = |properties: &str| {
            let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
            let options = zip::write::SimpleFileOptions::default();
            zip.start_file("__spark_conf__.properties", options).unwrap();
            zip.write_all(properties.as_bytes()).unwrap();
            by_spark(zip.finish().unwrap().into_inner())
        };
        assert_eq!(judged("a=b\r\nspark.yarn.preserve.staging.files=True\r\n"), Some(true));
        assert_eq!(judged("a=true\nspark.yarn.preserve.staging.files=false"), Some(false));
        assert_eq!(by_spark(b"?".into()), None);
    }

    #[test]
    fn mapreduce_keeps_its_folder_by_either_of_two() {
        let judged = |name: &str, value: &str| {
            let name = format!("<name>mapreduce.task.files.preserve.{name}</name>");
            by_mapreduce(format!("<c><property>{name}<value>{value}</value></property></c>").into())
        };
        assert_eq!(judged("failedtasks", "false"), Some(false));
        assert_eq!(judged("failedtasks", "true"), Some(true));
        assert_eq!(judged("filepattern", "_m_"), Some(true));
    }
}
