//! Whether what has been seen of a topic shows that it takes writes.

use crate::brokers::Guess;
use crate::engine::Observation;
use crate::error;
use crate::model::error::{listing, named_brokers};
use crate::model::moves::PartitionRef;
use crate::model::topic::{Partition, Topic};
use crate::model::{Attempt, BrokerId, Code, Setback, TopicId, TopicName};
use crate::route::ExpectedTopic;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::time::Duration;

/// How long a broker gets to show partitions that another client has added. One that is cut off from the controller
/// never does, and must not keep a service from starting.
const GROWTH_LAG: Duration = Duration::from_secs(3);
/// When a broker still lacks the topic after this long, it may have been deleted, and the others are asked again.
const USUAL_LAG: Duration = Duration::from_secs(1);
/// Every broker is asked about a partition whose leader is not known yet, unless a topic has more of them than this.
const MOST_BLIND_GUESSES: usize = 100;

/// A topic that is waited for, and what earlier rounds have seen of it.
pub struct Awaited {
    pub name: TopicName,
    id: Option<TopicId>,
    /// The partitions that we made, which all need a leader. `None` for somebody else's topic, in which a partition
    /// that has lost its leader is reported and not waited for.
    new_partitions: Option<Range<usize>>,
    /// For each partition, as it was last seen anywhere. It only decides what is asked ahead.
    likely_leaders: Vec<Option<BrokerId>>,
    /// As the state znodes have it, once they have a leader for every partition.
    at_source: Option<Topic>,
    was_at_source: bool,
    /// From the brokers that show the topic and answer for the partitions that they lead. They are not asked again.
    confirmed: BTreeMap<BrokerId, Topic>,
    ever_shown_by: BTreeSet<BrokerId>,
    /// The brokers that were out of reach, and without which the topic cannot be called usable.
    missed: BTreeSet<BrokerId>,
    /// How far into the wait a broker was first seen to show fewer partitions than another.
    lagging_since: Option<Duration>,
    /// The brokers have named a leader that did not name itself. WarpStream's agents do so for good, and each serves
    /// every partition.
    is_leader_disputed: bool,
    /// For each broker in `confirmed`, its [`Report::also_serves`].
    also_served: BTreeMap<BrokerId, Vec<i32>>,
}

/// What one broker says of the topic.
pub struct Report {
    pub shown: Option<Topic>,
    /// Its answer for a partition that it is said to lead, and does not lead yet.
    pub refusal: Option<Setback>,
    /// The partitions that it answers for as a leader does, although it names another leader.
    pub also_serves: Vec<i32>,
}

pub struct Usable {
    /// `None` if this user may not describe it.
    pub topic: Option<Topic>,
    /// A warning about a broker that we have stopped waiting for.
    pub laggard: Option<String>,
}

impl Awaited {
    pub fn existing(name: &TopicName) -> Self {
        Self {
            name: name.clone(),
            id: None,
            new_partitions: None,
            likely_leaders: Vec::new(),
            at_source: None,
            was_at_source: false,
            confirmed: BTreeMap::new(),
            ever_shown_by: BTreeSet::new(),
            missed: BTreeSet::new(),
            lagging_since: None,
            is_leader_disputed: false,
            also_served: BTreeMap::new(),
        }
    }

    /// [`Self::existing`] for a topic that has just been read.
    pub fn as_found(topic: &Topic) -> Self {
        Self { likely_leaders: leaders_of(topic), ..Self::existing(&topic.name) }
    }

    pub fn with_new_partitions(name: &TopicName, id: Option<TopicId>, partitions: Range<usize>) -> Self {
        let likely_leaders = vec![None; partitions.end];
        Self { id, new_partitions: Some(partitions), likely_leaders, ..Self::existing(name) }
    }

    pub(super) fn expectation(&self) -> ExpectedTopic {
        ExpectedTopic { name: self.name.clone(), partitions: self.likely_leaders.len() }
    }

    pub(super) fn guess_for(&self, broker: BrokerId) -> Guess {
        let concerned = (0..).zip(&self.likely_leaders).skip(self.first_concerned());
        let asks_blindly = concerned.clone().filter(|(_, leader)| leader.is_none()).count() <= MOST_BLIND_GUESSES;
        let likely = concerned.filter(|(_, leader)| leader.map_or(asks_blindly, |leader| leader == broker));
        Guess { name: self.name.clone(), leads: likely.map(|(id, _)| id).collect() }
    }

    pub(super) fn is_confirmed_at_source(&self) -> bool {
        self.at_source.is_some()
    }

    pub(super) fn is_confirmed_by(&self, broker: BrokerId) -> bool {
        self.confirmed.contains_key(&broker)
    }

    pub(super) fn has_missed(&self, broker: BrokerId) -> bool {
        self.missed.contains(&broker)
    }

