//! Every instruction that has semantics, on seeded random operands, against QEMU.

use std::fmt::Write;
use std::fs;
use std::process::Command;

use super::{Random, run};
use crate::semantics::{Algebra, Concrete, Machine};
use crate::{Inst, Op, Reg, RegClass};

const GPRS: [u8; 4] = [0, 3, 4, 5];
const VRS: [u8; 3] = [0, 1, 2];
const CARRY_BIT: u32 = 29;

/// The GPRs, the two halves of each vector register, the condition register and the carry.
type State = [u64; 12];

/// A word that is often at the edge of some width, or a shift amount.
fn word(random: &mut Random) -> u64 {
    let (any, edge) =
        (random.next() << 32 ^ random.next(), 1u64 << [0, 5, 6, 7, 15, 31, 32, 63][random.next() as usize % 8]);
    [any, any, any % 130, edge, edge - 1, !edge, edge.wrapping_neg(), any << 32 | edge][random.next() as usize % 8]
}

/// A random instruction on the registers that a [`State`] holds.
fn instruction(random: &mut Random, op: Op) -> Option<Inst> {
    let mut inst = random.inst(op)?;
    for (reg, operand) in inst.regs.iter_mut().zip(op.info().regs) {
        match operand.class {
            RegClass::Gpr | RegClass::GprOrZero => *reg = Reg::gpr(GPRS[random.next() as usize % GPRS.len()]),
            RegClass::Vr | RegClass::Vsr => *reg = Reg::vr(VRS[random.next() as usize % VRS.len()]),
            _ => {}
        }
    }
    inst.check().ok().map(|()| inst)
}

fn modelled(inst: &Inst, before: &State) -> Option<State> {
    let (mut machine, algebra) = (Machine::new(before[11]), &mut Concrete);
    GPRS.iter().zip(before).for_each(|(&n, &value)| machine.write(algebra, Reg::gpr(n), [value; 2]));
    VRS.iter()
        .zip(before[4..].chunks(2))
        .for_each(|(&n, halves)| machine.write(algebra, Reg::vr(n), [halves[0], halves[1]]));
    (0..8).for_each(|n| machine.write(algebra, Reg::cr(n), [before[10] >> (28 - 4 * n) & 15; 2]));
    machine.execute(algebra, inst)?;
    let mut after = GPRS.map(|n| machine.read(algebra, Reg::gpr(n))[0]).to_vec();
    after.extend(VRS.iter().flat_map(|&n| machine.read(algebra, Reg::vr(n))));
    after.extend([(0..8).fold(0, |cr, n| cr << 4 | machine.read(algebra, Reg::cr(n))[0]), machine.carry]);
    after.try_into().ok()
}

/// A program that runs each instruction on its state, in place, and then prints all the states.
fn program(cases: &[(Inst, State, State)]) -> String {
    let (mut load, mut store) = (String::new(), String::new());
    for (i, n) in GPRS.iter().enumerate() {
        writeln!(load, "ld {n},{}(30)", 8 * i).unwrap();
        writeln!(store, "std {n},{}(30)", 8 * i).unwrap();
    }
    for (i, n) in VRS.iter().enumerate() {
        let (vsr, high, low) = (32 + n, 32 + 16 * i, 40 + 16 * i);
        writeln!(load, "ld 8,{high}(30); ld 9,{low}(30); mtvsrdd {vsr},8,9").unwrap();
        writeln!(store, "mfvsrd 8,{vsr}; mfvsrld 9,{vsr}; std 8,{high}(30); std 9,{low}(30)").unwrap();
    }
    let mut text = format!(
        ".abiversion 2
         load: {load} ld 8,80(30); mtcr 8; ld 8,88(30); sldi 8,8,{CARRY_BIT}; mtxer 8; blr
         store: {store} mfcr 8; std 8,80(30); mfxer 8; extrdi 8,8,1,63-{CARRY_BIT}; std 8,88(30); addi 30,30,96; blr
         .globl _start\n_start: lis 31,states@ha; addi 31,31,states@l; mr 30,31\n"
    );
    cases.iter().for_each(|(inst, ..)| writeln!(text, "bl load; {inst}; bl store").unwrap());
    text += "li 3,1; mr 4,31; sub 5,30,31; li 0,4; sc; li 3,0; li 0,1; sc\n.data\n.p2align 3\nstates:\n";
    cases.iter().flat_map(|case| case.1).for_each(|word| writeln!(text, ".quad {word:#x}").unwrap());
    text
}

#[test]
fn qemu_agrees_on_every_definition() {
    let (mut random, mut cases) = (Random(7), Vec::new());
    for op in Op::ALL.iter().flat_map(|&op| [op; 100]) {
        let mut before: State = core::array::from_fn(|_| word(&mut random));
        (before[10], before[11]) = (random.next() & 0xffff_ffff, random.next() & 1);
        cases.extend(instruction(&mut random, op).and_then(|inst| Some((inst, before, modelled(&inst, &before)?))));
    }
    assert!(cases.len() > 14_000, "only {} cases", cases.len());
    let directory = tempfile::tempdir().unwrap();
    let [source, object, executable, output] = ["t.s", "t.o", "t", "states"].map(|name| directory.path().join(name));
    fs::write(&source, program(&cases)).unwrap();
    run(Command::new("powerpc64le-linux-gnu-as").arg("-mpower10").arg(&source).arg("-o").arg(&object));
    run(Command::new("powerpc64le-linux-gnu-ld").arg(&object).arg("-o").arg(&executable));
    run(Command::new("qemu-ppc64le")
        .args(["-cpu", "power10"])
        .arg(&executable)
        .stdout(fs::File::create(&output).unwrap()));
    let words: Vec<u64> =
        fs::read(output).unwrap().as_chunks().0.iter().map(|&bytes| u64::from_le_bytes(bytes)).collect();
    assert_eq!(words.len(), 12 * cases.len());
    for ((inst, before, expected), actual) in cases.iter().zip(words.chunks(12)) {
        let agree = expected.iter().zip(actual).all(|(&model, &qemu)| model == qemu || model == Concrete.undefined());
        assert!(agree, "{inst}\nfrom  {before:x?}\nmodel {expected:x?}\nqemu  {actual:x?}");
    }
}
