//! The plot of bias against miss rate. Positions are percentages of its area, so it fits any window and its text keeps its size.

use super::{Outcome, Site, percent};
use maud::{Markup, html};

/// How many of the best sites have their rank written beside them.
const LABELS: usize = 5;
const MIN_RADIUS: f32 = 2.5;
const MAX_RADIUS: f32 = 11.0;

pub fn figure(sites: &[Site]) -> Markup {
    let points: Vec<_> =
        sites.iter().zip(1..).filter_map(|(site, rank): (_, usize)| Some((site, rank, site.main().rates?))).collect();
    let most_executed = sites.iter().filter_map(Site::executed).max().unwrap_or(0).max(1);
    // A predictor that is still learning can miss more than half the time.
    let top: u8 = if points.iter().any(|(.., [_, missed])| *missed > 0.6) { 100 } else { 60 };
    let x = |bias: f32| format!("{:.2}%", bias * 100.0);
    let y = |missed: f32| format!("{:.2}%", 100.0 - missed * 1e4 / f32::from(top));
    let radius = |site: &Site| {
        let share = site.executed().map_or(0.1, |executed| executed as f32 / most_executed as f32);
        MIN_RADIUS + (MAX_RADIUS - MIN_RADIUS) * share.sqrt()
    };
    // Of points that nearly coincide, such as unrolled copies, only the best has room for a label.
    let has_label = |site: &Site, rank: usize, [bias, missed]: [f32; 2]| {
        let is_near = |other: [f32; 2]| (other[0] - bias).abs() < 0.02 && (other[1] - missed).abs() < 0.04;
        rank <= LABELS
            && (site.outcome() == Outcome::Changed || site.main().gain() > 0.0)
            && !points.iter().take_while(|point| point.1 < rank).any(|point| is_near(point.2))
    };
    html! {
        h2 { "Bias against miss rate" }
        figure {
            svg aria-label="Bias against miss rate, with a point for each site" {
                @for tick in (0..=top).step_by(if top > 60 { 20 } else { 10 }) {
                    @let y = y(f32::from(tick) / 100.0);
                    line x1="0" x2="100%" y1=(y) y2=(y) {}
                    text x="-14" y=(y) dy="4" text-anchor="end" { (tick) "%" }
                }
                @for tick in (0..=100u8).step_by(25) {
                    @let x = x(f32::from(tick) / 100.0);
                    line x1=(x) x2=(x) y1="0" y2="100%" {}
                    text x=(x) y="100%" dy="26" text-anchor="middle" { (tick) "%" }
                }
                text x="-40" y="-16" { "Miss rate" }
                text x="50%" y="100%" dy="46" text-anchor="middle" { "Bias: how often the condition is true" }
                @for end in ["0", "100%"] { line.chance x1=(end) y1="100%" x2="50%" y2=(y(0.5)) {} }
                // The best sites are drawn last, and so on top.
                @for &(site, rank, [bias, missed]) in points.iter().rev() {
                    a.point.(site.outcome().class()).guessed[site.executed().is_none()] href={ "#site-" (rank) } tabindex="-1" {
                        title {
                            (rank) ". " (site.function()) " " (site.line().unwrap_or_default()) "\n"
                            (percent(bias)) " true, " (percent(missed)) " missed\n" (site.main().verdict())
                        }
                        circle cx=(x(bias)) cy=(y(missed)) r=(format!("{:.1}", radius(site))) {}
                        @if has_label(site, rank, [bias, missed]) {
                            text x=(x(bias)) y=(y(missed)) dy=(-4 - radius(site) as i32) text-anchor="middle" { (rank) }
                        }
                    }
                    "\n"
                }
                @if points.is_empty() {
                    text x="50%" y="75%" text-anchor="middle" { "No bias is known." }
                }
            }
        }
        p.quiet {
            "A random condition lies on or above the dashed line, and one far below it follows a pattern. Low points want a "
            "branch and high ones a select. Larger points ran more often, and hollow ones are guessed. Each links to its site."
        }
    }
}
