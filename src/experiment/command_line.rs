//! Commands that are printed for the user to paste.

use std::fmt::{self, Display};
use std::path::Path;

/// A `kueue-sim` command, quoted for a POSIX shell. The default is empty, for flags that are shown alone.
#[derive(Clone, Debug, Default)]
pub struct CommandLine(Vec<String>);

impl CommandLine {
    pub fn new(subcommand: &str) -> CommandLine {
        CommandLine(vec!["kueue-sim".into(), subcommand.into()])
    }

    pub fn word(mut self, word: impl Display) -> CommandLine {
        self.0.push(word.to_string());
        self
    }

    /// Adds positional paths. A path that would read as a flag gets `./` in front.
    pub fn paths(self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> CommandLine {
        paths.into_iter().fold(self, |line, path| match path.as_ref().display().to_string() {
            path if reads_as_flag(&path) => line.word(format!("./{path}")),
            path => line.word(path),
        })
    }

    pub fn option(self, flag: &str, value: impl Display) -> CommandLine {
        match value.to_string() {
            value if reads_as_flag(&value) => self.word(format!("{flag}={value}")),
            value => self.word(flag).word(value),
        }
    }

    /// The flag once for each value.
    pub fn options(self, flag: &str, values: impl IntoIterator<Item = impl Display>) -> CommandLine {
        values.into_iter().fold(self, |line, value| line.option(flag, value))
    }
}

fn reads_as_flag(word: &str) -> bool {
    word.starts_with('-') && word != "-"
}

impl Display for CommandLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Quoting crates also quote `=` and `,`, which nearly every argument here has.
        let plain = |word: &str| {
            word.starts_with(|first| first != '=')
                && word.chars().all(|each| each.is_ascii_alphanumeric() || "-_./:=,+@".contains(each))
        };
        let quoted = |word: &String| match plain(word) {
            true => word.clone(),
            // Inside plain quotes a control character would reach the terminal as it is.
            false if word.contains(char::is_control) => {
                let spelt = |byte: u8| format!("\\{byte:03o}");
                let escaped = word.chars().map(|each| match each.is_control() || "'\\".contains(each) {
                    true => each.to_string().bytes().map(spelt).collect(),
                    false => each.to_string(),
                });
                format!("$'{}'", escaped.collect::<String>())
            }
            false => format!("'{}'", word.replace('\'', r"'\''")),
        };
        f.write_str(&self.0.iter().map(quoted).collect::<Vec<_>>().join(" "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_words_that_a_shell_would_change_are_quoted() {
        let line = CommandLine::new("run").options("--set", ["timeout=5m", "nodes[gpu].count=2", "a=$(it's)", ""]);
        assert_eq!(
            line.to_string(),
            r"kueue-sim run --set timeout=5m --set 'nodes[gpu].count=2' --set 'a=$(it'\''s)' --set ''"
        );
    }

    #[test]
    fn control_characters_are_spelt_out() {
        assert_eq!(CommandLine::new("run").word("a\x1b[31m'b").to_string(), r"kueue-sim run $'a\033[31m\047b'");
    }

    #[test]
    fn a_value_with_a_leading_dash_stays_a_value() {
        let line = CommandLine::new("run").paths(["-a.yaml"]).option("--variant", "-b").option("-f", "-");
        assert_eq!(line.to_string(), "kueue-sim run ./-a.yaml --variant=-b -f -");
    }
}
