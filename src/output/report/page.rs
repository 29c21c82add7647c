//! Packs a report, its styles and its scripts into one file.

use std::io::{self, Write};
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::{Value, json};

use super::{Report, Section};
use crate::output::document::{Block, Document, Medium, Topic, html};
use crate::write::{OutDir, WriteError};

/// The scripts, in load order: each comes after the modules whose values it reads while loading.
const MODULES: &[&str] = &[
    include_str!("web/dom.js"),
    include_str!("web/words.js"),
    include_str!("web/axes.js"),
    include_str!("web/data.js"),
    include_str!("web/view.js"),
    include_str!("web/tables.js"),
    include_str!("web/sections.js"),
    include_str!("web/crosshair.js"),
    include_str!("web/probe.js"),
    include_str!("web/marks.js"),
    include_str!("web/rows.js"),
    include_str!("web/timeline.js"),
    include_str!("web/series.js"),
    include_str!("web/usage.js"),
    include_str!("web/clusters.js"),
    include_str!("web/racks.js"),
    include_str!("web/nodes.js"),
    include_str!("web/waits.js"),
    include_str!("web/trade-off.js"),
    include_str!("web/curve.js"),
    include_str!("web/run-pictures.js"),
    include_str!("web/pictures.js"),
    include_str!("web/controls.js"),
    include_str!("web/page.js"),
];

impl Report<'_> {
    /// Makes the page while `others` writes the other files, since compressing the charts takes about as long.
    pub fn write_beside(
        &self,
        out: &mut OutDir,
        others: &dyn Fn(&mut OutDir) -> Result<(), WriteError>,
    ) -> Result<(), WriteError> {
        let mut page = Vec::new();
        let made = std::thread::scope(|scope| {
            let thread = scope.spawn(|| self.write(&mut page));
            others(out).map(|()| thread.join().expect("making the page does not panic"))
        })?;
        out.write(super::FILE.name, |file| made.and_then(|()| file.write_all(&page)))
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut drawings = GzEncoder::new(Vec::new(), Compression::new(2));
        drawings.write_all(&serde_json::to_vec(&self.charts.drawings)?)?;
        let (heading, answer) = self.opening();
        write!(
            out,
            include_str!("web/page.html"),
            title = html::escape(&self.title()),
            heading = heading,
            answer = answer,
            style = include_str!("web/page.css"),
            // `</script>` or `<!--` in a name would end the element that holds the data.
            data = serde_json::to_string(&self.data())?.replace('<', "\\u003c"),
            drawings = STANDARD.encode(drawings.finish()?),
            script = script(),
        )
    }

    /// The scenario's name or, where that would fit any cluster, the name of the folder that holds its first file.
    fn title(&self) -> String {
        let path = match self.origin.name.as_str() {
            "scenario" => std::env::current_dir().ok(),
            "adhoc" => {
                self.origin.inputs.first().and_then(|file| Some(std::path::absolute(file).ok()?.parent()?.into()))
            }
            _ => None,
        };
        let name = path.as_deref().and_then(Path::file_name);
        name.map_or_else(|| self.origin.name.clone(), |name| name.to_string_lossy().into_owned())
    }

    /// The HTML above the picture, and the HTML below it.
    fn opening(&self) -> (String, String) {
        let (screen, mut lines) = (&self.first_screen, html::headline(self.document).into_iter());
        let mut above = String::new();
        if let Some((tone, words)) = screen.verdict {
            above += &format!("<p id=\"verdict\"><b class=\"verdict\" data-tone={}>{words}</b></p>", json!(tone));
        }
        if let Some(heading) = screen.sentence.as_deref().map(html::escape).or_else(|| lines.next()) {
            above += &format!("<h1>{heading}</h1>");
        }
        let mut below = String::new();
        for (id, term, words) in [("hurt", "Who is hurt", &screen.hurt), ("advice", "What to change", &screen.change)] {
            if let Some(words) = words {
                below += &format!("<dl id=\"{id}\"><dt>{term}</dt><dd>{}</dd></dl>", html::line(words));
            }
        }
        below = format!("<div class=\"brief\">{below}</div>");
        below.extend(lines.map(|line| format!("<p class=\"lead\">{line}</p>")));
        (above, below)
    }

    /// The `ReportData` of `web/shapes.d.ts`.
    fn data(&self) -> Value {
        let (origin, mut frame) = (self.origin, Document::default());
        frame.add(Topic::Context, origin.description.clone());
        frame.add(Topic::Warnings, Block::list("- ", &origin.warnings));
        frame.add(Topic::Warnings, origin.warnings.is_empty().then(|| "None.".to_owned()));
        frame.add(Topic::Reproduce, Block::Commands(vec![origin.command.clone()]));
        frame.add(Topic::Reproduce, format!("Made by kueue-sim {}, from:", env!("CARGO_PKG_VERSION")));
        frame.add(Topic::Reproduce, Block::list("- ", &origin.inputs));
        let blocks = |topic: Topic| -> Vec<Value> {
            let parts = frame.parts(Medium::Report).chain(self.document.parts(Medium::Report));
            parts.filter(|part| part.topic == topic).flat_map(|part| html::block(&part.block)).collect()
        };
        let sections = |sections: &[Section]| -> Value {
            let all = sections.iter().map(|&(id, heading)| (id, heading, blocks(id))).filter(|each| !each.2.is_empty());
            all.map(|(id, heading, blocks)| json!({"id": id, "heading": heading, "blocks": blocks})).collect()
        };
        let mut data = json!(self.charts);
        // The headline is in the page's HTML. The rest of the answer opens the context.
        let answer = self.document.parts(Medium::Report).filter(|part| part.topic == Topic::Answer);
        let rest = answer.filter(|part| !matches!(part.block, Block::Headline(_)));
        data["context"] = rest.flat_map(|part| html::block(&part.block)).chain(blocks(Topic::Context)).collect();
        data["picture"] = json!(self.first_screen.picture);
        data["decision"] = sections(&self.decision);
        data["evidence"] = sections(&self.evidence);
        data["closing"] = sections(&[(Topic::Warnings, "Warnings"), (Topic::Reproduce, "Reproduce it")]);
        data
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
