//! The fixed strings that finders start from, all found in one pass.

use wide::u8x16;

pub const PEM_BEGIN: &str = "-----BEGIN ";
/// A JSON object's `{"` and first letter, in base64.
pub const JWT_START: &str = "eyJ";
pub const SCHEME_END: &str = "://";
/// These stand between a name and its value, as `=` does.
pub const VERBS: [&str; 4] = [" is ", "：", "是", "为"];
/// Names that need nothing between them and their value.
pub const BARE_NAMES: [&str; 6] =
    ["Bearer", "--password", "--token", "--api-key", "secret_access_key", "密码"];

const BLOCK: usize = 16;

/// The places of a text where a landmark may start.
pub struct Prefilter<'a> {
    pub text: &'a str,
    /// For each block that has any: where it starts, and a bit for each of its bytes.
    blocks: Vec<(usize, u32)>,
}

impl<'a> Prefilter<'a> {
    pub fn new(text: &'a str) -> Self {
        let (bytes, mut blocks) = (text.as_bytes(), Vec::new());
        for start in (0..bytes.len()).step_by(BLOCK) {
            let hits = bytes[start..].first_chunk().map_or(u16::MAX.into(), hits);
            if hits != 0 {
                blocks.push((start, hits));
            }
        }
        Self { text, blocks }
    }

    /// Where `landmark` starts. It must be one of this module's.
    pub fn find(&self, landmark: &str) -> impl Iterator<Item = usize> {
        let places = self.blocks.iter().flat_map(|&(start, hits)| {
            std::iter::successors(Some(hits), |hits| Some(hits & (hits - 1)).filter(|&h| h != 0))
                .map(move |hits| start + hits.trailing_zeros() as usize)
        });
        let (bytes, landmark) = (self.text.as_bytes(), landmark.as_bytes());
        places.filter(move |&at| {
            bytes.get(at) == landmark.first() && bytes[at..].starts_with(landmark)
        })
    }
}

/// Compares the first and the third byte of each landmark.
fn hits(window: &[u8; BLOCK + 2]) -> u32 {
    let [firsts, thirds] = [window.first_chunk(), window.last_chunk()]
        .map(|block| u8x16::from_array(*block.expect("the window is longer")));
    let hit = |landmark: &str| {
        let [first, third] = [0, 2].map(|at| u8x16::splat(landmark.as_bytes()[at]));
        firsts.simd_eq(first) & thirds.simd_eq(third)
    };
    let any = |prefilter: &[&str]| prefilter.iter().fold(u8x16::ZERO, |any, next| any | hit(next));
    (any(&[PEM_BEGIN, JWT_START, SCHEME_END]) | any(&VERBS) | any(&BARE_NAMES)).to_bitmask()
}
