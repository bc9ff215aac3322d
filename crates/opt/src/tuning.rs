//! The thresholds of the passes, under LLVM's names where LLVM has them.

use std::collections::BTreeSet;

macro_rules! tuning {
    ($($field:ident: $name:literal = $default:literal, $help:literal;)*) => {
        /// Numbers that steer the passes. A switch is on if it is not 0.
        #[derive(Clone, Debug, PartialEq)]
        pub struct Tuning {
            $(#[doc = $help] pub $field: f32,)*
            /// If this list or the next is given, control height reduction runs only in the functions named, hot or not.
            pub chr_functions: Option<BTreeSet<Vec<u8>>>,
            /// The same for whole modules, by their `source_filename`.
            pub chr_modules: Option<BTreeSet<Vec<u8>>>,
        }

        impl Default for Tuning {
            fn default() -> Tuning {
                Tuning { $($field: $default,)* chr_functions: None, chr_modules: None }
            }
        }

        impl Tuning {
            /// Each option's name, its description and its value.
            pub fn options(&mut self) -> Vec<(&'static str, &'static str, &mut f32)> {
                vec![$(($name, $help, &mut self.$field),)*]
            }
        }
    };
}

tuning! {
    force: "force" = 0.0, "Makes every change that is legal, whatever it costs";
    predictable_threshold: "predictable-branch-threshold" = 99.0, "The bias, in percent, above which a condition is predictable";
    default_miss_rate: "mispredict-default-rate" = 25.0, "The miss rate, in percent, of a condition without a profile";
    cold_operand_threshold: "cold-operand-threshold" = 20.0, "The share, in percent, below which a select's arm is cold";
    cold_operand_multiplier: "cold-operand-max-cost-multiplier" = 1.0, "What a cold arm may waste, in units of 4 cycles";
    loop_cycle_gain: "select-opti-loop-cycle-gain-threshold" = 4.0, "The cycles that two iterations must gain, without a profile";
    loop_gradient_gain: "select-opti-loop-gradient-gain-threshold" = 25.0, "The percentage that a loop must gain, without a profile";
    loop_relative_gain: "select-opti-loop-relative-gain-threshold" = 8.0, "A loop must gain one part in this many";
    no_loop_thresholds: "disable-loop-level-heuristics" = 0.0, "Takes any gain in a loop, however small";
    disable_select_optimize: "disable-select-optimize" = 0.0, "Turns no select into a branch";
    enable_chr: "enable-chr" = 1.0, "Runs control height reduction";
    disable_chr: "disable-chr" = 0.0, "Skips control height reduction, whatever other options say";
    force_chr: "force-chr" = 0.0, "Merges biased checks whatever that costs, hot or not";
    chr_bias: "chr-bias-threshold" = 0.99, "The least probability of the likely side of a check that is merged";
    chr_min_checks: "chr-merge-threshold" = 2.0, "The fewest checks that are merged";
    chr_copies: "chr-dup-threshold" = 3.0, "How often the same code may be copied";
    chr_max_size: "chr-max-size" = 400.0, "The most instructions that are copied behind one test";
    chr_max_failure: "chr-max-failure-rate" = 10.0, "How often, in percent, a merged test may fail";
    chr_size_per_cycle: "chr-size-per-cycle" = 32.0, "The instructions that may be added to save a cycle in each call";
}
