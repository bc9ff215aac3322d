//! The thresholds of the passes, under LLVM's names where LLVM has them.

macro_rules! tuning {
    ($($field:ident: $name:literal = $default:literal, $help:literal;)*) => {
        /// Numbers that steer the passes. A switch is on if it is not 0.
        #[derive(Clone, Debug, PartialEq)]
        pub struct Tuning { $(#[doc = $help] pub $field: f32,)* }

        impl Default for Tuning {
            fn default() -> Tuning {
                Tuning { $($field: $default,)* }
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
}
