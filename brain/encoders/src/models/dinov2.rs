//! DINOv2 (Oquab and others, 2023), whose vectors are good at telling places apart.
//!
//! A picture's vector is its class token, `pooler_output` in `transformers`, scaled to length 1.

use std::sync::Arc;

use serde::Deserialize;

use super::architecture::{Architecture, Network};
use super::files::Files;
use super::layers::{Activation, Linear, Matrix, unit};
use super::preprocess::Preprocessor;
use super::resize::cubic;
use super::transformer::{Names, Shape, Transformer};
use super::weights::Weights;
use crate::error::require;
use crate::{Pixels, Result};

const NAMES: Names = Names {
    norms: ["norm1", "norm2"],
    query_key_value: [
        "attention.attention.query",
        "attention.attention.key",
        "attention.attention.value",
    ],
    attention_output: "attention.output.dense",
    layer_scales: [Some("layer_scale1.lambda1"), Some("layer_scale2.lambda1")],
};

#[derive(Deserialize)]
struct Config {
    hidden_size: usize,
    mlp_ratio: f64,
    num_hidden_layers: usize,
    num_attention_heads: usize,
    hidden_act: Activation,
    layer_norm_eps: f32,
    patch_size: usize,
    #[serde(default)]
    use_swiglu_ffn: bool,
}

pub struct Dinov2 {
    shape: Shape,
    preprocessor: Preprocessor,
    weights: Weights,
}

impl Dinov2 {
    pub fn open(files: &Files<'_>) -> Result<Self> {
        let config: Config = files.json("config.json")?;
        require!(
            !config.use_swiglu_ffn,
            Model,
            "DINOv2 with SwiGLU, as in the giant model, is not supported"
        );
        let shape = Shape {
            width: config.hidden_size,
            mlp_width: (config.hidden_size as f64 * config.mlp_ratio) as usize,
            blocks: config.num_hidden_layers,
            heads: config.num_attention_heads,
            activation: config.hidden_act,
            epsilon: config.layer_norm_eps,
        };
        Ok(Self {
            shape: shape.checked()?,
            preprocessor: Preprocessor::read(files, config.patch_size)?,
            weights: Weights::open(files)?,
        })
    }

    /// The tokens before the patches are added to them: the class token, and each patch's position.
    fn read_start(&self) -> Result<Matrix> {
        let (name, columns) = ("embeddings.position_embeddings", self.shape.width);
        let [_, rows, _] = self.weights.shape(name)?;
        let trained_across = (rows - 1).isqrt();
        require!(
            rows > 1 && trained_across.pow(2) == rows - 1,
            Model,
            "{name} is not a square grid"
        );
        let mut values = self.weights.read(name, &[1, rows, columns])?;
        let grid = Matrix { values: values.split_off(columns), columns };
        let class = self.weights.read("embeddings.cls_token", &[1, 1, columns])?;
        values.iter_mut().zip(class).for_each(|(sum, value)| *sum += value);
        values
            .extend(resize_grid(&grid, trained_across, self.preprocessor.patches_across()).values);
        Ok(Matrix { values, columns })
    }
}

/// The positions were learnt on larger pictures, so their square grid is resized. This is PyTorch's
/// bicubic `interpolate`, which unlike a resizer of pictures does not smooth what it shrinks.
fn resize_grid(grid: &Matrix, old: usize, new: usize) -> Matrix {
    let mut resized = Matrix::zeros(new * new, grid.columns);
    for (at, row) in resized.values.chunks_exact_mut(grid.columns).enumerate() {
        for (y, y_share) in cubic_taps(at / new, old, new) {
            for (x, x_share) in cubic_taps(at % new, old, new) {
                for (sum, value) in row.iter_mut().zip(grid.row(y * old + x)) {
                    *sum += y_share * x_share * value;
                }
            }
        }
    }
    resized
}

/// The four old cells around the new cell `at`, each with its share.
fn cubic_taps(at: usize, old: usize, new: usize) -> [(usize, f32); 4] {
    let centre = (at as f64 + 0.5) * old as f64 / new as f64 - 0.5;
    [-1.0, 0.0, 1.0, 2.0].map(|step| {
        let cell = centre.floor() + step;
        (cell.clamp(0.0, (old - 1) as f64) as usize, cubic(centre - cell, -0.75) as f32)
    })
}

impl Architecture for Dinov2 {
    fn name(&self) -> Result<String> {
        let settings = [self.shape.settings(), self.preprocessor.settings()];
        Ok(format!("dinov2-{:016x}", self.weights.fingerprint(&settings.concat())?))
    }

    fn width(&self) -> usize {
        self.shape.width
    }

    fn load_for_pictures(&self) -> Result<Arc<dyn Network<Pixels>>> {
        let Self { shape, preprocessor, weights } = self;
        let patch = "embeddings.patch_embeddings.projection";
        Ok(Arc::new(Layers {
            preprocessor: *preprocessor,
            patch: Linear::read(weights, patch, &preprocessor.kernel_shape(shape.width))?,
            start: self.read_start()?,
            transformer: Transformer::read(weights, "encoder.layer", "layernorm", &NAMES, shape)?,
        }))
    }
}

struct Layers {
    preprocessor: Preprocessor,
    patch: Linear,
    start: Matrix,
    transformer: Transformer,
}

impl Network<Pixels> for Layers {
    fn encode(&self, pixels: &Pixels) -> Result<Vec<f32>> {
        let mut tokens = self.start.clone();
        let after_class = &mut tokens.values[tokens.columns..];
        self.patch.add_to(&self.preprocessor.patches(pixels), after_class);
        Ok(unit(self.transformer.one_token(tokens, 0).values))
    }
}
