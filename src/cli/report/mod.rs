//! `--report`: one web page that ranks the branches and selects by what a change would gain.
//!
//! The page has no script and loads nothing. Every name and line of source goes through the templates, which escape it.

mod plot;
mod source;

use brisel::{Place, Printable, Remark};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use source::Sources;
use std::collections::HashMap;

/// How many sites start with their details open.
const OPEN_SITES: usize = 25;
/// A browser lays out a group only when it comes into view.
const GROUP_SIZE: usize = 100;

#[derive(Clone, Copy, PartialEq)]
enum Outcome {
    Changed,
    Kept,
    Fixed,
}

impl Outcome {
    const ALL: [Outcome; 3] = [Outcome::Changed, Outcome::Kept, Outcome::Fixed];

    fn class(self) -> &'static str {
        ["changed", "kept", "fixed"][self as usize]
    }

    fn label(self) -> &'static str {
        ["changed", "weighed and kept", "cannot be changed"][self as usize]
    }
}

/// A branch or select with the remarks on it, the one that counts most first.
struct Site<'a>(Vec<&'a Remark>);

impl Site<'_> {
    fn main(&self) -> &Remark {
        self.0[0]
    }

    fn outcome(&self) -> Outcome {
        match self.main() {
            remark if remark.taken => Outcome::Changed,
            remark if remark.was_possible => Outcome::Kept,
            _ => Outcome::Fixed,
        }
    }

    fn executed(&self) -> Option<u64> {
        self.main().counts.map(|counts| counts.executed)
    }

    /// Among sites that gain nothing, those that lose most to misses come first.
    fn order(&self) -> (bool, f64, u64, u64) {
        let counts = self.main().counts.unwrap_or_default();
        let missed = if self.main().is_branch { counts.missed } else { 0 };
        (counts.executed > 0, self.main().gain().max(0.0), missed, counts.executed)
    }

    /// The function as the source calls it, or else the symbol.
    fn function(&self) -> Printable<'_> {
        let remark = self.main();
        let outermost = remark.inlined_at.last().unwrap_or(&remark.place);
        Printable(if outermost.function.is_empty() { &remark.function } else { &outermost.function })
    }

    /// The file's own name and the line.
    fn line(&self) -> Option<String> {
        let place = &self.main().place;
        let name = place.file.rsplit(|&byte| byte == b'/').next()?;
        (place.line > 0).then(|| format!("{}:{}", Printable(name), place.line))
    }
}

fn ranked(remarks: &[Remark]) -> Vec<Site<'_>> {
    let (mut sites, mut index) = (Vec::new(), HashMap::new());
    for remark in remarks {
        let at = *index.entry((&remark.function, remark.site, &remark.place)).or_insert_with(|| {
            sites.push(Site(Vec::new()));
            sites.len() - 1
        });
        sites[at].0.push(remark);
    }
    for Site(remarks) in &mut sites {
        let weight = |remark: &Remark| (remark.taken, remark.was_possible, !remark.is_decision());
        remarks.sort_by(|a, b| weight(b).cmp(&weight(a)).then(b.gain().total_cmp(&a.gain())));
    }
    // A measured instruction that a pass only looked at is a copy of a listed site, or one of its selects.
    sites.retain(|site| {
        site.main().was_possible || !site.main().is_decision() || site.executed().is_none_or(|count| count == 0)
    });
    sites.sort_by(|a, b| {
        let (a, b) = (a.order(), b.order());
        b.0.cmp(&a.0).then(b.1.total_cmp(&a.1)).then((b.2, b.3).cmp(&(a.2, a.3)))
    });
    sites
}

/// `input` is the module's name.
pub fn page(input: &str, remarks: &[Remark]) -> String {
    let (sites, idle): (Vec<_>, Vec<_>) =
        ranked(remarks).into_iter().partition(|site| site.main().taken || site.executed() != Some(0));
    let input = Printable(input.as_bytes());
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { "Branch or select: " (input) }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body {
                h1 { "Branch or select " small { (input) } }
                (advice(&sites))
                @if !sites.is_empty() {
                    (filters(&sites))
                    (plot::figure(&sites))
                    (ranking(&sites))
                }
                @if !idle.is_empty() {
                    p.quiet { "Not listed: " (count_of_sites(idle.len())) " that never ran in training." }
                }
            }
        }
    };
    page.into_string() + "\n"
}

fn count_of_sites(count: usize) -> String {
    format!("{count} site{}", if count == 1 { "" } else { "s" })
}

