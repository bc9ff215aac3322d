; refused: unknown instruction `frob`, in the inline assembly `frob 1,2`
define i32 @main() {
  call void asm sideeffect "nop\0A frob 1,2", ""()
  ret i32 0
}
