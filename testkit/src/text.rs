//! Made-up text for the workloads: addresses, prose, JSON and UUIDs.

use std::sync::LazyLock;

use fastrand::Rng;

type Words = LazyLock<Vec<&'static str>>;

static GIVEN_NAMES: Words = LazyLock::new(|| {
    split(
        "aisha alex amir ana ben carlos chen chloe daniel david divya elena emma erik fatima felix \
         grace hana hugo ivan jack james jin jose julia kenji kim kwame lars laura leo li lucas \
         maria mark mei mia nadia nina noah olga omar paul priya raj rosa sam sara sofia tom wei \
         yuki yusuf zoe",
    )
});

static FAMILY_NAMES: Words = LazyLock::new(|| {
    split(
        "adams ali baker berg brown chavez clark cohen costa davis diaz dubois evans fischer \
         garcia gupta hall hansen ito ivanov jones khan kowalski kumar lee lopez martin meyer \
         miller moore murphy nguyen novak okafor park patel perez quinn rossi sato schmidt silva \
         singh smith tanaka taylor walker wang white wilson wong yilmaz young zhang",
    )
});

static DOMAINS: Words = LazyLock::new(|| {
    split(
        "gmail.com gmail.com gmail.com yahoo.com hotmail.com outlook.com icloud.com proton.me \
         gmx.de web.de orange.fr qq.com mail.ru yahoo.co.jp uol.com.br",
    )
});

static ENDINGS: Words = LazyLock::new(|| split("com com org net io edu de co.uk"));

static WORDS: Words = LazyLock::new(|| {
    split(
        "a about after again and answer at before blue bridge but by city close coffee could day \
         early every family for from garden good great harbour have in is journey just kitchen \
         late letter light market morning music never new night of on open order our over paper \
         people price quick quiet river road school second ship small station story summer table \
         that the the their to today train under very village was water week when window with \
         work year yellow",
    )
});

fn split(words: &'static str) -> Vec<&'static str> {
    words.split(' ').collect()
}

fn pick(words: &Words, rng: &mut Rng) -> &'static str {
    words[rng.usize(..words.len())]
}

/// A random (version 4) UUID in lower case.
pub fn uuid(rng: &mut Rng) -> String {
    let (time, mid, tail) = (rng.u32(..), rng.u16(..), rng.u64(..1 << 48));
    let (version, variant) = (rng.u16(0x4000..0x5000), rng.u16(0x8000..0xc000));
    format!("{time:08x}-{mid:04x}-{version:04x}-{variant:04x}-{tail:012x}")
}

pub fn email(rng: &mut Rng) -> String {
    let (given, family) = (pick(&GIVEN_NAMES, rng), pick(&FAMILY_NAMES, rng));
    let name = match rng.u8(..6) {
        0..=2 => format!("{given}.{family}"),
        3 => format!("{given}_{family}"),
        4 => format!("{given}{family}"),
        _ => format!("{}{family}", &given[..1]),
    };
    let number = match rng.u8(..3) {
        0 => String::new(),
        1 => rng.u32(1..100).to_string(),
        _ => rng.u32(100..10_000).to_string(),
    };
    let domain = match rng.u8(..3) {
        0 => format!("{}{}.{}", pick(&WORDS, rng), pick(&WORDS, rng), pick(&ENDINGS, rng)),
        _ => pick(&DOMAINS, rng).to_owned(),
    };
    format!("{name}{number}@{domain}")
}

/// Exactly `length` bytes of sentences in mixed case.
pub fn prose(length: usize, rng: &mut Rng) -> String {
    let mut text = String::new();
    let mut starts_sentence = true;
    while text.len() < length {
        let start = text.len();
        text += pick(&WORDS, rng);
        if starts_sentence || rng.u8(..8) == 0 {
            text[start..=start].make_ascii_uppercase();
        }
        let gap = match rng.u8(..12) {
            0 => ". ",
            1 => ", ",
            _ => " ",
        };
        starts_sentence = gap == ". ";
        text += gap;
    }
    text.truncate(length);
    text
}

/// A JSON object of exactly `length` bytes, which must be 100 or more.
pub fn json(length: usize, rng: &mut Rng) -> String {
    let (id, author) = (rng.u32(..10_000_000), pick(&FAMILY_NAMES, rng));
    let (time, public) = (rng.u32(1_600_000_000..1_800_000_000), rng.bool());
    let start =
        format!(r#"{{"id":{id},"author":"{author}","createdAt":{time},"public":{public},"text":""#);
    let text = prose(length - start.len() - 2, rng);
    format!(r#"{start}{text}"}}"#)
}
