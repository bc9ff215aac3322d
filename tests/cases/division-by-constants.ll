; Each form of reciprocal, on dividends near the ends of their range.
; The exit status is the 1-based number of the first wrong result.

define internal void @i8(i8 %a) noinline {
  %udiv7 = udiv i8 %a, 7
  %udiv7.ok = icmp eq i8 %udiv7, 18
  call void @check(i1 %udiv7.ok)
  %sdiv7 = sdiv i8 %a, 7
  %sdiv7.ok = icmp eq i8 %sdiv7, -18
  call void @check(i1 %sdiv7.ok)
  %srem7 = srem i8 %a, 7
  %srem7.ok = icmp eq i8 %srem7, -1
  call void @check(i1 %srem7.ok)
  %udiv-128 = udiv i8 %a, -128
  %udiv-128.ok = icmp eq i8 %udiv-128, 1
  call void @check(i1 %udiv-128.ok)
  %sdiv-128 = sdiv i8 %a, -128
  %sdiv-128.ok = icmp eq i8 %sdiv-128, 0
  call void @check(i1 %sdiv-128.ok)
  %srem-128 = srem i8 %a, -128
  %srem-128.ok = icmp eq i8 %srem-128, -127
  call void @check(i1 %srem-128.ok)
  ret void
}

define internal void @i32(i32 %a) noinline {
  %udiv3 = udiv i32 %a, 3
  %udiv3.ok = icmp eq i32 %udiv3, 715827883
  call void @check(i1 %udiv3.ok)
  %sdiv3 = sdiv i32 %a, 3
  %sdiv3.ok = icmp eq i32 %sdiv3, -715827882
  call void @check(i1 %sdiv3.ok)
  %srem3 = srem i32 %a, 3
  %srem3.ok = icmp eq i32 %srem3, -1
  call void @check(i1 %srem3.ok)
  %udiv7 = udiv i32 %a, 7
  %udiv7.ok = icmp eq i32 %udiv7, 306783378
  call void @check(i1 %udiv7.ok)
  %sdiv7 = sdiv i32 %a, 7
  %sdiv7.ok = icmp eq i32 %sdiv7, -306783378
  call void @check(i1 %sdiv7.ok)
  %srem7 = srem i32 %a, 7
  %srem7.ok = icmp eq i32 %srem7, -1
  call void @check(i1 %srem7.ok)
  %udiv-8 = udiv i32 %a, -8
  %udiv-8.ok = icmp eq i32 %udiv-8, 0
  call void @check(i1 %udiv-8.ok)
  %sdiv-8 = sdiv i32 %a, -8
  %sdiv-8.ok = icmp eq i32 %sdiv-8, 268435455
  call void @check(i1 %sdiv-8.ok)
  %srem-8 = srem i32 %a, -8
  %srem-8.ok = icmp eq i32 %srem-8, -7
  call void @check(i1 %srem-8.ok)
  %udiv-10 = udiv i32 %a, -10
  %udiv-10.ok = icmp eq i32 %udiv-10, 0
  call void @check(i1 %udiv-10.ok)
  %sdiv-10 = sdiv i32 %a, -10
  %sdiv-10.ok = icmp eq i32 %sdiv-10, 214748364
  call void @check(i1 %sdiv-10.ok)
  %srem-10 = srem i32 %a, -10
  %srem-10.ok = icmp eq i32 %srem-10, -7
  call void @check(i1 %srem-10.ok)
  ret void
}

define internal void @i64(i64 %a) noinline {
  %udiv2 = udiv i64 %a, 2
  %udiv2.ok = icmp eq i64 %udiv2, 4611686018427387904
  call void @check(i1 %udiv2.ok)
  %sdiv2 = sdiv i64 %a, 2
  %sdiv2.ok = icmp eq i64 %sdiv2, -4611686018427387903
  call void @check(i1 %sdiv2.ok)
  %srem2 = srem i64 %a, 2
  %srem2.ok = icmp eq i64 %srem2, -1
  call void @check(i1 %srem2.ok)
  %udiv7 = udiv i64 %a, 7
  %udiv7.ok = icmp eq i64 %udiv7, 1317624576693539401
  call void @check(i1 %udiv7.ok)
  %sdiv7 = sdiv i64 %a, 7
  %sdiv7.ok = icmp eq i64 %sdiv7, -1317624576693539401
  call void @check(i1 %sdiv7.ok)
  %srem7 = srem i64 %a, 7
  %srem7.ok = icmp eq i64 %srem7, 0
  call void @check(i1 %srem7.ok)
  %udiv10 = udiv i64 %a, 10
  %udiv10.ok = icmp eq i64 %udiv10, 922337203685477580
  call void @check(i1 %udiv10.ok)
  %sdiv10 = sdiv i64 %a, 10
  %sdiv10.ok = icmp eq i64 %sdiv10, -922337203685477580
  call void @check(i1 %sdiv10.ok)
  %srem10 = srem i64 %a, 10
  %srem10.ok = icmp eq i64 %srem10, -7
  call void @check(i1 %srem10.ok)
  %udiv14 = udiv i64 %a, 14
  %udiv14.ok = icmp eq i64 %udiv14, 658812288346769700
  call void @check(i1 %udiv14.ok)
  %sdiv14 = sdiv i64 %a, 14
  %sdiv14.ok = icmp eq i64 %sdiv14, -658812288346769700
  call void @check(i1 %sdiv14.ok)
  %srem14 = srem i64 %a, 14
  %srem14.ok = icmp eq i64 %srem14, -7
  call void @check(i1 %srem14.ok)
  %udiv-15 = udiv i64 %a, -15
  %udiv-15.ok = icmp eq i64 %udiv-15, 0
  call void @check(i1 %udiv-15.ok)
  %sdiv-15 = sdiv i64 %a, -15
  %sdiv-15.ok = icmp eq i64 %sdiv-15, 614891469123651720
  call void @check(i1 %sdiv-15.ok)
  %srem-15 = srem i64 %a, -15
  %srem-15.ok = icmp eq i64 %srem-15, -7
  call void @check(i1 %srem-15.ok)
  ret void
}

@checks = internal global i32 0

declare void @exit(i32 signext)

define internal void @check(i1 %ok) noinline {
  %before = load i32, ptr @checks
  %number = add i32 %before, 1
  store i32 %number, ptr @checks
  br i1 %ok, label %right, label %wrong
wrong:
  call void @exit(i32 signext %number)
  unreachable
right:
  ret void
}

define signext i32 @main() {
  call void @i8(i8 -127)
  call void @i32(i32 -2147483647)
  call void @i64(i64 -9223372036854775807)
  ret i32 0
}
