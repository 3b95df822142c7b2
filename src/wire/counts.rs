//! Decodes a broker's reply without trusting its counts.
//!
//! `kafka-protocol` reserves room for a list from its count alone, and a reservation that fails aborts the process. So
//! it reads through a buffer that hides each number which cannot be a true count. If none of the hidden ones turns out
//! to be a count, the reply is decoded again as it is. Few replies have such a number, so most take one pass.
//!
//! - A flexible version (KIP-482) has its counts as varints. Of its varints only the tag of a field can be that large.
//! - An older version has them as 32-bit numbers, like broker ids and epochs, which can be that large too.

use super::api::Request;
use bytes::{Buf, Bytes, TryGetError};
use kafka_protocol::protocol::Decodable;
use kafka_protocol::protocol::buf::ByteBuf;
use std::ops::Range;

/// A count up to this reserves a few megabytes at most. It covers ports, so that they cost no second pass.
const HARMLESS_COUNT: usize = u16::MAX as usize;
/// More than a decoded item takes, together with one item of each list that is nested in it.
const ITEM_BYTES: usize = 512;
/// Stands in for a 32-bit number. The library refuses it as a count, and takes it as anything else.
const NO_COUNT: i32 = i32::MIN;
/// Stands in for a varint. No reply has a field with this tag.
const UNKNOWN_TAG: u8 = 0x7f;
/// The version of the request header that goes with every flexible version.
const FLEXIBLE_HEADER: i16 = 2;
const LONGEST_VARINT: usize = 5;
const IMPOSSIBLE_VARINT: TryGetError = TryGetError { requested: usize::MAX, available: 0 };

/// `None` if the reply is damaged.
pub fn decode<R: Request>(body: Bytes, version: i16) -> Option<R::Response> {
    let counts = if R::header_version(version) >= FLEXIBLE_HEADER { Counts::Varints } else { Counts::Fixed };
    decode_guarded(body, version, counts)
}

/// For a message that a client has written, and that a reply carries as bytes. None of those has a flexible version.
pub fn decode_embedded<M: Decodable>(bytes: Bytes, version: i16) -> Option<M> {
    decode_guarded(bytes, version, Counts::Fixed)
}

fn decode_guarded<M: Decodable>(body: Bytes, version: i16, counts: Counts) -> Option<M> {
    let mut guarded = GuardedReply::new(body.clone(), counts);
    let reply = M::decode(&mut guarded, version).ok()?;
    if guarded.awaited_field.is_some() {
        return None;
    }
    if !guarded.has_hidden_numbers {
        return Some(reply);
    }
    drop(reply);
    M::decode(&mut GuardedReply::new(body, Counts::Proven), version).ok()
}

/// The numbers that have to be checked.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Counts {
    Varints,
    Fixed,
    /// None, after a first pass.
    Proven,
}

struct GuardedReply {
    bytes: Bytes,
    counts: Counts,
    room: Room,
    has_hidden_numbers: bool,
    /// What the library has to skip next, if the varint that was hidden last is a tag.
    awaited_field: Option<TaggedField>,
}

#[derive(PartialEq, Eq)]
struct TaggedField {
    size: usize,
    /// From its start to the end of the reply.
    bytes_left: usize,
}

impl GuardedReply {
    fn new(bytes: Bytes, counts: Counts) -> Self {
        Self { bytes, counts, room: Room::new(), has_hidden_numbers: false, awaited_field: None }
    }

    /// Each item takes a byte at least. In a long reply that still allows gigabytes, so the room has to be there too.
    fn could_be_count(&mut self, number: usize) -> bool {
        number <= HARMLESS_COUNT || (number <= self.bytes.len() && self.room.holds(number))
    }

    /// A tag is followed by its field's size and then that many bytes. No item of a list is read like that.
    fn hide_as_tag(&mut self, tag: Varint) -> Option<u8> {
        if self.awaited_field.is_some() {
            return None;
        }
        self.bytes.advance(tag.width);
        let size = Varint::at_start_of(&self.bytes)?;
        self.awaited_field = Some(TaggedField { size: size.number, bytes_left: self.bytes.len() - size.width });
        self.has_hidden_numbers = true;
        Some(UNKNOWN_TAG)
    }
}

