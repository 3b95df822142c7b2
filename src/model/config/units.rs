//! Amounts such as `7d`, `1.5GiB` and `6.048e+08`, read exactly.

use crate::model::input::LARGEST_EXACT;

pub type Units = &'static [(&'static str, i64)];

pub const TIME: Units = &[("ms", 1), ("s", 1000), ("m", 60_000), ("h", 3_600_000), ("d", 86_400_000)];
pub const SIZE: Units = &[
    ("B", 1),
    ("kB", 1000),
    ("KB", 1000),
    ("MB", 1_000_000),
    ("GB", 1_000_000_000),
    ("TB", 1_000_000_000_000),
    ("KiB", 1 << 10),
    ("MiB", 1 << 20),
    ("GiB", 1 << 30),
    ("TiB", 1 << 40),
];

/// The units that a config key takes, going by its ending.
pub fn of_key(key: &str) -> Units {
    match key.rsplit('.').next() {
        Some("ms") => TIME,
        Some("bytes") => SIZE,
        _ => &[],
    }
}

/// Such as `1.5 GiB`, for a message.
pub fn readable_size(bytes: i64) -> String {
    match SIZE.iter().rev().find(|(name, unit)| name.contains('i') && bytes >= *unit) {
        Some((name, unit)) => format!("{:.1} {name}", bytes as f64 / *unit as f64),
        None => format!("{bytes} B"),
    }
}

/// The whole 64-bit number that `text` stands for. Units are case-sensitive: `1M` could be a minute or a month.
pub fn amount(text: &str, units: Units) -> Option<i64> {
    let text = text.trim();
    let number = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let unit = match &text[number.len()..] {
        "" => 1,
        name => units.iter().find(|(unit, _)| *unit == name)?.1,
    };
    let number = number.trim_end();
    let (mantissa, exponent) = match number.split_once(['e', 'E']) {
        Some((mantissa, exponent)) => (mantissa, Some(exponent.parse::<i8>().ok()?)),
        None => (number, None),
    };
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    if fraction.len() > 30 || !fraction.bytes().all(|digit| digit.is_ascii_digit()) {
        return None;
    }
    let digits = format!("{whole}{fraction}").parse::<i128>().ok()?.checked_mul(unit.into())?;
    let shift = i32::from(exponent.unwrap_or(0)) - fraction.len() as i32;
    let scale = 10_i128.checked_pow(shift.unsigned_abs())?;
    let value = if shift >= 0 { digits.checked_mul(scale)? } else { (digits % scale == 0).then(|| digits / scale)? };
    // An exponent is the mark of a double, which has lost digits beyond 2^53. A negative amount is one of Kafka's
    // special values, which take no unit.
    let rounded = exponent.is_some() && value.unsigned_abs() > LARGEST_EXACT as u128;
    if rounded || (value < 0 && unit != 1) {
        return None;
    }
    value.try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn reads_exactly_or_not_at_all() {
        for (text, value) in [("7d", 604_800_000), (" 1.5 h", 5_400_000), ("6.048e+08", 604_800_000), ("-1", -1)] {
            assert_eq!(amount(text, TIME), Some(value), "{text}");
        }
        assert_eq!(amount("10MB", SIZE), Some(10_000_000));
        assert_eq!(amount("1GiB", SIZE), Some(1 << 30));
        let bad =
            ["", "d", "1M", "1.5", "0.5ms", "-1d", "1e", "1.-5s", "1_000", "9223372036854775808", "9.3e15", "1MB"];
        for text in bad {
            assert_eq!(amount(text, TIME), None, "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn every_long_survives(value: i64) {
            prop_assert_eq!(amount(&value.to_string(), TIME), Some(value));
        }

        #[test]
        fn a_unit_multiplies_or_overflows(count in 0..i64::MAX >> 24, (name, size) in prop::sample::select(SIZE)) {
            prop_assert_eq!(amount(&format!("{count}{name}"), SIZE), count.checked_mul(size));
        }
    }
}
