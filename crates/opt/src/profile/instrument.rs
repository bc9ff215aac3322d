//! Makes a module measure itself. Each site calls into `runtime.ll`, which is appended to the module's text, so the program
//! needs nothing but its C library.

use super::format::{COUNTERS, MAGIC, VERSION, describe};
use super::{Site, name, shape, sites};
use crate::remark::source_location;
use brisel_ir::metadata::Field;
use brisel_ir::{
    Builder, CallSite, Constant, Error, Function, FunctionHeader, Global, GlobalId, GlobalKind, Linkage, Module, Op,
    Result, Type, Value, Variable,
};
use rustc_hash::FxHashMap;

const RUNTIME: &str = include_str!("runtime.ll");
/// What the runtime calls in the C library.
const IMPORTS: [(&str, &str); 12] = [
    ("getenv", "ptr @getenv(ptr)"),
    ("getcwd", "ptr @getcwd(ptr, i64)"),
    ("getpid", "i32 @getpid()"),
    ("mmap", "ptr @mmap(ptr, i64, i32, i32, i32, i64)"),
    ("sigprocmask", "i32 @sigprocmask(i32, ptr, ptr)"),
    ("open", "i32 @open(ptr, i32, ...)"),
    ("openat", "i32 @openat(i32, ptr, i32, ...)"),
    ("flock", "i32 @flock(i32, i32)"),
    ("pread", "i64 @pread(i32, ptr, i64, i64)"),
    ("pwrite", "i64 @pwrite(i32, ptr, i64, i64)"),
    ("close", "i32 @close(i32)"),
    ("dprintf", "i32 @dprintf(i32, ptr, ...)"),
];
/// The functions that end a program without running its destructors.
const EXITS: [&str; 12] = [
    "_exit",
    "_Exit",
    "quick_exit",
    "execl",
    "execle",
    "execlp",
    "execv",
    "execve",
    "execveat",
    "execvp",
    "execvpe",
    "fexecve",
];
/// The largest size of a page on the supported targets.
const PAGE: u64 = 64 << 10;

pub struct Instrumenter {
    on_outcome: GlobalId,
    on_load: GlobalId,
    on_exit: GlobalId,
    /// Those of [`EXITS`] that the module declares.
    exits: Vec<GlobalId>,
    descriptions: Vec<u64>,
    site_count: u64,
}

impl Instrumenter {
    /// Adds the runtime's functions to the module. They have no bodies to read, so list the module's own first.
    pub fn new(module: &mut Module, triple: &str) -> Result<Instrumenter> {
        let layout = module.types.data_layout();
        if layout.big_endian
            || layout.pointer_bits != 64
            || triple.starts_with("mips")
            || triple.contains('-') && !triple.contains("linux")
        {
            return Err(Error::unsupported(format_args!("instrumenting for `{}`", triple.escape_debug())));
        }
        if module.global_named(b"brisel.outcome").is_some() {
            return Err(Error::malformed("the module is instrumented already"));
        }
        for (import, _) in IMPORTS {
            // A static function or variable may have a library function's name.
            if let Some(id) = module.global_named(import.as_bytes()).filter(|&id| module.globals[id].linkage.is_local())
            {
                module.by_name.remove(import.as_bytes());
                module.globals[id].name = format!("{import}{RENAMED}").into_bytes().into();
                module.by_name.insert(module.globals[id].name.clone(), id);
            }
        }
        let start = add_function(module, "brisel.start", &[]);
        let finish = add_function(module, "brisel.finish", &[]);
        add_to_list(module, "llvm.global_ctors", start)?;
        add_to_list(module, "llvm.global_dtors", finish)?;
        let on_outcome = add_function(module, "brisel.outcome", &[Type::I64; 3]);
        let on_load = add_function(module, "brisel.load", &[Type::I64, Type::PTR]);
        let on_exit = add_function(module, "brisel.leave", &[]);
        let exits = EXITS.iter().filter_map(|name| module.global_named(name.as_bytes()));
        let exits = exits.filter(|&id| !module.globals[id].is_emitted()).collect();
        Ok(Instrumenter { on_outcome, on_load, on_exit, exits, descriptions: Vec::new(), site_count: 0 })
    }

    /// Adds the calls to a function as it was read.
    pub fn run(&mut self, module: &Module, func: &mut Function) {
        if module.globals[func.id].is_emitted() {
            self.measure_sites(module, func);
            self.announce_exits(module, func);
        }
    }

    fn announce_exits(&self, module: &Module, func: &mut Function) {
        let is_exit = |&value: &Value| {
            let callee = || &func[func.operands(value)[0]];
            matches!(func[value].op, Op::Call | Op::Invoke)
                && callee().op == Op::Global
                && self.exits.contains(&callee().global())
        };
        let exits: Vec<Value> = func.blocks().flat_map(|block| func.instructions(block)).filter(is_exit).collect();
        exits.into_iter().for_each(|exit| call(&mut Builder::before(module, func, exit), self.on_exit, &[]));
    }

