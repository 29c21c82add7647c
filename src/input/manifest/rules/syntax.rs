//! Checks the syntax that Kubernetes requires of names and other text.

/// What a text must look like.
#[derive(Clone, Copy)]
pub enum Syntax {
    /// The name of most objects.
    Subdomain,
    /// The name of a namespace, a container or a pod set.
    DnsLabel,
    /// The key of a label, or the name of a resource.
    LabelKey,
    LabelValue,
    /// A duration as Go reads it: with units, and none above the hour.
    Duration,
    /// `Kind.version.group`.
    KindArgument,
    Identifier,
    Address,
}

impl Syntax {
    pub fn allows(self, text: &str) -> bool {
        let is_lower = |text: &str| is_word(text, "-") && !text.contains(char::is_uppercase);
        match self {
            Syntax::Subdomain => text.len() <= 253 && text.split('.').all(is_lower),
            Syntax::DnsLabel => text.len() <= 63 && is_lower(text),
            Syntax::LabelKey => {
                let (prefix, name) = text.split_once('/').unwrap_or(("none", text));
                Syntax::Subdomain.allows(prefix) && !name.is_empty() && Syntax::LabelValue.allows(name)
            }
            Syntax::LabelValue => text.is_empty() || text.len() <= 63 && is_word(text, "-_."),
            Syntax::Duration => text == "0" || is_duration(text),
            Syntax::KindArgument => text.matches('.').count() >= 2,
            Syntax::Identifier => {
                text.starts_with(char::is_alphabetic) && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
            }
            Syntax::Address => text.parse::<std::net::IpAddr>().is_ok(),
        }
    }

    /// The syntax's name in messages, and advice on how to write a valid value.
    pub fn words(self) -> (&'static str, &'static str) {
        match self {
            Syntax::Subdomain => {
                ("name", "use up to 253 lower-case letters, digits, `-` and `.`, with a letter or a digit at each end")
            }
            Syntax::DnsLabel => {
                ("name", "use up to 63 lower-case letters, digits and `-`, with a letter or a digit at each end")
            }
            Syntax::LabelKey => {
                ("key", "use up to 63 letters, digits, `-`, `_` and `.`, after an optional prefix like example.com/")
            }
            Syntax::LabelValue => {
                ("label value", "use up to 63 letters, digits, `-`, `_` and `.`, with a letter or a digit at each end")
            }
            Syntax::Duration => ("duration", "write it like 90s, 5m or 48h; it needs a unit, and Kueue has no days"),
            Syntax::KindArgument => ("kind", "write it like Kind.v1.example.com"),
            Syntax::Identifier => ("name", "use letters, digits and `_`, with a letter first"),
            Syntax::Address => ("IP address", "write it like 0.0.0.0"),
        }
    }
}

/// Whether the text is letters and digits, with `marks` allowed anywhere but at the ends.
fn is_word(text: &str, marks: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric();
    text.starts_with(is_plain) && text.ends_with(is_plain) && text.chars().all(|c| is_plain(c) || marks.contains(c))
}

fn is_duration(text: &str) -> bool {
    let in_number = |c: char| c.is_ascii_digit() || c == '.';
    let text = text.strip_prefix('+').unwrap_or(text);
    let mut units = text.split(in_number).filter(|unit| !unit.is_empty());
    text.starts_with(in_number)
        && !text.ends_with(in_number)
        && units.all(|unit| ["ns", "us", "µs", "ms", "s", "m", "h"].contains(&unit))
}
