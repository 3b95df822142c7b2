//! Results as JSON.

use crate::error;
use crate::model::Result;
use serde::Serialize;

/// About how much JSON the event loop parses in one turn.
const PIECE_BYTES: usize = 32 << 10;

/// A result as JSON. A long list comes in pieces, so that parsing it never holds the event loop for long.
pub struct Reply {
    pub value: String,
    /// Lists whose items belong in `value`: in the list itself, or in its field `field`.
    pub pieces: Vec<String>,
    pub field: Option<&'static str>,
}

pub fn one(value: &impl Serialize) -> Result<Reply> {
    Ok(Reply { value: to_json(value)?, pieces: Vec::new(), field: None })
}

pub fn many<T: Serialize>(items: &[T]) -> Result<Reply> {
    let mut pieces = pieces(items)?;
    Ok(Reply { value: if pieces.is_empty() { "[]".to_owned() } else { pieces.remove(0) }, pieces, field: None })
}

/// `head`, with `items` to go into its `field`.
pub fn with_list<T: Serialize>(head: &impl Serialize, field: &'static str, items: &[T]) -> Result<Reply> {
    Ok(Reply { value: to_json(head)?, pieces: pieces(items)?, field: Some(field) })
}

fn pieces<T: Serialize>(items: &[T]) -> Result<Vec<String>> {
    let mut pieces: Vec<String> = Vec::new();
    for item in items {
        match pieces.last_mut().filter(|piece| piece.len() < PIECE_BYTES) {
            Some(piece) => piece.extend([",", &to_json(item)?]),
            None => pieces.push(format!("[{}", to_json(item)?)),
        }
    }
    for piece in &mut pieces {
        piece.push(']');
    }
    Ok(pieces)
}

fn to_json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|cause| error!(InternalError, "A result cannot be written as JSON: {cause}."))
}
