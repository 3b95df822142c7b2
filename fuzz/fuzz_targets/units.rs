#![no_main]

use kafka_topic_admin::model::config::units::{SIZE, TIME, amount};

libfuzzer_sys::fuzz_target!(|text: &str| {
    for units in [TIME, SIZE] {
        let value = amount(text, units);
        assert!(value.is_none() || text.contains(|c: char| c.is_ascii_digit()));
    }
    // Without a unit, whatever it takes has to be that very number.
    if let Some(value) = amount(text, &[]) {
        assert_eq!(text.trim().parse::<f64>().unwrap(), value as f64);
    }
});