    fn measure_sites(&mut self, module: &Module, func: &mut Function) {
        let sites = sites(func);
        if sites.is_empty() {
            return;
        }
        let view = func.metadata_view(module);
        let origin = |site: Value| {
            let location = func.location(site);
            let [line, column] = [Field::Line, Field::Column].map(|field| view.number(location, field).unwrap_or(0));
            (line, column, [Field::Scope, Field::InlinedAt].map(|field| view.child(location, field)), func[site].op)
        };
        let origins: Vec<_> = sites.iter().map(|site| origin(site.members[0].0)).collect();
        let name = name(module, func);
        let name = name.strip_suffix(RENAMED.as_bytes()).unwrap_or(&name);
        let line =
            |site: &Site| view.number(source_location(module, func, site.members[0].0), Field::Line).unwrap_or(0);
        describe(&mut self.descriptions, name, shape(func), sites.iter().map(line));

        // Unrolled copies of a site share a history. Inlined ones differ in `inlinedAt`, and do not. All the conditions
        // of a macro look like copies, so each site has its own counters.
        let mut originals = FxHashMap::default();
        for (site, origin) in sites.iter().zip(origins) {
            let (first, negated) = site.members[0];
            let original =
                if origin.0 == 0 { self.site_count } else { *originals.entry(origin).or_insert(self.site_count) };
            let loads = site.test.feeding_loads(func);
            let mut b = Builder::before(module, func, first);
            let [number, original] = [self.site_count, original].map(|number| b.int(Type::I64, number));
            for load in loads {
                let address = b.func[load].args[0];
                call(&mut b, self.on_load, &[number, address]);
            }
            let condition = site.test.build(&mut b);
            let condition = if negated { b.binary_int(Op::Xor, condition, 1) } else { condition };
            let outcome = b.cast(Op::ZExt, condition, Type::I64);
            call(&mut b, self.on_outcome, &[number, original, outcome]);
            self.site_count += 1;
        }
    }

    /// The text that completes the module.
    pub fn runtime(&self, module: &Module) -> String {
        let counters = self.site_count * COUNTERS as u64;
        let words = 1 + self.descriptions.len() as u64 + counters;
        let head = [words, 0, self.descriptions.len() as u64];
        let head: Vec<String> =
            head.iter().chain(&self.descriptions).map(|&word| format!("i64 {}", word as i64)).collect();
        let shared = (8 * (counters + 1)).next_multiple_of(PAGE);
        let numbers = [
            ("$PAGE", PAGE),
            ("$SHARED", shared),
            ("$ROOM", shared + PAGE),
            ("$MAGIC", MAGIC),
            ("$VERSION", VERSION),
            ("$SITES", self.site_count),
            ("$COUNTERS", counters),
            ("$HEAD", head.len() as u64),
            ("$WORDS", words + 2),
        ];
        let code: String = RUNTIME.split_inclusive('\n').filter(|line| !line.trim_start().starts_with(';')).collect();
        let code = numbers.iter().fold(code, |code, (name, number)| code.replace(name, &number.to_string()));
        let imports = IMPORTS.iter().filter(|import| module.global_named(import.0.as_bytes()).is_none());
        imports.fold(code.replace("$DESCRIPTION", &head.join(", ")), |code, import| code + "declare " + import.1 + "\n")
    }
}

/// Ends the new name of a local symbol that had a library function's.
const RENAMED: &str = ".brisel.local";

fn call(b: &mut Builder, callee: GlobalId, arguments: &[Value]) {
    let site = CallSite { signature: b.module.globals[callee].value_type, ..CallSite::default() };
    let callee = b.func.global(b.module, callee, 0);
    b.call(site, callee, arguments);
}

fn add_function(module: &mut Module, name: &str, parameters: &[Type]) -> GlobalId {
    module.add_global(Global {
        name: name.as_bytes().into(),
        kind: GlobalKind::Function(FunctionHeader { has_body: true, ..FunctionHeader::default() }),
        value_type: module.types.function(Type::VOID, parameters, false),
        linkage: Linkage::Internal,
        ..Global::default()
    })
}

/// Adds a constructor or destructor with priority 0, which runs before the program's constructors or after its destructors.
fn add_to_list(module: &mut Module, list: &str, function: GlobalId) -> Result<()> {
    let id = module.global_named(list.as_bytes()).unwrap_or_else(|| {
        module.add_global(Global { name: list.as_bytes().into(), linkage: Linkage::Appending, ..Global::default() })
    });
    let (constants, global) = (&module.constants, &mut module.globals[id]);
    let GlobalKind::Variable(Variable { initializer, .. }) = &mut global.kind else {
        return Err(Error::malformed(format!("`{list}` is not a variable")));
    };
    let mut entries = match initializer.get().map(|old| constants.get(old)) {
        Some(Constant::Aggregate(entries)) => entries.to_vec(),
        _ => Vec::new(),
    };
    let ty = entries
        .first()
        .map_or_else(|| module.types.tuple(&[Type::I32, Type::PTR, Type::PTR]), |&entry| constants.ty(entry));
    let fields = [
        constants.add_bits(Type::I32, 0),
        constants.add(Type::PTR, Constant::Global(function)),
        constants.add(Type::PTR, Constant::Zero),
    ];
    entries.push(constants.add(ty, Constant::Aggregate(fields.into())));
    global.value_type = module.types.array(ty, entries.len() as u64);
    *initializer = constants.add(global.value_type, Constant::Aggregate(entries.into()));
    Ok(())
}