    /// Those that `broker` leads in its own view. None while that view is not complete anyway.
    pub(super) fn partitions_to_confirm(&self, shown: &Topic, broker: BrokerId) -> Vec<PartitionRef> {
        if self.check_complete(shown, "").is_err() {
            return Vec::new();
        }
        let led = self.concerned(shown).filter(|partition| partition.leader == Some(broker));
        led.map(|partition| PartitionRef::new(&self.name, partition.id)).collect()
    }

    /// Those that others may take `broker` to lead, although it does not itself.
    pub(super) fn disputed_partitions(&self, shown: &Topic, broker: BrokerId) -> Vec<PartitionRef> {
        let disputed =
            self.concerned(shown).filter(|partition| self.is_leader_disputed && partition.leader != Some(broker));
        disputed.map(|partition| PartitionRef::new(&self.name, partition.id)).collect()
    }

    pub(super) fn judge_source(&mut self, stored: Option<Topic>) -> Attempt<()> {
        match stored {
            None if self.was_at_source => Err(self.deleted()),
            None => Err(self.not_shown_by("ZooKeeper")),
            Some(stored) if stored.marked_for_deletion || self.is_namesake(&stored) => Err(self.deleted()),
            Some(stored) => {
                self.was_at_source = true;
                self.check_complete(&stored, "ZooKeeper")?;
                self.likely_leaders = leaders_of(&stored);
                self.at_source = Some(stored);
                Ok(())
            }
        }
    }

    pub(super) fn judge(&mut self, mut observation: Observation<Report>) -> Attempt<Usable> {
        let reports = std::mem::take(&mut observation.views);
        let absent_on: BTreeSet<BrokerId> =
            reports.iter().filter(|(_, report)| self.is_absent(report)).map(|(id, _)| *id).collect();
        let is_absent_everywhere = self.confirmed.is_empty() && absent_on.len() == reports.len();
        let Some(obstacle) = self.note_reports(reports) else {
            self.missed = self.needed_and_unheard(&observation);
            return self.judge_confirmations(&observation).inspect_err(|_| self.start_over());
        };
        if obstacle.has_code(Code::NotAuthorized) {
            return Ok(Usable { topic: self.at_source.take(), laggard: None });
        }
        // A broker's metadata never goes back. But one that has not shown the topic yet may only be behind.
        if is_absent_everywhere && self.at_source.is_none() && !absent_on.is_disjoint(&self.ever_shown_by) {
            return Err(self.deleted());
        }
        let is_lag = obstacle.error().is_none_or(|error| error.code == Code::Timeout);
        let may_be_deleted = is_absent_everywhere || (!absent_on.is_empty() && observation.round.elapsed > USUAL_LAG);
        if may_be_deleted || !is_lag {
            self.start_over();
        }
        Err(obstacle)
    }

    /// Returns what stands in the way: a failure if there is one, and otherwise any other setback.
    fn note_reports(&mut self, reports: BTreeMap<BrokerId, Attempt<Report>>) -> Option<Setback> {
        let mut obstacle: Option<Setback> = None;
        for (broker, report) in reports {
            if let Err(setback) = report.and_then(|report| self.note_report(broker, report))
                && obstacle.as_ref().is_none_or(Setback::may_pass)
            {
                obstacle = Some(setback);
            }
        }
        obstacle
    }

    fn note_report(&mut self, broker: BrokerId, report: Report) -> Attempt<()> {
        let witness = format!("Broker {broker}");
        let shown = report.shown.filter(|shown| !self.is_namesake(shown)).ok_or_else(|| self.not_shown_by(&witness))?;
        self.ever_shown_by.insert(broker);
        self.check_complete(&shown, &witness)?;
        self.likely_leaders = leaders_of(&shown);
        if let Some(refusal) = report.refusal {
            return Err(refusal);
        }
        self.confirmed.insert(broker, shown);
        self.also_served.insert(broker, report.also_serves);
        Ok(())
    }

    /// The leaders that have not confirmed the topic, or every broker while nothing says which they are.
    fn needed_and_unheard(&self, observation: &Observation<Report>) -> BTreeSet<BrokerId> {
        let views: Vec<&Topic> = self.confirmed.values().chain(&self.at_source).collect();
        let leads =
            |id| views.iter().flat_map(|view| self.concerned(view)).any(|partition| partition.leader == Some(id));
        let unheard =
            observation.brokers.iter().filter(|(id, facts)| !self.is_confirmed_by(**id) && !facts.may_be_hidden);
        unheard.map(|(id, _)| *id).filter(|id| views.is_empty() || leads(*id)).collect()
    }

