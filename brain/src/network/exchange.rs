//! Weights as safetensors, named as PyTorch names those of a module with two members:
//! `lstm = nn.LSTM(inputs, hidden, layers)` and `head = nn.Linear(hidden, outputs)`.

use half::{bf16, f16};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

use super::weights::{Shape, Weights, transpose};
use crate::{Error, Result};

impl Weights {
    /// The bytes of a safetensors file that PyTorch's `load_state_dict` accepts.
    pub fn to_safetensors(&self) -> Vec<u8> {
        let mut tensors = Vec::new();
        let mut layout = layout(self.shape());
        self.visit(|values| {
            let TorchTensor { name, size, second_bias } =
                layout.next().expect("a name for each matrix");
            let mut transposed = vec![0.0; values.len()];
            transpose(values, size[0], &mut transposed);
            tensors.extend(second_bias.map(|name| (name, size.clone(), vec![0.0; values.len()])));
            tensors.push((name, size, transposed));
        });
        let views = tensors.iter().map(|(name, size, values)| {
            let view = TensorView::new(Dtype::F32, size.clone(), bytemuck::cast_slice(values));
            (name, view.expect("the values fill the shape"))
        });
        safetensors::serialize(views, None).expect("the tensors are well formed")
    }

    /// Reads what [`Self::to_safetensors`] or PyTorch wrote, in any of the usual float types.
    ///
    /// # Errors
    /// [`Error::Weights`] names a tensor that is missing, unknown, misshapen or not finite.
    pub fn from_safetensors(bytes: &[u8]) -> Result<Self> {
        let file = SafeTensors::deserialize(bytes)
            .map_err(|cause| Error::Weights(format!("not a safetensors file ({cause})")))?;
        let shape = shape_of(&file)?;
        let mut unused = file.names();
        let mut matrices = Vec::new();
        for TorchTensor { name, size, second_bias } in layout(shape) {
            unused.retain(|&other| other != name && Some(other) != second_bias.as_deref());
            let values = floats(&file, &name, &size)?;
            let mut matrix = vec![0.0; values.len()];
            transpose(&values, values.len() / size[0], &mut matrix);
            // PyTorch keeps two biases for each layer, and only ever uses their sum.
            if let Some(name) = second_bias {
                matrix.iter_mut().zip(floats(&file, &name, &size)?).for_each(|(a, b)| *a += b);
            }
            matrices.push(matrix);
        }
        if let Some(name) = unused.iter().min() {
            return Err(Error::Weights(format!("{name:?} is no part of a plain LSTM with a head")));
        }
        let weights = Self::from_matrices(shape, matrices);
        if !weights.is_finite() {
            return Err(Error::Weights("a weight is not a number within ±65504".into()));
        }
        Ok(weights)
    }
}

/// How PyTorch holds one of our matrices: transposed.
struct TorchTensor {
    name: String,
    size: Vec<usize>,
    second_bias: Option<String>,
}

fn layout(shape: Shape) -> impl Iterator<Item = TorchTensor> {
    shape.matrices().enumerate().map(move |(index, (rows, columns))| {
        let layer = index / 3;
        let lstm = |kind| format!("lstm.{kind}_l{layer}");
        let (name, size, second_bias) = match (layer < shape.layers, index % 3) {
            (true, 0) => (lstm("weight_ih"), vec![columns, rows], None),
            (true, 1) => (lstm("weight_hh"), vec![columns, rows], None),
            (true, _) => (lstm("bias_ih"), vec![columns], Some(lstm("bias_hh"))),
            (false, 0) => ("head.weight".into(), vec![columns, rows], None),
            (false, _) => ("head.bias".into(), vec![columns], None),
        };
        TorchTensor { name, size, second_bias }
    })
}

fn shape_of(file: &SafeTensors) -> Result<Shape> {
    let size = |name| match *tensor(file, name)?.shape() {
        [rows, columns] if rows > 0 && columns > 0 => Ok((rows, columns)),
        ref other => Err(Error::Weights(format!("{name} is {other:?}, not a matrix"))),
    };
    let ((_, inputs), (outputs, hidden)) = (size("lstm.weight_ih_l0")?, size("head.weight")?);
    let layers = (0..).take_while(|n| file.tensor(&format!("lstm.weight_ih_l{n}")).is_ok()).count();
    Ok(Shape { inputs, hidden, layers, outputs })
}

fn tensor<'a>(file: &SafeTensors<'a>, name: &str) -> Result<TensorView<'a>> {
    file.tensor(name).map_err(|_| {
        let some: Vec<_> = file.names().into_iter().take(3).collect();
        Error::Weights(format!("no tensor is called {name}; the file has names such as {some:?}"))
    })
}

fn floats(file: &SafeTensors, name: &str, size: &[usize]) -> Result<Vec<f32>> {
    fn each<const N: usize>(bytes: &[u8], decode: fn([u8; N]) -> f32) -> Result<Vec<f32>> {
        Ok(bytes.as_chunks().0.iter().copied().map(decode).collect())
    }
    let view = tensor(file, name)?;
    if view.shape() != size {
        return Err(Error::Weights(format!("{name} is {:?}, not {size:?}", view.shape())));
    }
    match view.dtype() {
        Dtype::F64 => each(view.data(), |bytes| f64::from_le_bytes(bytes) as f32),
        Dtype::F32 => each(view.data(), f32::from_le_bytes),
        Dtype::F16 => each(view.data(), |bytes| f16::from_le_bytes(bytes).to_f32()),
        Dtype::BF16 => each(view.data(), |bytes| bf16::from_le_bytes(bytes).to_f32()),
        other => Err(Error::Weights(format!("{name} holds {other:?}, not floats"))),
    }
}
