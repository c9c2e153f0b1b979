//! Where the bytes of memories that were forgotten on request may still lie.

/// It may name more files than it has to, and is all zeros when nothing is left to erase.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Erasure {
    /// The last commit that forgot on request.
    pub forgot_at: u64,
    /// No version of those memories was written before this commit.
    pub written_from: u64,
    /// Bit N stands for the segments whose number is N modulo 64.
    pub segments: u64,
    /// A bit for each modality that they had a vector in.
    pub modalities: u64,
}

impl Erasure {
    pub fn is_pending(&self) -> bool {
        self.forgot_at > 0
    }

    pub fn segment_bit(number: u32) -> u64 {
        1 << (number % u64::BITS)
    }

    /// Takes in what a later commit forgot.
    pub fn add(&mut self, later: Self) {
        let written_from = if self.is_pending() { self.written_from } else { u64::MAX };
        *self = Self {
            forgot_at: later.forgot_at,
            written_from: written_from.min(later.written_from),
            segments: self.segments | later.segments,
            modalities: self.modalities | later.modalities,
        };
    }

    pub fn concerns_segment(&self, number: u32) -> bool {
        self.segments & Self::segment_bit(number) != 0
    }

    pub fn concerns_modality(&self, modality: usize) -> bool {
        self.modalities >> modality & 1 == 1
    }

    /// Whether a table of a modality that was built at this commit may hold a forgotten memory.
    pub fn concerns_table(&self, modality: usize, built_at: u64) -> bool {
        self.concerns_modality(modality) && (self.written_from..self.forgot_at).contains(&built_at)
    }
}
