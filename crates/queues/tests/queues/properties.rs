use creel_queues::{Properties, load_file};

use crate::files::*;

const XINCLUDE: &str = r#"<configuration xmlns:xi="http://www.w3.org/2001/XInclude">"#;

fn read(body: &str) -> Properties {
    Properties::load(&Folder::new().write("a.xml", format!("{XINCLUDE}{body}</configuration>")))
        .unwrap()
}

#[test]
fn the_last_value_wins_unless_an_earlier_one_is_final() {
    let file = read(
        r#"<property name="a" value="1"/><property name="a" value="2"/><property name="a" value=""/>
           <property><name> b
           </name><value> 1</value><final>true</final></property><property name="b" value="2"/>"#,
    );
    assert_eq!((file.get("a").unwrap(), file.get("b").unwrap()), ("2".into(), " 1".into()));
    assert_findings(
        file.warnings(),
        &["a.xml:1: a: has no effect: it is set again", "a.xml:3: b: has no effect"],
    );
}

#[test]
fn references_are_filled_in_and_loops_end() {
    let file = read(
        r#"<property name="which" value="x"/><property name="size.x" value="4"/>
           <property name="nested" value="${size.${which}}0"/><property name="loop" value="${loop}"/>
           <property name="fallback" value="${env.CREEL_UNSET_VARIABLE:-7}"/>
           <property name="package" value="${env.CARGO_PKG_NAME}"/>"#,
    );
    let values = ["nested", "loop", "fallback", "package"].map(|name| file.get(name).unwrap());
    assert_eq!(values, ["40", "${loop}", "7", "creel-queues"]);
}

#[test]
fn includes_are_spliced_in_and_errors_name_the_included_file() {
    let folder = Folder::new();
    let body = r#"<xi:include href="part.xml"/>
        <xi:include href="absent.xml"><xi:fallback>
          <property name="yarn.scheduler.capacity.root.queues" value="a"/>
        </xi:fallback></xi:include>"#;
    let main = folder.write("main.xml", format!("{XINCLUDE}{body}</configuration>"));
    folder.write("part.xml", properties("root.a.capacity=100"));
    assert!(load_file(&main, None).unwrap().config.queue("root.a").is_some());

    folder.write("part.xml", properties("root.a.capacity=all"));
    assert_findings(
        &load_file(&main, None).unwrap_err().errors,
        &["part.xml:2: yarn.scheduler.capacity.root.a.capacity"],
    );
}

#[test]
fn includes_that_loop_or_leave_the_machine_are_refused() {
    for (href, expected) in [
        ("main.xml", "includes form a loop"),
        ("hdfs://a/b.xml", "not a local file"),
        ("no.xml", "cannot be read"),
    ] {
        let text = format!(r#"{XINCLUDE}<xi:include href="{href}"/></configuration>"#);
        let error = Properties::load(&Folder::new().write("main.xml", text)).unwrap_err();
        assert_findings(&error.errors, &[expected]);
    }
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let text = properties(
        "root.queues=a,b; root.a.capacity=40; root.b.capacity=60; root.b.state=STOPPED; root.a.disable_preemption=true",
    );
    let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin1 = [
        br#"<?xml version="1.0" encoding="ISO-8859-1"?><!-- caf"#,
        &b"\xe9 -->"[..],
        text.as_bytes(),
    ]
    .concat();
    let respelt = text
        .replace(">40<", ">\n 40.0 <")
        .replace("a,b", " b , a,")
        .replace("STOPPED", "stopped")
        .replace("true", " TRUE");
    for saved in [
        text.replace('\n', "\r\n").into(),
        format!("\u{feff}{text}").into(),
        utf16,
        latin1,
        respelt.into(),
    ] {
        let loaded = load_file(&Folder::new().write("queues", saved), None).unwrap();
        assert_eq!(loaded, load(&text));
    }
}

#[test]
fn deep_nesting_is_refused() {
    let text = format!(
        "<configuration>{}{}</configuration>",
        "<a>".repeat(100_000),
        "</a>".repeat(100_000)
    );
    assert_eq!(errors(&text).len(), 1);
}
