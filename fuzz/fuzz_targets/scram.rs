#![no_main]

use kafka_topic_admin::model::security::Login;
use kafka_topic_admin::wire::auth::Exchange;
use kafka_topic_admin::wire::auth::scram::{SHA_256, Scram};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let login = Login { username: "user".into(), password: "pencil".into() };
    let mut client = Scram::new(SHA_256, &login, "n");
    // A server that does not know the password never passes.
    if client.respond(data).is_ok() {
        assert!(client.respond(data).is_err());
    }
});
