//! Many inputs of one call, of which each may fail by itself.

use crate::error;
use crate::model::attempt::single;
use crate::model::error::ItemResult;
use crate::model::{Code, Error, Outcome, Result};
use futures::future::join_all;
use serde::Serialize;
use std::collections::BTreeMap;
use std::ops::ControlFlow;

/// One named entry per input, taken through stages. An entry that has failed skips the later ones and keeps its place.
pub struct Batch<T> {
    entries: Vec<Entry<T>>,
}

struct Entry<T> {
    /// Its place among the inputs.
    position: usize,
    name: String,
    /// What earlier stages have written for this entry.
    written: Outcome,
    result: Result<T>,
}

/// An item, and what came of it.
pub struct Answer<I, T> {
    pub item: I,
    pub result: Result<T>,
}

impl<T> Batch<T> {
    /// From each input's name and its value, or what is wrong with it.
    pub fn new(inputs: impl IntoIterator<Item = (String, Result<T>)>) -> Self {
        let mut entries = Vec::new();
        for (position, (name, result)) in inputs.into_iter().enumerate() {
            entries.push(Entry { position, name, written: Outcome::NotApplied, result });
        }
        Self { entries }
    }

    pub fn of(values: impl IntoIterator<Item = T>, name: impl Fn(&T) -> String) -> Self {
        Self::new(values.into_iter().map(|value| (name(&value), Ok(value))))
    }

    pub fn empty() -> Self {
        Self { entries: Vec::new() }
    }

    pub fn size(&self) -> usize {
        self.entries.len()
    }

    /// Of the entries that have not failed.
    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.entries.iter().filter_map(|entry| entry.result.as_ref().ok())
    }

    pub fn has_values(&self) -> bool {
        self.values().next().is_some()
    }

    pub fn errors(&self) -> impl Iterator<Item = &Error> {
        self.entries.iter().filter_map(|entry| entry.result.as_ref().err())
    }

    pub fn map<U>(self, mut change: impl FnMut(T) -> U) -> Batch<U> {
        self.and_then(|value| Ok(change(value)))
    }

    pub fn and_then<U>(self, mut stage: impl FnMut(T) -> Result<U>) -> Batch<U> {
        Batch { entries: self.entries.into_iter().map(|entry| entry.and_then(&mut stage)).collect() }
    }

    /// Fails every entry that has not failed yet.
    pub fn fail<U>(self, error: &Error) -> Batch<U> {
        self.and_then(|_| Err(error.clone()))
    }

    /// Takes every entry through `stage`, all at the same time.
    pub async fn each<U, F>(self, stage: impl FnMut(T) -> F) -> Batch<U>
    where
        F: Future<Output = Result<U>>,
    {
        let (slots, values) = self.take_values();
        let running: Vec<F> = values.into_iter().map(stage).collect();
        // Tokio would interrupt the task after every 128 steps. That splits the requests which the entries share, and
        // polls all the others in vain each time.
        let results = tokio::task::unconstrained(join_all(running)).await;
        slots.fill(results.into_iter().map(|result| (result, Outcome::NotApplied))).and_then(|result| result)
    }

    /// Has `read` answer one question about each entry. A failure is left in the [`Answer`], to be judged.
    pub async fn ask<Q, U, F>(self, question: impl Fn(&T) -> Q, read: impl FnOnce(Vec<Q>) -> F) -> Batch<Answer<T, U>>
    where
        F: Future<Output = Vec<Answer<Q, U>>>,
    {
        let (slots, values) = self.take_values();
        let questions = values.iter().map(question).collect();
        let answers = read(questions).await;
        let paired = values.into_iter().zip(answers);
        slots.fill(paired.map(|(item, answer)| (Answer { item, result: answer.result }, Outcome::NotApplied)))
    }

    /// Like [`Self::ask`], for an operation that takes a batch of its own and may write.
    pub async fn through<Q, U, F>(self, input: impl Fn(&T) -> Q, run: impl FnOnce(Batch<Q>) -> F) -> Batch<Answer<T, U>>
    where
        F: Future<Output = Result<Batch<U>>>,
    {
        let inputs =
            self.entries.iter().filter_map(|entry| Some((entry.name.clone(), Ok(input(entry.result.as_ref().ok()?)))));
        let inputs = Batch::new(inputs);
        let results = if inputs.has_values() { run(inputs).await } else { Ok(Batch::empty()) };
        match results {
            Ok(results) => {
                let (slots, values) = self.take_values();
                let paired = values.into_iter().zip(results.entries);
                slots.fill(paired.map(|(item, entry)| (Answer { item, result: entry.result }, entry.written)))
            }
            Err(error) => self.map(|item| Answer { item, result: Err(error.clone()) }),
        }
    }

    /// The entries that go on, and those that `sort` holds back or that have failed. [`Self::merge`] undoes it.
    pub fn split<A, B>(self, mut sort: impl FnMut(T) -> ControlFlow<B, A>) -> (Batch<A>, Batch<B>) {
        let (mut going, mut held) = (Batch::empty(), Batch::empty());
        for Entry { position, name, written, result } in self.entries {
            match result.map(&mut sort) {
                Ok(ControlFlow::Continue(value)) => {
                    going.entries.push(Entry { position, name, written, result: Ok(value) })
                }
                Ok(ControlFlow::Break(value)) => {
                    held.entries.push(Entry { position, name, written, result: Ok(value) })
                }
                Err(error) => held.entries.push(Entry { position, name, written, result: Err(error) }),
            }
        }
        (going, held)
    }

    /// One batch for each key, and one for the entries that have failed. [`Self::merge`] undoes it.
    pub fn group_by<K: Ord>(self, key: impl Fn(&T) -> K) -> Vec<Self> {
        let mut groups = BTreeMap::<Option<K>, Self>::new();
        for entry in self.entries {
            groups.entry(entry.result.as_ref().ok().map(&key)).or_insert_with(Self::empty).entries.push(entry);
        }
        groups.into_values().collect()
    }

    /// For entries whose writes were made in another batch.
    pub fn with_written(mut self, written: impl Fn(&T) -> Outcome) -> Self {
        for entry in &mut self.entries {
            entry.written = entry.written.max(entry.result.as_ref().map_or(Outcome::NotApplied, &written));
        }
        self
    }

    /// Puts two parts of one batch back into the order of its inputs.
    pub fn merge(mut self, other: Self) -> Self {
        self.entries.extend(other.entries);
        self.entries.sort_by_key(|entry| entry.position);
        self
    }

    pub fn into_results(self) -> Vec<Result<T>> {
        self.entries.into_iter().map(|entry| entry.result).collect()
    }

    /// Each result, and what was written for it.
    pub fn into_outcomes(self) -> Vec<(Result<T>, Outcome)> {
        let with_outcome = |Entry { written, result, .. }: Entry<T>| {
            let outcome = result.as_ref().map_or_else(|error| error.outcome, |_| written);
            (result, outcome)
        };
        self.entries.into_iter().map(with_outcome).collect()
    }

    /// All the values, or the first error.
    pub fn into_values(self) -> Result<Vec<T>> {
        self.into_results().into_iter().collect()
    }

    /// The result of a batch of one.
    pub fn into_single(self) -> Result<T> {
        single(self.into_results())
    }

    /// The values, and the batch without them, for [`Batch::fill`].
    pub(super) fn take_values(self) -> (Batch<()>, Vec<T>) {
        let mut values = Vec::with_capacity(self.entries.len());
        let slots = self.map(|value| values.push(value));
        (slots, values)
    }
}

