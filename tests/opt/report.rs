//! The report as Chromium shows it, and the remarks file as LLVM reads it.

use crate::support::{Folder, assert_contains};
use crate::{SCAN, shell};
use std::fs;

const MARKUP: &str = "</title></pre></svg><img src=x onerror=alert(1)><script>alert(2)</script>&amp;'";
const FILE: &str = "<b id=bold>'s &lt;.c";

/// A folder with `a.ll` and its profile. The file's name, a symbol and a line of source all look like markup.
fn trained() -> Folder {
    let folder = Folder::new();
    let source = SCAN.replace("kept[count++] = i;", &format!("kept[count++] = i; // {MARKUP}"));
    folder.write(FILE, format!("void merge(void) asm(\"{MARKUP}\");\n{source}"));
    let script = "clang-22 -O2 -fno-unroll-loops -g -S -emit-llvm ./*.c -o a.ll
        brisel opt --instrument a.ll | clang-22 -w -xir - -o probed
        ./probed";
    shell(&folder, script);
    folder
}

/// The value of each expression, in order, on `report.html`. The report forbids scripts, so a page round it asks.
fn ask_chromium<const N: usize>(folder: &Folder, width: u32, expressions: [&str; N]) -> [String; N] {
    let script = format!(
        "const page = this.contentDocument, all = selector => [...page.querySelectorAll(selector)],
            shown = selector => all(selector).filter(element => element.checkVisibility()).length;
        document.querySelector('xmp').textContent = [{}].join('\u{b6}');",
        expressions.join(", ")
    );
    folder.write(
        "outer.html",
        format!("<meta charset=utf-8><xmp></xmp><iframe src=report.html width={width} onload=\"{script}\"></iframe>"),
    );
    let flags = "--headless --no-sandbox --disable-gpu --disable-background-networking --disable-component-update \
        --no-first-run --user-data-dir=chromium --allow-file-access-from-files --dump-dom outer.html";
    let dump = folder.run("chromium", &flags.split(' ').collect::<Vec<_>>());
    let answers = dump.split_once("<xmp>").and_then(|(_, rest)| rest.split_once("</xmp>")).expect(&dump).0;
    answers.split('\u{b6}').map(str::to_owned).collect::<Vec<_>>().try_into().expect(&dump)
}

#[test]
fn the_report_ranks_plots_and_filters_and_text_stays_text() {
    let folder = trained();
    shell(&folder, "cp a.ll '<i>.ll'; brisel opt --profile brisel.profile --report report.html '<i>.ll' -o b.ll");
    let [title, text, intruders, best, own_lines, points, dead_links, overflow, before, _, after] = ask_chromium(
        &folder,
        400,
        [
            "page.title",
            "page.body.innerText",
            "all('img, script, i, #bold, link, [src]').length",
            "all('summary').slice(0, 2).map(row => row.querySelector('.decision').innerText).sort()",
            "all('.changed .own').map(line => line.innerText)",
            "all('.changed circle').map(point => parseInt(point.getAttribute('cy'))).sort()",
            "all('a').filter(link => !page.getElementById(link.getAttribute('href').slice(1))).length",
            "page.documentElement.scrollWidth - page.documentElement.clientWidth",
            "shown('.site.changed, .point.changed')",
            "page.getElementById('show-changed').click()",
            "shown('.site.changed, .point.changed')",
        ],
    );
    assert_eq!(title, "Branch or select: <i>.ll");
    assert_contains(&text, &format!("symbol {MARKUP}"));
    assert_contains(&text, &format!("{FILE}:"));
    assert_contains(&own_lines, &format!("if (keys[i] < limit) kept[count++] = i; // {MARKUP}"));
    assert_eq!(best, "branch-to-select applied,select-to-branch applied");
    // Percentages from the top of a plot that ends at 60%: one site misses half the time, and one hardly ever.
    assert_eq!(points, "16,99");
    assert_eq!([intruders, dead_links, overflow, before, after], ["0", "0", "0", "4", "0"]);
}

#[test]
fn a_site_with_no_change_to_weigh_says_what_holds_it() {
    let folder = trained();
    let legend = |passes: &str| {
        shell(&folder, &format!("brisel opt --profile brisel.profile {passes} --report report.html a.ll -o b.ll"));
        let page = fs::read_to_string(folder.path("report.html")).unwrap();
        assert_contains(&page, "it decides when its loop ends");
        page.split_once("<fieldset>").unwrap().1.split_once("</fieldset>").unwrap().0.to_owned()
    };
    // Control height reduction looks at every branch, and finds no two checks to merge in this program.
    assert_eq!(legend(""), legend("--passes=branch-to-select,select-to-branch"));
}

#[test]
fn a_report_says_what_it_lacks() {
    let folder = trained();
    let report = |script: &str| {
        shell(&folder, &format!("{script} --report report.html -o b.ll"));
        fs::read_to_string(folder.path("report.html")).unwrap()
    };
    assert_contains(&report("brisel opt a.ll"), "No profile covers this module");
    assert_contains(&report("brisel opt /dev/null"), "There are no sites");
    assert_contains(&report("opt-22 -strip-debug a.ll | brisel opt"), "There are no source lines");
    assert_contains(&report("rm ./*.c; brisel opt --profile brisel.profile a.ll"), "The source file cannot be read");
}

#[test]
fn llvm_reads_the_remarks_file() {
    let folder = trained();
    let script =
        "brisel opt --profile brisel.profile -pass-remarks-output=a.yaml -pass-remarks-with-hotness a.ll -o b.ll
        llvm-remarkutil-22 yaml2bitstream a.yaml -o a.remarks
        llvm-remarkutil-22 bitstream2yaml a.remarks";
    let remarks = shell(&folder, script);
    let applied: Vec<_> = remarks.split("--- !").filter(|remark| remark.starts_with("Passed")).collect();
    for (pass, function) in [("branch-to-select", "filter"), ("select-to-branch", "onerror")] {
        let remark = applied.iter().find(|remark| remark.contains(pass)).expect(&remarks);
        for part in [function, "Line:", "Hotness:         100000", "CostBefore:", "CostAfter:"] {
            assert_contains(remark, part);
        }
    }
}
