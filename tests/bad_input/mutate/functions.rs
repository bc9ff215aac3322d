//! Short functions that try every operation and intrinsic on unusual types.
//!
//! In a template, `#T` is a type, `$T` is a value of it, `?` is a number, and one is chosen of the `'alternatives|in
//! quotes'`. [`Writer::new`] gives each letter its type.

use super::{edge_number, pick};
use brisel::OptimizeOptions;
use brisel_ir::Intrinsic;
use fastrand::Rng;

pub const INTEGERS: &str = "i1 i2 i7 i8 i16 i24 i32 i33 i48 i64 i65 i96 i128 i129 i256 i300";
pub const FLOATS: &str = "half bfloat float double fp128 ppc_fp128";
pub const LANES: &str = "1 2 2 3 4 4 5 8 16 17 32";

/// The result's letter, and the instruction.
#[rustfmt::skip]
const INSTRUCTIONS: &[(char, &str)] = &[
    ('I', "'add|sub|mul|udiv|sdiv|urem|srem|shl|lshr|ashr|and|or|xor|sdiv exact|add nsw' #I $I, $I"),
    ('I', "'shl|lshr|ashr|and|or|xor' #I $I, $I"),
    ('F', "'fadd|fsub|fmul|fdiv|frem' '|fast' #F $F, $F"), ('F', "fneg #F $F"), ('T', "freeze #T $T"),
    ('M', "icmp 'eq|ne|slt|sge|ugt|ule' #I $I, $I"), ('M', "icmp 'eq|ult' #Q $Q, $Q"),
    ('M', "fcmp '|nnan' 'oeq|one|ord|uno|ult|oge|true|false' #F $F, $F"), ('M', "'and|or|xor|add' #M $M, $M"),
    ('T', "select #b $b, #T $T, #T $T"), ('X', "select #M $M, #X $X, #X $X"),
    ('J', "'trunc|zext|sext' #I $I to #J"), ('I', "'zext|sext' #M $M to #I"), ('G', "'fptrunc|fpext' #F $F to #G"),
    ('I', "'fptosi|fptoui' #F $F to #I"), ('F', "'sitofp|uitofp' #I $I to #F"),
    ('I', "ptrtoint #Q $Q to #I"), ('Q', "inttoptr #I $I to #Q"),
    ('B', "bitcast #X $X to #B"), ('X', "bitcast #B $B to #X"),
    ('E', "extractelement #X $X, #n $n"), ('X', "insertelement #X $X, #E $E, #n $n"),
    ('Y', "shufflevector #X $X, #X $X, <3 x i32> 'zeroinitializer|poison|<i32 1, i32 poison, i32 0>'"),
    ('T', "extractvalue #A $A, 0"), ('A', "insertvalue #A $A, #T $T, 0"),
    ('Q', "getelementptr #T, #Q $Q, #I $I"), ('p', "getelementptr [? x #T], ptr $p, #n $n, #n $n"),
    ('p', "alloca #T, #n $n, align '1|16|64|65536'"), ('T', "va_arg ptr $p, #T"),
    ('T', "load '|volatile' #T, ptr $p, align '1|4|16'"), ('v', "store '|volatile' #T $T, ptr $p, align '1|4|16'"),
    ('X', "load atomic #X, ptr $p acquire, align '1|16'"), ('v', "store atomic #X $X, ptr $p seq_cst, align '1|16'"),
    ('X', "atomicrmw 'xchg|add|nand|max|umin|fadd|fmax|uinc_wrap|usub_sat' ptr $p, #X $X acq_rel, align '1|16'"),
    ('C', "cmpxchg '|weak' ptr $p, #E $E, #E $E seq_cst monotonic, align '1|16'"),
    ('T', "'|tail' call '|fastcc|coldcc' #T $p(#A $A, #I '|signext|zeroext' $I, #F $F, #T '|inreg' $T)"),
    ('A', "'|tail' call #A (#T, ...) $p(#T $T, #A $A, #F $F, ptr '|nest|byval(#T)|byval(#A) align 64' $p)"),
    ('T', "call #T asm \"'|# ${0}|mr ${0}, ${1}'\", \"'=r|=f|=v|=^wa|=y|=&b|={r3}|={f1}|={v2}','0|r|i|m|X|d'\"(#T $T)"),
    ('v', "call void asm sideeffect \"\", \"'r|f|v|^wa|y|i|m|X|{r4}|{vs40}'\"(#T $T)"),
    ('F', "call #F @llvm.experimental.constrained.'fadd|frem|pow'.x0(#F $F, #F $F, metadata !\"round.dynamic\", $S)"),
    ('I', "call #I @llvm.experimental.constrained.'fptosi|fptoui|lround'.x1(#F $F, $S)"),
    ('X', "call #X @llvm.ppc.'altivec.vperm|maddld|fsel|fnmsub.f64|vsx.xxpermx'(#X $X, #X $X, #X $X)"),
    ('X', "call #X @llvm.ppc.'altivec.vsl|bpermd|divde|vsx.xvmaxdp|altivec.vcfsx'(#X $X, #E $E)"),
    ('X', "call #X @llvm.ppc.'popcntb|fnabs|fre|cdtbcd|altivec.vprtybw|vsx.xvrdpip|altivec.vupkhsb|mffsl'(#X $X)"),
    ('J', "call #J @llvm.ppc.'cmpb|mulhd|rldimi|rlwnm|maxfl|test.data.class|unpack.longdouble'(#X $X, #I $I)"),
    ('w', "call i32 @llvm.ppc.'altivec.vcmpequw.p|bcdadd.p|vsx.xvcmpeqdp.p'(i32 '0|3|9', #X $X, #X $X)"),
];

