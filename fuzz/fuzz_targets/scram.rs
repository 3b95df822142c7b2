#![no_main]

use kafka_topic_admin::model::options::Login;
use kafka_topic_admin::wire::scram::{SHA_256, Scram};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let login = Login { username: "user".into(), password: "pencil".into() };
    // A server that does not know the password never passes.
    if let Ok((_, proof)) = Scram::new(SHA_256, &login, "n").answer(data) {
        assert!(proof.verify(data).is_err());
    }
});
