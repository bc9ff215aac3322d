; Integers that are narrower than their register, or take several.
; The exit status is the 1-based number of the first wrong result.

define internal void @i24(i24 %a, i24 %b, i24 %s) noinline {
  %add = add i24 %a, %b
  %add.ok = icmp eq i24 %add, -7653086
  call void @check(i1 %add.ok)
  %sub = sub i24 %a, %b
  %sub.ok = icmp eq i24 %sub, -7655554
  call void @check(i1 %sub.ok)
  %mul = mul i24 %a, %b
  %mul.ok = icmp eq i24 %mul, 141728
  call void @check(i1 %mul.ok)
  %udiv = udiv i24 %a, %b
  %udiv.ok = icmp eq i24 %udiv, 7392
  call void @check(i1 %udiv.ok)
  %sdiv = sdiv i24 %a, %b
  %sdiv.ok = icmp eq i24 %sdiv, -6202
  call void @check(i1 %sdiv.ok)
  %urem = urem i24 %a, %b
  %urem.ok = icmp eq i24 %urem, 1168
  call void @check(i1 %urem.ok)
  %srem = srem i24 %a, %b
  %srem.ok = icmp eq i24 %srem, -1052
  call void @check(i1 %srem.ok)
  %shl = shl i24 %a, %s
  %shl.ok = icmp eq i24 %shl, -6674432
  call void @check(i1 %shl.ok)
  %lshr = lshr i24 %a, %s
  %lshr.ok = icmp eq i24 %lshr, 71272
  call void @check(i1 %lshr.ok)
  %ashr = ashr i24 %a, %s
  %ashr.ok = icmp eq i24 %ashr, -59800
  call void @check(i1 %ashr.ok)
  %ctlz = call i24 @llvm.ctlz.i24(i24 %a, i1 false)
  %ctlz.ok = icmp eq i24 %ctlz, 0
  call void @check(i1 %ctlz.ok)
  %cttz = call i24 @llvm.cttz.i24(i24 %a, i1 false)
  %cttz.ok = icmp eq i24 %cttz, 4
  call void @check(i1 %cttz.ok)
  %abs = call i24 @llvm.abs.i24(i24 %a, i1 false)
  %abs.ok = icmp eq i24 %abs, 7654320
  call void @check(i1 %abs.ok)
  %ctpop = call i24 @llvm.ctpop.i24(i24 %a)
  %ctpop.ok = icmp eq i24 %ctpop, 9
  call void @check(i1 %ctpop.ok)
  %bitreverse = call i24 @llvm.bitreverse.i24(i24 %a)
  %bitreverse.ok = icmp eq i24 %bitreverse, 666833
  call void @check(i1 %bitreverse.ok)
  %smin = call i24 @llvm.smin.i24(i24 %a, i24 %b)
  %smin.ok = icmp eq i24 %smin, -7654320
  call void @check(i1 %smin.ok)
  %umin = call i24 @llvm.umin.i24(i24 %a, i24 %b)
  %umin.ok = icmp eq i24 %umin, 1234
  call void @check(i1 %umin.ok)
  %sadd.sat = call i24 @llvm.sadd.sat.i24(i24 %a, i24 %b)
  %sadd.sat.ok = icmp eq i24 %sadd.sat, -7653086
  call void @check(i1 %sadd.sat.ok)
  %usub.sat = call i24 @llvm.usub.sat.i24(i24 %a, i24 %b)
  %usub.sat.ok = icmp eq i24 %usub.sat, -7655554
  call void @check(i1 %usub.sat.ok)
  %fshl = call i24 @llvm.fshl.i24(i24 %a, i24 %b, i24 %s)
  %fshl.ok = icmp eq i24 %fshl, -6674432
  call void @check(i1 %fshl.ok)
  %less = icmp slt i24 %a, %b
  %less.ok = icmp eq i1 %less, true
  call void @check(i1 %less.ok)
  %pair = call { i24, i1 } @llvm.smul.with.overflow.i24(i24 %a, i24 %b)
  %overflows = extractvalue { i24, i1 } %pair, 1
  %overflows.ok = icmp eq i1 %overflows, true
  call void @check(i1 %overflows.ok)
  %float = sitofp i24 %a to double
  %float.ok = fcmp oeq double %float, -7.654320e+06
  call void @check(i1 %float.ok)
  %back = fptosi double %float to i24
  %back.ok = icmp eq i24 %back, -7654320
  call void @check(i1 %back.ok)
  ret void
}