/// The result, a colon, and the parameters. A digit is a small constant: an `i1`, `i32` or `i64`.
const SIGNATURES: &str = "I:I I:II I:III I:I1 J:II O:II I:II4 F:F F:FF F:FFF I:F M:F4 F:Fn F:FI D:F R:F E:X E:EX X:X X:XY8 \
                          Y:X8 X: n:X1 M:nn Q:QI n:p111 b:T T:T p:p v:p v:b v: v:ppn1 v:pcn1 v:pTn1 X:pMX v:XpM X:QMX \
                          v:XQM p:pn v:p444 v:pp v:ppp p: n: p:4 v:w w:p v:np v:T";

struct Writer<'a> {
    rng: &'a mut Rng,
    types: Vec<(char, String)>,
    parameters: Vec<String>,
    /// The type of each result so far, by number.
    results: Vec<String>,
}

impl Writer<'_> {
    fn new(rng: &mut Rng) -> Writer<'_> {
        let lanes = rng.bool().then(|| pick(LANES, rng));
        let shaped = |lane: &str| lanes.map_or(lane.into(), |lanes| format!("<{lanes} x {lane}>"));
        let [i, j, n, f, g] = [INTEGERS, INTEGERS, INTEGERS, FLOATS, FLOATS].map(|words| pick(words, rng));
        let lane = rng.choice([i, i, f, f, "ptr"]).unwrap();
        let (x, mask) = (shaped(lane), shaped("i1"));
        let aggregates = [format!("[{} x {x}]", rng.u8(..10)), format!("{{ {x}, {j} }}"), format!("<{{ i8, {x} }}>")];
        let t = aggregates.get(rng.usize(..8)).unwrap_or(&x).clone();
        let bits = lane[1..].parse().unwrap_or(64) * lanes.map_or(1, |lanes| lanes.parse().unwrap());
        let [i, j, f, g, q] = [i, j, f, g, "ptr"].map(shaped);
        let mut types = vec![
            ('A', format!("{{ {t}, {} }}", rng.choice([&t, &f, "{}"]).unwrap())),
            ('B', format!("i{bits}")),
            ('C', format!("{{ {lane}, i1 }}")),
            ('D', format!("{{ {f}, {f} }}")),
            ('O', format!("{{ {i}, {mask} }}")),
            ('R', format!("{{ {f}, {i} }}")),
            ('Y', format!("<3 x {lane}>")),
        ];
        types.extend("IJFGQXTM".chars().zip([i, j, f, g, q, x, t, mask]));
        types.extend("Enbcwpv".chars().zip([lane, n, "i1", "i8", "i32", "ptr", "void"].map(String::from)));
        Writer { rng, types, parameters: Vec::new(), results: Vec::new() }
    }

    fn ty(&self, letter: char) -> String {
        self.types.iter().find(|entry| entry.0 == letter).unwrap().1.clone()
    }

    fn value(&mut self, ty: &str) -> String {
        let earlier = self.results.iter().rposition(|result| result == ty).filter(|_| self.rng.bool());
        match (earlier, self.rng.u8(..12)) {
            (Some(number), _) => format!("%r{number}"),
            (_, 0) => pick("undef poison zeroinitializer", self.rng).into(),
            (_, 1..5) => self.constant(ty),
            _ => {
                self.parameters.push(format!("{ty} %a{}", self.parameters.len()));
                format!("%a{}", self.parameters.len() - 1)
            }
        }
    }

    fn constant(&mut self, ty: &str) -> String {
        match ty.strip_prefix('<').and_then(|vector| vector.strip_suffix('>')?.split_once(" x ")) {
            Some((lanes, lane)) if !lanes.starts_with('{') && self.rng.bool() => {
                let lanes = (0..lanes.parse().unwrap()).map(|_: u8| format!("{lane} {}", self.constant(lane)));
                format!("<{}>", lanes.collect::<Vec<_>>().join(", "))
            }
            Some((lanes, lane)) if !lanes.starts_with('{') => format!("splat ({lane} {})", self.constant(lane)),
            _ if ty.starts_with('i') => match self.rng.u8(..16) {
                0 => format!("ptrtoint (ptr @g to {ty})"),
                1 => "undef".into(),
                _ => edge_number(self.rng).to_string(),
            },
            _ if ty == "ptr" => {
                self.expand("'null|@g|@t|@f|getelementptr (i8, ptr @g, i64 ?)|inttoptr (i64 ? to ptr)'")
            }
            _ if ty.ends_with("fp128") || !FLOATS.contains(ty) => "zeroinitializer".into(),
            _ => pick("1.0 -0.0 2.0 0.5 0x7FF0000000000000 0x7FF8000000000000", self.rng).into(),
        }
    }

    fn expand(&mut self, template: &str) -> String {
        let choose = |(index, part): (usize, &str)| match index % 2 {
            0 => part.to_owned(),
            _ => self.rng.choice(part.split('|').collect::<Vec<_>>()).unwrap().to_owned(),
        };
        let chosen: String = template.split('\'').enumerate().map(choose).collect();
        let (mut text, mut letters) = (String::new(), chosen.chars().peekable());
        while let Some(letter) = letters.next() {
            match (letter, letters.next_if(|next| "#$".contains(letter) && next.is_alphabetic())) {
                ('$', Some('S')) => text += "metadata !\"fpexcept.strict\"",
                ('$', Some(name)) => text += &self.value(&self.ty(name)),
                (_, Some(name)) => text += &self.ty(name),
                ('?', _) => text += &edge_number(self.rng).to_string(),
                _ => text.push(letter),
            }
        }
        text
    }

    fn instruction(&mut self, result: char, template: &str) -> String {
        let text = self.expand(template);
        if result == 'v' {
            return format!("  {text}\n");
        }
        let (ty, number) = (self.ty(result), self.results.len());
        self.results.push(ty.clone());
        let keep = if self.rng.u8(..3) == 0 { format!("  store {ty} %r{number}, ptr @g\n") } else { String::new() };
        format!("  %r{number} = {text}\n{keep}")
    }

    fn intrinsic(&mut self, name: &str, signature: &str) -> String {
        let argument = |letter| match letter {
            '1' => "i1 'true|false'".into(),
            '4' => "i32 '0|1|3'".into(),
            '8' => "i64 '0|0|3'".into(),
            _ => format!("#{letter} ${letter}"),
        };
        let (result, arguments) = (char::from(signature.as_bytes()[0]), signature[2..].chars().map(argument));
        let arguments = arguments.collect::<Vec<String>>().join(", ");
        self.instruction(result, &format!("call #{result} @llvm.{name}({arguments})"))
    }

    fn module(&self, body: &str, attributes: &str) -> Vec<u8> {
        let (ty, value) = match self.results.last() {
            Some(ty) => (&ty[..], format!("%r{}", self.results.len() - 1)),
            None => ("void", String::new()),
        };
        let globals = "@g = global [64 x i64] zeroinitializer\n@t = thread_local global i64 0\n";
        let header = format!("define {ty} @f({}) {attributes}", self.parameters.join(", "));
        format!("{globals}{header} {{\n{body}  ret {ty} {value}\n}}\n").into()
    }
}

