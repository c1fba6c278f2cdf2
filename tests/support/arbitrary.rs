//! Arbitrary input that is the same in every run.

use std::cell::RefCell;
use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::TestRunner;
use serde_json::Value;

/// The same cases in every run of a property test.
pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}

/// Runs `test` on each case, and returns the names of the ways in which cases ended, sorted. A test
/// compares them with those it means to reach, so that it cannot pass by refusing everything.
#[track_caller]
pub fn endings<S: Strategy>(
    cases: u32,
    strategy: S,
    test: impl Fn(S::Value) -> &'static str,
) -> Vec<&'static str> {
    let seen = RefCell::new(BTreeSet::new());
    let outcome = TestRunner::new(seeded(cases)).run(&strategy, |case| {
        let ending = test(case);
        seen.borrow_mut().insert(ending);
        Ok(())
    });
    outcome.unwrap_or_else(|error| panic!("{error}"));
    seen.into_inner().into_iter().collect()
}

/// One of the words of `list`.
pub fn word(list: &'static str) -> impl Strategy<Value = &'static str> + Clone {
    select(Vec::from_iter(list.split_whitespace()))
}

/// Up to `most` of `pieces`, joined.
pub fn text_of(pieces: &'static [&'static str], most: usize) -> impl Strategy<Value = String> {
    prop::collection::vec(select(pieces), 0..=most).prop_map(|pieces| pieces.concat())
}

/// Nested objects whose keys are words of `keys`, so that they get past a decoder's first look.
pub fn object(
    keys: &'static str,
    leaf: impl Strategy<Value = Value> + 'static,
) -> impl Strategy<Value = Value> {
    let object = move |value: BoxedStrategy<Value>| {
        prop::collection::vec((word(keys), value), 0..6).prop_map(Value::from_iter)
    };
    let value = leaf.prop_recursive(4, 48, 4, move |inner| {
        let list = prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from);
        prop_oneof![2 => object(inner), 1 => list]
    });
    object(value.boxed())
}

/// `sound` with a few bytes changed, added or taken out.
pub fn damaged(sound: Vec<u8>) -> impl Strategy<Value = Vec<u8>> {
    let bytes = || prop::collection::vec(any::<u8>(), 0..8);
    let edit = prop_oneof![
        4 => any::<u8>().prop_map(|byte| (1, vec![byte])),
        1 => (0..8usize, bytes()),
    ];
    prop::collection::vec((any::<Index>(), edit), 1..3).prop_map(move |edits| {
        let mut bytes = sound.clone();
        for (place, (removed, added)) in edits {
            let start = place.index(bytes.len());
            bytes.splice(start..bytes.len().min(start + removed), added);
        }
        bytes
    })
}