define internal void @i128(i128 %a, i128 %b, i128 %s) noinline {
  %add = add i128 %a, %b
  %add.ok = icmp eq i128 %add, -65692813073042631653603296587358505531
  call void @check(i1 %add.ok)
  %sub = sub i128 %a, %b
  %sub.ok = icmp eq i128 %sub, -65692813073042633516248445818315536781
  call void @check(i1 %sub.ok)
  %mul = mul i128 %a, %b
  %mul.ok = icmp eq i128 %mul, 115130008291364583632315486778998490236
  call void @check(i1 %mul.ok)
  %udiv = udiv i128 %a, %b
  %udiv.ok = icmp eq i128 %udiv, 294838288399985888
  call void @check(i1 %udiv.ok)
  %sdiv = sdiv i128 %a, %b
  %sdiv.ok = icmp eq i128 %sdiv, -70537120932739841
  call void @check(i1 %sdiv.ok)
  %urem = urem i128 %a, %b
  %urem.ok = icmp eq i128 %urem, 8774053611743690300
  call void @check(i1 %urem.ok)
  %srem = srem i128 %a, %b
  %srem.ok = icmp eq i128 %srem, -504311304399858505531
  call void @check(i1 %srem.ok)
  %shl = shl i128 %a, %s
  %shl.ok = icmp eq i128 %shl, 128005588362024263711311235587776708608
  call void @check(i1 %shl.ok)
  %lshr = lshr i128 %a, %s
  %lshr.ok = icmp eq i128 %lshr, 1860691192648212896
  call void @check(i1 %lshr.ok)
  %ashr = ashr i128 %a, %s
  %ashr.ok = icmp eq i128 %ashr, -445151816565481056
  call void @check(i1 %ashr.ok)
  %ctlz = call i128 @llvm.ctlz.i128(i128 %a, i1 false)
  %ctlz.ok = icmp eq i128 %ctlz, 0
  call void @check(i1 %ctlz.ok)
  %cttz = call i128 @llvm.cttz.i128(i128 %a, i1 false)
  %cttz.ok = icmp eq i128 %cttz, 2
  call void @check(i1 %cttz.ok)
  %abs = call i128 @llvm.abs.i128(i128 %a, i1 false)
  %abs.ok = icmp eq i128 %abs, 65692813073042632584925871202837021156
  call void @check(i1 %abs.ok)
  %ctpop = call i128 @llvm.ctpop.i128(i128 %a)
  %ctpop.ok = icmp eq i128 %ctpop, 55
  call void @check(i1 %ctpop.ok)
  %bitreverse = call i128 @llvm.bitreverse.i128(i128 %a)
  %bitreverse.ok = icmp eq i128 %bitreverse, 75087112540442754061234577370119154035
  call void @check(i1 %bitreverse.ok)
  %smin = call i128 @llvm.smin.i128(i128 %a, i128 %b)
  %smin.ok = icmp eq i128 %smin, -65692813073042632584925871202837021156
  call void @check(i1 %smin.ok)
  %umin = call i128 @llvm.umin.i128(i128 %a, i128 %b)
  %umin.ok = icmp eq i128 %umin, 931322574615478515625
  call void @check(i1 %umin.ok)
  %sadd.sat = call i128 @llvm.sadd.sat.i128(i128 %a, i128 %b)
  %sadd.sat.ok = icmp eq i128 %sadd.sat, -65692813073042631653603296587358505531
  call void @check(i1 %sadd.sat.ok)
  %usub.sat = call i128 @llvm.usub.sat.i128(i128 %a, i128 %b)
  %usub.sat.ok = icmp eq i128 %usub.sat, -65692813073042633516248445818315536781
  call void @check(i1 %usub.sat.ok)
  %fshl = call i128 @llvm.fshl.i128(i128 %a, i128 %b, i128 %s)
  %fshl.ok = icmp eq i128 %fshl, 128005588362024263711311235587776709011
  call void @check(i1 %fshl.ok)
  %less = icmp slt i128 %a, %b
  %less.ok = icmp eq i1 %less, true
  call void @check(i1 %less.ok)
  %pair = call { i128, i1 } @llvm.smul.with.overflow.i128(i128 %a, i128 %b)
  %overflows = extractvalue { i128, i1 } %pair, 1
  %overflows.ok = icmp eq i1 %overflows, true
  call void @check(i1 %overflows.ok)
  %float = sitofp i128 %a to double
  %float.ok = fcmp oeq double %float, 0xC7C8B5FCDFE60579
  call void @check(i1 %float.ok)
  %back = fptosi double %float to i128
  %back.ok = icmp eq i128 %back, -65692813073042627893402747059172278272
  call void @check(i1 %back.ok)
  ret void
}

