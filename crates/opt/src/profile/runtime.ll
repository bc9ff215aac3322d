; What an instrumented module carries. `instrument.rs` fills in the words that start with a dollar sign.
;
; The counters are in memory that forked children share. So a child's counts need no help from the child, however it ends,
; and whichever process writes takes the counts out, which leaves nothing to count twice.

; Room for whole pages of counters, and after them the process that has yet to write them. Mapping them over a variable
; gives the mapping the lifetime of the module.
@brisel.room = internal global [$ROOM x i8] zeroinitializer, align 8
; At first the start of the room, and its first whole page once that is mapped.
@brisel.counters = internal global ptr @brisel.room, align 8
@brisel.is.shared = internal global i1 false
; For each site: 256 two-bit counters, with 4 added once they have been used; the last eight outcomes of all the sites that
; share this history; and its own last outcome.
@brisel.predictors = internal global [$SITES x [258 x i8]] zeroinitializer
; The tags of a direct-mapped cache of 1 MiB in 64-byte lines, shared by the modules of a program or library.
@brisel.cache = weak hidden global [16384 x i32] zeroinitializer, align 4
@brisel.record = internal global { [$HEAD x i64], [$COUNTERS x i64] } { [$HEAD x i64] [$DESCRIPTION], [$COUNTERS x i64] zeroinitializer }, align 8
; A list of the modules of a program or library: the next entry, and a function to call.
@brisel.modules = weak hidden global ptr null, align 8
@brisel.entry = internal global [2 x ptr] zeroinitializer, align 8
; The working folder and the variable's value at the start, since the program may change them.
@brisel.folder = internal global [4096 x i8] zeroinitializer
@brisel.path = internal global ptr null, align 8
@brisel.variable = private constant [15 x i8] c"BRISEL_PROFILE\00"
@brisel.default = private constant [15 x i8] c"brisel.profile\00"
@brisel.complaint = private constant [38 x i8] c"brisel: cannot add to the profile %s\0A\00"

; Threads may race for a predictor or a tag, which only blurs the simulation. The counts are exact.
define internal void @brisel.outcome(i64 %site, i64 %original, i64 %taken) nounwind {
  %table = getelementptr [258 x i8], ptr @brisel.predictors, i64 %site
  %history.at = getelementptr [258 x i8], ptr @brisel.predictors, i64 %original, i64 256
  %history = load atomic i8, ptr %history.at monotonic, align 1
  %index = zext i8 %history to i64
  %state.at = getelementptr i8, ptr %table, i64 %index
  %stored = load atomic i8, ptr %state.at monotonic, align 1
  %last.at = getelementptr i8, ptr %table, i64 257
  %last = load atomic i8, ptr %last.at monotonic, align 1
  ; A new counter leans towards the last outcome, or a site that never varies would miss once for each history.
  %leaning = add i8 %last, 1
  %is.new = icmp eq i8 %stored, 0
  %trained = and i8 %stored, 3
  %state = select i1 %is.new, i8 %leaning, i8 %trained
  %bit = trunc i64 %taken to i8
  store atomic i8 %bit, ptr %last.at monotonic, align 1
  %shifted = shl i8 %history, 1
  %history.new = or i8 %shifted, %bit
  store atomic i8 %history.new, ptr %history.at monotonic, align 1
  ; The constant holds the next state for each state and outcome, in four bits each.
  %wide = zext i8 %state to i64
  %twice = shl i64 %wide, 1
  %entry = or i64 %twice, %taken
  %shift = shl i64 %entry, 2
  %states = lshr i64 u0x76756454, %shift
  %low = trunc i64 %states to i8
  %state.new = and i8 %low, 7
  store atomic i8 %state.new, ptr %state.at monotonic, align 1
  %guess = lshr i64 %wide, 1
  %missed = xor i64 %guess, %taken
  %pair = shl i64 %missed, 1
  %which = or i64 %pair, %taken
  %counters = load ptr, ptr @brisel.counters
  %counter = getelementptr [5 x i64], ptr %counters, i64 %site, i64 %which
  %old = atomicrmw add ptr %counter, i64 1 monotonic
  ret void
}

define internal void @brisel.load(i64 %site, ptr %address) nounwind {
  %number = ptrtoint ptr %address to i64
  %line = lshr i64 %number, 6
  %tag = trunc i64 %line to i32
  %set = and i64 %line, 16383
  %tag.at = getelementptr i32, ptr @brisel.cache, i64 %set
  %present = load atomic i32, ptr %tag.at monotonic, align 4
  %hit = icmp eq i32 %present, %tag
  br i1 %hit, label %done, label %fill
fill:
  store atomic i32 %tag, ptr %tag.at monotonic, align 4
  ; The hardware fetches ahead of a program that walks through memory.
  %before = add i64 %line, -1
  %before.tag = trunc i64 %before to i32
  %before.set = and i64 %before, 16383
  %before.at = getelementptr i32, ptr @brisel.cache, i64 %before.set
  %before.present = load atomic i32, ptr %before.at monotonic, align 4
  %fetched = icmp eq i32 %before.present, %before.tag
  br i1 %fetched, label %done, label %miss
miss:
  %counters = load ptr, ptr @brisel.counters
  %counter = getelementptr [5 x i64], ptr %counters, i64 %site, i64 4
  %old = atomicrmw add ptr %counter, i64 1 monotonic
  br label %done
done:
  ret void
}

