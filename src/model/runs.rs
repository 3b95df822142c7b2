//! Cutting a list into pieces that each fit a limit.

/// Consecutive runs of `items` whose weights add up to at most `limit`. An item over the limit is a run by itself.
pub fn by_weight<T>(items: &[T], limit: usize, weight: impl Fn(&T) -> usize) -> Vec<&[T]> {
    let mut runs = Vec::new();
    let mut start = 0;
    let mut total = 0;
    for (index, item) in items.iter().enumerate() {
        let item_weight = weight(item);
        if index > start && total + item_weight > limit {
            runs.push(&items[start..index]);
            start = index;
            total = 0;
        }
        total += item_weight;
    }
    if start < items.len() {
        runs.push(&items[start..]);
    }
    runs
}

#[cfg(test)]
mod tests {
    use super::by_weight;

    #[test]
    fn runs_are_as_long_as_the_limit_allows_and_never_empty() {
        let expected: [&[usize]; 4] = [&[2, 3], &[1], &[9], &[5]];
        assert_eq!(by_weight(&[2, 3, 1, 9, 5], 5, |weight| *weight), expected);
        assert!(by_weight(&[], 5, |weight: &usize| *weight).is_empty());
    }
}
