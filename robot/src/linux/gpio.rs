//! Pins of a GPIO character device. Inputs go through `gpiocdev`, which has the kernel time edges.

use std::os::fd::{AsRawFd, RawFd};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use embedded_hal::digital::{ErrorKind, ErrorType, InputPin, OutputPin};
use gpiocdev::line::{Bias, EdgeDetection, EdgeKind, Value};
use linux_embedded_hal::gpio_cdev::{self, LineRequestFlags};
use linux_embedded_hal::{CdevPin, CdevPinError};

use crate::drivers::{Edge, EdgePin};
use crate::{Error, Line, Result};

const CONSUMER: &str = "dormouse";
/// The most that the kernel queues.
const EDGES_MAX: u32 = 1024;
const BOUNCE: Duration = Duration::from_millis(5);

pub(super) struct Chip {
    path: PathBuf,
    label: String,
    pins: u32,
}

impl Chip {
    /// By its label, because numbers differ between boards and kernels.
    pub fn find(label: &str) -> Result<Self> {
        let mut others = Vec::new();
        for path in gpiocdev::chip::chips().map_err(|cause| Error::wiring("chip", cause))? {
            match gpiocdev::Chip::from_path(&path).and_then(|chip| chip.info()) {
                Ok(info) if info.label == label => {
                    return Ok(Self { path, label: info.label, pins: info.num_lines });
                }
                Ok(info) => others.push(format!("{:?}", info.label)),
                Err(cause) => others.push(format!("{} ({cause})", path.display())),
            }
        }
        let others = if others.is_empty() { "none".into() } else { others.join(", ") };
        let cause = format!("no GPIO chip has the label {label:?}; this computer has {others}");
        Err(Error::wiring("chip", cause))
    }

    pub fn output(&self, line: Line, pin: u32) -> Result<Output> {
        let request = || {
            let line = gpio_cdev::Chip::new(&self.path)?.get_line(pin)?;
            CdevPin::new(line.request(LineRequestFlags::OUTPUT, 0, CONSUMER)?)
        };
        let claimed = request().map_err(|cause| self.explain(line, pin, cause))?;
        Ok(Output(Arc::new(claimed)))
    }

    pub fn input(&self, line: Line, pin: u32) -> Result<Input> {
        let mut builder = gpiocdev::Request::builder();
        builder.on_chip(&self.path).with_consumer(CONSUMER).with_line(pin).as_input();
        builder
            .with_edge_detection(EdgeDetection::BothEdges)
            .with_kernel_event_buffer_size(EDGES_MAX);
        match line {
            // An unplugged sonar is then silent, instead of picking up noise.
            Line::Echo(_) => builder.with_bias(Bias::PullDown),
            Line::EncoderA(_) | Line::EncoderB(_) => builder.with_bias(Bias::PullUp),
            _ => builder.with_bias(Bias::PullUp).with_debounce_period(BOUNCE),
        };
        builder.request().map(Input).map_err(|cause| self.explain(line, pin, cause))
    }

    fn explain(&self, line: Line, pin: u32, cause: impl ToString) -> Error {
        let Self { path, label, pins } = self;
        let info = gpiocdev::Chip::from_path(path).and_then(|chip| chip.line_info(pin));
        let why = match info {
            _ if pin >= *pins => format!("the chip has only {pins} pins, from 0"),
            Ok(info) if info.used => format!("it is in use by {:?}", info.consumer),
            _ => cause.to_string(),
        };
        Error::wiring(line, format!("pin {pin} of {label:?}: {why}"))
    }
}

/// An output pin. The kernel gives a pin to one holder alone, so clones share that hold.
#[derive(Clone)]
pub struct Output(Arc<CdevPin>);

impl Output {
    /// One system call, and no allocation.
    pub(super) fn lower(&self) -> Result<(), CdevPinError> {
        Ok(self.0.set_value(0)?)
    }
}

impl AsRawFd for Output {
    fn as_raw_fd(&self) -> RawFd {
        self.0.as_raw_fd()
    }
}

impl ErrorType for Output {
    type Error = CdevPinError;
}

impl OutputPin for Output {
    fn set_low(&mut self) -> Result<(), CdevPinError> {
        self.lower()
    }

    fn set_high(&mut self) -> Result<(), CdevPinError> {
        Ok(self.0.set_value(1)?)
    }
}

/// An input pin whose edges the kernel times, on the monotonic clock.
pub struct Input(gpiocdev::Request);

/// Why an [`Input`] could not be read.
#[derive(Debug)]
pub struct InputError(pub gpiocdev::Error);

impl embedded_hal::digital::Error for InputError {
    fn kind(&self) -> ErrorKind {
        ErrorKind::Other
    }
}

impl ErrorType for Input {
    type Error = InputError;
}

impl InputPin for Input {
    fn is_high(&mut self) -> Result<bool, InputError> {
        Ok(self.0.lone_value().map_err(InputError)? == Value::Active)
    }

    fn is_low(&mut self) -> Result<bool, InputError> {
        Ok(!self.is_high()?)
    }
}

impl EdgePin for Input {
    fn take_edges(&mut self, edges: &mut Vec<Edge>) -> Result<(), InputError> {
        // `Request::read_edge_event` would read a burst and keep only its first edge.
        let mut buffer = self.0.new_edge_event_buffer(128);
        // A pin that chatters faster than this reads must not hold up the loop.
        let enough = edges.len() + EDGES_MAX as usize;
        while !buffer.is_empty()
            || (edges.len() < enough && buffer.has_event().map_err(InputError)?)
        {
            let event = buffer.read_event().map_err(InputError)?;
            let time = Duration::from_nanos(event.timestamp_ns);
            edges.push(Edge { time, rising: event.kind == EdgeKind::Rising });
        }
        Ok(())
    }
}
