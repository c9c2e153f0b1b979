//! ResNets (He and others, 2015) as timm publishes them, up to the pooled features before the
//! classifier. The names of the weights give the depth and the kind of block.

use std::sync::Arc;

use serde::Deserialize;
use xxhash_rust::xxh3::xxh3_64;

use super::architecture::{Architecture, Network};
use super::convolution::{Convolution, max_pool};
use super::files::Files;
use super::layers::Matrix;
use super::preprocess::Normalization;
use super::weights::Weights;
use crate::error::require;
use crate::{Pixels, Result};

/// Those of timm's that have the plain stem and shortcuts.
pub const NAMES: &[&str] = &[
    "resnet18",
    "resnet26",
    "resnet34",
    "resnet50",
    "resnet101",
    "resnet152",
    "wide_resnet50_2",
    "wide_resnet101_2",
];
/// The whole picture is squeezed into a square of this side, since a crop would lose its edges.
const SIDE: usize = 224;

#[derive(Deserialize)]
struct Config {
    architecture: String,
    pretrained_cfg: Normalization,
}

pub struct ResNet {
    config: Config,
    weights: Weights,
    width: usize,
}

impl ResNet {
    pub fn open(files: &Files<'_>) -> Result<Self> {
        let (config, weights) = (files.json("config.json")?, Weights::open(files)?);
        let last = if is_bottleneck(&weights, "layer4.0") { "conv3" } else { "conv2" };
        let [width, _, _, _] = weights.shape(&format!("layer4.0.{last}.weight"))?;
        Ok(Self { config, weights, width })
    }
}

impl Architecture for ResNet {
    fn name(&self) -> Result<String> {
        let hash = self.weights.hash(xxh3_64(&self.config.pretrained_cfg.settings()))?;
        Ok(format!("{}-{hash:016x}", self.config.architecture))
    }

    fn width(&self) -> usize {
        self.width
    }

    fn load_for_pictures(&self) -> Result<Arc<dyn Network<Pixels>>> {
        let stem = Convolution::read(&self.weights, "conv1", "bn1", 3, 2)?;
        let (mut blocks, mut channels) = (Vec::new(), stem.outputs());
        for layer in 1..=4 {
            for number in 0.. {
                let name = format!("layer{layer}.{number}");
                if number > 0 && !self.weights.has(&format!("{name}.conv1.weight")) {
                    break;
                }
                let stride = if layer > 1 && number == 0 { 2 } else { 1 };
                let block = Block::read(&self.weights, &name, channels, stride)?;
                channels = block.last.outputs();
                blocks.push(block);
            }
        }
        Ok(Arc::new(Layers { normalization: self.config.pretrained_cfg, stem, blocks }))
    }
}

struct Layers {
    normalization: Normalization,
    stem: Convolution,
    blocks: Vec<Block>,
}

impl Network<Pixels> for Layers {
    fn encode(&self, pixels: &Pixels) -> Result<Vec<f32>> {
        let square = pixels.resized(SIDE, SIDE).rgb.into_iter();
        let values = square.flat_map(|pixel| {
            [0, 1, 2].map(|colour| self.normalization.apply(pixel[colour], colour))
        });
        let picture = Matrix { values: values.collect(), columns: 3 };

        let mut features = max_pool(&relu(self.stem.apply(&picture)));
        for block in &self.blocks {
            features = block.apply(&features);
        }
        let (mut means, share) = (vec![0.0; features.columns], 1.0 / features.rows() as f32);
        for pixel in features.values.chunks_exact(features.columns) {
            means.iter_mut().zip(pixel).for_each(|(mean, value)| *mean += share * value);
        }
        Ok(means)
    }
}

/// Two or three convolutions, whose result is added to the block's input.
struct Block {
    first: Convolution,
    /// Only a bottleneck block has one.
    middle: Option<Convolution>,
    last: Convolution,
    /// Brings the input to the result's shape, where the two differ.
    shortcut: Option<Convolution>,
}

fn is_bottleneck(weights: &Weights, block: &str) -> bool {
    weights.has(&format!("{block}.conv3.weight"))
}

impl Block {
    fn read(weights: &Weights, name: &str, channels: usize, stride: usize) -> Result<Self> {
        let read = |kernel: &str, norm: &str, inputs, stride| {
            let (kernel, norm) = (format!("{name}.{kernel}"), format!("{name}.{norm}"));
            Convolution::read(weights, &kernel, &norm, inputs, stride)
        };
        // The first 3 × 3 convolution takes the stride.
        let (first, middle, last);
        if is_bottleneck(weights, name) {
            first = read("conv1", "bn1", channels, 1)?;
            let second = read("conv2", "bn2", first.outputs(), stride)?;
            last = read("conv3", "bn3", second.outputs(), 1)?;
            middle = Some(second);
        } else {
            first = read("conv1", "bn1", channels, stride)?;
            last = read("conv2", "bn2", first.outputs(), 1)?;
            middle = None;
        }
        let changes_shape = stride > 1 || last.outputs() != channels;
        let shortcut =
            changes_shape.then(|| read("downsample.0", "downsample.1", channels, stride));
        let shortcut = shortcut.transpose()?;
        require!(
            shortcut.as_ref().is_none_or(|shortcut| shortcut.outputs() == last.outputs()),
            Model,
            "the shortcut of {name} has the wrong number of channels"
        );
        Ok(Self { first, middle, last, shortcut })
    }

    fn apply(&self, input: &Matrix) -> Matrix {
        let mut hidden = relu(self.first.apply(input));
        if let Some(middle) = &self.middle {
            hidden = relu(middle.apply(&hidden));
        }
        let mut output = match &self.shortcut {
            Some(shortcut) => shortcut.apply(input),
            None => input.clone(),
        };
        self.last.add_to(&hidden, &mut output);
        relu(output)
    }
}

fn relu(mut matrix: Matrix) -> Matrix {
    matrix.values.iter_mut().for_each(|value| *value = value.max(0.0));
    matrix
}
