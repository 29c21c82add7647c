//! Rewords the error messages of libraries, so that users see no Rust terms.

use std::fmt::Display;

/// A library's phrase and its replacement. The replacements are made in this order.
const PHRASES: [(&str, &str); 25] = [
    ("invalid type: ", "found "),
    ("invalid value: ", "found "),
    ("invalid length ", "the number of items is "),
    ("found string ", "found "),
    ("found integer ", "found "),
    ("found floating point ", "found "),
    ("found boolean ", "found "),
    ("found sequence", "found a list"),
    ("found null", "found nothing"),
    ("found map", "found a map"),
    ("cannot deserialize null into string; use Option<String>", "found nothing, expected text"),
    ("unit value", "nothing"),
    ("expected unit", "expected the word alone"),
    ("string scalar", "text"),
    ("mapping start", "a map"),
    ("sequence start", "a list"),
    ("invalid boolean", "expected true or false"),
    (" to fit in target type", ""),
    ("a sequence", "a list"),
    ("a borrowed string", "text"),
    ("expected a string", "expected text"),
    ("invalid digit found in string", "expected a whole number"),
    ("cannot parse integer from empty string", "expected a whole number"),
    ("invalid float literal", "expected a number"),
    ("cannot parse float from empty string", "expected a number"),
];

pub fn plainly(message: impl Display) -> String {
    let message = PHRASES.iter().fold(message.to_string(), |text, (old, new)| text.replace(old, new));
    let message = message.split_once(" (os error ").map_or(&*message, |(said, _)| said);
    let mut words = message.split(' ');
    let mut plain: Vec<String> = Vec::new();
    while let Some(word) = words.next() {
        let follows = |word: &str| plain.last().is_some_and(|last| last == word);
        match word.trim_end_matches([',', ':', ')']) {
            "struct" if follows("expected") => {
                let comma = if words.next().is_some_and(|name| name.ends_with(',')) { "," } else { "" };
                plain.push(format!("a map of keys and values{comma}"));
            }
            name if let Some(meaning) = number(name).filter(|_| follows("expected") || follows("invalid")) => {
                plain.pop();
                plain.push(format!("expected {}", word.replace(name, &meaning)));
            }
            _ if let Some((least, most)) = word.split_once("..").filter(|_| message.contains("is not in ")) => {
                plain.push(format!("the range from {least} to {}", most.trim_start_matches('=')));
            }
            _ => plain.push(word.to_owned()),
        }
    }
    plain.join(" ")
}

fn number(name: &str) -> Option<String> {
    let range = |least: i64, most: i64| format!("a whole number from {least} to {most}");
    Some(match name {
        "u32" => range(0, u32::MAX.into()),
        "i32" => range(i32::MIN.into(), i32::MAX.into()),
        "u8" | "u16" | "u64" | "usize" => "a whole number, 0 or more".to_owned(),
        "i64" => "a whole number".to_owned(),
        "f32" | "f64" => "a number".to_owned(),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_clap_says_of_numbers_names_no_type() {
        assert_eq!(plainly("x".parse::<u64>().unwrap_err()), "expected a whole number");
        assert_eq!(plainly("300".parse::<u8>().unwrap_err()), "number too large");
        assert_eq!(plainly("0 is not in 1..=1024"), "0 is not in the range from 1 to 1024");
    }

    #[test]
    fn what_the_system_says_has_no_error_number() {
        assert_eq!(plainly("Permission denied (os error 13)"), "Permission denied");
    }
}
