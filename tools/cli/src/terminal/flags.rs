//! Naming the command line's flags in the libraries' messages.
//!
//! A library names an option as its Rust callers write it, in one of the fixed phrases below. So
//! "the option `skip_bad` leaves it out" is printed as "--skip-bad leaves it out". This works on
//! the text, because warnings arrive through `log` and have no type to match on.
//!
//! The user's own text is left as it is. That is whatever a message has in double quotes, and any
//! argument of the command, such as the path of the store.

const FLAGS: [(&str, &str); 13] = [
    ("the column role `ignore`", "--column NAME=ignore"),
    ("the column role `time`", "--column NAME=time"),
    ("the column role `vector`", "--column NAME=vector"),
    ("the option `columns`", "--column"),
    ("the option `encoder`", "--encoder"),
    ("the option `every`", "--every"),
    ("the option `fill`", "--fill"),
    ("the option `meta`", "--meta"),
    ("the option `modality`", "--modality"),
    ("the option `pose`", "--pose"),
    ("the option `skip_bad`", "--skip-bad"),
    ("the option `standardize`", "--standardize"),
    ("the option `topics`", "--topic"),
];

pub fn with_flags(message: String) -> String {
    let arguments = std::env::args_os().map(|argument| argument.to_string_lossy().into_owned());
    let has_phrase = |text: &String| FLAGS.iter().any(|(phrase, _)| text.contains(phrase));
    let arguments: Vec<_> = arguments.filter(has_phrase).collect();

    let (mut printed, mut rest) = (String::new(), message.as_str());
    while let Some(first) = rest.chars().next() {
        let argument = arguments.iter().map(String::as_str).find(|text| rest.starts_with(text));
        let (old, new) = if let Some(text) = argument.or_else(|| leading_quote(rest)) {
            (text, text)
        } else if let Some(pair) = FLAGS.into_iter().find(|(phrase, _)| rest.starts_with(phrase)) {
            pair
        } else {
            let letter = &rest[..first.len_utf8()];
            (letter, letter)
        };
        printed.push_str(new);
        rest = &rest[old.len()..];
    }
    printed
}

/// The quoted text at the start, as `{:?}` writes it. Without a closing quote, it is all the text.
fn leading_quote(text: &str) -> Option<&str> {
    let mut is_escaped = false;
    for (at, character) in text.strip_prefix('"')?.char_indices() {
        if character == '"' && !is_escaped {
            return Some(&text[..at + 2]);
        }
        is_escaped = character == '\\' && !is_escaped;
    }
    Some(text)
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn each_flag_exists() {
        let mut import = crate::Cli::command().find_subcommand("import").unwrap().clone();
        let help = import.render_long_help().to_string();
        for (_, flag) in FLAGS {
            let name = flag.split(' ').next().unwrap();
            assert!(help.split_whitespace().any(|word| word == name), "{name}");
        }
    }
}