define internal void @i330(i330 %a, i330 %b, i330 %s) noinline {
  %add = add i330 %a, %b
  %add.ok = icmp eq i330 %add, -2124911911006998154710250576286237014633867621227155965998134651265327780590137123385428243100759
  call void @check(i1 %add.ok)
  %sub = sub i330 %a, %b
  %sub.ok = icmp eq i330 %sub, -2124911911006998154710250576286237014633867621227155969595064736560152073830697804524726941603257
  call void @check(i1 %sub.ok)
  %mul = mul i330 %a, %b
  %mul.ok = icmp eq i330 %mul, -62135288119072787635873070748447543047303763594953316178928180031657281851804545132996724702280328
  call void @check(i1 %mul.ok)
  %udiv = udiv i330 %a, %b
  %udiv.ok = icmp eq i330 %udiv, 1214994876773035705696812726497454735880035602032884323941
  call void @check(i1 %udiv.ok)
  %sdiv = sdiv i330 %a, %b
  %sdiv.ok = icmp eq i330 %sdiv, -1181514158250773237578928633920170900335861269295896164
  call void @check(i1 %sdiv.ok)
  %urem = urem i330 %a, %b
  %urem.ok = icmp eq i330 %urem, 682909849787864521393189119102181515849507
  call void @check(i1 %urem.ok)
  %srem = srem i330 %a, %b
  %srem.ok = icmp eq i330 %srem, -1150573707383765678052595957711555741043172
  call void @check(i1 %srem.ok)
  %shl = shl i330 %a, %s
  %shl.ok = icmp eq i330 %shl, 1360336754213680251157116550194611788113324635775036636873342235178714755880787767452414941069312
  call void @check(i1 %shl.ok)
  %lshr = lshr i330 %a, %s
  %lshr.ok = icmp eq i330 %lshr, 802688452770937726001831872539871853789129994862772615772489
  call void @check(i1 %lshr.ok)
  %ashr = ashr i330 %a, %s
  %ashr.ok = icmp eq i330 %ashr, -780569358557411769149173630709447471971502028623801878199
  call void @check(i1 %ashr.ok)
  %ctlz = call i330 @llvm.ctlz.i330(i330 %a, i1 false)
  %ctlz.ok = icmp eq i330 %ctlz, 0
  call void @check(i1 %ctlz.ok)
  %cttz = call i330 @llvm.cttz.i330(i330 %a, i1 false)
  %cttz.ok = icmp eq i330 %cttz, 3
  call void @check(i1 %cttz.ok)
  %abs = call i330 @llvm.abs.i330(i330 %a, i1 false)
  %abs.ok = icmp eq i330 %abs, 2124911911006998154710250576286237014633867621227155967796599693912739927210417463955077592352008
  call void @check(i1 %abs.ok)
  %ctpop = call i330 @llvm.ctpop.i330(i330 %a)
  %ctpop.ok = icmp eq i330 %ctpop, 150
  call void @check(i1 %ctpop.ok)
  %bitreverse = call i330 @llvm.bitreverse.i330(i330 %a)
  %bitreverse.ok = icmp eq i330 %bitreverse, 268011628336353894732472208765635028638483308151442823643428040064280584654858059659825816411964415
  call void @check(i1 %bitreverse.ok)
  %smin = call i330 @llvm.smin.i330(i330 %a, i330 %b)
  %smin.ok = icmp eq i330 %smin, -2124911911006998154710250576286237014633867621227155967796599693912739927210417463955077592352008
  call void @check(i1 %smin.ok)
  %umin = call i330 @llvm.umin.i330(i330 %a, i330 %b)
  %umin.ok = icmp eq i330 %umin, 1798465042647412146620280340569649349251249
  call void @check(i1 %umin.ok)
  %sadd.sat = call i330 @llvm.sadd.sat.i330(i330 %a, i330 %b)
  %sadd.sat.ok = icmp eq i330 %sadd.sat, -2124911911006998154710250576286237014633867621227155965998134651265327780590137123385428243100759
  call void @check(i1 %sadd.sat.ok)
  %usub.sat = call i330 @llvm.usub.sat.i330(i330 %a, i330 %b)
  %usub.sat.ok = icmp eq i330 %usub.sat, -2124911911006998154710250576286237014633867621227155969595064736560152073830697804524726941603257
  call void @check(i1 %usub.sat.ok)
  %fshl = call i330 @llvm.fshl.i330(i330 %a, i330 %b, i330 %s)
  %fshl.ok = icmp eq i330 %fshl, 1360336754213680251157116550194611788113324635775036636873342235178714755880787767452414941069312
  call void @check(i1 %fshl.ok)
  %less = icmp slt i330 %a, %b
  %less.ok = icmp eq i1 %less, true
  call void @check(i1 %less.ok)
  %pair = call { i330, i1 } @llvm.smul.with.overflow.i330(i330 %a, i330 %b)
  %overflows = extractvalue { i330, i1 } %pair, 1
  %overflows.ok = icmp eq i1 %overflows, true
  call void @check(i1 %overflows.ok)
  %float = sitofp i330 %a to double
  %float.ok = fcmp oeq double %float, 0xD3EFD5863C3EB047
  call void @check(i1 %float.ok)
  %back = fptosi double %float to i330
  %back.ok = icmp eq i330 %back, -2124911911006998244788883350284603732896853811891715615345815514992708636302821776030229956919296
  call void @check(i1 %back.ok)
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
  call void @i24(i24 -7654320, i24 1234, i24 7)
  call void @i128(i128 -65692813073042632584925871202837021156, i128 931322574615478515625, i128 67)
  call void @i330(i330 -2124911911006998154710250576286237014633867621227155967796599693912739927210417463955077592352008, i330 1798465042647412146620280340569649349251249, i330 131)
  ret i32 0
}
