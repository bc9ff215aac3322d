//! Every planned constant is given registers, encoded and run.

mod common;

use brisel_seq::isa::semantics::{Concrete, Machine};
use brisel_seq::isa::{Cpu, Effects, Reg, RegSet};
use brisel_seq::{Effort, Sequence, Target, constant};
use common::{Random, assert_available};

const ALL: u64 = u64::MAX;

fn value(random: &mut Random) -> u64 {
    let small = (random.bits() as i64 >> (30 + random.below(34))) as u64;
    match random.below(7) {
        0 => random.bits(),
        1 => random.runs(),
        2 => small.rotate_left(random.below(64)),
        3 => small.rotate_left(random.below(64)) & random.runs(),
        4 => small << random.below(64) ^ small,
        5 => (1u64 << random.below(64)).wrapping_add(small),
        _ => ((1u128 << 70) / u128::from(65 + random.below(64))) as u64 + 1,
    }
}

fn care(random: &mut Random) -> u64 {
    [ALL, ALL, ALL, 0xffff_ffff, 0xff, random.runs(), random.bits()][random.below(7) as usize]
}

fn run(sequence: &Sequence, result: Reg, scratch: RegSet) -> u64 {
    let mut machine = Machine::new(0x5a5a_1234_8765_c3c3);
    let insts = sequence.assign(&[], result, scratch).unwrap();
    assert_eq!(insts.len(), sequence.len(), "{sequence} needs a copy");
    for inst in insts {
        inst.check().unwrap();
        assert!(!inst.op.effects().intersects(Effects::WRITES_CA | Effects::WRITES_CR0), "{sequence}");
        machine.execute(&mut Concrete, &inst).unwrap();
    }
    machine.read(&mut Concrete, result)[0]
}

#[test]
fn plans_load_their_value() {
    let mut random = Random(1);
    for (effort, count) in [(Effort::Quick, 8000), (Effort::Normal, 1000), (Effort::Deep, 100)] {
        for _ in 0..count {
            let (value, care, target) = (value(&mut random), care(&mut random), random.target(effort));
            let (plan, in_place) = (constant::plan(value, care, target), constant::plan_in_place(value, care, target));
            assert_eq!(run(&plan, Reg::gpr(5), RegSet::of(Reg::R0)) & care, value & care, "{plan}");
            assert_eq!(run(&in_place, Reg::R0, RegSet::EMPTY) & care, value & care, "{in_place}");
            assert_available(&plan, target);
            let cost = constant::cost(value, care, target);
            assert!(plan.len() as u32 <= cost && cost <= if target.prefixed { 3 } else { 5 }, "{plan}");
            assert_eq!(constant::cheapest(value, care, target) & care, value & care);
        }
    }
}

#[test]
fn a_seed_and_one_rotate_are_always_found() {
    let mut random = Random(2);
    for _ in 0..5000 {
        let target = random.target(Effort::Quick);
        let seed = [random.bits() as i16 as i64, i64::from(random.bits() as i16) << 16, random.bits() as i64 >> 30];
        let seed = seed[random.below(2 + u32::from(target.prefixed)) as usize] as u64;
        let (amount, kept) = (random.below(64), ALL >> random.below(64));
        let (rotated, field) = (seed.rotate_left(amount), kept.rotate_left(amount));
        for value in [rotated & kept, rotated & !kept, rotated & field, rotated & field | seed & !field] {
            assert!(constant::cost(value, ALL, target) <= 2, "{value:#x} on {target:?}");
        }
    }
}

#[test]
fn known_constants_have_their_lengths() {
    let cases: [(u64, Effort, usize); 12] = [
        (0x7fff, Effort::Quick, 1),
        (0x0000_1234_0000_0000, Effort::Quick, 2),
        (0x14ff_ffc9_1400_3fc9, Effort::Quick, 2),
        (0xc8c0_001f_ffff_f800, Effort::Quick, 2),
        (0xffff_ffff_41c0_b333, Effort::Quick, 2),
        (0xffff_8123_ffff_8123, Effort::Quick, 2),
        (0x0003_e871_b540_bfff, Effort::Quick, 3),
        (0xaaaa_aaaa_aaaa_aaab, Effort::Quick, 3),
        (0x1234_5677_ffff_8123, Effort::Quick, 4),
        (0x1234_5678_1234_1234, Effort::Normal, 4),
        (0x5678_1234_1234_1234, Effort::Normal, 4),
        (0x8040_2010_0804_0201, Effort::Deep, 3),
    ];
    for (value, effort, length) in cases {
        let plan = constant::plan(value, ALL, Target::new(Cpu::Pwr9).with_effort(effort));
        assert_eq!(plan.len(), length, "{value:#x}: {plan}");
    }
}

#[test]
fn folds_and_derivations_compute_what_they_say() {
    let (mut random, mut found) = (Random(3), [0; 5]);
    for _ in 0..10_000 {
        let (k, care, target, x) =
            (value(&mut random) >> random.below(40), care(&mut random), random.target(Effort::Quick), random.bits());
        let k = if random.below(4) == 0 { !k } else { k };
        let near = [k.rotate_left(random.below(64)) & random.runs(), k ^ x & 0xffff, k.wrapping_sub(x >> 50)]
            [random.below(3) as usize];
        let cases = [
            (constant::add(k, care, target), x, x.wrapping_add(k)),
            (constant::or(k, care), x, x | k),
            (constant::xor(k, care), x, x ^ k),
            (constant::multiply(k, care), x, x.wrapping_mul(k)),
            (constant::derive(near, care, k, target), k, near),
        ];
        for (found, (sequence, input, expected)) in found.iter_mut().zip(cases) {
            let Some(sequence) = sequence else { continue };
            sequence.assign_as_function().unwrap().iter().for_each(|inst| inst.check().unwrap());
            assert_available(&sequence, target);
            assert_eq!(sequence.evaluate(&[input]).unwrap() & care, expected & care, "{sequence} for {k:#x}");
            *found += 1;
        }
    }
    assert!(found.iter().all(|&count| count > 1000), "{found:?}");
}
