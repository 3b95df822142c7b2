#![no_main]

use kafka_topic_admin::route::zookeeper::formats::{self, BrokerZnode, ConfigZnode, TopicZnode};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let _ = formats::parse::<BrokerZnode>("/", data).map(|znode| znode.to_broker(1, "PLAINTEXT"));
    let _ = formats::parse_reassignment("/", data);
    if let Ok(znode) = ConfigZnode::parse("/", Some(data)) {
        assert_eq!(ConfigZnode::parse("/", Some(&formats::encode(&znode))).unwrap().config, znode.config);
    }
    if let Ok(znode) = TopicZnode::parse("/", data) {
        let rewritten = TopicZnode::parse("/", &formats::encode(&znode)).unwrap();
        assert_eq!((rewritten.id(), &rewritten.partitions), (znode.id(), &znode.partitions));
    }
});