; Moves counts, and leaves zeros.
define internal void @brisel.move(ptr %source, ptr %target) nounwind {
start:
  br label %test
test:
  %index = phi i64 [ 0, %start ], [ %next, %move ]
  %more = icmp ult i64 %index, $COUNTERS
  br i1 %more, label %move, label %done
move:
  %from = getelementptr i64, ptr %source, i64 %index
  %count = atomicrmw xchg ptr %from, i64 0 monotonic
  %to = getelementptr i64, ptr %target, i64 %index
  store i64 %count, ptr %to
  %next = add i64 %index, 1
  br label %test
done:
  ret void
}

define internal ptr @brisel.writer() nounwind {
  %counters = load ptr, ptr @brisel.counters
  %writer = getelementptr i64, ptr %counters, i64 $COUNTERS
  ret ptr %writer
}

; The path that the variable gives, or else `%otherwise`.
define internal ptr @brisel.named(ptr %otherwise) nounwind {
  %given = call ptr @getenv(ptr @brisel.variable)
  %unset = icmp eq ptr %given, null
  br i1 %unset, label %none, label %set
set:
  %first = load i8, ptr %given
  %empty = icmp eq i8 %first, 0
  br i1 %empty, label %none, label %some
some:
  ret ptr %given
none:
  ret ptr %otherwise
}

define internal void @brisel.start() nounwind {
  ; Code may have run already, called by another library's constructor.
  %early = getelementptr i64, ptr @brisel.record, i64 $HEAD
  call void @brisel.move(ptr @brisel.room, ptr %early)
  %address = ptrtoint ptr @brisel.room to i64
  %negated = sub i64 0, %address
  %skip = urem i64 %negated, $PAGE
  %page = getelementptr i8, ptr @brisel.room, i64 %skip
  ; PROT_READ | PROT_WRITE, and MAP_SHARED | MAP_FIXED | MAP_ANONYMOUS.
  %mapped = call ptr @mmap(ptr %page, i64 $SHARED, i32 signext 3, i32 signext 49, i32 signext -1, i64 0)
  %is.shared = icmp eq ptr %mapped, %page
  store i1 %is.shared, ptr @brisel.is.shared
  store ptr %page, ptr @brisel.counters
  call void @brisel.move(ptr %early, ptr %page)
  %process = call i32 @getpid()
  %writer = call ptr @brisel.writer()
  store atomic i32 %process, ptr %writer monotonic, align 4

  %path = call ptr @brisel.named(ptr @brisel.default)
  store ptr %path, ptr @brisel.path
  %folder = call ptr @getcwd(ptr @brisel.folder, i64 4096)
  %unknown = icmp eq ptr %folder, null
  br i1 %unknown, label %here, label %enlist
here:
  ; A dot, and the end of the string.
  store i16 46, ptr @brisel.folder, align 1
  br label %enlist
enlist:
  %others = load ptr, ptr @brisel.modules
  store ptr %others, ptr @brisel.entry
  store ptr @brisel.depart, ptr getelementptr (ptr, ptr @brisel.entry, i64 1)
  store ptr @brisel.entry, ptr @brisel.modules
  ret void
}

; Comes before each call that ends the program without running destructors.
define internal void @brisel.leave() nounwind {
start:
  br label %test
test:
  %link = phi ptr [ @brisel.modules, %start ], [ %entry, %visit ]
  %entry = load ptr, ptr %link
  %is.last = icmp eq ptr %entry, null
  br i1 %is.last, label %done, label %visit
visit:
  %depart.at = getelementptr ptr, ptr %entry, i64 1
  %depart = load ptr, ptr %depart.at
  call void %depart()
  br label %test
done:
  ret void
}

; A child leaves the writing to a parent that has yet to write, or a shell would add a record for each command.
define internal void @brisel.depart() nounwind {
  %writer.at = call ptr @brisel.writer()
  fence seq_cst
  %writer = load atomic i32, ptr %writer.at monotonic, align 4
  %process = call i32 @getpid()
  %is.writer = icmp eq i32 %writer, %process
  %is.orphan = icmp eq i32 %writer, 0
  %writes = or i1 %is.writer, %is.orphan
  br i1 %writes, label %write, label %done
write:
  call void @brisel.finish()
  br label %done
done:
  ret void
}

