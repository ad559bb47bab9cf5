//! The name that the user may have meant.

/// Comparing takes time by the product of two lengths.
pub fn shortened(name: &str) -> &str {
    &name[..name.floor_char_boundary(200)]
}

/// `None` if no known name is like it. Of two that are as alike, it is the later in the alphabet.
pub fn nearest<'k>(name: &str, known: impl IntoIterator<Item = &'k str>) -> Option<&'k str> {
    let folded = Some(shortened(name).to_lowercase()).filter(|name| !name.is_empty())?;
    (known.into_iter())
        .map(|known| (strsim::normalized_damerau_levenshtein(&folded, known), known))
        .filter(|(likeness, known)| *likeness >= 0.6 || known.starts_with(&folded))
        .max_by(|left, right| left.0.total_cmp(&right.0).then(left.1.cmp(right.1)))
        .map(|(_, known)| known)
}
