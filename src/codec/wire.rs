//! Varints and byte strings in sequence, as headers and blocks store them.

pub fn write_varint(value: impl Into<u64>, out: &mut impl Extend<u8>) {
    let mut value = value.into();
    while value >= 0x80 {
        out.extend([value as u8 | 0x80]);
        value >>= 7;
    }
    out.extend([value as u8]);
}

/// Writes bytes with their length in front.
pub fn write_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    write_varint(bytes.len() as u64, out);
    out.extend_from_slice(bytes);
}

/// The bytes that are not yet read.
pub struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    #[inline]
    pub fn take(&mut self, len: usize) -> Option<&'a [u8]> {
        self.0.split_off(..len)
    }

    pub fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.take(N)?.try_into().ok()
    }

    #[inline]
    pub fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    /// Skips the next byte if it is `byte`.
    #[inline]
    pub fn skip(&mut self, byte: u8) -> bool {
        self.0.first() == Some(&byte) && self.byte().is_some()
    }

    pub fn varint<T: TryFrom<u64>>(&mut self) -> Option<T> {
        let mut value = 0u64;
        for shift in (0..u64::BITS).step_by(7) {
            let byte = self.byte()?;
            value |= u64::from(byte & 0x7F) << shift;
            if byte < 0x80 {
                return value.try_into().ok();
            }
        }
        None
    }

    pub fn bytes(&mut self) -> Option<&'a [u8]> {
        let len = self.varint()?;
        self.take(len)
    }

    /// Reads a count and that many items. Memory grows with the bytes read, not with the count.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let count = self.varint().filter(|count| *count <= self.0.len())?;
        let mut items = (0..count).map(|_| item(self)).collect::<Option<Vec<_>>>()?;
        items.shrink_to_fit();
        Some(items)
    }
}
