//! From an operation's name and arguments to its result. All arguments are read before any connection is opened.

use super::apply::ApplyOptions;
use super::call::{Call, Caller};
use super::create::CreateOptions;
use super::declare::Prune;
use super::delete::DeleteOptions;
use super::describe::{DescribeOptions, Health};
use super::ensure::Ensured;
use super::grow::GrowOptions;
use super::logs::LogDetails;
use super::reassign::MoveOptions;
use super::reply::{Reply, many, one, with_list};
use super::{Admin, Job};
use crate::model::config::Scope;
use crate::model::config::{self, units};
use crate::model::error::{batch, excerpt, only};
use crate::model::input::{Fields, Input};
use crate::model::moves::Move;
use crate::model::options::read_timeout;
use crate::model::selector::Selector;
use crate::model::spec::{Placement, TopicSpec, read_assignment, read_factor, read_partitions};
use crate::model::topic::expect_cluster;
use crate::model::{Result, TopicId, TopicName};
use crate::plan::step::{Plan, Risk};
use crate::plan::throttle::Claim;
use crate::{bail, error};
use serde_json::{Value, json};
use std::sync::Arc;
use tokio_util::sync::CancellationToken;

const CREATE: &[&str] = &["ifNotExists", "dryRun", "wait"];
const DESCRIBE: &[&str] = &["offsets", "sizes", "eligibleLeaders", "config"];
const DELETE: &[&str] = &["ifExists", "expectedId", "dryRun", "wait"];
const MOVE: &[&str] = &["throttleBytesPerSecond", "wait", "dryRun", "onProgress"];

/// The options that each operation takes, beside `timeoutMs` and `signal`.
fn known_options(operation: &str) -> Vec<&'static str> {
    let own: &[&[&str]] = match operation {
        "createTopic" => &[CREATE],
        "createTopicByName" => &[CREATE, &["assignment", "config", "placement", "rackAware"]],
        "createTopics" => &[CREATE, &["onProgress"]],
        "describeTopic" => &[DESCRIBE],
        "describeTopics" => &[DESCRIBE, &["only"]],
        "alterTopicConfig" => &[&["dryRun"]],
        "increasePartitions" => &[&["assignment", "placement", "dryRun", "wait"]],
        "deleteTopic" | "deleteTopics" => &[DELETE],
        "purgeTopic" => &[&["expectedId", "dryRun"]],
        "setReplicationFactor" | "reassign" => &[MOVE],
        "planRebalance" => &[&["topics", "drain"]],
        "plan" => &[&["prune"]],
        "apply" => &[&["allow", "dryRun", "throttleBytesPerSecond", "onProgress"]],
        "ensureTopic" | "ensureTopics" => &[&["update", "allow"]],
        _ => &[],
    };
    [own.concat(), vec!["timeoutMs", "signal"]].concat()
}

/// Other inherited fields that a call does not know are passed over. Without these it would do more than was meant.
fn refuse_inherited_limits(operation: &str, options: Fields, known: &[&str]) -> Result<()> {
    const READ_PREFIXES: [&str; 5] = ["describe", "list", "topicExists", "export", "plan"];
    if READ_PREFIXES.iter().any(|read| operation.starts_with(read)) {
        return Ok(());
    }
    for key in ["dryRun", "validateOnly", "readOnly", "expectedClusterId", "before", "beforeOffsets"] {
        if !known.contains(&key) && options.optional(key, Ok)?.is_some_and(|given| given.value != false) {
            bail!(InvalidArgument, "The options inherit {key}, which this call does not take.");
        }
    }
    Ok(())
}

struct Request<'a> {
    admin: &'a Admin,
    call: &'a Call,
    arguments: Fields<'a>,
    options: Fields<'a>,
}