impl Buf for GuardedReply {
    fn remaining(&self) -> usize {
        self.bytes.len()
    }

    fn chunk(&self) -> &[u8] {
        &self.bytes
    }

    fn advance(&mut self, count: usize) {
        self.bytes.advance(count);
    }

    /// The library reads varints with this, and booleans, which pass as the varints 0 and 1. So does the rest of a
    /// varint that has passed, as a smaller one.
    fn try_get_u8(&mut self) -> Result<u8, TryGetError> {
        if self.counts == Counts::Varints {
            let varint = Varint::at_start_of(&self.bytes).ok_or(IMPOSSIBLE_VARINT)?;
            if !self.could_be_count(varint.number) {
                return self.hide_as_tag(varint).ok_or(IMPOSSIBLE_VARINT);
            }
        }
        self.bytes.try_get_u8()
    }

    fn try_get_i32(&mut self) -> Result<i32, TryGetError> {
        let number = self.bytes.try_get_i32()?;
        if self.counts == Counts::Fixed && number > 0 && !self.could_be_count(number as usize) {
            self.has_hidden_numbers = true;
            return Ok(NO_COUNT);
        }
        Ok(number)
    }
}

impl ByteBuf for GuardedReply {
    fn peek_bytes(&mut self, range: Range<usize>) -> Bytes {
        self.bytes.peek_bytes(range)
    }

    fn get_bytes(&mut self, size: usize) -> Bytes {
        if self.awaited_field == Some(TaggedField { size, bytes_left: self.bytes.len() }) {
            self.awaited_field = None;
        }
        self.bytes.get_bytes(size)
    }
}

/// Seven bits to a byte, lowest first. The top bit says that another byte follows.
struct Varint {
    number: usize,
    width: usize,
}

impl Varint {
    /// `None` if it is cut short, or has more than 32 bits.
    fn at_start_of(bytes: &[u8]) -> Option<Self> {
        let mut number = 0;
        for (index, byte) in bytes.iter().take(LONGEST_VARINT).enumerate() {
            number |= u64::from(byte & 0x7f) << (7 * index);
            if byte & 0x80 == 0 {
                return Some(Self { number: u32::try_from(number).ok()? as usize, width: index + 1 });
            }
        }
        None
    }
}

/// For how many items the process can reserve memory. It keeps the answers, since a large broker id comes up often.
struct Room {
    most_granted: usize,
    least_denied: usize,
}

impl Room {
    fn new() -> Self {
        Self { most_granted: 0, least_denied: usize::MAX }
    }

    fn holds(&mut self, items: usize) -> bool {
        if self.most_granted < items && items < self.least_denied {
            if can_reserve(items.saturating_mul(ITEM_BYTES)) {
                self.most_granted = items;
            } else {
                self.least_denied = items;
            }
        }
        items <= self.most_granted
    }
}

fn can_reserve(bytes: usize) -> bool {
    let mut trial = Vec::<u8>::new();
    let is_granted = trial.try_reserve_exact(bytes).is_ok();
    // The compiler may otherwise drop an unused reservation, and assume that it was granted.
    std::hint::black_box(&mut trial);
    is_granted
}

#[cfg(test)]
mod tests {
    use super::*;
    use bytes::BufMut;
    use kafka_protocol::messages::*;
    use proptest::prelude::*;
    use rand::rngs::StdRng;
    use rand::seq::IndexedRandom;
    use rand::{Rng, SeedableRng};
    use std::fmt::Debug;

    /// Ports, large broker ids and epochs, and Kafka's values for "none".
    const FIELD_VALUES: [i32; 9] = [0, 1, -1, 9092, 65_535, 65_536, 171_000_001, i32::MAX, i32::MIN];
    /// 2^31-1.
    const HUGE_VARINT: [u8; 5] = [0xff, 0xff, 0xff, 0xff, 0x07];

