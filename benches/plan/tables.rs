//! The results, as Markdown.

use super::measure::Samples;
use super::workloads::{Measure, Way, Workload};

pub struct Row {
    pub workload: &'static Workload,
    pub cli: &'static str,
    pub samples: Samples,
}

pub fn print(rows: &[Row]) {
    let of = |measure| rows.iter().filter(move |row| row.workload.measure == measure);
    table(
        "Command | CLI | Stock | `run` | `run`, against logs off | `install` | `install`, against logs off",
        of(Measure::Time).flat_map(times),
    );
    table(
        "Peak memory | CLI | Stock | Logs off | `run` | `run`, times stock's | `install` | `install`, times stock's",
        of(Measure::Memory).map(sizes),
    );
}

fn table(header: &str, lines: impl Iterator<Item = String>) {
    let lines = Vec::from_iter(lines);
    if !lines.is_empty() {
        println!("\n| {header} |\n|{}", "---|".repeat(header.split('|').count()));
        lines.iter().for_each(|line| println!("| {line} |"));
    }
}

/// A line for the usual ways, and one for each variant of `run`.
fn times(row: &Row) -> impl Iterator<Item = String> {
    [Way::Run].into_iter().chain(row.workload.variants.iter().copied()).map(|way| {
        let name = match way {
            Way::NewJob => "The same in a new job",
            Way::Cold => "The same with a cold cache",
            Way::Rehearse => "The same with `--rehearse`",
            _ => row.workload.name,
        };
        let ((median, least, most), over_logs_off) =
            (row.ratio(Way::Stock, way), row.ratio(Way::LogsOff, way).0);
        let install = [Way::Stock, Way::LogsOff].map(|base| match way {
            Way::Run => format!("{:.2}", row.ratio(base, Way::Install).0),
            _ => String::new(),
        });
        let (cli, stock, install) = (row.cli, row.median(Way::Stock), install.join(" | "));
        format!(
            "{name} | {cli} | {stock:.2} s | {median:.2} ({least:.2}–{most:.2}) | {over_logs_off:.2} | {install}"
        )
    })
}

fn sizes(row: &Row) -> String {
    let size = |way| format!("{:.0} MB", row.median(way));
    let compared = |way| {
        let (median, least, most) = row.ratio(way, Way::Stock);
        format!("{} | {median:.2} ({least:.2}–{most:.2})", size(way))
    };
    let cells = [size(Way::Stock), size(Way::LogsOff), compared(Way::Run), compared(Way::Install)];
    format!("{} | {} | {}", row.workload.name, row.cli, cells.join(" | "))
}

impl Row {
    fn median(&self, way: Way) -> f64 {
        spread(self.samples[&way].iter().copied()).0
    }

    /// Each round gives a ratio of its own, so that a slow minute affects both sides.
    fn ratio(&self, above: Way, below: Way) -> (f64, f64, f64) {
        spread(self.samples[&above].iter().zip(&self.samples[&below]).map(|(a, b)| a / b))
    }
}

/// The median, the least and the most.
fn spread(values: impl Iterator<Item = f64>) -> (f64, f64, f64) {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    (values[values.len() / 2], values[0], values[values.len() - 1])
}
