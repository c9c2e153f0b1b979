//! Undoing one flipped bit in bytes that all else depends on.
//!
//! A checksum shows that something is wrong, but not where. There are two ways to find the bit.
//!
//! - A **locator** is the XOR of the positions of all set bits, as in a Hamming code. Bits 3 and 5
//!   give 3 ^ 5 = 6. If bit 9 then flips, the bytes give 6 ^ 9 = 15, and 15 ^ 6 is 9 again.
//! - A **search** flips each bit in turn. It needs nothing stored, but its cost grows with the
//!   square of the length.
//!
//! Either way, a flip is kept only if the 64-bit checksum then passes, so worse damage is never
//! "corrected".

use std::hash::Hasher as _;

use super::{Hasher, checksum};

/// A search through this many bytes hashes up to 275 GB, which is the most that is worth waiting
/// for.
const SEARCH_BYTES_MAX: usize = 256 << 10;

pub(crate) fn locator(bytes: &[u8]) -> u64 {
    let (words, rest) = bytes.as_chunks();
    let mut last = [0; 8];
    last[..rest.len()].copy_from_slice(rest);
    // A position is 64 × the word's number + the bit's, and each half is summed on its own.
    let (mut word_numbers, mut columns) = (0, 0);
    for (number, word) in (0..).zip(words.iter().chain([&last])) {
        let word = u64::from_le_bytes(*word);
        word_numbers ^= number * u64::from(word.count_ones() % 2);
        columns ^= word;
    }
    let bit_numbers = (0..64).filter(|bit| columns >> bit & 1 == 1).fold(0, |sum, bit| sum ^ bit);
    word_numbers << 6 | bit_numbers
}

/// Makes `bytes` match `sum` if the locator that was stored with them shows how.
pub(crate) fn by_locator(bytes: &mut [u8], sum: u64, stored: u64) -> bool {
    let bit = (locator(bytes) ^ stored) as usize;
    bit / 8 < bytes.len() && try_flip(bytes, bit, |bytes| checksum(bytes, 0) == sum)
}

/// Makes `bytes` match `sum` if one flip does that, unless they are too many to search.
pub(crate) fn by_search(bytes: &mut [u8], sum: u64) -> bool {
    const PIECE_BYTES: usize = 1024;
    if bytes.len() > SEARCH_BYTES_MAX {
        return false;
    }
    // What lies before the piece in hand is hashed only once, which halves the work.
    let mut before = Hasher::new();
    for start in (0..bytes.len()).step_by(PIECE_BYTES) {
        let rest = &mut bytes[start..];
        let piece_bytes = rest.len().min(PIECE_BYTES);
        let is_sound = |rest: &[u8]| {
            let mut hasher = before.clone();
            hasher.write(rest);
            hasher.finish() == sum
        };
        if (0..8 * piece_bytes).any(|bit| try_flip(rest, bit, is_sound)) {
            return true;
        }
        before.write(&rest[..piece_bytes]);
    }
    false
}

/// Corrects a few bytes that hold their own checksum, if one flip does that. Returns whether they
/// are sound now.
pub(crate) fn of_short_part(part: &mut [u8], is_sound: impl Fn(&[u8]) -> bool) -> bool {
    is_sound(part) || (0..8 * part.len()).any(|bit| try_flip(part, bit, &is_sound))
}

/// Keeps the flip only if it makes the bytes sound.
fn try_flip(bytes: &mut [u8], bit: usize, is_sound: impl Fn(&[u8]) -> bool) -> bool {
    bytes[bit / 8] ^= 1 << (bit % 8);
    let helped = is_sound(bytes);
    if !helped {
        bytes[bit / 8] ^= 1 << (bit % 8);
    }
    helped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_flip_is_undone_and_two_are_left_alone() {
        let mut rng = fastrand::Rng::with_seed(1);
        for length in [1, 7, 8, 61, 300, 1100] {
            let mut sound = vec![0; length];
            rng.fill(&mut sound);
            let (sum, stored) = (checksum(&sound, 0), locator(&sound));
            let correct = |bytes: &mut [u8], searches: bool| {
                if searches { by_search(bytes, sum) } else { by_locator(bytes, sum, stored) }
            };
            for bit in (0..8 * length).step_by(1 + length / 4).chain([8 * length - 1]) {
                for searches in [false, true] {
                    let mut bytes = sound.clone();
                    bytes[bit / 8] ^= 1 << (bit % 8);
                    let mut worse = bytes.clone();
                    assert!(
                        correct(&mut bytes, searches) && bytes == sound,
                        "bit {bit} of {length} bytes"
                    );

                    worse[0] ^= 1 << ((bit + 1) % 8);
                    let before = worse.clone();
                    assert!(!correct(&mut worse, searches) && worse == before);
                }
            }
        }
    }
}