    /// Makes up a well-formed reply as the library reads it, since the library's encoders of replies are not compiled.
    struct Inventor {
        random: StdRng,
        is_flexible: bool,
        written: Vec<u8>,
        /// Where its 32-bit numbers are.
        number_places: Vec<usize>,
    }

    impl Buf for Inventor {
        fn remaining(&self) -> usize {
            usize::MAX
        }

        /// For the fields that are never a count: 8 and 64 bits, and ids.
        fn chunk(&self) -> &[u8] {
            &[1; 16]
        }

        fn advance(&mut self, count: usize) {
            self.written.put_bytes(1, count);
        }

        fn try_get_u8(&mut self) -> Result<u8, TryGetError> {
            // Not 0, which is a null where most fields allow none.
            let number = self.random.random_range(1..=3);
            self.written.put_u8(number);
            Ok(number)
        }

        fn try_get_i16(&mut self) -> Result<i16, TryGetError> {
            let number = self.random.random_range(0..20);
            self.written.put_i16(number);
            Ok(number)
        }

        fn try_get_i32(&mut self) -> Result<i32, TryGetError> {
            let small = self.random.random_range(0..3);
            let number = if self.is_flexible { *FIELD_VALUES.choose(&mut self.random).unwrap() } else { small };
            self.number_places.push(self.written.len());
            self.written.put_i32(number);
            Ok(number)
        }
    }

    impl ByteBuf for Inventor {
        fn peek_bytes(&mut self, _: Range<usize>) -> Bytes {
            unreachable!("no reply is read ahead")
        }

        fn get_bytes(&mut self, size: usize) -> Bytes {
            self.written.put_bytes(b'a', size);
            vec![b'a'; size].into()
        }
    }

    /// A reply of each version, as it is and with a large number at a random place: in a field, or in a count.
    fn decodes_as_the_library_does<R: Request<Response: PartialEq + Debug>>(seed: u64) {
        for version in R::VERSIONS.min..=R::VERSIONS.max {
            let is_flexible = R::header_version(version) >= FLEXIBLE_HEADER;
            let mut inventor = Inventor {
                random: StdRng::seed_from_u64(seed),
                is_flexible,
                written: Vec::new(),
                number_places: Vec::new(),
            };
            let reply = R::Response::decode(&mut inventor, version).unwrap();
            let Inventor { mut random, written: mut body, number_places, .. } = inventor;
            assert_eq!(decode::<R>(body.clone().into(), version), Some(reply), "{:?} {version}", R::KEY);

            // The flexible replies have their large numbers already.
            if let Some(&place) = number_places.choose(&mut random).filter(|_| !is_flexible) {
                // Small enough for the library alone to reserve on any machine.
                body[place..place + 4].copy_from_slice(&100_000i32.to_be_bytes());
                let expected = R::Response::decode(&mut &body[..], version).ok();
                assert_eq!(decode::<R>(body.into(), version), expected, "{:?} {version}", R::KEY);
            }
        }
    }

    /// Metadata version 0, with these ids and ports of brokers and no topics.
    fn metadata_of(brokers: &[(i32, i32)]) -> Bytes {
        let mut body = Vec::new();
        body.put_i32(brokers.len() as i32);
        for &(id, port) in brokers {
            body.put_i32(id);
            body.put_i16(0); // an empty host
            body.put_i32(port);
        }
        body.put_i32(0);
        body.into()
    }

