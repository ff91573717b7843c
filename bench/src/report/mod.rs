//! Figures as Markdown tables, and their verdicts against floors and aims.

pub mod chart;
pub mod page;

use std::fmt::Display;
use std::{env, fs, thread};

/// The cell of a contender that has no counterpart.
pub const ABSENT: &str = "–";

/// Builds a row from cells of mixed types.
macro_rules! row {
    ($($cell:expr),* $(,)?) => { vec![$($cell.to_string()),*] };
}
pub(crate) use row;

/// A floor must hold; an aim is what tuning works toward.
#[derive(Clone, Copy)]
pub struct Target {
    higher_is_better: bool,
    floor: Option<f64>,
    aim: Option<f64>,
}

impl Target {
    pub const NONE: Self = Self { higher_is_better: false, floor: None, aim: None };

    pub const fn at_least(floor: f64) -> Self {
        Self { higher_is_better: true, ..Self::at_most(floor) }
    }

    pub const fn at_most(floor: f64) -> Self {
        Self { floor: Some(floor), ..Self::NONE }
    }

    pub const fn aim(self, aim: f64) -> Self {
        Self { aim: Some(aim), ..self }
    }

    fn reaches(self, figure: f64, bound: f64) -> bool {
        if self.higher_is_better { figure >= bound } else { figure <= bound }
    }
}

/// One section's output. Rows are printed as they are measured, which shows the progress.
#[derive(Default)]
pub struct Report {
    pub markdown: String,
    pub missed_floors: Vec<String>,
}

pub struct Table<'a> {
    report: &'a mut Report,
    title: String,
}

impl Report {
    pub fn paragraph(&mut self, text: impl Display) {
        self.line(format!("{text}\n"));
    }

    pub fn table(&mut self, title: impl Display, columns: &[&str]) -> Table<'_> {
        self.paragraph(format!("{title}:"));
        self.line(format!("| {} |", columns.join(" | ")));
        self.line(format!("|{}", "---|".repeat(columns.len())));
        Table { report: self, title: title.to_string() }
    }

    /// A table for [`Table::judged_row`]. The last of `columns` is the figure that is judged.
    pub fn judged_table(&mut self, title: impl Display, columns: &[&str]) -> Table<'_> {
        self.table(title, &[columns, &["floor", "aim"]].concat())
    }

    fn line(&mut self, line: String) {
        println!("{line}");
        self.markdown += &line;
        self.markdown.push('\n');
    }
}

impl Table<'_> {
    pub fn row(&mut self, cells: Vec<String>) {
        self.report.line(format!("| {} |", cells.join(" | ")));
    }

    /// `cells`, then `figure` and how it stands against the floor and the aim.
    pub fn judged_row(&mut self, mut cells: Vec<String>, figure: f64, target: Target) {
        if let Some(floor) = target.floor.filter(|&floor| !target.reaches(figure, floor)) {
            let label = cells.iter().take_while(|cell| cell.starts_with(char::is_alphabetic));
            let label = label.cloned().collect::<Vec<_>>().join(", ");
            let miss = format!("{}: {label}: {figure:.3} against {floor}", self.title);
            self.report.missed_floors.push(miss);
        }
        let sign = if target.higher_is_better { '≥' } else { '≤' };
        let verdict = |bound: Option<f64>, missed| match bound {
            Some(bound) if target.reaches(figure, bound) => format!("{sign} {bound}: met"),
            Some(bound) => format!("{sign} {bound}: {missed}"),
            None => String::new(),
        };
        cells.push(format!("{figure:.2}"));
        cells.push(verdict(target.floor, "**MISSED**"));
        cells.push(verdict(target.aim, "missed"));
        self.row(cells);
    }
}

impl Drop for Table<'_> {
    fn drop(&mut self) {
        self.report.line(String::new());
    }
}

/// A count with its thousands separated.
pub fn count(number: usize) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", count(number / 1000), number % 1000),
    }
}

pub fn nanoseconds(time: f64) -> String {
    count(time.round() as usize)
}

pub fn tenths(figure: f64) -> String {
    format!("{figure:.1}")
}

pub fn mebibytes(bytes: f64) -> String {
    format!("{:.2}", bytes / f64::from(1 << 20))
}

/// The processor and the number of cores that this process may use.
pub fn machine() -> String {
    let info = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let mut lines = info.lines();
    let model = lines.find_map(|line| line.strip_prefix("model name")?.split_once(": "));
    let model = model.map_or(env::consts::ARCH, |(_, model)| model);
    let cores = thread::available_parallelism().map_or(1, usize::from);
    format!("{cores} cores of {model}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_missed_floor_counts_as_a_failure() {
        let mut report = Report::default();
        let mut table = report.judged_table("title", &["name", "figure"]);
        table.judged_row(row!["fast"], 1.1, Target::at_most(1.2).aim(0.9));
        table.judged_row(row!["slow"], 1.3, Target::at_most(1.2));
        table.judged_row(row!["small"], 1.3, Target::at_least(1.2));
        drop(table);
        assert_eq!(report.missed_floors, ["title: slow: 1.300 against 1.2"]);
        assert!(report.markdown.contains("| fast | 1.10 | ≤ 1.2: met | ≤ 0.9: missed |"));
    }
}
