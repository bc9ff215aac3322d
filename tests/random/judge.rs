//! Decides whether brisel's builds of a program are right.
//!
//! A function is right if every build prints what llc's build for POWER does. For any other function, llc's build for
//! this machine decides, or an optimized one for POWER if llc cannot make that. The former is also made after the same
//! passes as brisel's, so a fault of LLVM's `opt` is not blamed on brisel.

use crate::builds::{Bench, Build, PLAIN, Printed, Results};
use crate::generate::Program;

const CRASHED: &str = "crashed";

pub struct Failure {
    pub build: Build,
    /// `None` if the build did not compile, link or finish.
    pub function: Option<usize>,
    pub message: String,
}

#[derive(Default)]
pub struct Verdict {
    /// How many had a result from LLVM to compare with.
    pub functions: usize,
    pub failures: Vec<Failure>,
    /// Where LLVM seems to be at fault.
    pub notes: Vec<String>,
}

struct Referee<'a> {
    bench: &'a mut Bench,
    program: &'a Program,
    verdict: Verdict,
}

impl Referee<'_> {
    /// What a build by LLVM gives for these functions. One that makes llc crash is found by halving, and left out, as
    /// is one whose code crashes.
    fn ask(&mut self, functions: &[usize], build: &impl Fn(&mut Bench) -> Printed) -> Results {
        if functions.is_empty() {
            return Results::new();
        }
        self.bench.load(self.program.testing_only(functions).generate().text);
        let mut results = build(self.bench).unwrap_or_else(|message| {
            if let [function] = functions {
                self.verdict.notes.push(format!("f{function}: {message}"));
                return Results::new();
            }
            let (first, second) = functions.split_at(functions.len() / 2);
            [first, second].into_iter().flat_map(|half| self.ask(half, build)).collect()
        });
        results.retain(|_, line| line != CRASHED);
        results
    }
}

pub fn judge(bench: &mut Bench, program: &Program, builds: &[Build]) -> Verdict {
    let module = program.generate();
    bench.load(module.text);
    let (mut verdict, mut ours) = (Verdict::default(), Vec::new());
    for &build in builds {
        match bench.prepare(build.llvm_passes).map(|input| bench.brisel(&build, &input)) {
            Err(message) => verdict.notes.push(message),
            Ok(Err(message)) => verdict.failures.push(Failure { build, function: None, message }),
            Ok(Ok(results)) => ours.push((build, results)),
        }
    }
    if ours.is_empty() {
        return verdict;
    }
    let agree = |ours: &Results, theirs: &Results, function| {
        ours.get(&function).is_some_and(|line| line != CRASHED && Some(line) == theirs.get(&function))
    };
    let all_agree = |theirs: &Results, function| ours.iter().all(|(_, results)| agree(results, theirs, function));

    let mut referee = Referee { bench, program, verdict };
    // llc's lowest level takes a third of the time of the others.
    let llc = referee.ask(&module.tested, &|bench| bench.llc("-O0"));
    let disputed: Vec<_> = module.tested.iter().copied().filter(|&function| !all_agree(&llc, function)).collect();
    let mut host = referee.ask(&disputed, &|bench| bench.host(PLAIN));
    let undecided: Vec<_> = disputed.iter().copied().filter(|function| !host.contains_key(function)).collect();
    host.extend(referee.ask(&undecided, &|bench| bench.llc("-O1")));
    referee.verdict.functions = module.tested.len();
    for function in disputed {
        if all_agree(&host, function) {
            if llc.contains_key(&function) {
                referee
                    .verdict
                    .notes
                    .push(format!("f{function}: llc's build differs, and its other one agrees with brisel"));
            }
            continue;
        }
        if !llc.contains_key(&function) && !host.contains_key(&function) && all_agree(&ours[0].1, function) {
            referee.verdict.functions -= 1;
            continue;
        }
        for (build, results) in &ours {
            if agree(results, &llc, function) || agree(results, &host, function) {
                continue;
            }
            if build.llvm_passes != PLAIN
                && agree(results, &referee.ask(&[function], &|bench| bench.host(build.llvm_passes)), function)
            {
                referee.verdict.notes.push(format!("f{function}: LLVM's `{}` changes the result", build.llvm_passes));
                continue;
            }
            let [ours, llc, host] =
                [results, &llc, &host].map(|all| all.get(&function).map_or("nothing", String::as_str));
            let message = format!("f{function} gives {ours}, but llc's builds give {llc} and {host}");
            referee.verdict.failures.push(Failure { build: *build, function: Some(function), message });
        }
    }
    referee.verdict
}