/// Says what the page lacks, and how to get it.
fn advice(sites: &[Site]) -> Markup {
    let unmeasured = sites.iter().filter(|site| site.executed().is_none()).count();
    html! {
        @if sites.is_empty() {
            p.advice {
                "There are no sites to list: no pass found a branch or select to weigh. Functions compiled at "
                code { "-O0" } " are left alone, and most branches are weighed only with a profile."
            }
        } @else if unmeasured == sites.len() {
            p.advice {
                "No profile covers this module, so miss rates are guessed from the weights or unknown, and gains are for "
                "one execution. Build with " code { "--instrument" } ", run the program, and pass "
                code { "--profile brisel.profile" } "."
            }
        } @else if unmeasured > 0 {
            p.advice {
                "There are no counts for the last " (count_of_sites(unmeasured)) " in the list. A profile measures neither "
                "switches nor functions that have changed or were not instrumented."
            }
        }
        @if !sites.is_empty() && sites.iter().all(|site| site.line().is_none()) {
            p.advice { "There are no source lines. Compile with " code { "-gline-tables-only" } " to see them." }
        }
    }
}

/// The legend, whose boxes hide sites through the style sheet.
fn filters(sites: &[Site]) -> Markup {
    html! {
        fieldset {
            legend { (count_of_sites(sites.len())) }
            @for outcome in Outcome::ALL {
                @let count = sites.iter().filter(|site| site.outcome() == outcome).count();
                label {
                    input type="checkbox" id={ "show-" (outcome.class()) } checked;
                    span.dot.(outcome.class()) {}
                    (count) " " (outcome.label())
                }
            }
        }
    }
}

fn ranking(sites: &[Site]) -> Markup {
    let mut sources = Sources::default();
    html! {
        h2 { "Sites by expected gain" }
        p.quiet {
            "The gain is the cycles that the change is estimated to save in the training runs. Sites that change together in "
            "a loop each show the gain of them all. Where nothing is gained, the most mispredicted branches come first."
        }
        div.row.head aria-hidden="true" {
            span.rank { "#" } span.name { "Site" } span.decision { "Decision" }
            @for title in ["Gain", "Executed", "True", "Missed"] { span.number { (title) } }
        }
        @for (group, first) in sites.chunks(GROUP_SIZE).zip((1..).step_by(GROUP_SIZE)) {
            section.later[first > 1] {
                @for (site, rank) in group.iter().zip(first..) { (entry(site, rank, &mut sources)) "\n" }
            }
        }
    }
}

fn entry(site: &Site, rank: usize, sources: &mut Sources) -> Markup {
    let remark = site.main();
    let gain = (remark.gain() >= 0.05).then(|| abbreviated(remark.gain()));
    let [bias, missed] = [0, 1].map(|which| remark.rates.map(|rates| percent(rates[which])));
    let missed = missed.map(|rate| if remark.counts.is_some() { rate } else { format!("~{rate}") });
    let executed = site.executed().map(|count| abbreviated(count as f64));
    html! {
        details.site.(site.outcome().class()) open[rank <= OPEN_SITES] {
            summary.row {
                span.rank { (rank) }
                span.name { b { (site.function()) } " " span.quiet { (site.line().unwrap_or_default()) } }
                span.decision { span.dot.(site.outcome().class()) {} (remark.verdict()) }
                @for (title, number) in [("gain", gain), ("executed", executed), ("true", bias), ("missed", missed)] {
                    span.number data-title=(title) { (number.as_deref().unwrap_or("–")) }
                }
            }
            // A link to something inside the details opens them.
            div id={ "site-" (rank) } {
                @for remark in &site.0 { p { @for (_, piece) in remark.message() { (piece) } } }
                @if let Some(counts) = remark.counts.filter(|counts| counts.cache_miss_rate() >= 0.001) {
                    p { "Its loads miss the cache in " (percent(counts.cache_miss_rate())) " of the executions." }
                }
                (origin(remark, sources))
                @if site.function().0 != remark.function { p.quiet { "symbol " (Printable(&remark.function)) } }
            }
        }
    }
}

/// The site's source lines and, if it was inlined, those of the outermost call.
fn origin(remark: &Remark, sources: &mut Sources) -> Markup {
    let caption =
        |place: &Place| html! { (place) @if !place.function.is_empty() { " in " (Printable(&place.function)) } };
    html! {
        @if remark.place.line > 0 {
            p.quiet { (caption(&remark.place)) }
            (sources.excerpt(&remark.place))
        }
        @for call in &remark.inlined_at { p.quiet { "inlined at " (caption(call)) } }
        @if let Some(call) = remark.inlined_at.last().filter(|call| call.line > 0) { (sources.excerpt(call)) }
    }
}

fn percent(share: f32) -> String {
    format!("{:.1}%", share * 100.0)
}

/// At most three digits and a decimal, with a metric prefix.
fn abbreviated(number: f64) -> String {
    let prefixes = ["", " k", " M", " G", " T", " P", " E"];
    let power = (1..prefixes.len()).take_while(|&power| number >= 0.99995 * 1e3f64.powi(power as i32)).count();
    let digits = usize::from(power > 0 || number.fract() != 0.0);
    format!("{:.digits$}{}", number / 1e3f64.powi(power as i32), prefixes[power])
}
