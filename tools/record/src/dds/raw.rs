//! Readers that hand over a message's bytes, so that live messages are parsed as a bag's are.

use std::convert::Infallible;

use rustdds::RepresentationIdentifier;
use rustdds::no_key::{Decode, DeserializerAdapter, SimpleDataReader};

/// A message in CDR, with the four bytes of header that give its byte order. `None` if it was not
/// wanted.
pub type Payload = Option<Vec<u8>>;

pub type Reader = SimpleDataReader<Payload, Adapter>;

pub struct Adapter;

impl DeserializerAdapter<Payload> for Adapter {
    type Error = Infallible;
    type Decoded = Payload;

    fn supported_encodings() -> &'static [RepresentationIdentifier] {
        &[RepresentationIdentifier::CDR_LE, RepresentationIdentifier::CDR_BE]
    }

    fn transform_decoded(payload: Payload) -> Payload {
        payload
    }
}

/// Copies a message out of the library's cache only if it is wanted, since most frames are not.
#[derive(Clone, Copy)]
pub struct CopyIf(pub bool);

impl Decode<'_, Payload> for CopyIf {
    type Error = Infallible;

    fn decode_bytes(
        self,
        body: &[u8],
        encoding: RepresentationIdentifier,
    ) -> Result<Payload, Infallible> {
        Ok(self.0.then(|| [&encoding.to_bytes(), &[0, 0][..], body].concat()))
    }
}