impl Batch<()> {
    /// Gives each entry that has not failed its next value, and what was written to get that.
    pub(super) fn fill<U>(self, values: impl IntoIterator<Item = (U, Outcome)>) -> Batch<U> {
        let mut values = values.into_iter();
        let mut entries = Vec::with_capacity(self.entries.len());
        for mut entry in self.entries {
            let (value, written) = entry.result.as_ref().ok().and_then(|()| values.next()).unzip();
            entry.written = entry.written.max(written.unwrap_or(Outcome::NotApplied));
            entries.push(
                entry.and_then(|()| value.ok_or_else(|| error!(InternalError, "An item of a batch went missing."))),
            );
        }
        Batch { entries }
    }
}

impl<T: Serialize> Batch<T> {
    /// All the values, or one error that lists every entry in input order.
    pub fn finish(self) -> Result<Vec<T>> {
        let Some(mut failure) = self.summary() else { return self.into_values() };
        let mut results = Vec::with_capacity(self.entries.len());
        for Entry { name, result, .. } in self.entries {
            results.push(match result {
                Ok(value) => ItemResult::Value { name, value: serde_json::to_value(value).unwrap_or_default() },
                Err(error) => ItemResult::Error { name, error },
            });
        }
        failure.results = Some(results);
        Err(failure)
    }

    /// The entries that succeeded may have written too. The call's log adds that to the outcome.
    fn summary(&self) -> Option<Error> {
        let first = self.errors().next()?;
        let failure = match self.errors().find(|error| error.code == Code::Aborted) {
            Some(aborted) => Error::new(Code::Aborted, aborted.message.clone()),
            None => error!(
                BatchFailed,
                "{} of {} failed; `results` lists every outcome. The first failure: {first}",
                self.errors().count(),
                self.size()
            ),
        };
        Some(failure.outcome(self.errors().map(|error| error.outcome).fold(Outcome::NotApplied, Outcome::max)))
    }
}

impl<T> Entry<T> {
    /// An error that follows a write never says `not-applied`, unless it has seen that the write came to nothing.
    fn and_then<U>(self, stage: impl FnOnce(T) -> Result<U>) -> Entry<U> {
        let Self { position, name, written, result } = self;
        let mut result = result.and_then(stage);
        if let Err(error) = &mut result
            && !error.verified
        {
            error.outcome = error.outcome.max(written);
        }
        Entry { position, name, written, result }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn numbers() -> Batch<i32> {
        Batch::of(1..=4, i32::to_string)
    }

    fn refuse(number: i32, refused: i32) -> Result<i32> {
        if number == refused { Err(Error::not_found("t")) } else { Ok(number) }
    }

    #[test]
    fn entries_keep_their_places_through_failures_and_a_split() {
        let by_parity =
            |number| if number % 2 == 0 { ControlFlow::Continue(number) } else { ControlFlow::Break(number) };
        let (even, rest) = numbers().and_then(|number| refuse(number, 2)).split(by_parity);
        let results = even.map(|number| number * 10).merge(rest).into_results();
        assert_eq!(results.into_iter().map(Result::ok).collect::<Vec<_>>(), [Some(1), None, Some(3), Some(40)]);
    }

    #[test]
    fn a_later_error_has_the_outcome_of_its_own_entry() {
        let (slots, values) = numbers().take_values();
        let written = [Outcome::Applied, Outcome::NotApplied, Outcome::Unknown, Outcome::Applied];
        let failed = slots.fill(values.into_iter().zip(written)).and_then(|number| {
            Err::<(), _>(if number == 4 { Error::deletion_disabled().verified() } else { Error::not_found("t") })
        });
        let outcomes: Vec<Outcome> = failed.errors().map(|error| error.outcome).collect();
        assert_eq!(outcomes, [Outcome::Applied, Outcome::NotApplied, Outcome::Unknown, Outcome::NotApplied]);
    }
}
