//! A bumper or a button, wired between a pulled-up pin and ground.

use super::{Edge, EdgePin, Fault};

/// What a switch did since it was last read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Press {
    /// It is closed, or was tapped in between.
    pub down: bool,
    /// It was open at the last reading. Bouncing and holding make one fresh press.
    pub fresh: bool,
}

/// A switch that misses no tap, however short.
pub struct Switch<Pin> {
    pin: Pin,
    edges: Vec<Edge>,
    was_closed: bool,
}

impl<Pin: EdgePin> Switch<Pin> {
    /// Takes the pin. A switch that is closed already has not been pressed.
    ///
    /// # Errors
    /// The pin's.
    pub fn new(mut pin: Pin) -> Result<Self, Fault> {
        Ok(Self { was_closed: pin.is_low().map_err(Fault::io)?, pin, edges: Vec::new() })
    }

    /// What it did since the last call.
    ///
    /// # Errors
    /// The pin's.
    pub fn read(&mut self) -> Result<Press, Fault> {
        self.pin.take_edges(&mut self.edges).map_err(Fault::io)?;
        let tapped = self.edges.drain(..).any(|edge| !edge.rising);
        let closed = self.pin.is_low().map_err(Fault::io)?;
        let fresh = !std::mem::replace(&mut self.was_closed, closed) && (closed || tapped);
        Ok(Press { down: closed || fresh, fresh })
    }
}