    /// Every broker has confirmed its own view. Those views also have to agree.
    fn judge_confirmations(&mut self, observation: &Observation<Report>) -> Attempt<Usable> {
        let laggard = self.check_counts(observation.round.elapsed)?;
        let fullest = self.confirmed.values().min_by_key(|view| Reverse(view.partitions.len()));
        let Some(result) = self.at_source.as_ref().or(fullest) else {
            let addresses = listing(observation.brokers.values().take(3).map(|broker| &broker.address));
            return Err(Setback::not_yet(format!(
                "No broker has answered at {addresses}. Check that they are up, and advertised.listeners."
            )));
        };
        for view in self.confirmed.values().chain([result]) {
            if view.id.zip(result.id).is_some_and(|(shown, id)| shown != id) {
                return Err(Setback::not_yet(format!(
                    "Some brokers still show an earlier topic named '{}'.",
                    self.name
                )));
            }
            for partition in self.concerned(view) {
                if let Err(setback) = self.check_leader_confirmed(partition, observation) {
                    self.is_leader_disputed |=
                        partition.leader.is_some_and(|leader| self.confirmed.contains_key(&leader));
                    return Err(setback);
                }
            }
        }
        Ok(Usable { topic: Some(result.clone()), laggard })
    }

    /// Only brokers are compared, since ZooKeeper also lists a partition that could never be started.
    fn check_counts(&mut self, elapsed: Duration) -> Attempt<Option<String>> {
        let most = self.confirmed.values().map(|view| view.partitions.len()).max().unwrap_or(0);
        let Some((broker, view)) = self.confirmed.iter().find(|(_, view)| view.partitions.len() < most) else {
            return Ok(None);
        };
        let (name, count) = (&self.name, view.partitions.len());
        let message = format!("Broker {broker} shows only {count} of the {most} partitions of '{name}'.");
        if elapsed - *self.lagging_since.get_or_insert(elapsed) < GROWTH_LAG {
            return Err(Setback::not_yet(message));
        }
        Ok(Some(format!("{message} Check that the controller can reach it.")))
    }

    fn check_leader_confirmed(&self, partition: &Partition, observation: &Observation<Report>) -> Attempt<()> {
        let Some(leader) = partition.leader else { return Ok(()) };
        let facts = observation.brokers.get(&leader);
        let is_confirmed = match (self.confirmed.get(&leader), facts) {
            (Some(own), _) => {
                own.partition(partition.id).is_some_and(|own| own.leader == Some(leader))
                    || self.also_served[&leader].contains(&partition.id)
            }
            (None, Some(facts)) => facts.may_be_hidden,
            // It has no listener for us, unless it has joined since the brokers were listed.
            (None, None) => observation.round.cluster.is_live(leader),
        };
        if is_confirmed {
            return Ok(());
        }
        let place = facts.map(|facts| format!(" at {}", facts.address)).unwrap_or_default();
        Err(Setback::not_yet(format!(
            "Broker {leader}{place} leads {}-{} and has not confirmed it. Check that it is up, and its \
             advertised.listeners.",
            self.name, partition.id
        )))
    }

    fn check_complete(&self, shown: &Topic, witness: &str) -> Attempt<()> {
        let expected = self.new_partitions.as_ref().map_or(1, |partitions| partitions.end);
        if self.is_namesake(shown) || shown.partitions.len() < expected {
            return Err(self.not_shown_by(witness));
        }
        let is_ours = self.new_partitions.is_some();
        match self.concerned(shown).find(|partition| partition.leader.is_none() && (is_ours || partition.starting)) {
            Some(Partition { id, replicas, .. }) => Err(Setback::not_yet(format!(
                "Partition {}-{id} has no leader. Check the controller, and that {} {} up.",
                self.name,
                named_brokers(replicas),
                if replicas.len() == 1 { "is" } else { "are" }
            ))),
            None => Ok(()),
        }
    }

    /// A growth does not wait for the old partitions.
    fn first_concerned(&self) -> usize {
        self.new_partitions.as_ref().map_or(0, |partitions| partitions.start)
    }

    fn concerned<'a>(&self, topic: &'a Topic) -> impl Iterator<Item = &'a Partition> + use<'a> {
        let first = self.first_concerned() as i32;
        topic.partitions.iter().filter(move |partition| partition.id >= first)
    }

    fn is_absent(&self, report: &Attempt<Report>) -> bool {
        report.as_ref().is_ok_and(|report| report.shown.as_ref().is_none_or(|shown| self.is_namesake(shown)))
    }

    fn is_namesake(&self, topic: &Topic) -> bool {
        self.id.zip(topic.id).is_some_and(|(ours, shown)| ours != shown)
    }

    fn start_over(&mut self) {
        self.at_source = None;
        self.confirmed.clear();
    }

    fn not_shown_by(&self, witness: &str) -> Setback {
        Setback::not_yet(format!("{witness} does not show all of topic '{}' yet.", self.name))
    }

    fn deleted(&self) -> Setback {
        error!(TopicNotFound, "Topic '{}' was deleted by someone else before it was usable.", self.name).into()
    }
}

