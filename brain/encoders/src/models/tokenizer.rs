//! Words into SigLIP's tokens, as `SiglipTokenizer` of `transformers` makes them.

use std::fs;
use std::path::Path;

use serde::Deserialize;
use tokenizers::EncodeOptions;

use crate::error::{fail, require};
use crate::{Error, Result};

pub const FILE: &str = "tokenizer.json";
pub const CONFIG_FILE: &str = "tokenizer_config.json";

#[derive(Deserialize)]
struct Config {
    tokenizer_class: String,
}

pub struct Tokenizer(tokenizers::Tokenizer);

impl Tokenizer {
    pub fn read(file: &Path, config: &Path) -> Result<Self> {
        let config = fs::read(config).map_err(Error::in_file(CONFIG_FILE))?;
        let Config { tokenizer_class } =
            serde_json::from_slice(&config).map_err(Error::in_file(CONFIG_FILE))?;
        // SigLIP 2 has the same layers, but prepares and pads its texts in another way.
        require!(
            tokenizer_class == "SiglipTokenizer",
            Model,
            "its tokenizer is {tokenizer_class}, but only SiglipTokenizer is supported"
        );
        require!(
            file.exists(),
            Model,
            "it has no {FILE}; copy that from the model's page on the hub"
        );
        Ok(Self(tokenizers::from_file(file).map_err(Error::in_file(FILE))?))
    }

    /// Exactly `length` tokens, as the model saw in training. The text is cut if it is too long, and
    /// the token that ends it is repeated to fill the rest.
    pub fn tokens(&self, text: &str, length: usize) -> Result<Vec<u32>> {
        // `tokenizer.json` keeps `/`, `<` and `>`, but `transformers` drops all ASCII punctuation.
        let words = text.to_lowercase().replace(|c: char| c.is_ascii_punctuation(), "");
        require!(!words.trim().is_empty(), Input, "the text {text:?} has no words");
        let encodings = self.0.encode(words.as_str(), &EncodeOptions::default()).wait();
        let encodings = encodings.map_err(Error::in_file(FILE))?;
        let ids = encodings.first().and_then(|encoding| encoding.ids().split_last());
        let Some((&end, ids)) = ids else { fail!(Model, "{FILE} makes no tokens of {text:?}") };
        let mut tokens: Vec<u32> = ids.iter().copied().take(length - 1).collect();
        tokens.resize(length, end);
        Ok(tokens)
    }
}
