//! Bounds the work that one file can ask for, since a few bytes can unpack to gigabytes.

use std::time::{Duration, Instant};

use lopdf::{DecompressError, Error, Stream};

use super::DAMAGED;
use crate::ingest::document::MIB;

pub(super) const MAX_STREAM: usize = 16 * MIB;
pub(super) const MAX_TIME: Duration = Duration::from_secs(120);
pub(super) const TOO_COMPLEX: &str =
    "it is too large or complex to read; split it or export it as text";

pub(super) struct Budget {
    bytes: usize,
    deadline: Instant,
}

impl Budget {
    pub fn new() -> Self {
        Self {
            bytes: 512 * MIB,
            deadline: Instant::now() + MAX_TIME,
        }
    }

    pub fn spend(&mut self, bytes: usize) {
        self.bytes = self.bytes.saturating_sub(bytes);
    }

    pub fn check(&self) -> Result<(), &'static str> {
        if self.bytes == 0 || Instant::now() > self.deadline {
            return Err(TOO_COMPLEX);
        }
        Ok(())
    }

    pub fn unpack(&mut self, stream: &Stream) -> Result<Vec<u8>, &'static str> {
        self.check()?;
        // Even an empty stream costs something, or forms could call each other for ever.
        self.spend(1024);
        match stream.get_plain_content_with_limit(MAX_STREAM) {
            Ok(data) => {
                self.spend(data.len());
                Ok(data)
            }
            Err(Error::Decompress(DecompressError::MemoryLimitExceeded { .. })) => {
                self.spend(MAX_STREAM);
                Err(TOO_COMPLEX)
            }
            Err(_) => Err(DAMAGED),
        }
    }
}
