//! Pretrained models, from the `config.json` and `model.safetensors` that the hub publishes.
//!
//! [`siglip`], [`dinov2`] and [`resnet`] each say which weights make which layers. The arithmetic
//! is done in [`layers`], by the kernels of the RTen runtime. The tests hold each architecture to
//! the vectors of its reference implementation.

mod architecture;
mod convolution;
mod dinov2;
mod files;
mod layers;
mod preprocess;
mod resize;
mod resnet;
mod siglip;
mod threads;
mod tokenizer;
mod transformer;
mod weights;

use std::sync::Arc;

use dormouse::{Metric, Modality};
use parking_lot::Mutex;
use serde::Deserialize;

use self::architecture::{Architecture, Network};
use self::files::Files;
use crate::error::{fail, require};
use crate::{Download, Input, Pixels, Result};

/// A network that is loaded when it is first needed.
type Lazy<T> = Mutex<Option<Arc<dyn Network<T>>>>;

pub struct Model {
    /// Its architecture and the hash of its weights, so the same wherever they come from.
    pub name: String,
    /// Its hub name, or the full path of its folder.
    pub origin: String,
    architecture: Box<dyn Architecture>,
    for_pictures: Lazy<Pixels>,
    for_texts: Lazy<str>,
}

/// What `config.json` says of the architecture.
#[derive(Deserialize)]
struct Kind {
    /// In the models of timm.
    architecture: Option<String>,
    /// In the models of `transformers`.
    model_type: Option<String>,
}

impl Model {
    pub fn open(origin: &str, download: Download<'_>) -> Result<Self> {
        Self::read(origin, download).map_err(|error| error.of_model(origin))
    }

    fn read(origin: &str, download: Download<'_>) -> Result<Self> {
        let files = Files::find(origin, download)?;
        let kind: Kind = files.json("config.json")?;
        let kind = kind.architecture.or(kind.model_type).unwrap_or_default();
        let architecture: Box<dyn Architecture> = match kind.as_str() {
            "siglip" => Box::new(siglip::Siglip::open(&files)?),
            "dinov2" => Box::new(dinov2::Dinov2::open(&files)?),
            name if resnet::NAMES.contains(&name) => Box::new(resnet::ResNet::open(&files)?),
            _ => fail!(
                Model,
                "its architecture is {kind:?}, but only siglip, dinov2 and these of timm's are \
                 supported: {}",
                resnet::NAMES.join(", ")
            ),
        };
        Ok(Self {
            name: architecture.name()?,
            origin: files.origin(),
            architecture,
            for_pictures: Lazy::default(),
            for_texts: Lazy::default(),
        })
    }

    pub fn modality(&self, name: &str) -> Modality {
        Modality::new(name, self.architecture.width(), Metric::Cosine).encoder(&self.name)
    }

    pub fn prepare(&self, input: Input) -> Result<()> {
        if input == Input::Texts {
            self.text_network().map(drop)
        } else {
            self.picture_network().map(drop)
        }
    }

    pub fn picture(&self, pixels: &Pixels) -> Result<Vec<f32>> {
        self.run(&*self.picture_network()?, pixels)
    }

    pub fn text(&self, text: &str) -> Result<Vec<f32>> {
        self.run(&*self.text_network()?, text)
    }

    fn picture_network(&self) -> Result<Arc<dyn Network<Pixels>>> {
        self.loaded(&self.for_pictures, || self.architecture.load_for_pictures())
    }

    fn text_network(&self) -> Result<Arc<dyn Network<str>>> {
        self.loaded(&self.for_texts, || self.architecture.load_for_texts())
    }

    fn loaded<T: ?Sized>(
        &self,
        lazy: &Lazy<T>,
        load: impl FnOnce() -> Result<Arc<dyn Network<T>>>,
    ) -> Result<Arc<dyn Network<T>>> {
        let mut slot = lazy.lock();
        if let Some(network) = &*slot {
            return Ok(network.clone());
        }
        let network = load().map_err(|error| error.of_model(&self.origin))?;
        Ok(slot.insert(network).clone())
    }

    fn run<T: Sync + ?Sized>(&self, network: &dyn Network<T>, input: &T) -> Result<Vec<f32>> {
        let vector = threads::pool()?.install(|| network.encode(input))?;
        require!(
            vector.iter().all(|value| value.is_finite()),
            Model,
            "the encoder {:?} made a vector that is not finite, so its weights or settings are damaged",
            self.origin
        );
        Ok(vector)
    }
}