    fn takes_one_pass(body: Bytes) -> bool {
        let mut guarded = GuardedReply::new(body, Counts::Fixed);
        MetadataResponse::decode(&mut guarded, 0).unwrap();
        !guarded.has_hidden_numbers
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn every_version_of_every_reply_decodes_as_it_does_unguarded(seed: u64) {
            decodes_as_the_library_does::<AlterPartitionReassignmentsRequest>(seed);
            decodes_as_the_library_does::<ApiVersionsRequest>(seed);
            decodes_as_the_library_does::<ConsumerGroupDescribeRequest>(seed);
            decodes_as_the_library_does::<CreatePartitionsRequest>(seed);
            decodes_as_the_library_does::<CreateTopicsRequest>(seed);
            decodes_as_the_library_does::<DeleteRecordsRequest>(seed);
            decodes_as_the_library_does::<DeleteTopicsRequest>(seed);
            decodes_as_the_library_does::<DescribeClusterRequest>(seed);
            decodes_as_the_library_does::<DescribeConfigsRequest>(seed);
            decodes_as_the_library_does::<DescribeGroupsRequest>(seed);
            decodes_as_the_library_does::<DescribeLogDirsRequest>(seed);
            decodes_as_the_library_does::<DescribeShareGroupOffsetsRequest>(seed);
            decodes_as_the_library_does::<DescribeTopicPartitionsRequest>(seed);
            decodes_as_the_library_does::<ElectLeadersRequest>(seed);
            decodes_as_the_library_does::<IncrementalAlterConfigsRequest>(seed);
            decodes_as_the_library_does::<ListGroupsRequest>(seed);
            decodes_as_the_library_does::<ListOffsetsRequest>(seed);
            decodes_as_the_library_does::<ListPartitionReassignmentsRequest>(seed);
            decodes_as_the_library_does::<MetadataRequest>(seed);
            decodes_as_the_library_does::<OffsetFetchRequest>(seed);
            decodes_as_the_library_does::<SaslAuthenticateRequest>(seed);
            decodes_as_the_library_does::<SaslHandshakeRequest>(seed);
            decodes_as_the_library_does::<ShareGroupDescribeRequest>(seed);
        }

        #[test]
        fn fields_of_an_old_version_keep_any_value(brokers: Vec<(i32, i32)>) {
            let reply = decode::<MetadataRequest>(metadata_of(&brokers), 0).unwrap();
            let decoded: Vec<_> = reply.brokers.iter().map(|broker| (broker.node_id.0, broker.port)).collect();
            prop_assert_eq!(decoded, brokers);
        }
    }

    #[test]
    fn only_a_number_past_any_port_costs_a_second_pass() {
        assert!(takes_one_pass(metadata_of(&[(1001, 65_535), (i32::MIN, -1)])));
        assert!(!takes_one_pass(metadata_of(&[(171_000_001, 9092)])));
    }

    #[test]
    fn a_long_list_is_decoded_whole() {
        const BROKERS: usize = 70_000;
        let fixed = metadata_of(&vec![(1, 9092); BROKERS]);
        assert!(takes_one_pass(fixed.clone()));
        assert_eq!(decode::<MetadataRequest>(fixed, 0).unwrap().brokers.len(), BROKERS);

        // No error, 70,000 + 1 as a varint, seven bytes for each key, no throttle and no tagged fields.
        let compact = [&[0, 0, 0xf1, 0xa2, 0x04][..], &vec![0; 7 * BROKERS + 5]].concat();
        assert_eq!(decode::<ApiVersionsRequest>(compact.into(), 3).unwrap().api_keys.len(), BROKERS);
    }

    #[test]
    fn the_library_never_sees_a_count_past_the_bytes_left() {
        let mut fixed = GuardedReply::new(Bytes::from_static(&[0x7f, 0xff, 0xff, 0xff]), Counts::Fixed);
        assert_eq!(fixed.try_get_i32(), Ok(NO_COUNT));
        let mut compact = GuardedReply::new([&HUGE_VARINT[..], &[0]].concat().into(), Counts::Varints);
        assert_eq!(compact.try_get_u8(), Ok(UNKNOWN_TAG));
    }

    #[test]
    fn an_unknown_field_may_have_any_tag() {
        // No error, keys or throttle, and then a tagged field of two bytes.
        let body = [&[0, 0, 1, 0, 0, 0, 0, 1][..], &HUGE_VARINT, &[2, 7, 7]].concat();
        let reply = decode::<ApiVersionsRequest>(body.into(), 3).unwrap();
        assert_eq!(reply.unknown_tagged_fields[&i32::MAX], [7, 7][..]);
    }

    #[test]
    fn a_hidden_count_is_refused_even_if_the_items_of_its_stand_in_follow() {
        let body = [&[0, 0][..], &HUGE_VARINT, &[0; 2000]].concat();
        assert_eq!(decode::<ApiVersionsRequest>(body.into(), 3), None);
    }
}