; Signals wait meanwhile: a handler that exits would ask for the lock that its own thread holds.
define internal void @brisel.finish() nounwind {
  %all = alloca [16 x i64], align 8
  %mask = alloca [16 x i64], align 8
  store <16 x i64> splat (i64 -1), ptr %all, align 8
  ; SIG_SETMASK.
  %blocked = call i32 @sigprocmask(i32 signext 2, ptr %all, ptr %mask)
  %writer = call ptr @brisel.writer()
  %process = call i32 @getpid()
  %resigned = cmpxchg ptr %writer, i32 %process, i32 0 seq_cst seq_cst
  %first.path = load ptr, ptr @brisel.path
  %path = call ptr @brisel.named(ptr %first.path)
  ; O_PATH | O_CLOEXEC; then O_RDWR | O_CREAT | O_CLOEXEC, and mode 0666.
  %folder = call i32 (ptr, i32, ...) @open(ptr @brisel.folder, i32 signext 2621440)
  %file = call i32 (i32, ptr, i32, ...) @openat(i32 signext %folder, ptr %path, i32 signext 524354, i32 signext 438)
  %left = call i32 @close(i32 signext %folder)
  ; LOCK_EX, which also keeps other threads from the record. It fails if the file did not open.
  %status = call i32 @flock(i32 signext %file, i32 signext 2)
  %is.locked = icmp eq i32 %status, 0
  %is.shared = load i1, ptr @brisel.is.shared
  %is.ready = and i1 %is.locked, %is.shared
  br i1 %is.ready, label %append, label %fail
append:
  %appended = call i1 @brisel.append(i32 %file)
  br i1 %appended, label %done, label %fail
fail:
  %told = call i32 (i32, ptr, ...) @dprintf(i32 signext 2, ptr @brisel.complaint, ptr %path)
  br label %done
done:
  ; Closing would not unlock the file if another thread has forked meanwhile.
  %unlocked = call i32 @flock(i32 signext %file, i32 signext 8)
  %closed = call i32 @close(i32 signext %file)
  %restored = call i32 @sigprocmask(i32 signext 2, ptr %mask, ptr null)
  ret void
}

; Moves the counts into the record, and sets its checksum.
define internal void @brisel.collect() nounwind {
start:
  %counters = load ptr, ptr @brisel.counters
  call void @brisel.move(ptr %counters, ptr getelementptr (i64, ptr @brisel.record, i64 $HEAD))
  br label %sum
sum:
  %index = phi i64 [ 2, %start ], [ %next, %sum ]
  %hash = phi i64 [ $MAGIC, %start ], [ %mixed, %sum ]
  %word.at = getelementptr i64, ptr @brisel.record, i64 %index
  %word = load i64, ptr %word.at
  %both = xor i64 %hash, %word
  %product = mul i64 %both, u0x9e3779b97f4a7c15
  %high = lshr i64 %product, 32
  %mixed = xor i64 %product, %high
  %next = add i64 %index, 1
  %more = icmp ult i64 %next, $WORDS
  br i1 %more, label %sum, label %done
done:
  store i64 %mixed, ptr getelementptr (i64, ptr @brisel.record, i64 1)
  ret void
}

; The header's length is raised last, so a run that is killed here leaves the profile as it was.
define internal i1 @brisel.append(i32 %file) nounwind {
  %header = alloca [3 x i64], align 8
  %version.at = getelementptr i64, ptr %header, i64 1
  %length.at = getelementptr i64, ptr %header, i64 2
  store i64 $MAGIC, ptr %header
  store i64 $VERSION, ptr %version.at
  store i64 24, ptr %length.at
  %read = call i64 @pread(i32 signext %file, ptr %header, i64 24, i64 0)
  switch i64 %read, label %fail [ i64 0, label %create  i64 24, label %check ]
create:
  %created = call i64 @pwrite(i32 signext %file, ptr %header, i64 24, i64 0)
  %has.header = icmp eq i64 %created, 24
  br i1 %has.header, label %check, label %fail
check:
  %magic = load i64, ptr %header
  %version = load i64, ptr %version.at
  %is.profile = icmp eq i64 %magic, $MAGIC
  %is.current = icmp eq i64 %version, $VERSION
  %is.ours = and i1 %is.profile, %is.current
  br i1 %is.ours, label %add, label %fail
add:
  call void @brisel.collect()
  %length = load i64, ptr %length.at
  %size = mul i64 $WORDS, 8
  %written = call i64 @pwrite(i32 signext %file, ptr @brisel.record, i64 %size, i64 %length)
  %is.whole = icmp eq i64 %written, %size
  br i1 %is.whole, label %commit, label %fail
commit:
  %length.new = add i64 %length, %size
  store i64 %length.new, ptr %length.at
  %raised = call i64 @pwrite(i32 signext %file, ptr %length.at, i64 8, i64 16)
  %committed = icmp eq i64 %raised, 8
  ret i1 %committed
fail:
  ret i1 false
}

