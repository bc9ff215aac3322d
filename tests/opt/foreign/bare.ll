; No target, and alignments left to it.
define i64 @defaults(ptr %p) {
  %pair = alloca { i8, i8 }
  %wide = load i128, ptr %p
  store i128 %wide, ptr %pair
  %word = load i64, ptr %p
  ret i64 %word
}
