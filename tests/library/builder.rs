//! The builder reports misuse as an error, and never panics.

use brisel::build::{FunctionBuilder, IntPredicate, ModuleBuilder, Signature, Type};
use brisel::{Compiler, ErrorKind, Options};

fn unary() -> Signature {
    Signature::new(&[Type::I64], Type::I64)
}

#[test]
fn a_mistake_in_a_body_names_its_function() {
    let mistakes: [fn(&mut FunctionBuilder); 6] = [
        |_| {},
        |f| f.ret_void(),
        |f| {
            let missing = f.param(1);
            f.ret(missing);
        },
        |f| {
            let (wide, narrow) = (f.param(0), f.int(Type::I32, 1));
            let sum = f.add(wide, narrow);
            f.ret(sum);
        },
        |f| {
            let empty = f.block();
            f.jump(empty);
        },
        |f| {
            let mut other = ModuleBuilder::new();
            let function = other.function("g", &unary());
            f.ret(other.define(function).param(0));
        },
    ];
    for (index, mistake) in mistakes.into_iter().enumerate() {
        let mut module = ModuleBuilder::new();
        let function = module.function("f", &unary());
        mistake(&mut module.define(function));
        let error = module.finish().unwrap_err();
        assert_eq!((error.kind(), error.function()), (ErrorKind::Malformed, Some(&b"f"[..])), "{index}: {error}");
    }
}

#[test]
fn random_calls_give_an_object_or_the_callers_error() {
    let (mut compiler, mut objects) = (Compiler::new(Options::default()), 0);
    for seed in 0..400 {
        let (mut random, mut module) = (fastrand::Rng::with_seed(seed), ModuleBuilder::new());
        let function = module.function("f", &unary());
        let mut f = module.define(function);
        let (mut values, mut blocks) = (vec![f.param(0), f.address(function)], vec![f.current_block()]);
        for _ in 0..random.usize(..6) {
            let [a, b] = [(); 2].map(|()| values[random.usize(..values.len())]);
            let ty = random.choice([Type::Void, Type::I1, Type::I32, Type::I64, Type::I128, Type::F64]).unwrap();
            let block = blocks[random.usize(..blocks.len())];
            values.push(match random.u8(..9) {
                0 => f.int(ty, random.i64(..)),
                1 => f.mul(a, b),
                2 => f.sext(a, ty),
                3 => f.icmp(IntPredicate::Ult, a, b),
                4 => f.load(ty, a),
                5 => f.call(function, &[a]),
                6 => f.phi(ty, &[(a, block)]),
                7 => f.landing_pad(),
                _ => {
                    let next = f.block();
                    f.branch(a, next, block);
                    f.switch_to(next);
                    blocks.push(next);
                    continue;
                }
            });
        }
        f.ret(values[0]);
        match module.finish().and_then(|input| compiler.compile(&input)) {
            Ok(_) => objects += 1,
            Err(error) => assert_eq!(error.kind(), ErrorKind::Malformed, "seed {seed}: {error}"),
        }
    }
    assert!((50..350).contains(&objects), "{objects}");
}
