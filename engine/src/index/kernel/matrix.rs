//! A safe face on `matrixmultiply`.

/// A view of floats as a matrix.
#[derive(Clone, Copy)]
pub struct Matrix<'a> {
    values: &'a [f32],
    /// Rows and columns.
    shape: [usize; 2],
    strides: [isize; 2],
}

impl<'a> Matrix<'a> {
    /// Takes `values` row by row.
    pub fn new(values: &'a [f32], columns: usize) -> Self {
        Self { values, shape: [values.len() / columns, columns], strides: [columns as isize, 1] }
    }

    pub fn transposed(mut self) -> Self {
        self.shape.reverse();
        self.strides.reverse();
        self
    }

    /// Writes the product row by row.
    pub fn times(self, other: Self, product: &mut [f32]) {
        let ([rows, inner], [other_rows, columns]) = (self.shape, other.shape);
        assert!(inner == other_rows && product.len() == rows * columns);
        let (a, b, c) = (self.values.as_ptr(), other.values.as_ptr(), product.as_mut_ptr());
        let ([a_row, a_column], [b_row, b_column]) = (self.strides, other.strides);
        let c_row = columns as isize;
        // SAFETY: a view's shape and strides stay within its values, and the assertion covers
        // the product.
        unsafe {
            matrixmultiply::sgemm(
                rows, inner, columns, 1.0, a, a_row, a_column, b, b_row, b_column, 0.0, c, c_row, 1,
            );
        }
    }
}
