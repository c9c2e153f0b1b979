//! A wheel's quadrature encoder.

use std::time::Duration;

use super::{Edge, EdgePin, Fault};

/// Counts every edge of both channels: upwards when A leads B.
pub struct Encoder<Pin> {
    pins: [Pin; 2],
    levels: [bool; 2],
    edges: [Vec<Edge>; 2],
}

impl<Pin: EdgePin> Encoder<Pin> {
    /// Takes the pins of channels A and B.
    ///
    /// # Errors
    /// A pin's.
    pub fn new(mut a: Pin, mut b: Pin) -> Result<Self, Fault> {
        let levels = [a.is_high().map_err(Fault::io)?, b.is_high().map_err(Fault::io)?];
        Ok(Self { pins: [a, b], levels, edges: Default::default() })
    }

    /// The counts since the last call, up to `now`. Later edges wait for the next call: the queues
    /// are emptied one after the other, so the first may lack edges that belong among them.
    ///
    /// # Errors
    /// A pin's.
    pub fn read(&mut self, now: Duration) -> Result<i32, Fault> {
        for (pin, edges) in self.pins.iter_mut().zip(&mut self.edges) {
            pin.take_edges(edges).map_err(Fault::io)?;
        }
        let (mut taken, mut counts) = ([0; 2], 0);
        loop {
            let next = |channel: usize| Some((channel, *self.edges[channel].get(taken[channel])?));
            let due = (0..2).filter_map(next).filter(|(_, edge)| edge.time <= now);
            let Some((channel, edge)) = due.min_by_key(|(_, edge)| edge.time) else { break };
            taken[channel] += 1;
            // If the level does not change, the edge before this one was lost, and the two cancel
            // out.
            if std::mem::replace(&mut self.levels[channel], edge.rising) != edge.rising {
                let apart = self.levels[0] != self.levels[1];
                counts += if apart == (channel == 0) { 1 } else { -1 };
            }
        }
        for (edges, taken) in self.edges.iter_mut().zip(taken) {
            edges.drain(..taken);
        }
        Ok(counts)
    }
}
