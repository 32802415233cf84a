//! Hadoop's TFile, as far as aggregated logs need it: unsorted, uncompressed, one block of records.
//!
//! ```text
//! MAGIC  records  meta blocks…  table of meta blocks  u64 offset of the table  VERSION  MAGIC
//! ```
//!
//! The last meta block is Creel's own, and ends with its own offset.

use bytes::{BufMut, Bytes};

const MAGIC: u128 = 0xd111_d368_91b5_d7b6_39df_4140_92ba_e150;
const VERSION: u32 = 0x0001_0000;
const UNCOMPRESSED: &[u8] = b"none";
pub(crate) const FOOTER_BYTES: u64 = 8 + 4 + 16;

/// A part of the file. `T` stands for bytes that are fetched when their turn comes.
pub(crate) enum Piece<T> {
    Ready(Bytes),
    Later(T, u64),
}

impl<T> Piece<T> {
    fn len(&self) -> u64 {
        match self {
            Self::Ready(bytes) => bytes.len() as u64,
            Self::Later(_, length) => *length,
        }
    }
}

/// Lays a file out from lengths alone, so that it can be written in one pass.
pub(crate) struct Layout<T> {
    pieces: Vec<Piece<T>>,
    length: u64,
    keys: Vec<Vec<u8>>,
}

impl<T> Layout<T> {
    pub fn new() -> Self {
        let mut layout = Self { pieces: Vec::new(), length: 0, keys: Vec::new() };
        layout.put(MAGIC.to_be_bytes().into());
        layout
    }

    /// Adds a record, and gives the offset of each piece of its value.
    pub fn record(&mut self, key: &str, value: Vec<Piece<T>>) -> Vec<u64> {
        let key = sized(&java_utf(key));
        self.put([key.clone(), varint(value.iter().map(Piece::len).sum())].concat());
        self.keys.push(key);
        value.into_iter().map(|piece| self.push(piece)).collect()
    }

    pub fn finish(mut self, own_block: &[u8]) -> Vec<Piece<T>> {
        let start = size_of_val(&MAGIC) as u64;
        let (count, records) = (varint(self.keys.len() as u64), region(start, self.length - start));
        let [first, last] = [self.keys.first(), self.keys.last()].map(|key| key.cloned());
        let (first, last) = (first.unwrap_or_default(), last.unwrap_or_default());
        let table = [
            varint(4),
            self.block("TFile.meta", [&VERSION.to_be_bytes(), &count[..], &[0]].concat()),
            self.block("TFile.index", [sized(&first), sized(&[last, count].concat())].concat()),
            self.block("BCFile.index", [sized(UNCOMPRESSED), varint(1), records].concat()),
            self.block("creel.index", [own_block, &self.length.to_be_bytes()].concat()),
        ];
        let mut end = table.concat();
        end.put_u64(self.length);
        end.put_u32(VERSION);
        end.put_u128(MAGIC);
        self.put(end);
        self.pieces
    }

    /// Adds a meta block, and gives its line in the table.
    fn block(&mut self, name: &str, content: Vec<u8>) -> Vec<u8> {
        let place = region(self.length, content.len() as u64);
        self.put(content);
        [sized(format!("data:{name}").as_bytes()), sized(UNCOMPRESSED), place].concat()
    }

    fn put(&mut self, bytes: Vec<u8>) {
        self.push(Piece::Ready(bytes.into()));
    }

    fn push(&mut self, piece: Piece<T>) -> u64 {
        let offset = self.length;
        self.length += piece.len();
        self.pieces.push(piece);
        offset
    }
}

/// Its stored size and its plain size are the same.
fn region(offset: u64, length: u64) -> Vec<u8> {
    [offset, length, length].map(varint).concat()
}

fn sized(bytes: &[u8]) -> Vec<u8> {
    [&varint(bytes.len() as u64), bytes].concat()
}

/// TFile's own kind. The first byte says how many follow, and may hold the top bits.
fn varint(number: u64) -> Vec<u8> {
    let (first, following) = match number {
        ..0x80 => (number as i64, 0),
        0x80..0x1400 => ((number >> 8) as i64 - 52, 1),
        0x1400..0x10_0000 => ((number >> 16) as i64 - 88, 2),
        0x10_0000..0x800_0000 => ((number >> 24) as i64 - 112, 3),
        _ => {
            let following = (number.ilog2() as usize + 1) / 8 + 1;
            (following as i64 - 129, following)
        }
    };
    [&[first as u8], &number.to_be_bytes()[8 - following..]].concat()
}

/// As Java's `writeUTF`: a length, and then each UTF-16 unit encoded by itself.
pub(crate) fn java_utf(text: &str) -> Vec<u8> {
    const MOST_UNITS: usize = u16::MAX as usize / 3;
    let mut bytes = Vec::new();
    for unit in text.encode_utf16().take(MOST_UNITS) {
        let six_bits = |shift: u16| 0x80 | (unit >> shift) as u8 & 0x3f;
        match unit {
            1..0x80 => bytes.push(unit as u8),
            ..0x800 => bytes.extend([0xc0 | (unit >> 6) as u8, six_bits(0)]),
            _ => bytes.extend([0xe0 | (unit >> 12) as u8, six_bits(6), six_bits(0)]),
        }
    }
    [&(bytes.len() as u16).to_be_bytes(), &bytes[..]].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_take_the_shortest_form_at_each_boundary() {
        for (number, bytes) in [
            (127, &[0x7f][..]),
            (128, &[0xcc, 0x80]),
            (0x13ff, &[0xdf, 0xff]),
            (0x1400, &[0xa8, 0x14, 0]),
            (0xf_ffff, &[0xb7, 0xff, 0xff]),
            (0x10_0000, &[0x90, 0x10, 0, 0]),
            (0x7ff_ffff, &[0x97, 0xff, 0xff, 0xff]),
            (0x800_0000, &[0x83, 8, 0, 0, 0]),
            (0x8000_0000, &[0x84, 0, 0x80, 0, 0, 0]),
        ] {
            assert_eq!(varint(number), bytes, "{number:#x}");
        }
    }

    #[test]
    fn text_is_encoded_as_java_reads_it() {
        assert_eq!(java_utf("aé"), b"\0\x03a\xc3\xa9");
        assert_eq!(java_utf("\0😀"), b"\0\x08\xc0\x80\xed\xa0\xbd\xed\xb8\x80");
    }
}
