//! Bounds the work that one file can ask for, since a few bytes can unpack to gigabytes.

use std::io::Read;

use flate2::read::ZlibDecoder;
use lopdf::{DecompressError, Dictionary, Document, Error, Stream};

use super::{DAMAGED, entry};
use crate::{MIB, TOO_COMPLEX};

pub(super) const MAX_STREAM: usize = 16 * MIB;

pub(super) struct Budget {
    bytes: usize,
    /// A stream was unpacked only as far as some damage in it.
    pub met_damage: bool,
}

impl Budget {
    pub fn new() -> Self {
        Self {
            bytes: 512 * MIB,
            met_damage: false,
        }
    }

    pub fn spend(&mut self, bytes: usize) {
        self.bytes = self.bytes.saturating_sub(bytes);
    }

    pub fn check(&self) -> Result<(), &'static str> {
        if self.bytes == 0 {
            return Err(TOO_COMPLEX);
        }
        Ok(())
    }

    /// The stream under a key, if it is there and can be unpacked.
    pub fn unpack_entry(
        &mut self,
        document: &Document,
        owner: &Dictionary,
        key: &[u8],
    ) -> Option<Vec<u8>> {
        self.unpack(entry(document, owner, key)?.as_stream().ok()?)
            .ok()
    }

    pub fn unpack(&mut self, stream: &Stream) -> Result<Vec<u8>, &'static str> {
        self.check()?;
        // Even an empty stream costs something, or forms could call each other for ever.
        self.spend(1024);
        // `lopdf` gives what it could inflate of a damaged stream, as if that were all.
        let is_deflated = stream.filters().is_ok_and(|all| all == [b"FlateDecode"]);
        if is_deflated && !stream.content.is_empty() && !stream.dict.has(b"DecodeParms") {
            let mut data = Vec::new();
            let mut inflated = ZlibDecoder::new(&stream.content[..]).take(MAX_STREAM as u64 + 1);
            let outcome = inflated.read_to_end(&mut data);
            self.spend(data.len());
            match outcome {
                Ok(..=MAX_STREAM) => return Ok(data),
                Ok(_) => return Err(TOO_COMPLEX),
                Err(_) => self.met_damage = true,
            }
        }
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
