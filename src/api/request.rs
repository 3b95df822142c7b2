//! Every call that talks to a cluster, with its arguments and options as Rust types.

use crate::engine::{Batch, CallOptions};
use crate::model::arguments::{Argument, Options, PartitionCount, ReplicationFactor};
use crate::model::config::Patch;
use crate::model::input::{Fields, Input};
use crate::model::options::read_timeout;
use crate::model::selector::Selector;
use crate::model::spec::TopicSpec;
use crate::model::{Error, Result, TopicName};
use crate::ops::declare::apply::ApplyOptions;
use crate::ops::declare::ensure::EnsureOptions;
use crate::ops::declare::export::ExportOptions;
use crate::ops::declare::plan::{EnvironmentPrefix, PlanDetail, PlanOptions};
use crate::ops::replicas::cancel::CancelSelector;
use crate::ops::replicas::reassign::MoveOptions;
use crate::ops::replicas::rebalance::RebalanceOptions;
use crate::ops::replicas::requested::RequestedMoves;
use crate::ops::replicas::running::ListOptions;
use crate::ops::replicas::throttle::Rate;
use crate::ops::topics::create::CreateOptions;
use crate::ops::topics::delete::DeleteOptions;
use crate::ops::topics::describe::DescribeOptions;
use crate::ops::topics::filters::FilterOptions;
use crate::ops::topics::grow::GrowOptions;
use crate::ops::topics::purge::PurgeOptions;
use crate::ops::usage::disks::ClusterOptions;
use crate::ops::watch::WatchOptions;
use crate::plan::step::Plan;
use crate::{bail, error};
use serde_json::Value;
use std::collections::BTreeMap;

/// Options that the engine carries out. Every call takes `timeoutMs` and `signal`, and the others if its row lists them.
const TIMEOUT: &str = "timeoutMs";
const SIGNAL: &str = "signal";
const DRY_RUN: &str = "dryRun";
const ON_PROGRESS: &str = "onProgress";

/// Options that limit what a call does. Other inherited fields that a call does not know are passed over, but a write
/// that passed over one of these would do more than was meant.
const LIMITS: [&str; 6] = [DRY_RUN, "validateOnly", "readOnly", "expectedClusterId", "before", "beforeOffsets"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    /// A read-only client is refused at once.
    Write,
    /// A read-only client is refused only if something turns out to need a write.
    WriteIfNeeded,
}

/// Makes `enum Request` and `SIGNATURES` from one row per call: its name in JavaScript, its variant with its arguments
/// and its struct of options, its access, and the options of the engine that it takes.
macro_rules! requests {
    ($($name:literal => $variant:ident { $($argument:ident: $type:ty),* } $options:ty, $access:ident, [$($shared:expr),*];)+) => {
        pub enum Request {
            $($variant { $($argument: $type,)* options: $options },)+
        }

        const SIGNATURES: &[Signature] = &[$(Signature {
            name: $name,
            access: Access::$access,
            shared_options: &[$($shared),*],
            own_options: <$options as Options>::names,
            read: |_arguments, options| {
                Ok(Request::$variant {
                    $($argument: Argument::find(_arguments, stringify!($argument))?,)*
                    options: Options::read(options)?,
                })
            },
        },)+];
    };
}

requests! {
    "createTopic" => CreateTopic { spec: TopicSpec } CreateOptions, Write, [DRY_RUN];
    "createTopicByName" => CreateTopicByName { spec: SpecByName } (CreateOptions, SpecOptions), Write, [DRY_RUN];
    "createTopics" => CreateTopics { specs: Batch<TopicSpec> } CreateOptions, Write, [DRY_RUN, ON_PROGRESS];
    "describeTopic" => DescribeTopic { name: TopicName } DescribeOptions, Read, [];
    "describeTopics" => DescribeTopics { selector: Option<Selector> } (DescribeOptions, FilterOptions), Read, [];
    "listTopics" => ListTopics { selector: Option<Selector> } (), Read, [];
    "topicExists" => TopicExists { name: TopicName } (), Read, [];
    "describeCluster" => DescribeCluster {} ClusterOptions, Read, [];
    "describeTopicConfig" => DescribeTopicConfig { name: TopicName } (), Read, [];
    "alterTopicConfig" => AlterTopicConfig { name: TopicName, patch: Patch } (), Write, [DRY_RUN];
    "increasePartitions" => IncreasePartitions { name: TopicName, total: PartitionCount } GrowOptions, Write, [DRY_RUN];
    "deleteTopic" => DeleteTopic { name: TopicName } DeleteOptions, Write, [DRY_RUN];
    "deleteTopics" => DeleteTopics { names: Batch<TopicName> } DeleteOptions, Write, [DRY_RUN];
    "purgeTopic" => PurgeTopic { name: TopicName } PurgeOptions, Write, [DRY_RUN];

    "checkHealth" => CheckHealth { selector: Option<Selector> } (), Read, [];
    "watchTopics" => WatchTopics { selector: Option<Selector> } WatchOptions, Read, [];

    "setReplicationFactor" =>
        SetReplicationFactor { name: TopicName, factor: ReplicationFactor } MoveOptions, Write, [DRY_RUN, ON_PROGRESS];
    "planRebalance" => PlanRebalance {} RebalanceOptions, Read, [];
    "reassign" => Reassign { moves: RequestedMoves } MoveOptions, Write, [DRY_RUN, ON_PROGRESS];
    "listReassignments" => ListReassignments { selector: Option<Selector> } ListOptions, Read, [];
    "cancelReassignments" => CancelReassignments { selector: CancelSelector } (), Write, [];
    "electPreferredLeaders" => ElectPreferredLeaders { selector: Option<Selector> } (), Write, [];
    "clearThrottles" => ClearThrottles {} (), Write, [];

    // These three are the command line's, and not in the API.
    "inspectMoves" => InspectMoves { selector: Selector } (), Read, [];
    "throttleMoves" => ThrottleMoves { selector: Selector, rate: Rate } (), Write, [];
    "cancelMoves" => CancelMoves { selector: Selector, moves: RequestedMoves } (), Write, [];

    "exportTopics" => ExportTopics { selector: Option<Selector> } ExportOptions, Read, [];
    "plan" =>
        Plan { specs: Batch<TopicSpec>, prefixes: Option<Vec<EnvironmentPrefix>>, detail: Option<PlanDetail> } PlanOptions, Read, [];
    "apply" => Apply { plan: Plan } ApplyOptions, WriteIfNeeded, [DRY_RUN, ON_PROGRESS];
    "ensureTopic" => EnsureTopic { spec: TopicSpec } EnsureOptions, WriteIfNeeded, [DRY_RUN];
    "ensureTopics" => EnsureTopics { specs: Batch<TopicSpec> } EnsureOptions, WriteIfNeeded, [DRY_RUN];
}