/// A well-formed module with one function.
pub fn random_function(rng: &mut Rng) -> Vec<u8> {
    const ATTRIBUTES: &str = "'||||optsize|minsize|strictfp|sspstrong|alignstack(64)|\"probe-stack\"=\"inline-asm\"'";
    let (mut writer, mut body) = (Writer::new(rng), String::new());
    let only_verify = OptimizeOptions { passes: Vec::new(), ..OptimizeOptions::default() };
    for _ in 0..writer.rng.u8(1..5) {
        let intrinsic =
            (writer.rng.u8(..3) == 0).then(|| writer.rng.choice(Intrinsic::ALL).unwrap().keyword().trim_matches('#'));
        let mut signatures: Vec<_> = SIGNATURES.split_whitespace().collect();
        writer.rng.shuffle(&mut signatures);
        for signature in signatures {
            let (parameters, results) = (writer.parameters.len(), writer.results.len());
            let &(result, template) = writer.rng.choice(INSTRUCTIONS).unwrap();
            let line = match intrinsic {
                Some(name) => writer.intrinsic(name, signature),
                None => writer.instruction(result, template),
            };
            if brisel::optimize(&writer.module(&format!("{body}{line}"), ""), &only_verify).is_ok() {
                body += &line;
                break;
            }
            writer.parameters.truncate(parameters);
            writer.results.truncate(results);
        }
    }
    let attributes = writer.expand(ATTRIBUTES);
    writer.module(&body, &attributes)
}
