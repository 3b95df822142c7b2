//! The partition that Java's producer picks for a key.

/// Kafka masks the sign bit; it does not take the absolute value.
pub fn partition_for(key: &[u8], partitions: u32) -> u32 {
    (murmur2::murmur2(key, murmur2::KAFKA_SEED) & 0x7fff_ffff) % partitions
}
