; refused: the constraint `I` on this operand 0
define i32 @main() {
  call void asm sideeffect "li 3,$0", "I"(i32 40000)
  ret i32 0
}
