//! Arrays of numbers with a name, a type and a shape, which steps are made of.

use std::fmt;
use std::str::FromStr;

use bytemuck::Pod;

use crate::error::require;
use crate::{Error, Result, limits};

/// The type of an array's values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
#[allow(missing_docs, reason = "they are named as Rust names them")]
pub enum Dtype {
    Bool,
    U8,
    I8,
    U16,
    I16,
    U32,
    I32,
    U64,
    I64,
    F16,
    #[default]
    F32,
    F64,
}

impl Dtype {
    /// Every type, at the position that stands for it on disk.
    pub const ALL: [Self; 12] = {
        use Dtype::*;
        [Bool, U8, I8, U16, I16, U32, I32, U64, I64, F16, F32, F64]
    };

    /// The size of one value.
    pub fn bytes(self) -> usize {
        match self {
            Self::Bool | Self::U8 | Self::I8 => 1,
            Self::U16 | Self::I16 | Self::F16 => 2,
            Self::U32 | Self::I32 | Self::F32 => 4,
            Self::U64 | Self::I64 | Self::F64 => 8,
        }
    }

    /// Its name, such as `u8`.
    pub fn name(self) -> &'static str {
        ["bool", "u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64", "f16", "f32", "f64"]
            [self as usize]
    }

    /// Whether none of these values is NaN or infinity.
    pub(crate) fn are_finite(self, bytes: &[u8]) -> bool {
        // Those have every bit of the exponent set. No early exit, so that the loop is vectorised.
        fn all_below<const N: usize>(bytes: &[u8], exponent: u16) -> bool {
            let top = |value: &[u8; N]| u16::from_le_bytes([value[N - 2], value[N - 1]]);
            let values = bytes.as_chunks().0.iter();
            values.fold(true, |all, value| all & (top(value) & exponent != exponent))
        }
        match self {
            Self::F16 => all_below::<2>(bytes, 0x7C00),
            Self::F32 => all_below::<4>(bytes, 0x7F80),
            Self::F64 => all_below::<8>(bytes, 0x7FF0),
            _ => true,
        }
    }
}

impl FromStr for Dtype {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::ALL.into_iter().find(|dtype| dtype.name() == name).ok_or_else(|| {
            let known = Self::ALL.map(Self::name).join(", ");
            Error::Invalid(format!("{name:?} is no type of array; the types are {known}"))
        })
    }
}

/// A Rust type that an [`Array`] can hold. Use [`Array::from_bytes`] for `bool` and `f16`.
pub trait Element: Pod {
    /// The type of such an array.
    const DTYPE: Dtype;
}

macro_rules! elements {
    ($($rust:ty: $dtype:ident),*) => {
        $(impl Element for $rust {
            const DTYPE: Dtype = Dtype::$dtype;
        })*
    };
}
elements!(u8: U8, i8: I8, u16: U16, i16: I16, u32: U32, i32: I32, u64: U64, i64: I64);
elements!(f32: F32, f64: F64);

/// All of an array but its values.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct ArrayLayout {
    /// It is empty for an action, and for an observation that is a single array.
    pub name: String,
    /// The type of the values.
    pub dtype: Dtype,
    /// The length of each axis. The last axis varies fastest, as in C.
    pub shape: Vec<usize>,
}

impl ArrayLayout {
    /// The size of the values, or `usize::MAX` if that cannot be counted.
    pub fn bytes(&self) -> usize {
        self.shape.iter().fold(self.dtype.bytes(), |bytes, length| bytes.saturating_mul(*length))
    }

    pub(crate) fn check(&self) -> Result<()> {
        limits::check("an array's name length", self.name.len(), limits::NAME_BYTES_MAX)?;
        limits::check("an array's number of axes", self.shape.len(), limits::ARRAY_AXES_MAX)?;
        // An empty array is small however long its other axes are.
        let size = self.shape.iter().fold(self.bytes(), |most, length| most.max(*length));
        limits::check("an array's size in bytes", size, limits::STEP_BYTES_MAX)
    }
}

/// For example `image u8[84, 84, 3]`.
impl fmt::Display for ArrayLayout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let space = if self.name.is_empty() { "" } else { " " };
        write!(f, "{}{space}{}{:?}", self.name, self.dtype.name(), self.shape)
    }
}

/// Values of one type in a shape, such as a picture or the angles of an arm's joints.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Array {
    /// Its name, type and shape.
    pub layout: ArrayLayout,
    /// The values, little-endian. A store refuses the array unless they fill the shape.
    pub bytes: Vec<u8>,
}

impl Array {
    /// An array with no name, which holds a copy of the values.
    pub fn new<T: Element>(shape: &[usize], values: &[T]) -> Self {
        Self::from_bytes(T::DTYPE, shape, bytemuck::cast_slice(values).to_vec())
    }

    /// An array with no name, from the little-endian bytes of its values.
    pub fn from_bytes(dtype: Dtype, shape: &[usize], bytes: Vec<u8>) -> Self {
        Self { layout: ArrayLayout { name: String::new(), dtype, shape: shape.into() }, bytes }
    }

    /// Names it, as one of the arrays of an observation.
    #[must_use]
    pub fn named(mut self, name: impl Into<String>) -> Self {
        self.layout.name = name.into();
        self
    }

    /// A copy of the values, if they have this type.
    pub fn to_vec<T: Element>(&self) -> Option<Vec<T>> {
        (self.layout.dtype == T::DTYPE).then(|| bytemuck::pod_collect_to_vec(&self.bytes))
    }

    pub(crate) fn check(&self, what: &str) -> Result<()> {
        let Self { layout, bytes } = self;
        layout.check()?;
        let (found, needed) = (bytes.len(), layout.bytes());
        require!(found == needed, "a step's {what} has {found} bytes, but {layout} takes {needed}");
        require!(
            layout.dtype.are_finite(bytes),
            "a step's {what} holds NaN or infinity in {layout}"
        );
        Ok(())
    }
}
