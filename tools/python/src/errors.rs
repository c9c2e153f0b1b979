//! Turning the engine's errors into the classes of `dormouse.errors`.

use dormouse::Error;
use pyo3::call::PyCallArgs;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

pub fn exception<'py>(py: Python<'py>, class: &str, arguments: impl PyCallArgs<'py>) -> PyErr {
    let made =
        py.import("dormouse.errors").and_then(|errors| errors.call_method1(class, arguments));
    made.map_or_else(|failure| failure, PyErr::from_value)
}

pub fn convert(py: Python<'_>, error: &Error) -> PyErr {
    let class = match error {
        Error::UnknownModality { .. } => "UnknownModalityError",
        Error::UnknownId(_) => "UnknownIdError",
        Error::UnknownKey(_) => "UnknownKeyError",
        Error::Condition { position, .. } => {
            let raised = exception(py, "ConditionError", (error.to_string(),));
            return raised.value(py).setattr("position", position).err().unwrap_or(raised);
        }
        Error::AmbiguousFrame { frames } => {
            let raised = exception(py, "AmbiguousFrameError", (format!("{error}, with frame="),));
            return raised.value(py).setattr("frames", frames).err().unwrap_or(raised);
        }
        Error::WrongWidth { .. } => "WrongWidthError",
        Error::WrongEncoder { .. } => "WrongEncoderError",
        Error::Invalid(_) => "InvalidError",
        Error::TooLarge { .. } => "TooLargeError",
        Error::NotAStore { .. } => "NotAStoreError",
        Error::NewerFormat { .. } => "NewerFormatError",
        Error::Locked { .. } | Error::Claimed { .. } => "LockedError",
        Error::Busy { .. } => "BusyError",
        Error::ReadOnly => "ReadOnlyError",
        Error::Closed => "ClosedError",
        Error::Damaged { .. } => "DamagedError",
        Error::DiskFull { .. } => "DiskFullError",
        Error::BudgetFull { .. } | Error::BudgetTooSmall { .. } => "BudgetFullError",
        Error::WouldRemove { .. } => {
            let message = format!("{error}, with force=True");
            return exception(py, "WouldRemoveError", (message,));
        }
        Error::BacklogFull { .. } => "BacklogFullError",
        Error::Failed { .. } => "FailedError",
        Error::Io { path, cause } => {
            let arguments = (cause.raw_os_error(), cause.to_string(), path.as_os_str());
            return exception(py, "IoError", arguments);
        }
        _ => "Error",
    };
    exception(py, class, (error.to_string(),))
}

/// Puts the argument's name before the message of a `TypeError`.
pub fn naming(py: Python<'_>, name: &str, error: PyErr) -> PyErr {
    if error.is_instance_of::<PyTypeError>(py) {
        PyTypeError::new_err(format!("{name}: {}", error.value(py)))
    } else {
        error
    }
}

pub trait OrRaise<T> {
    fn or_raise(self, py: Python<'_>) -> PyResult<T>;
}

impl<T> OrRaise<T> for dormouse::Result<T> {
    fn or_raise(self, py: Python<'_>) -> PyResult<T> {
        self.map_err(|error| convert(py, &error))
    }
}
