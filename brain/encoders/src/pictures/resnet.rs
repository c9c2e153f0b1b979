//! ResNets (He and others, 2015), up to the pooled features before the classifier.
//!
//! The names of the weights give the depth and the kind of block. Batch normalisation is folded
//! into the convolutions. A square picture is a matrix with a row for each pixel, so a convolution
//! gathers rows and multiplies once, which is quicker than candle's own.

use std::collections::HashMap;

use candle_core::{DType, Device, Error, Result, Tensor};

/// Those of timm's that have the plain stem and shortcuts.
pub const ARCHITECTURES: &[&str] = &[
    "resnet18",
    "resnet26",
    "resnet34",
    "resnet50",
    "resnet101",
    "resnet152",
    "wide_resnet50_2",
    "wide_resnet101_2",
];
const EPSILON: f64 = 1e-5;

pub struct ResNet {
    stem: Convolution,
    blocks: Vec<Block>,
}

struct Block {
    path: Vec<Convolution>,
    shortcut: Option<Convolution>,
}

struct Convolution {
    kernel: Tensor,
    bias: Tensor,
    side: usize,
    stride: usize,
}

struct Weights(HashMap<String, Tensor>);

impl ResNet {
    pub fn new(safetensors: &[u8]) -> Result<Self> {
        let weights = Weights(candle_core::safetensors::load_buffer(safetensors, &Device::Cpu)?);
        let mut blocks = Vec::new();
        for layer in 1..=4 {
            for number in 0.. {
                let name = format!("layer{layer}.{number}");
                if number > 0 && !weights.has(&format!("{name}.conv1")) {
                    break;
                }
                blocks.push(weights.block(&name, if layer > 1 && number == 0 { 2 } else { 1 })?);
            }
        }
        Ok(Self { stem: weights.convolution("conv1", "bn1", 2)?, blocks })
    }

    /// The values in a vector.
    pub fn width(&self) -> usize {
        let last = self.blocks.iter().flat_map(|block| &block.path).last();
        last.unwrap_or(&self.stem).bias.elem_count()
    }

    /// Of a normalised square picture.
    pub fn features(&self, picture: Tensor) -> Result<Vec<f32>> {
        let stem = self.stem.apply(&picture)?.relu()?;
        // Nothing is negative by now, so zeros are as good as no padding.
        let windows = windows(&stem, 3, 2)?;
        let part = |at| windows.narrow(1, at * stem.dim(1)?, stem.dim(1)?)?.contiguous();
        let pooled = (1..9).try_fold(part(0)?, |most, at| most.maximum(&part(at)?))?;
        let last = self.blocks.iter().try_fold(pooled, |input, block| block.apply(&input))?;
        last.mean(0)?.to_vec1()
    }
}

/// A row for each window of `side` by `side` pixels, with zeros past the edges.
fn windows(pixels: &Tensor, side: usize, stride: usize) -> Result<Tensor> {
    if (side, stride) == (1, 1) {
        return Ok(pixels.clone());
    }
    let (count, channels) = pixels.dims2()?;
    let (width, mut rows) = (count.isqrt(), Vec::new());
    let around = |centre: usize| (0..side).map(move |at| (centre + at).wrapping_sub(side / 2));
    for middle in (0..width).step_by(stride) {
        for centre in (0..width).step_by(stride) {
            for y in around(middle) {
                let row = |x| if x < width && y < width { y * width + x } else { count };
                rows.extend(around(centre).map(|x| row(x) as u32));
            }
        }
    }
    let rows = Tensor::new(rows, &Device::Cpu)?;
    pixels.pad_with_zeros(0, 0, 1)?.index_select(&rows, 0)?.reshape(((), side * side * channels))
}

impl Block {
    fn apply(&self, input: &Tensor) -> Result<Tensor> {
        let mut output = self.path[0].apply(input)?;
        for convolution in &self.path[1..] {
            output = convolution.apply(&output.relu()?)?;
        }
        let shortcut = self.shortcut.as_ref().map_or(Ok(input.clone()), |it| it.apply(input))?;
        (output + shortcut)?.relu()
    }
}

impl Convolution {
    fn apply(&self, input: &Tensor) -> Result<Tensor> {
        windows(input, self.side, self.stride)?.matmul(&self.kernel)?.broadcast_add(&self.bias)
    }
}

impl Weights {
    fn has(&self, layer: &str) -> bool {
        self.0.contains_key(&format!("{layer}.weight"))
    }

    fn get(&self, layer: &str, part: &str) -> Result<Tensor> {
        let tensor = self.0.get(&format!("{layer}.{part}"));
        tensor.ok_or_else(|| Error::msg(format!("it has no {layer}.{part}")))?.to_dtype(DType::F32)
    }

    /// The first 3 × 3 convolution takes the stride.
    fn block(&self, name: &str, stride: usize) -> Result<Block> {
        let strides = match self.has(&format!("{name}.conv3")) {
            true => &[1, stride, 1][..],
            false => &[stride, 1][..],
        };
        let path = (1..).zip(strides).map(|(at, stride)| {
            self.convolution(&format!("{name}.conv{at}"), &format!("{name}.bn{at}"), *stride)
        });
        let [kernel, norm] = [0, 1].map(|at| format!("{name}.downsample.{at}"));
        let shortcut = self.has(&kernel).then(|| self.convolution(&kernel, &norm, stride));
        Ok(Block { path: path.collect::<Result<_>>()?, shortcut: shortcut.transpose()? })
    }

    fn convolution(&self, kernel: &str, norm: &str, stride: usize) -> Result<Convolution> {
        let kernel = self.get(kernel, "weight")?;
        let (outputs, _, side, _) = kernel.dims4()?;
        let spread = (self.get(norm, "running_var")? + EPSILON)?.sqrt()?;
        let scale = (self.get(norm, "weight")? / spread)?;
        let bias = (self.get(norm, "bias")? - (self.get(norm, "running_mean")? * &scale)?)?;
        let kernel = kernel.broadcast_mul(&scale.reshape((outputs, 1, 1, 1))?)?;
        // By window's row, column and channel, as `windows` lays them out.
        let kernel = kernel.permute((0, 2, 3, 1))?.reshape((outputs, ()))?.t()?;
        Ok(Convolution { kernel, bias, side, stride })
    }
}