impl Admin {
    pub async fn run(
        &self,
        operation: &str,
        arguments: &Value,
        caller: Arc<dyn Caller>,
        abort: CancellationToken,
    ) -> Result<Reply> {
        if crate::api::option_names().contains_key(operation) {
            return self.next.run(operation, arguments, caller, abort).await;
        }
        let arguments = Fields::unchecked(arguments);
        let known = known_options(operation);
        let options = arguments.optional("options", |options| options.fields(&known))?.unwrap_or_default();
        refuse_inherited_limits(operation, options, &known)?;
        let mut call =
            Call::new(caller, abort, options.optional("timeoutMs", read_timeout)?, self.timeout, self.random.clone());
        call.is_preview = options.flag("dryRun", false)?;
        let request = Request { admin: self, call: &call, arguments, options };
        request.run(operation).await.map_err(|error| call.writes.stamp(error))
    }
}

impl<'a> Request<'a> {
    /// Boxed, so that a small call does not carry the stack of the largest.
    fn run(&'a self, operation: &'a str) -> futures::future::BoxFuture<'a, Result<Reply>> {
        match operation {
            "createTopic" | "createTopicByName" | "createTopics" => Box::pin(self.create(operation)),
            "describeTopic" | "describeTopics" => Box::pin(self.describe(operation)),
            "listTopics" | "topicExists" | "describeCluster" | "describeTopicConfig" => {
                Box::pin(self.look_up(operation))
            }
            "alterTopicConfig" | "increasePartitions" | "purgeTopic" => Box::pin(self.change(operation)),
            "deleteTopic" | "deleteTopics" => Box::pin(self.delete(operation)),
            "exportTopics" | "plan" | "apply" | "ensureTopic" | "ensureTopics" => Box::pin(self.declare(operation)),
            _ => Box::pin(self.replicas(operation)),
        }
    }

    async fn job(&self) -> Result<Job<'a>> {
        self.admin.begin(self.call).await
    }

    fn name(&self) -> Result<TopicName> {
        self.arguments.required("name", TopicName::read)
    }

    fn selector(&self) -> Result<Option<Selector>> {
        self.arguments.optional("selector", Selector::read)
    }

    fn dry_run(&self) -> Result<bool> {
        self.options.flag("dryRun", false)
    }

    fn wait(&self) -> Result<bool> {
        self.options.flag("wait", true)
    }

    /// A batch's items, of which each may be invalid by itself, and the names to report them under.
    fn items<T>(&self, key: &'a str, read: fn(Input) -> Result<T>) -> Result<(Vec<String>, Vec<Result<T>>)> {
        let label = |item: &Input| item.value.get("name").unwrap_or(item.value).as_str().unwrap_or_default().to_owned();
        Ok(self.arguments.required(key, Input::items)?.iter().map(|item| (label(item), read(*item))).unzip())
    }

    async fn create(&self, operation: &str) -> Result<Reply> {
        let options = CreateOptions {
            if_not_exists: self.options.flag("ifNotExists", false)?,
            dry_run: self.dry_run()?,
            wait: self.wait()?,
            await_brokers: false,
            report_progress: self.options.has("onProgress"),
        };
        if operation == "createTopics" {
            let (names, specs) = self.items("specs", TopicSpec::read)?;
            let results = self.job().await?.create(specs, options).await?;
            return many(&batch(&names, results, |topic| topic.value.created && !topic.dry_run)?);
        }
        let mut spec = self.arguments.required("spec", Ok)?.value.clone();
        for key in TopicSpec::FIELDS {
            if let Some(field) = self.options.optional(key, Ok)? {
                spec[key] = field.value.clone();
            }
        }
        let spec = TopicSpec::read(Input::new(&spec, "spec"))?;
        one(&only(self.job().await?.create(vec![Ok(spec)], options).await?)?)
    }

    async fn describe(&self, operation: &str) -> Result<Reply> {
        let options = DescribeOptions {
            skip_config: !self.options.flag("config", true)?,
            logs: LogDetails {
                offsets: self.options.flag("offsets", false)?,
                sizes: self.options.flag("sizes", false)?,
            },
            eligible_leaders: self.options.flag("eligibleLeaders", false)?,
            only: self.options.optional("only", |only| only.one_or_list(Health::read))?,
        };
        if operation == "describeTopic" {
            let name = self.name()?;
            return one(&self.job().await?.describe_with(&name, &options).await?);
        }
        let selector = self.selector()?.unwrap_or_default();
        many(&self.job().await?.describe(&selector, &options).await?)
    }

    async fn look_up(&self, operation: &str) -> Result<Reply> {
        match (operation, self.name(), self.selector()?.unwrap_or_default()) {
            ("listTopics", _, selector) => many(&self.job().await?.list(&selector).await?),
            ("describeCluster", ..) => one(&self.job().await?.cluster().await?),
            (_, Err(error), _) => Err(error),
            ("topicExists", Ok(name), _) => one(&self.job().await?.exists(&name).await?),
            (_, Ok(name), _) => one(&self.job().await?.topic_settings(&name, Scope::All).await?),
        }
    }

    async fn change(&self, operation: &str) -> Result<Reply> {
        let (name, dry_run) = (self.name()?, self.dry_run()?);
        match operation {
            "alterTopicConfig" => {
                let patch = self.arguments.required("patch", config::read_patch).map_err(|error| error.topic(&name))?;
                one(&self.job().await?.alter(&name, patch, dry_run).await?)
            }
            "increasePartitions" => {
                let total = self.arguments.required("total", read_partitions)?;
                let assignment = self.options.optional("assignment", read_assignment)?;
                let balanced = self.options.optional("placement", Placement::read)? == Some(Placement::Balanced);
                if balanced && assignment.is_some() {
                    bail!(InvalidArgument, "An assignment leaves nothing to place. Leave placement out.");
                }
                let options = GrowOptions { assignment, balanced, dry_run, wait: self.wait()? };
                one(&self.job().await?.grow(&name, total, options).await?)
            }
            _ => {
                let advice = "This release cannot purge a part of a topic, and would drop every record.";
                self.options.refuse_undefined(&["before", "beforeOffsets"], advice)?;
                let expected_id = self.options.optional("expectedId", TopicId::read)?;
                one(&self.job().await?.purge(&name, expected_id, dry_run).await?)
            }
        }
    }

    async fn delete(&self, operation: &str) -> Result<Reply> {
        let options = DeleteOptions {
            if_exists: self.options.flag("ifExists", false)?,
            expected_id: self.options.optional("expectedId", TopicId::read)?,
            dry_run: self.dry_run()?,
            wait: self.wait()?,
        };
        if operation == "deleteTopic" {
            let name = self.name()?;
            return one(&only(self.job().await?.delete(vec![Ok(name)], options).await?)?);
        }
        let (labels, names) = self.items("names", TopicName::read)?;
        let results = self.job().await?.delete(names, options).await?;
        many(&batch(&labels, results, |topic| topic.value.deleted && !topic.dry_run)?)
    }

    fn throttle(&self) -> Result<Option<i64>> {
        self.options.optional("throttleBytesPerSecond", |rate| {
            let bytes = rate.value.as_str().map_or_else(|| rate.whole().ok(), |text| units::amount(text, units::SIZE));
            let expected = "a positive number, or a size such as '10MB'";
            bytes.filter(|bytes| *bytes > 0).ok_or_else(|| match rate.value.as_str() {
                Some(text) => error!(InvalidArgument, "The throttle must be {expected}, not '{}'.", excerpt(text)),
                None => rate.mismatch(expected),
            })
        })
    }

    fn move_options(&self, by_rebalance: bool) -> Result<MoveOptions> {
        let report_progress = self.options.has("onProgress");
        let options = MoveOptions {
            throttle: self.throttle()?.map(|rate| Claim { rate, by_rebalance }),
            wait: self.wait()?,
            dry_run: self.dry_run()?,
            report_progress,
        };
        if options.throttle.is_some() && !options.wait {
            bail!(
                InvalidArgument,
                "A throttle needs wait: true, since only a call that waits can remove it afterwards."
            );
        }
        Ok(options)
    }

    async fn replicas(&self, operation: &str) -> Result<Reply> {
        match operation {
            "setReplicationFactor" => {
                let (name, options) = (self.name()?, self.move_options(false)?);
                let factor = self.arguments.required("factor", read_factor)?;
                one(&self.job().await?.set_factor(&name, factor, options).await?)
            }
            "planRebalance" => {
                let topics = self.options.optional("topics", Selector::read)?;
                let drain = self.options.optional("drain", |ids| ids.list(Input::index))?.unwrap_or_default();
                let (cluster_id, moves) = self.job().await?.plan_rebalance(topics, drain).await?;
                let head = json!({ "clusterId": cluster_id, "moves": [] });
                with_list(&head, "moves", &moves)
            }
            "reassign" => {
                let input = self.arguments.required("moves", Ok)?;
                let (cluster_id, moves) = self.arguments.required("moves", read_moves)?;
                let options = self.move_options(input.value.is_object())?;
                let job = self.job().await?;
                if cluster_id.is_some() {
                    expect_cluster(cluster_id.as_deref(), job.cluster().await?.id.as_deref(), "this address")?;
                }
                many(&job.reassign(moves, options).await?)
            }
            "listReassignments" => {
                let selector = self.selector()?.unwrap_or_else(Selector::everything);
                many(&self.job().await?.list_moves(&selector).await?)
            }
            "cancelReassignments" => {
                let read = |input: Input| {
                    if input.value == "all" { Ok(Selector::everything()) } else { Selector::read_strictly(input) }
                };
                let selector = self.arguments.required("selector", read)?;
                many(&self.job().await?.cancel_moves(&selector).await?)
            }
            "electPreferredLeaders" => {
                let selector = self.selector()?.unwrap_or_default();
                many(&self.job().await?.elect(&selector).await?)
            }
            "clearThrottles" => one(&self.job().await?.clear_throttles().await?),
            _ => bail!(InternalError, "The addon has no operation '{operation}'. Reinstall the package."),
        }
    }

    async fn declare(&self, operation: &str) -> Result<Reply> {
        let allow = self.options.optional("allow", |risks| risks.list(Risk::read))?.unwrap_or_default();
        let update = self.options.flag("update", false)?.then(|| allow.clone());
        match operation {
            "exportTopics" => {
                let selector = self.selector()?.unwrap_or_default();
                many(&self.job().await?.export(&selector).await?)
            }
            "plan" => {
                let (_, specs) = self.items("specs", TopicSpec::read)?;
                let prune = self.options.optional("prune", read_prune)?.unwrap_or_default();
                let mut plan = self.job().await?.plan(specs, prune).await?;
                let steps = std::mem::take(&mut plan.steps);
                with_list(&plan, "steps", &steps)
            }
            "apply" => {
                let plan = self.arguments.required("plan", Plan::read)?;
                let options = ApplyOptions {
                    allow,
                    throttle: self.throttle()?,
                    dry_run: self.dry_run()?,
                    report_progress: self.options.has("onProgress"),
                };
                many(&self.job().await?.apply(plan, &options).await?)
            }
            "ensureTopic" => {
                let spec = self.arguments.required("spec", TopicSpec::read)?;
                one(&only(self.job().await?.ensure(vec![Ok(spec)], update).await?)?)
            }
            _ => {
                let (names, specs) = self.items("specs", TopicSpec::read)?;
                many(&batch(&names, self.job().await?.ensure(specs, update).await?, Ensured::wrote)?)
            }
        }
    }
}

/// A list of moves, or the plan from `planRebalance` with the id of its cluster.
fn read_moves(input: Input) -> Result<(Option<String>, Vec<Move>)> {
    if input.value.is_array() {
        return Ok((None, input.list(Move::read)?));
    }
    let fields = input.fields(&["clusterId", "moves"])?;
    let cluster_id = fields.optional("clusterId", |id| id.nullable(Input::string))?.flatten();
    Ok((cluster_id, fields.required("moves", |moves| moves.list(Move::read))?))
}

fn read_prune(input: Input) -> Result<Prune> {
    let fields = input.fields(&["config", "topics"])?;
    Ok(Prune { config: fields.flag("config", false)?, topics: fields.optional("topics", Selector::read_strictly)? })
}
