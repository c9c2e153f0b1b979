//! SigLIP (Zhai and others, 2023), which puts pictures and texts in one space.
//!
//! It has a transformer for each, and either can be loaded without the other. The vectors are those
//! of `get_image_features` and `get_text_features` in `transformers`, scaled to length 1.

use std::path::PathBuf;
use std::sync::Arc;

use serde::Deserialize;

use super::architecture::{Architecture, Network};
use super::files::Files;
use super::layers::{Activation, Linear, Matrix, unit};
use super::preprocess::Preprocessor;
use super::tokenizer::{self, Tokenizer};
use super::transformer::{Attention, Mlp, Names, Shape, Transformer};
use super::weights::Weights;
use crate::error::require;
use crate::{Pixels, Result};

const NAMES: Names = Names {
    norms: ["layer_norm1", "layer_norm2"],
    query_key_value: ["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"],
    attention_output: "self_attn.out_proj",
    layer_scales: [None, None],
};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Config {
    vision_config: TowerConfig,
    text_config: TowerConfig,
}

#[derive(Deserialize)]
#[serde(default)]
struct TowerConfig {
    hidden_size: usize,
    intermediate_size: usize,
    num_hidden_layers: usize,
    num_attention_heads: usize,
    hidden_act: Activation,
    layer_norm_eps: f32,
    patch_size: usize,
}

/// `config.json` leaves out what equals these defaults of `transformers`.
impl Default for TowerConfig {
    fn default() -> Self {
        Self {
            hidden_size: 768,
            intermediate_size: 3072,
            num_hidden_layers: 12,
            num_attention_heads: 12,
            hidden_act: Activation::GeluTanh,
            layer_norm_eps: 1e-6,
            patch_size: 16,
        }
    }
}

impl TowerConfig {
    fn shape(&self) -> Result<Shape> {
        let shape = Shape {
            width: self.hidden_size,
            mlp_width: self.intermediate_size,
            blocks: self.num_hidden_layers,
            heads: self.num_attention_heads,
            activation: self.hidden_act,
            epsilon: self.layer_norm_eps,
        };
        shape.checked()
    }
}

pub struct Siglip {
    vision: Shape,
    text: Shape,
    preprocessor: Preprocessor,
    tokenizer: PathBuf,
    tokenizer_config: PathBuf,
    weights: Weights,
}

impl Siglip {
    pub fn open(files: &Files<'_>) -> Result<Self> {
        let Config { vision_config, text_config } = files.json("config.json")?;
        Ok(Self {
            vision: vision_config.shape()?,
            text: text_config.shape()?,
            preprocessor: Preprocessor::read(files, vision_config.patch_size)?,
            // These are downloaded now, so that a robot that has seen pictures can read words offline.
            tokenizer: files.path(tokenizer::FILE)?,
            tokenizer_config: files.path(tokenizer::CONFIG_FILE)?,
            weights: Weights::open(files)?,
        })
    }

    /// The attention that pools the patches. PyTorch keeps its three projections in one tensor.
    fn read_pooling(&self) -> Result<Attention> {
        let (weights, width) = (&self.weights, self.vision.width);
        let name = "vision_model.head.attention";
        let matrices = weights.read(&format!("{name}.in_proj_weight"), &[3 * width, width])?;
        let biases = weights.read(&format!("{name}.in_proj_bias"), &[3 * width])?;
        let query_key_value = [0, 1, 2].map(|part| {
            let matrix = &matrices[part * width * width..][..width * width];
            Linear::new(matrix, biases[part * width..][..width].into())
        });
        let output = Linear::read(weights, &format!("{name}.out_proj"), &[width, width])?;
        Ok(Attention { query_key_value, output, heads: self.vision.heads })
    }

    fn read_transformer(&self, tower: &str, norm: &str, shape: &Shape) -> Result<Transformer> {
        let (prefix, norm) = (format!("{tower}.encoder.layers"), format!("{tower}.{norm}"));
        Transformer::read(&self.weights, &prefix, &norm, &NAMES, shape)
    }