struct Signature {
    name: &'static str,
    access: Access,
    shared_options: &'static [&'static str],
    own_options: fn() -> Vec<&'static str>,
    read: fn(arguments: Fields, options: Fields) -> Result<Request>,
}

/// A call whose arguments have all been read.
pub struct Call {
    pub request: Request,
    pub access: Access,
    pub options: CallOptions,
}

impl Call {
    pub fn read(operation: &str, arguments: &Value) -> Result<Self> {
        let signature = SIGNATURES.iter().find(|signature| signature.name == operation);
        let signature = signature.ok_or_else(|| no_such_operation(operation))?;
        let arguments = Fields::unchecked(arguments);
        let known = signature.option_names();
        let given = arguments.optional("options", |options| options.fields(&known))?.unwrap_or_default();
        if signature.access != Access::Read {
            refuse_inherited_limits(given, &known)?;
        }
        let options = CallOptions {
            timeout: given.optional(TIMEOUT, read_timeout)?,
            dry_run: known.contains(&DRY_RUN) && given.flag(DRY_RUN, false)?,
            reports_progress: known.contains(&ON_PROGRESS) && given.has(ON_PROGRESS),
        };
        Ok(Self { request: (signature.read)(arguments, given)?, access: signature.access, options })
    }
}

impl Signature {
    fn option_names(&self) -> Vec<&'static str> {
        [&(self.own_options)()[..], self.shared_options, &[TIMEOUT, SIGNAL]].concat()
    }
}

/// The options of each call. The facade looks these names up on prototypes, and a test holds them to `index.d.ts`.
pub fn option_names() -> BTreeMap<&'static str, Vec<&'static str>> {
    SIGNATURES.iter().map(|signature| (signature.name, signature.option_names())).collect()
}

pub fn no_such_operation(operation: &str) -> Error {
    error!(InternalError, "The addon has no operation '{operation}'. Reinstall the package.")
}

fn refuse_inherited_limits(options: Fields, known: &[&str]) -> Result<()> {
    for key in LIMITS {
        if !known.contains(&key) && options.optional(key, Ok)?.is_some_and(|given| given.value != false) {
            bail!(InvalidArgument, "The options inherit {key}, which this call does not take.");
        }
    }
    Ok(())
}

/// Each item of a list may be invalid by itself, and is reported under the name that it was given.
impl<T: Argument> Argument for Batch<T> {
    fn read(input: Input) -> Result<Self> {
        Ok(Self::new(input.items()?.into_iter().map(|item| (name_of(item.value), T::read(item)))))
    }
}

fn name_of(item: &Value) -> String {
    item.get("name").unwrap_or(item).as_str().unwrap_or_default().to_owned()
}

/// The spec of `createTopic(name, partitions, replicationFactor, options)`, whose other fields are among the options.
pub struct SpecByName(pub TopicSpec);

/// Those options. [`SpecByName`] reads them.
pub struct SpecOptions;

impl Options for SpecOptions {
    fn names() -> Vec<&'static str> {
        let positional = ["name", "partitions", "replicationFactor"];
        TopicSpec::FIELDS.into_iter().filter(|field| !positional.contains(field)).collect()
    }

    fn read(_: Fields) -> Result<Self> {
        Ok(Self)
    }
}

impl Argument for SpecByName {
    fn read(input: Input) -> Result<Self> {
        TopicSpec::read(input).map(Self)
    }

    fn find(arguments: Fields, name: &'static str) -> Result<Self> {
        let mut spec = arguments.required(name, Ok)?.value.clone();
        let options =
            arguments.optional("options", |options| Ok(Fields::unchecked(options.value)))?.unwrap_or_default();
        for key in SpecOptions::names() {
            if let Some(field) = options.optional(key, Ok)? {
                spec[key] = field.value.clone();
            }
        }
        Self::read(Input::new(&spec, name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// In an operation's own struct, `dryRun` would be accepted and never reach the gate, so the call would write.
    #[test]
    fn no_operation_has_an_option_of_the_engine_as_its_own() {
        for signature in SIGNATURES {
            for option in (signature.own_options)() {
                assert!(![TIMEOUT, SIGNAL, DRY_RUN, ON_PROGRESS].contains(&option), "{}: {option}", signature.name);
            }
        }
    }
}
