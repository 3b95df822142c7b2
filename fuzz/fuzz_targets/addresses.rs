#![no_main]

use kafka_topic_admin::model::address::{Address, Ensemble};

libfuzzer_sys::fuzz_target!(|text: &str| {
    for address in Address::parse_list(text, 1).unwrap_or_default() {
        assert_eq!(Address::parse(&address.to_string(), 2).unwrap(), address);
    }
    if let Ok(ensemble) = Ensemble::parse(text) {
        assert!(ensemble.chroot.is_empty() || (ensemble.chroot.starts_with('/') && !ensemble.chroot.ends_with('/')));
    }
});
