use super::*;
use crate::model::config::{Config, patched};

/// A broker's config, taken through claims and releases of partition 0 of the named topics.
#[derive(Default)]
struct Broker {
    config: Config,
    /// As Kafka 2.4.0 to 2.5.0 do (KAFKA-9625).
    hides_values: bool,
}

fn at(topic: &str) -> PartitionRef {
    PartitionRef::new(&TopicName::listed(topic), 0)
}

fn set(topics: &[&str]) -> BTreeSet<PartitionRef> {
    topics.iter().copied().map(at).collect()
}

impl Broker {
    fn with_rate(mut self, rate: i64) -> Self {
        self.config.extend(THROTTLED_RATES.map(|key| (key.to_owned(), rate.to_string())));
        self
    }

    fn hiding_values(self) -> Self {
        Self { hides_values: true, ..self }
    }

    fn settings(&self) -> Settings {
        let mut settings = Settings::from_overrides(self.config.clone(), Source::Broker);
        if self.hides_values {
            settings.0.values_mut().for_each(|entry| entry.value = None);
        }
        settings
    }

    fn update(&mut self, change: impl FnOnce(Ledger) -> Update) -> bool {
        let update = change(Ledger::read(&self.settings()));
        self.config = patched(self.config.clone(), &update.patch);
        update.kept
    }

    fn claim(&mut self, topic: &str, rate: i64, running: &[&str]) -> bool {
        self.update(|ledger| {
            ledger.claim(&[at(topic)], Claim { rate, by_rebalance: topic == "evened" }, &set(running), &set(&[]))
        })
    }

    /// As a call does that finds the move running under someone else's throttle.
    fn join(&mut self, topic: &str, rate: i64) -> bool {
        let (claim, moving) = (Claim { rate, by_rebalance: false }, set(&[topic]));
        self.update(|ledger| ledger.claim(&[at(topic)], claim, &moving, &moving))
    }

    fn release(&mut self, topic: &str, running: &[&str]) -> bool {
        self.update(|ledger| ledger.release(&set(&[topic]), &set(running)))
    }

    fn rate(&self) -> &str {
        &self.config[THROTTLED_RATES[0]]
    }
}

#[test]
fn the_notes_keep_their_form() {
    let mut broker = Broker::default().with_rate(70);
    broker.claim("a.b", 5, &[]);
    broker.claim("evened", 6, &[]);
    broker.join("c.d", 7);
    let notes: Vec<&String> = broker.config.keys().filter(|key| is_note(key)).collect();
    assert_eq!(
        notes,
        [
            "kafka-topic-admin.foreign.c.d.0",
            "kafka-topic-admin.found.70.70",
            "kafka-topic-admin.rebalance.evened.0.6",
            "kafka-topic-admin.throttle.a.b.0.5",
            "kafka-topic-admin.throttle.c.d.0.7",
        ]
    );
}

#[test]
fn a_rerun_takes_a_new_rate_and_puts_back_what_the_first_run_found() {
    let mut broker = Broker::default().with_rate(70);
    broker.claim("a.b", 5, &[]);
    assert!(!broker.claim("a.b", 500, &["a.b"]));
    assert_eq!(broker.rate(), "500");
    broker.release("a.b", &[]);
    assert_eq!(broker.config, Broker::default().with_rate(70).config);
}

#[test]
fn two_moves_share_the_lower_rate_and_the_last_cleans_up() {
    let mut broker = Broker::default();
    broker.claim("slow", 5, &[]);
    assert!(broker.claim("fast", 500, &["slow"]));
    assert_eq!(broker.rate(), "5");
    broker.release("slow", &["fast"]);
    assert_eq!(broker.rate(), "500");
    broker.release("fast", &[]);
    assert_eq!(broker.config, Config::new());
}

#[test]
fn a_claim_whose_move_has_yet_to_start_gets_its_rate_only_if_none_of_ours_runs() {
    for (running, rate) in [(vec![], "9"), (vec!["fast"], "500")] {
        let mut broker = Broker::default();
        broker.claim("pending", 9, &[]);
        broker.claim("fast", 500, &[]);
        broker.claim("over", 5, &[]);
        broker.release("over", &running);
        assert_eq!(broker.rate(), rate);
    }
}

#[test]
fn another_tools_rate_is_neither_raised_nor_removed() {
    let mut broker = Broker::default().with_rate(5);
    assert!(broker.claim("ours", 500, &["theirs"]));
    assert_eq!(broker.rate(), "5");
    broker.release("ours", &["theirs"]);
    assert_eq!(broker.config, Broker::default().with_rate(5).config);
}

#[test]
fn our_rate_is_not_removed_while_another_tools_move_shares_it() {
    for mut broker in [Broker::default(), Broker::default().hiding_values()] {
        broker.claim("ours", 5, &[]);
        assert!(broker.release("ours", &["theirs"]));
        assert_eq!(broker.rate(), "5");
        broker.release("ours", &[]);
        assert_eq!(broker.config, Config::new());
    }
}

