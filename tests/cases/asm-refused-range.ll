; refused: operand 40000 is not between -32768 and 32767, in the inline assembly `li 3,40000`
define i32 @main() {
  call void asm sideeffect "li 3,$0", "i"(i32 40000)
  ret i32 0
}
