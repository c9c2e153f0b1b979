//! Downloads from the Hugging Face hub.

use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use hf_hub::HFClientSync;

/// The path of a model's file in the cache that all of Hugging Face's clients share.
pub fn download(model: &str, file: &str) -> Result<PathBuf> {
    let (owner, name) = model.split_once('/').context("a hub name has the form OWNER/NAME")?;
    let repository = HFClientSync::new()?.model(owner, name);
    let get =
        |is_local| repository.download_file().filename(file).local_files_only(is_local).send();
    // The cache comes first, so that a robot needs no network and the weights never change.
    if let Ok(path) = get(true) {
        return Ok(path);
    }
    let is_offline = env::var("HF_HUB_OFFLINE").is_ok_and(|value| !matches!(&*value, "" | "0"));
    ensure!(!is_offline, "it is not in the cache, and HF_HUB_OFFLINE is set");
    log::info!("downloading {file} of {model}");
    Ok(get(false)?)
}
