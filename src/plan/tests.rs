use super::Actual;
use super::diff::{Rules, StepState, state, steps};
use super::step::{Action, Plan, Risk};
use crate::model::TopicName;
use crate::model::config::{Config, Settings, Source};
use crate::model::input::Input;
use crate::model::spec::TopicSpec;
use crate::model::topic::{Partition, Topic};
use proptest::prelude::*;
use proptest::sample::{select, subsequence};

fn actual(partitions: usize, factor: usize, config: Config) -> Actual {
    let layout = vec![(0..factor as i32).collect(); partitions];
    let topic = Topic::new(TopicName::listed("t"), None, Partition::planned(0, layout).collect());
    Actual { topic, settings: Settings::from_overrides(config, Source::Topic) }
}

fn spec(config: Config) -> TopicSpec {
    TopicSpec { config, ..TopicSpec::named(TopicName::listed("t")) }
}

fn configs() -> impl Strategy<Value = Config> {
    let keys = subsequence(vec!["retention.ms", "retention.bytes", "segment.ms", "flush.ms"], 0..=4);
    (keys, prop::collection::vec(select(vec!["-1", "5", "9"]), 4)).prop_map(|(keys, values)| {
        keys.into_iter().map(String::from).zip(values.into_iter().map(String::from)).collect()
    })
}

#[test]
fn only_a_lower_or_unknown_retention_risks_data() {
    let config =
        |value: Option<&str>| value.iter().map(|value| ("retention.ms".to_owned(), (*value).to_owned())).collect();
    let rules = Rules { prune_config: true, ..Rules::default() };
    let risky =
        |from, to| steps(&spec(config(to)), Some(&actual(1, 1, config(from))), rules)[0].risk == Some(Risk::DataLoss);
    assert!(
        risky(Some("9"), Some("5")) && risky(Some("-1"), Some("9")) && risky(None, Some("9")) && risky(Some("9"), None)
    );
    assert!(!risky(Some("5"), Some("9")) && !risky(Some("5"), Some("-1")) && !risky(None, Some("-1")));
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_saved_plan_applied_leaves_nothing_to_plan(
        have in (1..4_usize, 1..4_usize, configs()), want in (3..6_usize, 1..4_usize, configs()), prune_config: bool,
    ) {
        let rules = Rules { prune_config, ..Rules::default() };
        let (mut partitions, mut factor, mut config) = have;
        let spec = TopicSpec { partitions: Some(want.0), replication_factor: Some(want.1), ..spec(want.2) };
        let saved = serde_json::to_value(Plan::new(None, steps(&spec, Some(&actual(partitions, factor, config.clone())), rules))).unwrap();
        for step in Plan::read(Input::new(&saved, "plan")).unwrap().steps {
            prop_assert_ne!(state(&step, Some(&actual(partitions, factor, config.clone()))).unwrap(), StepState::Done);
            match &step.action {
                Action::SetConfig(change) => drop(config.insert(change.key.clone(), change.to.clone().unwrap())),
                Action::UnsetConfig(change) => drop(config.remove(&change.key)),
                Action::AddPartitions { to, .. } => partitions = *to,
                Action::SetReplicationFactor { to, .. } => factor = *to,
                other => panic!("unexpected {other:?}"),
            }
            prop_assert_eq!(state(&step, Some(&actual(partitions, factor, config.clone()))).unwrap(), StepState::Done);
        }
        prop_assert_eq!(steps(&spec, Some(&actual(partitions, factor, config)), rules), vec![]);
    }
}
