//! Gives the name by which the user calls the program, which differs if it is installed as a plugin of kubectl.

use std::sync::OnceLock;

/// Result files always have this name, so that they do not depend on how the program is installed.
pub const NAME: &str = "kueue-sim";

/// The plugin's name, and the subcommands. Unset unless the program runs as a plugin.
static PLUGIN: OnceLock<(String, Vec<String>)> = OnceLock::new();

/// The command for which kubectl runs a file of this name: `kubectl kueue-sim` for `kubectl-kueue_sim`.
pub fn plugin_name(file_stem: &str) -> Option<String> {
    Some(format!("kubectl {}", file_stem.strip_prefix("kubectl-")?.replace('-', " ").replace('_', "-")))
}

pub fn run_as_plugin(name: String, subcommands: Vec<String>) {
    PLUGIN.get_or_init(|| (name, subcommands));
}

/// Rewrites each command in the text, such as `kueue-sim run`, with the name by which the program was called.
pub fn as_called(text: &str) -> String {
    let Some((plugin, subcommands)) = PLUGIN.get() else { return text.to_owned() };
    let mut pieces = text.split(NAME);
    let mut shown = pieces.next().unwrap_or_default().to_owned();
    for rest in pieces {
        let next_word = rest.strip_prefix(' ').and_then(|rest| rest.split([' ', '`', '\n']).next());
        let is_command = (shown.is_empty() || shown.ends_with([' ', '`', '(', '\n']))
            && subcommands.iter().any(|each| Some(each.as_str()) == next_word);
        shown.push_str(if is_command { plugin } else { NAME });
        shown.push_str(rest);
    }
    shown
}
