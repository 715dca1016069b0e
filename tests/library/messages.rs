//! Version 1 of a message's bytes, worked out by hand. Users may have stored such bytes.

use dpeval::solver::{Builder, Message};
use dpeval::{Agent, Method, Step};

use crate::common::*;

type SetUp = for<'a> fn(Builder<'a, Agent<'a>>) -> Builder<'a, Agent<'a>>;

/// What agent 5, with one feature, tells agent 9 in round 1 on an edge of weight ½.
fn stored([method, form]: [u64; 2], numbers: &[u64]) -> Vec<u8> {
    let header = [1 << 16 | method << 8 | form, 1, 5, 9, 0.5f64.to_bits(), numbers.len() as u64];
    let words = header.iter().chain(numbers).flat_map(|word| word.to_le_bytes());
    b"dpeval\0\x01".iter().copied().chain(words).collect()
}

/// Both agents have A = C = 1 and b = 3.
fn assert_sends(set_up: SetUp, kind: [u64; 2], numbers: &[u64]) {
    let stored = stored(kind, numbers);
    let own = scalar(&[3.0], 0.0);
    let agent = |number| set_up(Agent::builder(number, &own)).build().unwrap();
    assert_eq!(agent(5).send(&[(9, 0.5)]).unwrap()[0].to_bytes(), stored);
    let message = Message::from_bytes(&stored).unwrap();
    assert_eq!((message.round(), message.sender(), message.listener()), (1, 5, 9));
    let mut listener = agent(9);
    listener.send(&[(5, 0.5)]).unwrap();
    listener.update(&[message]).unwrap();
}

/// Each number as a vector of one entry, padded to four.
fn vectors(numbers: &[f64]) -> Vec<u64> {
    numbers.iter().flat_map(|number| [number.to_bits(), 0, 0, 0]).collect()
}

fn stepping<'a>(builder: Builder<'a, Agent<'a>>, method: Method) -> Builder<'a, Agent<'a>> {
    builder.method(method).start(&[2.0]).step(Step::Fixed(0.25))
}

#[test]
fn iterates_keep_their_bytes() {
    assert_sends(|b| stepping(b, Method::PrimalDual).sigma(0.5), [0, 0], &vectors(&[2.0, 0.0]));
    assert_sends(|b| stepping(b, Method::Td).sigma(0.5), [4, 0], &vectors(&[2.0]));
    // The field at (2, 0) is y = (0, 1). An agent sends z − y/4, and then y or its share of it.
    let (whole, half) = (vectors(&[2.0, -0.25, 0.0, 1.0]), vectors(&[2.0, -0.25, 0.0, 0.5]));
    assert_sends(|b| stepping(b, Method::Tracking).sigma(0.5), [1, 0], &whole);
    assert_sends(|b| stepping(b, Method::Tracking).push_sum(), [1, 1], &half);
}

#[test]
fn statistics_keep_their_bytes() {
    let (whole, halves) = ([3.0, 1.0, 1.0, 0.0], [1.5, 0.5, 0.5, 0.5]);
    assert_sends(|b| b.method(Method::Statistics).sigma(0.5), [2, 0], &whole.map(f64::to_bits));
    assert_sends(|b| b.method(Method::Statistics).push_sum(), [2, 1], &halves.map(f64::to_bits));
    // A bound of 4 gives the scale 8, and 1 is 2¹⁰². A share of two is (2⁶³ − 1)/2⁶⁴ of the mass.
    let shares = [3u128 << 99, 1 << 99, 1 << 99, 1 << 102].map(|mass| mass / 2 - (mass >> 64));
    let words = shares.map(|share| [share as u64, (share >> 64) as u64]);
    assert_sends(|b| b.method(Method::Statistics).lossy(4.0), [2, 2], words.as_flattened());
}

#[test]
fn b_alone_is_not_taken_for_all_statistics() {
    let (shared, own) = (scalar(&[3.0, 5.0], 0.0).local(0).unwrap(), scalar(&[3.0], 0.0));
    let agent = |number, data| {
        Agent::builder(number, data).method(Method::Statistics).sigma(0.5).build().unwrap()
    };
    let (sent, mut listener) = (agent(5, &shared).send(&[(9, 0.5)]).unwrap(), agent(9, &own));
    assert_eq!(sent[0].to_bytes(), stored([2, 16], &vectors(&[3.0])));
    listener.send(&[(5, 0.5)]).unwrap();
    assert_refused(listener.update(&sent), &["another kind", "sharing of states"]);
}