#[test]
fn a_move_that_a_call_only_waits_for_keeps_its_rate_when_a_third_comes_and_goes() {
    let mut broker = Broker::default().with_rate(70);
    assert!(broker.join("theirs", 500));
    broker.claim("third", 5, &["theirs"]);
    assert!(broker.claim("third", 400, &["theirs", "third"]));
    assert_eq!(broker.rate(), "70");
    broker.release("third", &["theirs"]);
    assert_eq!(broker.rate(), "70");
    broker.release("theirs", &[]);
    assert_eq!(broker.config, Broker::default().with_rate(70).config);
}

#[test]
fn a_rate_that_was_only_asked_for_a_foreign_move_is_not_set_once_that_is_cancelled() {
    let mut broker = Broker::default().with_rate(70);
    broker.join("theirs", 500);
    broker.claim("third", 100, &[]);
    broker.release("third", &[]);
    assert_eq!(broker.rate(), "70");
}

#[test]
fn our_rate_is_not_raised_while_it_is_all_that_holds_another_tools_move() {
    for mut broker in [Broker::default(), Broker::default().hiding_values()] {
        broker.claim("slow", 5, &[]);
        broker.claim("fast", 500, &["slow"]);
        assert!(broker.claim("slow", 900, &["slow", "fast", "theirs"]));
        assert_eq!(broker.rate(), "5");
        assert!(broker.release("slow", &["fast", "theirs"]));
        assert_eq!(broker.rate(), "5");
        broker.release("slow", &["fast"]);
        assert_eq!(broker.rate(), "500");
        broker.release("fast", &[]);
        assert_eq!(broker.config, Config::new());
    }
}

#[test]
fn a_claim_goes_if_another_holds_the_shared_rate_as_low() {
    let mut broker = Broker::default();
    broker.claim("first", 5, &[]);
    broker.claim("second", 5, &["first"]);
    assert!(!broker.release("first", &["second", "theirs"]));
    assert_eq!(broker.rate(), "5");
    assert!(Ledger::read(&broker.settings()).claim_on(&at("first")).is_none());
}

#[test]
fn a_call_that_was_held_back_gets_its_own_rate_once_the_other_moves_are_over() {
    let mut broker = Broker::default();
    broker.claim("slow", 5, &[]);
    assert!(broker.claim("fast", 500, &["slow", "theirs"]));
    assert_eq!(broker.rate(), "5");
    broker.release("slow", &["fast"]);
    assert_eq!(broker.rate(), "500");
}

#[test]
fn waiting_for_a_move_that_shares_our_rate_does_not_raise_it() {
    let mut broker = Broker::default();
    broker.claim("ours", 5, &[]);
    for _rerun in 0..2 {
        assert!(broker.join("theirs", 500));
        assert_eq!(broker.rate(), "5");
    }
    broker.release("ours", &["theirs"]);
    assert_eq!(broker.rate(), "5");
    broker.update(|ledger| ledger.release(&set(&["ours", "theirs"]), &set(&[])));
    assert_eq!(broker.config, Config::new());
}

#[test]
fn a_partitions_next_move_is_not_foreign() {
    let mut broker = Broker::default().with_rate(70);
    broker.join("a", 500);
    assert!(!broker.claim("a", 500, &[]));
    assert_eq!(broker.rate(), "500");
}

#[test]
fn a_rate_whose_value_is_hidden_is_noticed() {
    let broker = Broker::default().with_rate(70);
    assert!(!Ledger::read(&broker.settings()).has_hidden_rate());
    let mut one_hidden = broker.settings();
    one_hidden.0[0].value = None;
    assert!(Ledger::read(&one_hidden).has_hidden_rate());
    assert!(Ledger::read(&broker.hiding_values().settings()).has_hidden_rate());
}

#[test]
fn a_rate_that_someone_has_changed_is_theirs() {
    let mut broker = Broker::default().with_rate(70);
    broker.claim("a", 5, &[]);
    broker = broker.with_rate(80);
    broker.release("a", &[]);
    assert_eq!(broker.config, Broker::default().with_rate(80).config);
}

#[test]
fn a_late_release_does_not_part_another_calls_rate_from_its_notes() {
    let claim = |rate| Claim { rate, by_rebalance: false };
    let mut broker = Broker::default();
    broker.update(|ledger| ledger.claim(&[at("a")], claim(1), &set(&[]), &set(&[])));
    broker = broker.with_rate(70);
    let stale_view = broker.settings();
    let late_release = Ledger::read(&stale_view).release(&set(&["a"]), &set(&[]));

    broker.update(|ledger| ledger.claim(&[at("a")], claim(1), &set(&[]), &set(&[])));
    broker.config = patched(broker.config, &late_release.patch);
    broker.update(|ledger| ledger.claim(&[at("b")], claim(2), &set(&[]), &set(&[])));
    broker.update(|ledger| ledger.release(&set(&["b"]), &set(&[])));
    assert_eq!(broker.config, Broker::default().with_rate(70).config);
}
