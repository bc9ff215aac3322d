; Atomic accesses of 128 bits keep their halves in order, compare both, and need no library.
; The exit status is the number of the first wrong result.

@cell = internal global i128 0, align 16

define signext i32 @main() {
  store atomic i128 u0x1FFFFFFFFFFFFFFFF, ptr @cell release, align 16
  %before = atomicrmw add ptr @cell, i128 4 seq_cst, align 16
  %other.high = cmpxchg ptr @cell, i128 3, i128 0 acq_rel acquire, align 16
  %other.low = cmpxchg ptr @cell, i128 u0x20000000000000000, i128 0 monotonic monotonic, align 16
  %same = cmpxchg ptr @cell, i128 u0x20000000000000003, i128 -2 seq_cst seq_cst, align 16
  %found = extractvalue { i128, i1 } %other.high, 0
  %low.swapped = extractvalue { i128, i1 } %other.low, 1
  %swapped = extractvalue { i128, i1 } %same, 1
  %last = load atomic i128, ptr @cell acquire, align 16
  %low = load volatile i64, ptr @cell
  %ok.1 = icmp eq i128 %before, u0x1FFFFFFFFFFFFFFFF
  %ok.2 = icmp eq i128 %found, u0x20000000000000003
  %ok.5 = icmp eq i128 %last, -2
  %ok.6 = icmp eq i64 %low, -2
  %status.6 = select i1 %ok.6, i32 0, i32 6
  %status.5 = select i1 %ok.5, i32 %status.6, i32 5
  %status.4 = select i1 %swapped, i32 %status.5, i32 4
  %status.3 = select i1 %low.swapped, i32 3, i32 %status.4
  %status.2 = select i1 %ok.2, i32 %status.3, i32 2
  %status = select i1 %ok.1, i32 %status.2, i32 1
  ret i32 %status
}
