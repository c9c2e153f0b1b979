//! Naming the command line's flags in the libraries' messages.
//!
//! A library names an option as its Rust callers write it, in one of the fixed phrases below. So
//! "the option `skip_bad` leaves it out" is printed as "--skip-bad leaves it out". This works on
//! the text, because warnings arrive through `log` and have no type to match on.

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

pub fn with_flags(mut message: String) -> String {
    for (phrase, flag) in FLAGS {
        message = message.replace(phrase, flag);
    }
    message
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
