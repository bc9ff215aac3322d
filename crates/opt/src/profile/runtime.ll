; What an instrumented module carries. `instrument.rs` fills in the words that start with a dollar sign.

@brisel.counters = internal global [$COUNTERS x i64] zeroinitializer, align 8
; For each site, 256 two-bit counters and then the last eight outcomes.
@brisel.predictors = internal global [$SITES x [257 x i8]] zeroinitializer
; The tags of a direct-mapped cache of 1 MiB in 64-byte lines, shared by the modules of a program or library.
@brisel.cache = weak hidden global [16384 x i32] zeroinitializer, align 4
@brisel.record = internal global { [$HEAD x i64], [$COUNTERS x i64] } { [$HEAD x i64] [$DESCRIPTION], [$COUNTERS x i64] zeroinitializer }, align 8
@brisel.variable = private constant [15 x i8] c"BRISEL_PROFILE\00"
@brisel.default = private constant [15 x i8] c"brisel.profile\00"
@brisel.complaint = private constant [34 x i8] c"brisel: cannot add to the profile\0A"

; Threads may race for a predictor or a tag, which only blurs the simulation. The counts are exact.
define internal void @brisel.outcome(i64 %site, i64 %predictor, i64 %taken) nounwind {
  %table = getelementptr [257 x i8], ptr @brisel.predictors, i64 %predictor
  %history.at = getelementptr i8, ptr %table, i64 256
  %history = load atomic i8, ptr %history.at monotonic, align 1
  %index = zext i8 %history to i64
  %state.at = getelementptr i8, ptr %table, i64 %index
  %state = load atomic i8, ptr %state.at monotonic, align 1
  %bit = trunc i64 %taken to i8
  %shifted = shl i8 %history, 1
  %history.new = or i8 %shifted, %bit
  store atomic i8 %history.new, ptr %history.at monotonic, align 1
  ; The constant holds the next state for each state and outcome, in four bits each.
  %wide = zext i8 %state to i64
  %twice = shl i64 %wide, 1
  %entry = or i64 %twice, %taken
  %shift = shl i64 %entry, 2
  %states = lshr i64 u0x32312010, %shift
  %low = trunc i64 %states to i8
  %state.new = and i8 %low, 3
  store atomic i8 %state.new, ptr %state.at monotonic, align 1
  %guess = lshr i64 %wide, 1
  %missed = xor i64 %guess, %taken
  %pair = shl i64 %missed, 1
  %which = or i64 %pair, %taken
  %counter = getelementptr [5 x i64], ptr @brisel.counters, i64 %site, i64 %which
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
  %counter = getelementptr [5 x i64], ptr @brisel.counters, i64 %site, i64 4
  %old = atomicrmw add ptr %counter, i64 1 monotonic
  br label %done
done:
  ret void
}

; Moves the counts into the record and leaves zeros. A forked child does this to drop its parent's.
define internal void @brisel.collect() nounwind {
start:
  br label %test
test:
  %index = phi i64 [ 0, %start ], [ %next, %move ]
  %more = icmp ult i64 %index, $COUNTERS
  br i1 %more, label %move, label %done
move:
  %from = getelementptr i64, ptr @brisel.counters, i64 %index
  %count = atomicrmw xchg ptr %from, i64 0 monotonic
  %place = add i64 %index, $HEAD
  %to = getelementptr i64, ptr @brisel.record, i64 %place
  store i64 %count, ptr %to
  %next = add i64 %index, 1
  br label %test
done:
  ret void
}

define internal void @brisel.start() nounwind {
  %ignored = call i32 @pthread_atfork(ptr null, ptr null, ptr @brisel.collect)
  ret void
}

define internal void @brisel.finish() nounwind {
start:
  call void @brisel.collect()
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
  br i1 %more, label %sum, label %open
open:
  store i64 %mixed, ptr getelementptr (i64, ptr @brisel.record, i64 1)
  %given = call ptr @getenv(ptr @brisel.variable)
  %unset = icmp eq ptr %given, null
  %path = select i1 %unset, ptr @brisel.default, ptr %given
  ; O_RDWR | O_CREAT | O_CLOEXEC, and mode 0666.
  %file = call i32 (ptr, i32, ...) @open(ptr %path, i32 signext 524354, i32 signext 438)
  %opened = icmp sge i32 %file, 0
  br i1 %opened, label %lock, label %fail
lock:
  ; A signal may interrupt the wait.
  %tries = phi i32 [ 0, %open ], [ %tried, %retry ]
  %status = call i32 @flock(i32 signext %file, i32 signext 2)
  %locked = icmp eq i32 %status, 0
  br i1 %locked, label %append, label %retry
retry:
  %tried = add i32 %tries, 1
  %again = icmp ult i32 %tried, 10000
  br i1 %again, label %lock, label %close
append:
  %appended = call i1 @brisel.append(i32 %file)
  ; Closing would not unlock the file if another thread has forked meanwhile.
  %unlocked = call i32 @flock(i32 signext %file, i32 signext 8)
  br label %close
close:
  %succeeded = phi i1 [ %appended, %append ], [ false, %retry ]
  %closed = call i32 @close(i32 signext %file)
  br i1 %succeeded, label %done, label %fail
fail:
  %told = call i64 @write(i32 signext 2, ptr @brisel.complaint, i64 34)
  br label %done
done:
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