    /// A table of the text tower, with a row for each token or position.
    fn read_table(&self, name: &str) -> Result<Matrix> {
        let name = format!("text_model.embeddings.{name}.weight");
        let ([rows, _], columns) = (self.weights.shape(&name)?, self.text.width);
        Ok(Matrix { values: self.weights.read(&name, &[rows, columns])?, columns })
    }
}

impl Architecture for Siglip {
    fn name(&self) -> Result<String> {
        let settings = [self.vision.settings(), self.text.settings(), self.preprocessor.settings()];
        Ok(format!("siglip-{:016x}", self.weights.fingerprint(&settings.concat())?))
    }

    fn width(&self) -> usize {
        self.vision.width
    }

    fn load_for_pictures(&self) -> Result<Arc<dyn Network<Pixels>>> {
        let (weights, shape, preprocessor) = (&self.weights, &self.vision, self.preprocessor);
        let (width, patches) = (shape.width, preprocessor.patches_across().pow(2));
        let patch = "vision_model.embeddings.patch_embedding";
        let positions = "vision_model.embeddings.position_embedding.weight";
        let probe = weights.read("vision_model.head.probe", &[1, 1, width])?;
        let norm = shape.norm(weights, "vision_model.head.layernorm")?;
        Ok(Arc::new(VisionTower {
            preprocessor,
            patch: Linear::read(weights, patch, &preprocessor.kernel_shape(width))?,
            positions: Matrix {
                values: weights.read(positions, &[patches, width])?,
                columns: width,
            },
            transformer: self.read_transformer("vision_model", "post_layernorm", shape)?,
            probe: Matrix { values: probe, columns: width },
            pooling: self.read_pooling()?,
            mlp: Mlp::read(weights, "vision_model.head.mlp", shape, norm, None)?,
        }))
    }

    fn load_for_texts(&self) -> Result<Arc<dyn Network<str>>> {
        Ok(Arc::new(TextTower {
            tokenizer: Tokenizer::read(&self.tokenizer, &self.tokenizer_config)?,
            vocabulary: self.read_table("token_embedding")?,
            positions: self.read_table("position_embedding")?,
            transformer: self.read_transformer("text_model", "final_layer_norm", &self.text)?,
            head: Linear::read(&self.weights, "text_model.head", &[self.width(), self.text.width])?,
        }))
    }
}

struct VisionTower {
    preprocessor: Preprocessor,
    patch: Linear,
    positions: Matrix,
    transformer: Transformer,
    /// A learnt token, which gathers the picture's vector from the patches by attention.
    probe: Matrix,
    pooling: Attention,
    mlp: Mlp,
}

impl Network<Pixels> for VisionTower {
    fn encode(&self, pixels: &Pixels) -> Result<Vec<f32>> {
        let mut tokens = self.positions.clone();
        self.patch.add_to(&self.preprocessor.patches(pixels), &mut tokens.values);
        let tokens = self.transformer.all_tokens(tokens);
        let mut pooled = Matrix::zeros(1, tokens.columns);
        self.pooling.add_to(&self.probe, &tokens, &mut pooled);
        self.mlp.update(&mut pooled);
        Ok(unit(pooled.values))
    }
}

struct TextTower {
    tokenizer: Tokenizer,
    vocabulary: Matrix,
    positions: Matrix,
    transformer: Transformer,
    head: Linear,
}

impl Network<str> for TextTower {
    fn encode(&self, text: &str) -> Result<Vec<f32>> {
        let (mut tokens, length) = (self.positions.clone(), self.positions.rows());
        let ids = self.tokenizer.tokens(text, length)?;
        for (token, id) in tokens.values.chunks_exact_mut(tokens.columns).zip(ids) {
            let id = id as usize;
            require!(
                id < self.vocabulary.rows(),
                Model,
                "the tokenizer makes token {id}, which the model lacks"
            );
            token.iter_mut().zip(self.vocabulary.row(id)).for_each(|(sum, value)| *sum += value);
        }
        // The last token stands for the whole text, even if it is padding.
        let last = self.transformer.one_token(tokens, length - 1);
        Ok(unit(self.head.apply(&last).values))
    }
}
