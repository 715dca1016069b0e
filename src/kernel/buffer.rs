//! Memory that starts on a cache line.

use std::ops::{Deref, DerefMut};

/// Zeros that start on a cache line, so that no vector straddles two.
#[derive(Debug, Default)]
pub(crate) struct Buffer {
    memory: Vec<f64>,
    start: usize,
}

impl Buffer {
    pub fn zeros(len: usize) -> Self {
        const LINE: usize = 64;
        let mut memory = vec![0.0; len + LINE / 8];
        let start = memory.as_ptr().addr().wrapping_neg() % LINE / 8;
        memory.truncate(start + len);
        Self { memory, start }
    }
}

impl Clone for Buffer {
    fn clone(&self) -> Self {
        let mut copy = Self::zeros(self.len());
        copy.copy_from_slice(self);
        copy
    }
}

impl Deref for Buffer {
    type Target = [f64];

    #[inline]
    fn deref(&self) -> &[f64] {
        &self.memory[self.start..]
    }
}

impl DerefMut for Buffer {
    #[inline]
    fn deref_mut(&mut self) -> &mut [f64] {
        &mut self.memory[self.start..]
    }
}
