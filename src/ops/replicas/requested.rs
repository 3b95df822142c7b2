//! The three forms in which `reassign` takes its moves: a list, a rebalance plan, and the file of Kafka's own tool.

use crate::model::Result;
use crate::model::error::excerpt;
use crate::model::input::{Fields, Input};
use crate::model::moves::Move;
use crate::{arguments, bail};

/// Of a saved plan, and of Kafka's file. Both may leave it out.
const VERSION: i64 = 1;
const ANY_DIRECTORY: &str = "any";

pub struct RequestedMoves {
    pub moves: Vec<Move>,
    pub is_rebalance: bool,
    pub cluster_id: Option<String>,
}

arguments! {
    RequestedMoves => RequestedMoves::read,
}

impl RequestedMoves {
    fn read(input: Input) -> Result<Self> {
        if input.value.is_array() {
            return Ok(Self { moves: input.list(Move::read)?, is_rebalance: false, cluster_id: None });
        }
        input.object()?;
        // Kafka's tool passes over the fields that it does not know, and other tools add some.
        let fields = Fields::unchecked(input.value);
        check_version(fields)?;
        let is_kafkas = fields.has("partitions") && !fields.has("moves");
        let moves = if is_kafkas {
            fields.required("partitions", |partitions| read_entries(partitions, read_kafkas_move))?
        } else {
            input
                .fields(&["version", "clusterId", "moves"])?
                .required("moves", |moves| read_entries(moves, Move::read))?
        };
        let cluster_id = fields.optional("clusterId", |id| id.nullable(Input::string))?.flatten();
        Ok(Self { moves, is_rebalance: !is_kafkas, cluster_id })
    }
}

/// A file may have thousands, so an error says which it is about.
fn read_entries(list: Input, read: fn(Input) -> Result<Move>) -> Result<Vec<Move>> {
    let entries = (1..).zip(list.items()?);
    entries.map(|(number, entry)| read(entry).map_err(|error| error.prefixed(format!("Move {number}: ")))).collect()
}

fn check_version(fields: Fields) -> Result<()> {
    match fields.optional("version", Input::whole)? {
        Some(version) if version != VERSION => bail!(
            InvalidArgument,
            "These moves have version {version}, and this release reads version {VERSION}. Upgrade kafka-topic-admin."
        ),
        _ => Ok(()),
    }
}

fn read_kafkas_move(input: Input) -> Result<Move> {
    input.object()?;
    let fields = Fields::unchecked(input.value);
    let step = Move::from_fields(fields)?;
    let at = step.at();
    let Some(directories) = fields.optional("log_dirs", |list| list.list(Input::text))? else { return Ok(step) };
    if let Some(named) = directories.iter().find(|directory| **directory != ANY_DIRECTORY) {
        bail!(
            Unsupported,
            "The log_dirs of {at} name '{}', and only '{ANY_DIRECTORY}' is supported. Choose directories with \
             kafka-reassign-partitions.sh.",
            excerpt(named)
        );
    }
    if directories.len() != step.replicas.len() {
        bail!(InvalidArgument, "The log_dirs of {at} must be as many as its replicas.");
    }
    Ok(step)
}
