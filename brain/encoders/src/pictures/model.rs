//! A pretrained model as timm publishes it: `config.json` and `model.safetensors`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use candle_core::{Device, Tensor};
use dormouse::{Metric, Modality};
use hf_hub::HFClientSync;
use serde::Deserialize;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::resnet::{ARCHITECTURES, ResNet};
use crate::pixels::Pixels;

/// The whole picture is squeezed into a square of this side, since a crop would lose its edges.
pub const SIDE: usize = 224;

pub struct Model {
    /// Its architecture and the hash of its weights, so the same wherever they come from.
    pub name: String,
    /// Its hub name, or the full path of its folder.
    pub origin: String,
    network: ResNet,
    colours: Colours,
}

#[derive(Deserialize)]
struct Config {
    architecture: Option<String>,
    /// What models of the `transformers` library have instead.
    #[serde(default)]
    architectures: Vec<String>,
    pretrained_cfg: Option<Colours>,
}

#[derive(Deserialize)]
struct Colours {
    mean: [f32; 3],
    std: [f32; 3],
}

impl Model {
    pub fn load(origin: &str) -> Result<Self> {
        Self::read(origin).with_context(|| format!("encoder {origin:?}"))
    }

    fn read(origin: &str) -> Result<Self> {
        let folder = Path::new(origin).canonicalize().ok().filter(|path| path.is_dir());
        let read = |name| {
            let path =
                folder.as_ref().map_or_else(|| fetch(origin, name), |it| Ok(it.join(name)))?;
            fs::read(path).context(name)
        };
        let Config { architecture, architectures, pretrained_cfg } =
            serde_json::from_slice(&read("config.json")?).context("config.json")?;
        let architecture = architecture.or(architectures.into_iter().next()).unwrap_or_default();
        ensure!(
            ARCHITECTURES.contains(&&*architecture),
            "its architecture is {architecture:?}, but only these of timm's are supported: {}",
            ARCHITECTURES.join(", ")
        );
        let colours = pretrained_cfg.context("config.json has no `pretrained_cfg`")?;
        let weights = read("model.safetensors")?;
        let seed = xxh3_64_with_seed(bytemuck::cast_slice(&[colours.mean, colours.std]), 0);
        Ok(Self {
            name: format!("{architecture}-{:016x}", xxh3_64_with_seed(&weights, seed)),
            origin: folder.as_ref().map_or(origin.into(), |path| path.to_string_lossy().into()),
            network: ResNet::new(&weights).context("model.safetensors")?,
            colours,
        })
    }

    pub fn modality(&self, name: &str) -> Modality {
        Modality::new(name, self.network.width(), Metric::Cosine).encoder(&self.name)
    }

    pub fn encode(&self, pixels: &Pixels) -> Result<Vec<f32>> {
        let Colours { mean, std } = self.colours;
        let values = pixels.resized(SIDE, SIDE).rgb.into_iter().flat_map(|pixel| {
            [0, 1, 2].map(|at| (f32::from(pixel[at]) / 255.0 - mean[at]) / std[at])
        });
        let picture = Tensor::from_vec(values.collect(), (SIDE * SIDE, 3), &Device::Cpu)?;
        Ok(self.network.features(picture)?)
    }
}

/// From the cache that all of Hugging Face's clients share, or else into it.
fn fetch(model: &str, file: &str) -> Result<PathBuf> {
    let is_word = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_alphanumeric())
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    let parts = model.split_once('/').filter(|(owner, name)| is_word(owner) && is_word(name));
    let (owner, name) =
        parts.context("it is neither a folder nor a hub name such as timm/resnet18.a1_in1k")?;
    let repository = HFClientSync::new()?.model(owner, name);
    let get =
        |is_local| repository.download_file().filename(file).local_files_only(is_local).send();
    // The cache comes first, so that a robot needs no network and the weights never change.
    get(true).or_else(|_| {
        let is_offline = std::env::var("HF_HUB_OFFLINE").is_ok_and(|it| !matches!(&*it, "" | "0"));
        ensure!(!is_offline, "{file} is not in the cache, and HF_HUB_OFFLINE is set");
        log::info!("downloading {file} of {model}");
        get(false).with_context(|| format!("it is no folder, and downloading {file} failed"))
    })
}
