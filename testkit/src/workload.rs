//! Seeded data sets in the shapes that applications store. A seed fixes every byte.

use std::collections::HashSet;

use fastrand::Rng;

use crate::text;

/// A field and its value.
pub type Entry = (Vec<u8>, Vec<u8>);

/// The first id of [`Workload::Media`].
pub const FIRST_MEDIA_ID: u64 = 1_155_315;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Workload {
    /// 0, 1, 2, … to `val`.
    Article,
    /// Consecutive ids from 1,155,315 to integers below 10^8.
    Media,
    /// Rising 59-bit ids, `time << 22 | worker << 12`, to integers below 10^6.
    Snowflake,
    /// 32 hex digits to integers below 10^9.
    Digest,
    /// UUIDs to UUIDs.
    Uuid,
    /// Addresses of about 23 bytes to integers below 10^7.
    Email,
    /// 0, 1, 2, … to 12 bytes of text, or for 2% to 200.
    Longtail,
    /// 0, 1, 2, … to 100 to 160 bytes of JSON.
    Documents,
    /// Ids in steps of 1,000 to integers below 10^8.
    Strided,
    /// Ids below 10^9 in random order to integers below 10^8.
    Random,
    /// -1, -2, -3, … to integers of either sign.
    Negative,
    /// 0, 1, 2, … to integers, decimals, words, UUIDs, binary and empty values.
    Mixed,
    /// Fields like `user:4711:cart` to integers below 10^6.
    Composite,
}

impl Workload {
    /// The workloads that have memory and CPU targets.
    pub const TARGETS: [Self; 8] = [
        Self::Article,
        Self::Media,
        Self::Snowflake,
        Self::Digest,
        Self::Uuid,
        Self::Email,
        Self::Longtail,
        Self::Documents,
    ];

    /// Further shapes, which show how the module does on data that it has no targets for.
    pub const OTHERS: [Self; 5] =
        [Self::Strided, Self::Random, Self::Negative, Self::Mixed, Self::Composite];

    pub fn all() -> impl Iterator<Item = Self> {
        Self::TARGETS.into_iter().chain(Self::OTHERS)
    }

    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// The first `count` entries, in the order of insertion. Their fields are distinct.
    pub fn entries(self, count: usize, seed: u64) -> Vec<Entry> {
        self.stream(seed).take(count).collect()
    }

    /// Entries without end.
    pub fn stream(self, seed: u64) -> impl Iterator<Item = Entry> {
        let mut rng = Rng::with_seed(seed);
        let mut clock = 3 << 35;
        let may_repeat = matches!(self, Self::Email | Self::Random);
        let mut seen = HashSet::new();
        (0..)
            .map(move |index| {
                let field = self.field(index, &mut clock, &mut rng);
                (field.into_bytes(), self.value(&mut rng))
            })
            .filter(move |(field, _)| !may_repeat || seen.insert(field.clone()))
    }

    fn field(self, index: u64, clock: &mut u64, rng: &mut Rng) -> String {
        const PARTS: [&str; 4] = ["cart", "last-seen", "plan", "visits"];
        match self {
            Self::Article | Self::Longtail | Self::Documents | Self::Mixed => index.to_string(),
            Self::Media => (FIRST_MEDIA_ID + index).to_string(),
            Self::Snowflake => {
                *clock += rng.u64(1..=1000);
                (*clock << 22 | rng.u64(..1024) << 12).to_string()
            }
            Self::Digest => format!("{:032x}", rng.u128(..)),
            Self::Uuid => text::uuid(rng),
            Self::Email => text::email(rng),
            Self::Strided => (index * 1000).to_string(),
            Self::Random => rng.u32(..1_000_000_000).to_string(),
            Self::Negative => format!("-{}", index + 1),
            Self::Composite => format!("user:{}:{}", index / 4, PARTS[index as usize % 4]),
        }
    }

    /// A value of this workload's kind, such as an update would write.
    pub fn value(self, rng: &mut Rng) -> Vec<u8> {
        let value = match self {
            Self::Article => "val".to_owned(),
            Self::Media | Self::Strided | Self::Random => rng.u32(..100_000_000).to_string(),
            Self::Snowflake | Self::Composite => rng.u32(..1_000_000).to_string(),
            Self::Digest => rng.u32(..1_000_000_000).to_string(),
            Self::Uuid => text::uuid(rng),
            Self::Email => rng.u32(..10_000_000).to_string(),
            Self::Longtail => text::prose(if rng.u8(..100) < 2 { 200 } else { 12 }, rng),
            Self::Documents => text::json(rng.usize(100..=160), rng),
            Self::Negative => rng.i32(-1_000_000..1_000_000).to_string(),
            Self::Mixed => match rng.u8(..6) {
                0 => rng.u32(..).to_string(),
                1 => format!("{:.2}", rng.f64() * 1000.0),
                2 => text::prose(rng.usize(3..30), rng),
                3 => text::uuid(rng),
                4 => return rng.u64(..).to_le_bytes().to_vec(),
                _ => String::new(),
            },
        };
        value.into_bytes()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_are_distinct_and_follow_the_seed() {
        for workload in Workload::all() {
            let entries = workload.entries(5000, 1);
            let fields: HashSet<_> = entries.iter().map(|(field, _)| field).collect();
            assert_eq!(fields.len(), 5000, "{workload:?}");
            assert_eq!(entries, workload.entries(5000, 1), "{workload:?}");
        }
    }

    #[test]
    fn text_has_the_documented_lengths() {
        let entries = |workload: Workload| workload.entries(5000, 2).into_iter();
        let email_bytes: usize = entries(Workload::Email).map(|(field, _)| field.len()).sum();
        assert!((22 * 5000..24 * 5000).contains(&email_bytes), "{email_bytes}");
        assert!(entries(Workload::Documents).all(|(_, value)| (100..=160).contains(&value.len())));
        assert!(entries(Workload::Longtail).all(|(_, value)| [12, 200].contains(&value.len())));
    }
}
