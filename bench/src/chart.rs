//! The README's chart: compile time against executed instructions, for brisel and llc at `-O0` and `-O2`.
//!
//! Every figure is a ratio to `llc -O2` on the same program. A small dot is a program, and a large one their geometric mean.

use crate::measure::Figures;
use crate::{Settings, geometric_mean};
use anyhow::Result;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use std::path::{Path, PathBuf};

const OURS: RGBColor = RGBColor(0x00, 0x72, 0xb2);
const THEIRS: RGBColor = RGBColor(0xd5, 0x5e, 0x00);
const FONT: &str = "sans-serif";

struct Series {
    name: String,
    colour: RGBColor,
    /// CPU time and executed instructions, for each program.
    points: Vec<(f64, f64)>,
}

pub fn draw(file: &Path, modules: &[(&str, PathBuf)], plugin: &Path, settings: &Settings) -> Result<()> {
    let back_ends = [("llc", Path::new("llc-22"), THEIRS), ("brisel", &settings.brisel, OURS)];
    let mut series = Vec::new();
    for ((name, command, colour), level) in back_ends.into_iter().flat_map(|back_end| [(back_end, 2), (back_end, 0)]) {
        let measure = |(_, bitcode): &(_, PathBuf)| Figures::of(command, level, bitcode, plugin, settings);
        let points = modules.iter().map(|module| measure(module).map(|figures| (figures.seconds, figures.executed)));
        series.push(Series { name: format!("{name} -O{level}"), colour, points: points.collect::<Result<_>>()? });
    }
    let baseline = series[0].points.clone();
    for (point, base) in series.iter_mut().flat_map(|series| series.points.iter_mut().zip(&baseline)) {
        *point = (point.0 / base.0, point.1 / base.1);
    }
    plot(file, &series)
}

fn plot(file: &Path, series: &[Series]) -> Result<()> {
    let most_executed = series.iter().flat_map(|series| &series.points).map(|point| point.1).fold(1.0, f64::max);
    let page = SVGBackend::new(file, (720, 420)).into_drawing_area();
    page.fill(&WHITE)?;
    let times = (0.01f64..2.0).log_scale().with_key_points(vec![0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0]);
    let mut chart = ChartBuilder::on(&page)
        .margin(16)
        .x_label_area_size(48)
        .y_label_area_size(60)
        .build_cartesian_2d(times, 0.0..most_executed * 1.15)?;
    chart
        .configure_mesh()
        .max_light_lines(0)
        .bold_line_style(BLACK.mix(0.08))
        .x_label_formatter(&|time| if *time < 1.0 { format!("1/{:.0}", 1.0 / time) } else { "1".into() })
        .x_desc("compile time, against llc -O2")
        .y_desc("instructions executed under QEMU, against llc -O2")
        .label_style((FONT, 16))
        .draw()?;
    // A back end's two levels may lie close together, so one label goes below and one above.
    for (Series { name, colour, points }, drop) in series.iter().zip([26, -26].into_iter().cycle()) {
        let mean =
            (geometric_mean(points.iter().map(|point| point.0)), geometric_mean(points.iter().map(|point| point.1)));
        println!("{name:12} time {:.4}  executed {:.3}", mean.0, mean.1);
        let label = (FONT, 19).into_font().color(colour).pos(Pos::new(HPos::Center, VPos::Center));
        chart.draw_series(points.iter().map(|&point| Circle::new(point, 3, colour.mix(0.35).filled())))?;
        let marker = EmptyElement::at(mean) + Circle::new((0, 0), 7, colour.filled());
        chart.draw_series([marker + Text::new(name.clone(), (0, drop), label)])?;
    }
    Ok(page.present()?)
}
