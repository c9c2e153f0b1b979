//! The transformer that SigLIP's two towers and DINOv2 share (Dosovitskiy and others, 2020).
//!
//! Each block adds two things to every token: what it gathers from all tokens by attention, and
//! then the output of an MLP. Both read a normalised copy of the tokens.

use super::layers::{Activation, LayerNorm, Linear, Matrix, attend};
use super::weights::Weights;
use crate::Result;
use crate::error::require;

#[derive(Clone, Copy)]
pub struct Shape {
    /// The values in a token.
    pub width: usize,
    pub mlp_width: usize,
    pub blocks: usize,
    pub heads: usize,
    pub activation: Activation,
    /// Added to the variance in each layer norm.
    pub epsilon: f32,
}

impl Shape {
    pub fn checked(self) -> Result<Self> {
        let Self { width, mlp_width, blocks, heads, .. } = self;
        require!(
            ![width, mlp_width, blocks, heads].contains(&0),
            Model,
            "config.json has a size of 0"
        );
        require!(
            width % heads == 0,
            Model,
            "config.json divides a width of {width} among {heads} heads"
        );
        Ok(self)
    }

    /// What goes into the encoder's name, because the weights do not show it.
    pub fn settings(&self) -> Vec<u8> {
        let counts = [self.blocks, self.heads, self.activation as usize].map(|count| count as u32);
        [counts.map(u32::to_le_bytes).as_flattened(), &self.epsilon.to_le_bytes()].concat()
    }

    pub fn norm(&self, weights: &Weights, name: &str) -> Result<LayerNorm> {
        LayerNorm::read(weights, name, self.width, self.epsilon)
    }
}

/// What a model calls the tensors of a block.
pub struct Names {
    /// The norms before the attention and before the MLP.
    pub norms: [&'static str; 2],
    pub query_key_value: [&'static str; 3],
    pub attention_output: &'static str,
    /// The factors for the outputs of the attention and of the MLP, if the model has them.
    pub layer_scales: [Option<&'static str>; 2],
}

pub struct Attention {
    pub query_key_value: [Linear; 3],
    pub output: Linear,
    pub heads: usize,
}

impl Attention {
    /// Adds to each row of `output` what the same row of `queries` gathers from `tokens`.
    pub fn add_to(&self, queries: &Matrix, tokens: &Matrix, output: &mut Matrix) {
        let [query, key, value] = &self.query_key_value;
        let mixed =
            attend(&query.apply(queries), &key.apply(tokens), &value.apply(tokens), self.heads);
        self.output.add_to(&mixed, &mut output.values);
    }
}

/// A layer norm and two linear layers.
pub struct Mlp {
    norm: LayerNorm,
    hidden: Linear,
    activation: Activation,
    output: Linear,
}

impl Mlp {
    pub fn read(
        weights: &Weights,
        name: &str,
        shape: &Shape,
        norm: LayerNorm,
        scales: Option<&str>,
    ) -> Result<Self> {
        let Shape { width, mlp_width, activation, .. } = *shape;
        let hidden = Linear::read(weights, &format!("{name}.fc1"), &[mlp_width, width])?;
        let output =
            Linear::read_scaled(weights, &format!("{name}.fc2"), &[width, mlp_width], scales)?;
        Ok(Self { norm, hidden, activation, output })
    }

    /// Adds its output to the tokens.
    pub fn update(&self, tokens: &mut Matrix) {
        let mut hidden = self.hidden.apply(&self.norm.apply(tokens));
        self.activation.apply(&mut hidden.values);
        self.output.add_to(&hidden, &mut tokens.values);
    }
}

struct Block {
    norm: LayerNorm,
    attention: Attention,
    mlp: Mlp,
}

impl Block {
    fn read(weights: &Weights, block: &str, names: &Names, shape: &Shape) -> Result<Self> {
        let full = |name: &str| format!("{block}.{name}");
        let square = [shape.width; 2];
        let [query, key, value] =
            names.query_key_value.map(|name| Linear::read(weights, &full(name), &square));
        let [norm, mlp_norm] = names.norms.map(|name| shape.norm(weights, &full(name)));
        let [scales, mlp_scales] = names.layer_scales.map(|name| name.map(full));
        let output = full(names.attention_output);
        let attention = Attention {
            query_key_value: [query?, key?, value?],
            output: Linear::read_scaled(weights, &output, &square, scales.as_deref())?,
            heads: shape.heads,
        };
        let mlp = Mlp::read(weights, &full("mlp"), shape, mlp_norm?, mlp_scales.as_deref())?;
        Ok(Self { norm: norm?, attention, mlp })
    }

    fn update(&self, tokens: &mut Matrix) {
        let normalized = self.norm.apply(tokens);
        self.attention.add_to(&normalized, &normalized, tokens);
        self.mlp.update(tokens);
    }

    /// What [`update`](Self::update) would make of one of the tokens.
    fn updated_token(&self, tokens: &Matrix, row: usize) -> Matrix {
        let (normalized, mut token) = (self.norm.apply(tokens), tokens.only_row(row));
        self.attention.add_to(&normalized.only_row(row), &normalized, &mut token);
        self.mlp.update(&mut token);
        token
    }
}

/// The blocks, and the layer norm after them.
pub struct Transformer {
    blocks: Vec<Block>,
    norm: LayerNorm,
}

impl Transformer {
    /// The tensors of the first block start with `prefix.0`. `norm` names the last layer norm.
    pub fn read(
        weights: &Weights,
        prefix: &str,
        norm: &str,
        names: &Names,
        shape: &Shape,
    ) -> Result<Self> {
        let block = |number| Block::read(weights, &format!("{prefix}.{number}"), names, shape);
        let blocks = (0..shape.blocks).map(block).collect::<Result<_>>()?;
        Ok(Self { blocks, norm: shape.norm(weights, norm)? })
    }

    pub fn all_tokens(&self, mut tokens: Matrix) -> Matrix {
        for block in &self.blocks {
            block.update(&mut tokens);
        }
        self.norm.apply(&tokens)
    }

    /// One row of [`all_tokens`](Self::all_tokens), which saves most of the last block's work.
    pub fn one_token(&self, mut tokens: Matrix, row: usize) -> Matrix {
        let (last, others) = self.blocks.split_last().expect("a checked shape has blocks");
        for block in others {
            block.update(&mut tokens);
        }
        self.norm.apply(&last.updated_token(&tokens, row))
    }
}
