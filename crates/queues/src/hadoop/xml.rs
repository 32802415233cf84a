//! An XML file as a tree of elements, with its XIncludes spliced in.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use roxmltree::{Document, Node, ParsingOptions};

use crate::LoadError;
use crate::findings::Origin;
use crate::source::{MAX_FILE_BYTES, Source};

const XINCLUDE: &str = "http://www.w3.org/2001/XInclude";
/// Elements within elements, counted through includes, so that a loop of includes ends too.
const MAX_NESTING: usize = 64;
const MAX_INCLUDES: usize = 1000;

#[derive(Debug)]
pub(crate) struct Element {
    pub(crate) name: String,
    pub(crate) attributes: BTreeMap<String, String>,
    /// The text directly inside, untrimmed.
    pub(crate) text: String,
    pub(crate) children: Vec<Element>,
    pub(crate) origin: Origin,
}

impl Element {
    pub(crate) fn parse(source: &Source) -> Result<Self, LoadError> {
        Splicer { includes: 0, bytes: 0 }.document(source, 0)
    }

    pub(crate) fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.get(name).map(String::as_str)
    }
}

/// Counts what has been included.
struct Splicer {
    includes: usize,
    bytes: usize,
}

impl Splicer {
    fn document(&mut self, source: &Source, depth: usize) -> Result<Element, LoadError> {
        // Blank lines before the XML declaration are a common slip, and change no meaning.
        let text = source.text.trim_start();
        let start = source.text.len() - text.len();
        let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
        let document = Document::parse_with_options(text, options).map_err(|error| {
            let first = source.origin_at(start);
            let line = first.line.map(|line| line + error.pos().row as usize - 1);
            Origin { line, ..first }.refuses(format!("this is not well-formed XML: {error}"))
        })?;
        self.element(
            document.root_element(),
            &|node| source.origin_at(start + node.range().start),
            depth,
        )
    }

    fn element(
        &mut self,
        node: Node,
        locate: &dyn Fn(Node) -> Origin,
        depth: usize,
    ) -> Result<Element, LoadError> {
        if depth > MAX_NESTING {
            let reason = format!("elements nest over {MAX_NESTING} deep, or includes form a loop");
            return Err(locate(node).refuses(reason));
        }
        Ok(Element {
            name: node.tag_name().name().into(),
            attributes: node.attributes().map(|it| (it.name().into(), it.value().into())).collect(),
            text: node.children().filter(Node::is_text).filter_map(|it| it.text()).collect(),
            children: self.children(node, locate, depth + 1)?,
            origin: locate(node),
        })
    }

    fn children(
        &mut self,
        parent: Node,
        locate: &dyn Fn(Node) -> Origin,
        depth: usize,
    ) -> Result<Vec<Element>, LoadError> {
        let mut elements = Vec::new();
        for node in parent.children().filter(Node::is_element) {
            if !node.has_tag_name((XINCLUDE, "include")) {
                elements.push(self.element(node, locate, depth)?);
                continue;
            }
            let fallback = node.children().find(|it| it.has_tag_name((XINCLUDE, "fallback")));
            match (self.include(node, &locate(node).named("xi:include")), fallback) {
                (Ok(source), _) => elements.push(self.document(&source, depth)?),
                (Err(_), Some(fallback)) if self.has_room() => {
                    elements.extend(self.element(fallback, locate, depth)?.children);
                }
                (Err(error), _) => return Err(error),
            }
        }
        Ok(elements)
    }

    fn include(&mut self, node: Node, origin: &Origin) -> Result<Source, LoadError> {
        let href = node.attribute("href").ok_or_else(|| origin.refuses("add href=\"FILE\""))?;
        let path = local_path(href, origin).map_err(|reason| origin.refuses(reason))?;
        let source = Source::read(&path).map_err(|error| origin.refuses(error))?;
        self.includes += 1;
        self.bytes += source.text.len();
        if !self.has_room() {
            let most = format!("{MAX_INCLUDES} files and {} MiB", MAX_FILE_BYTES >> 20);
            return Err(origin.refuses(format!("at most {most} can be included")));
        }
        Ok(source)
    }

    fn has_room(&self) -> bool {
        self.includes <= MAX_INCLUDES && self.bytes <= MAX_FILE_BYTES
    }
}

/// The file that a path or `file:` URL written at `origin` stands for.
pub(super) fn local_path(reference: &str, origin: &Origin) -> Result<PathBuf, String> {
    let reference = reference.trim();
    let path = reference.strip_prefix("file://").or(reference.strip_prefix("file:"));
    let path = path.unwrap_or(reference);
    if path.contains("://") {
        return Err(format!("{reference} is not a local file; copy it here and give its path"));
    }
    Ok(origin.file.as_deref().and_then(Path::parent).unwrap_or(Path::new("")).join(path))
}
