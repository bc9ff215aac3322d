//! Giving registers to sequences that are awkward about them.

use brisel_seq::isa::{CrBit, Op, Reg, RegClass, RegSet, pack2};
use brisel_seq::{AssignError, Sequence, Source};

const X: Source = Source::Input(0);
const Y: Source = Source::Input(1);

fn text(sequence: &Sequence, inputs: &[u8], result: u8, scratch: RegSet) -> Result<String, AssignError> {
    let inputs: Vec<Reg> = inputs.iter().map(|&n| Reg::gpr(n)).collect();
    let insts = sequence.assign(&inputs, Reg::gpr(result), scratch)?;
    Ok(insts.iter().map(ToString::to_string).collect::<Vec<_>>().join("; "))
}

#[test]
fn an_insert_copies_an_input_that_must_survive() {
    let mut insert = Sequence::new();
    insert.push(Op::Rldimi, &[X, Y], pack2(8, 48));
    assert_eq!(text(&insert, &[3, 4], 3, RegSet::EMPTY).unwrap(), "rldimi 3, 4, 8, 48");
    assert_eq!(text(&insert, &[3, 4], 5, RegSet::EMPTY).unwrap(), "mr 5, 3; rldimi 5, 4, 8, 48");
    assert_eq!(text(&insert, &[3, 4], 4, RegSet::of(Reg::R0)).unwrap(), "mr 0, 3; rldimi 0, 4, 8, 48; mr 4, 0");
    assert_eq!(text(&insert, &[3, 4], 4, RegSet::EMPTY), Err(AssignError::OutOfRegisters(RegClass::Gpr)));
    assert_eq!(text(&insert, &[3], 3, RegSet::EMPTY), Err(AssignError::MissingInput(1)));
}

#[test]
fn r0_is_never_read_where_it_means_zero() {
    let mut sum = Sequence::new();
    let upper = sum.push(Op::Addis, &[X], 1);
    sum.push(Op::Addi, &[upper], 2);
    assert_eq!(text(&sum, &[3], 0, RegSet::of(Reg::gpr(9))).unwrap(), "addis 9, 3, 1; addi 0, 9, 2");
    assert_eq!(text(&sum, &[0], 3, RegSet::EMPTY), Err(AssignError::InputInR0(0)));
}

#[test]
fn a_second_record_form_moves_the_first_one_s_field_aside() {
    let mut both = Sequence::new();
    both.push(Op::AndiDot, &[X], 1);
    both.push(Op::AndiDot, &[Y], 2);
    let either = both.push(Op::Cror, &[Source::Bit(0, CrBit::Eq), Source::Bit(1, CrBit::Eq)], 0);
    both.push(Op::Isel, &[X, Y, either], 0);
    let scratch = RegSet::range(Reg::cr(0), Reg::cr(1)).union(RegSet::of(Reg::gpr(9)));
    let expected = "andi. 9, 3, 1; mcrf 1, 0; andi. 9, 4, 2; cror 2, 6, 2; iseleq 3, 3, 4";
    assert_eq!(text(&both, &[3, 4], 3, scratch).unwrap(), expected);
    assert_eq!(text(&both, &[3, 4], 3, RegSet::of(Reg::gpr(9))), Err(AssignError::OutOfRegisters(RegClass::Cr)));
    assert_eq!([[1, 2], [1, 4]].map(|inputs| both.evaluate(&inputs)), [Some(2), Some(1)]);
}
