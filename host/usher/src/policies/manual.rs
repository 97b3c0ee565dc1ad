//! Any policy's manual, from its descriptor. The text is the module's own, so
//! all of it is escaped.

use usher_contract::Descriptor;

use super::settings::{self, Setting};
use crate::style::{BOLD, CYAN, Palette, escape};

pub fn render(descriptor: &Descriptor, palette: Palette) -> String {
    let Descriptor {
        name,
        version,
        phase,
        ..
    } = descriptor;
    let title = format!("{name} {version} ({})", phase.as_str());
    let mut lines = vec![palette.paint(BOLD, title), String::new()];
    lines.extend(descriptor.documentation.lines().map(escape));
    lines.push(String::new());
    let settings = settings::list(&descriptor.settings);
    if settings.is_empty() {
        lines.push("It declares no settings.".to_owned());
    } else {
        lines.push(palette.paint(BOLD, "Settings"));
        lines.extend(settings.iter().flat_map(|one| setting(one, palette)));
    }
    lines.join("\n") + "\n"
}

/// The first paragraph, on one line.
pub fn summary(descriptor: &Descriptor) -> String {
    let lines = descriptor.documentation.trim_start().lines().map(str::trim);
    let paragraph: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    paragraph.join(" ")
}

fn setting(setting: &Setting, palette: Palette) -> Vec<String> {
    let need = match &setting.default {
        _ if setting.required => " (required)".to_owned(),
        Some(default) => format!(" (default: {default})"),
        None => String::new(),
    };
    let name = palette.paint(CYAN, &setting.name);
    let mut lines = vec![
        String::new(),
        format!("  {name}: {}", escape(format!("{}{need}", setting.kind))),
    ];
    let notes = setting.notes.iter().flat_map(|note| note.lines());
    lines.extend(notes.map(|line| escape(format!("      {line}").trim_end())));
    lines
}
