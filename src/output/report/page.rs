//! Packs a report, its styles and its scripts into one file.

use std::io::{self, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::Compression;
use flate2::write::GzEncoder;

use super::{Report, prose};

/// The scripts, in load order: each comes after the modules whose values it reads while loading.
const MODULES: [&str; 19] = [
    include_str!("web/dom.js"),
    include_str!("web/words.js"),
    include_str!("web/axes.js"),
    include_str!("web/data.js"),
    include_str!("web/view.js"),
    include_str!("web/tables.js"),
    include_str!("web/sections.js"),
    include_str!("web/probe.js"),
    include_str!("web/marks.js"),
    include_str!("web/rows.js"),
    include_str!("web/timeline.js"),
    include_str!("web/series.js"),
    include_str!("web/usage.js"),
    include_str!("web/racks.js"),
    include_str!("web/nodes.js"),
    include_str!("web/waits.js"),
    include_str!("web/trade-off.js"),
    include_str!("web/controls.js"),
    include_str!("web/page.js"),
];

impl Report<'_> {
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut drawings = GzEncoder::new(Vec::new(), Compression::new(4));
        drawings.write_all(&serde_json::to_vec(&self.drawings)?)?;
        write!(
            out,
            include_str!("web/page.html"),
            title = as_text(self.name),
            finding = finding(&self.headline),
            style = include_str!("web/page.css"),
            // `</script>` or `<!--` in a name would end the element that holds the data.
            data = serde_json::to_string(self)?.replace('<', "\\u003c"),
            drawings = STANDARD.encode(drawings.finish()?),
            script = script(),
        )
    }
}

/// Joins the modules into one script and drops their imports, so that the build needs no bundler.
fn script() -> String {
    let mut in_import = false;
    let is_kept = |line: &&str| {
        let is_import = in_import || line.starts_with("import ");
        in_import = is_import && !line.trim_end().ends_with(';');
        !is_import
    };
    MODULES.iter().flat_map(|module| module.split_inclusive('\n')).filter(is_kept).collect()
}

/// The headline as static HTML, readable without scripts. The first sentence is the heading.
fn finding(sentences: &str) -> String {
    let element = |(index, sentence)| {
        let part = |(is_code, text)| if is_code { format!("<code>{}</code>", as_text(text)) } else { as_text(text) };
        let sentence: String = prose::split_code(sentence).map(part).collect();
        if index == 0 { format!("<h1>{sentence}</h1>") } else { format!("<p class=\"lead\">{sentence}</p>") }
    };
    sentences.lines().enumerate().map(element).collect()
}

/// Escapes text for the content of an element. Not safe for an attribute.
fn as_text(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;")
}
