; A plain access adds an address's last two terms itself, while an atomic one of 128 bits needs the whole address.

@table = internal global [4 x [2 x i128]] zeroinitializer, align 16

define internal i128 @first(ptr %table, i64 %row) noinline {
  %cell = getelementptr [2 x i128], ptr %table, i64 %row
  store i64 5, ptr %cell
  %value = load atomic i128, ptr %cell monotonic, align 16
  ret i128 %value
}

define internal i64 @second(ptr %table, i64 %row) noinline {
  %cell = getelementptr [2 x i128], ptr %table, i64 %row, i64 1
  store atomic i128 7, ptr %cell monotonic, align 16
  %value = load volatile i64, ptr %cell
  ret i64 %value
}

define i32 @main() {
  %five = call i128 @first(ptr @table, i64 2)
  %seven = call i64 @second(ptr @table, i64 3)
  %is_five = icmp eq i128 %five, 5
  %is_seven = icmp eq i64 %seven, 7
  %right = and i1 %is_five, %is_seven
  %status = select i1 %right, i32 0, i32 1
  ret i32 %status
}
