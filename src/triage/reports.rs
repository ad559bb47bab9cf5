//! The crash reports among some inputs, each kept whole.

use super::findings::Findings;
use super::input::{Input, Problem};
use crate::crash::Report;

/// Oldest first, with what could not be read.
pub fn reports(inputs: &[Input]) -> (Vec<Report>, Vec<Problem>) {
    let start = Findings { reports: Some(Vec::new()), ..Findings::default() };
    let all = inputs.iter().fold(start, |findings, input| input.read(findings, &|_| ()));
    let mut reports = all.reports.unwrap_or_default();
    reports.sort_by_key(|report| report.time);
    (reports, all.problems)
}
