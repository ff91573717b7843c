//! The README's chart: bytes per entry, a group of bars for each workload.

use std::error::Error;

use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::page::docs_file;

const FILE: &str = "memory.svg";
const FONT: &str = "sans-serif";

/// Muted colours for the peers, and a strong one for the module, which comes last.
const COLOURS: [RGBColor; 4] = [
    RGBColor(200, 204, 210),
    RGBColor(150, 157, 167),
    RGBColor(95, 104, 118),
    RGBColor(214, 64, 45),
];

pub const SERIES: [&str; 4] = ["string keys", "one hash", "best hand sharding", "shardhash"];

/// A workload's name, and its bytes per entry for each of [`SERIES`].
pub type Group = (String, [f64; 4]);

pub fn draw(title: &str, groups: &[Group]) -> Result<(), Box<dyn Error>> {
    const BAR: f64 = 0.22;
    let path = docs_file(FILE);
    let canvas = SVGBackend::new(&path, (900, 400)).into_drawing_area();
    canvas.fill(&WHITE)?;
    let tallest = groups.iter().flat_map(|group| group.1).fold(0.0, f64::max);
    let mut chart = ChartBuilder::on(&canvas)
        .caption(title, (FONT, 22))
        .margin(12)
        .x_label_area_size(28)
        .y_label_area_size(40)
        .build_cartesian_2d(0.0..groups.len() as f64, 0.0..tallest * 1.08)?;
    chart
        .configure_mesh()
        .disable_x_mesh()
        .x_labels(0)
        .y_label_formatter(&|bytes| format!("{bytes:.0}"))
        .label_style((FONT, 15))
        .max_light_lines(0)
        .bold_line_style(BLACK.mix(0.08))
        .draw()?;

    let centred = |size, side| TextStyle::from((FONT, size)).pos(Pos::new(HPos::Center, side));
    for (series, (name, colour)) in SERIES.into_iter().zip(COLOURS).enumerate() {
        let bars = groups.iter().enumerate().map(|(group, (_, bytes))| {
            (group as f64 + 0.5 + (series as f64 - 2.0) * BAR, bytes[series])
        });
        let rectangle =
            |(left, top)| Rectangle::new([(left, 0.0), (left + BAR, top)], colour.filled());
        chart
            .draw_series(bars.clone().map(rectangle))?
            .label(name)
            .legend(move |(x, y)| Rectangle::new([(x, y - 6), (x + 14, y + 6)], colour.filled()));
        chart.draw_series(bars.map(|(left, top)| {
            let figure = format!("{top:.*}", usize::from(top < 10.0));
            Text::new(figure, (left + BAR / 2.0, top), centred(13, VPos::Bottom))
        }))?;
    }
    for (group, (name, _)) in groups.iter().enumerate() {
        let (x, y) = chart.backend_coord(&(group as f64 + 0.5, 0.0));
        canvas.draw(&Text::new(name.as_str(), (x, y + 8), centred(16, VPos::Top)))?;
    }
    chart
        .configure_series_labels()
        .position(SeriesLabelPosition::UpperLeft)
        .background_style(WHITE)
        .label_font((FONT, 16))
        .draw()?;
    Ok(canvas.present()?)
}