fn leaders_of(topic: &Topic) -> Vec<Option<BrokerId>> {
    topic.partitions.iter().map(|partition| partition.leader).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ops::fixtures::{TestRound, id, name, topic, verdict};

    /// What a broker shows of a topic whose one partition we have just created on brokers 1 and 2.
    #[derive(Clone, Copy)]
    enum Shows {
        It,
        ItWithoutLeading,
        LedBy2,
        LedBy2AndServed,
        Grown,
        Namesake,
        Nothing,
        /// It is not asked, or out of reach.
        NoReport,
    }
    use Shows::*;

    fn report(shows: Shows) -> Option<Attempt<Report>> {
        let shown = match shows {
            It | ItWithoutLeading => Some(topic(id(1), &[&[1, 2]])),
            LedBy2 | LedBy2AndServed => Some(topic(id(1), &[&[2, 1]])),
            Grown => Some(topic(id(1), &[&[1, 2], &[1, 2]])),
            Namesake => Some(topic(id(2), &[&[1, 2]])),
            Nothing => None,
            NoReport => return None,
        };
        Some(Ok(Report {
            shown,
            refusal: matches!(shows, ItWithoutLeading).then(|| Setback::not_yet("Not the leader.")),
            also_serves: if matches!(shows, LedBy2AndServed) { vec![0] } else { Vec::new() },
        }))
    }

    /// The verdict of the last round. Each round has the seconds waited, and what brokers 1 and 2 show.
    fn judge(rounds: &[(u64, [Shows; 2])]) -> String {
        let mut awaited = Awaited::with_new_partitions(&name(), id(1), 0..1);
        let mut last = String::new();
        for (seconds, shows) in rounds {
            let round = TestRound::after(*seconds);
            let mut observation = round.observing([]);
            for (broker, shows) in (1..).zip(*shows).filter(|(broker, _)| !awaited.is_confirmed_by(*broker)) {
                observation.views.extend(report(shows).map(|report| (broker, report)));
            }
            last = verdict(&awaited.judge(observation));
        }
        last
    }

    #[test]
    fn a_topic_is_usable_once_every_broker_shows_it_and_its_leader_answers() {
        assert_eq!(judge(&[(0, [It, It])]), "done");
        assert_eq!(judge(&[(0, [It, Nothing])]), "not yet");
        assert_eq!(judge(&[(0, [It, Nothing]), (0, [NoReport, It])]), "done");
        assert_eq!(judge(&[(0, [It, Namesake])]), "not yet");
        assert_eq!(judge(&[(0, [ItWithoutLeading, It])]), "not yet");
        assert_eq!(judge(&[(0, [LedBy2, It])]), "not yet");
        assert_eq!(judge(&[(0, [It, LedBy2AndServed])]), "done");
    }

    #[test]
    fn only_a_follower_can_be_done_without() {
        assert_eq!(judge(&[(0, [It, NoReport])]), "done");
        assert_eq!(judge(&[(0, [NoReport, It])]), "not yet");
    }

    #[test]
    fn a_broker_is_missed_if_it_leads_or_if_no_other_has_answered() {
        for (shows, expected) in [([It, NoReport], vec![]), ([NoReport, It], vec![1]), ([NoReport; 2], vec![1, 2])] {
            let mut awaited = Awaited::existing(&name());
            let round = TestRound::after(0);
            let mut observation = round.observing([]);
            observation.views.extend((1..).zip(shows).filter_map(|(broker, shows)| Some((broker, report(shows)?))));
            assert_eq!(awaited.judge(observation).is_ok(), expected.is_empty());
            assert_eq!(Vec::from_iter(awaited.missed), expected);
        }
    }

    #[test]
    fn a_broker_gets_a_while_to_show_another_clients_partitions() {
        assert_eq!(judge(&[(0, [Grown, It]), (2, [Grown, It])]), "not yet");
        assert_eq!(judge(&[(0, [Grown, It]), (3, [Grown, It])]), "done");
    }

    #[test]
    fn it_counts_as_deleted_only_once_a_broker_that_had_it_has_lost_it() {
        assert_eq!(judge(&[(9, [Nothing, Nothing])]), "not yet");
        assert_eq!(judge(&[(0, [ItWithoutLeading, Nothing]), (0, [NoReport, Nothing])]), "not yet");
        assert_eq!(judge(&[(0, [ItWithoutLeading, Nothing]), (0, [Namesake, Nothing])]), "TopicNotFound");
        assert_eq!(judge(&[(0, [It, Nothing]), (2, [Nothing, Nothing]), (2, [Nothing, Nothing])]), "TopicNotFound");
    }
}
