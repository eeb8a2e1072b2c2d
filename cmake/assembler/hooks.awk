# Makes sure that every access of a compiled function to memory that may be shared is seen, and
# vouches for that with a mark at its entry. monitor/engine/call_checks.hpp says what the mark is for. The
# file is read twice: first for what it defines, and then function by function.
#
# The compiler's hooks miss what it expands after its pass, such as arguments that are passed by value
# and small copies, fills and comparisons, and the load in a store to a bit-field. So a hook gives
# *credit* for so many bytes, which the accesses that follow use up. A *stretch* reaches from one call
# or label to the next. If one has an access without credit, its plain hooks are taken out, and each
# of its accesses gets a probe.

FNR == 1 && NR > 1 { finish_survey() }

/^\t\.(byte|value|short|long|quad|[us]leb128)[ \t]/ {
  if (NR > FNR) pass_on($0)
  next
}

$1 == "#APP" || /^[ \t]*# Start of file scope inline assembly/ { in_assembly = 1 }
$1 == "#NO_APP" || /^[ \t]*# End of file scope inline assembly/ { in_assembly = 0 }

NR == FNR { survey(); next }
!has_hooks { print; next }

!count && !in_assembly && /^[^ \t]+:/ && substr($1, 1, length($1) - 1) in is_defined {
  function_name = substr($1, 1, length($1) - 1)
}
!count && !in_assembly && $1 == ".cfi_startproc" { line[++count] = $0; next }
{ pass_on($0) }
count && $1 == ".cfi_endproc" { finish_function() }

function pass_on(text) {
  if (count) line[++count] = text
  else print text
}

function survey(    name) {
  if ($1 == ".intel_syntax" && !in_assembly) is_unreadable = 1
  if (in_assembly) return
  if (/__tsan_init/) has_hooks = 1
  # Clang does not name the standard, but from C++20 on the memory orders have these short names.
  if (/"GNU C\+\+2[0-9]/ || /\.asciz[ \t]+"acq_rel"/) is_of_cpp20 = 1
  name = $2
  sub(/,.*/, "", name)
  if ($1 == ".weak") is_weak[name] = 1
  else if ($1 == ".set" || ($1 == ".type" && /@function/)) is_defined[name] = 1
  else if ($1 ~ /^\.(section|text|data|bss)$/) in_constants = name ~ /^\.(rodata|data\.rel\.ro)/
  else if (in_constants && /^[^ \t]+:/) is_constant[substr($1, 1, length($1) - 1)] = 1
}

# GCC's dump shows the compiler barriers, and which functions are kept from the sanitizer.
function finish_survey(    dump, text, name) {
  in_assembly = 0
  has_hooks = has_hooks && !is_unreadable
  dump = ENVIRON["DUMP"]
  while (dump != "" && (getline text <dump) > 0) {
    has_dump = 1
    if (text ~ /^;; Function / && match(text, /[^ (*]+, funcdef_no=/))
      name = substr(text, RSTART, RLENGTH - length(", funcdef_no="))
    else if (text ~ /^ +__asm__[_a-z ]*\(""(\)|.*"memory")/) has_barrier[name] = 1
    else if (text ~ /^__attribute__.*no_sanitize/) is_excluded[name] = 1
  }
}

function finish_function(    i) {
  if (function_name !~ /\.cold(\.[0-9]+)?$/ && (line[2] line[3] line[4] line[5]) !~ /\.cold[.0-9]*,/) begin_function()
  read_instructions()
  # Clang's dumps do not show it, but it gives such a function no plain hook at all.
  excluded = has_dump ? (function_name in is_excluded) : !has_plain_hooks
  if (has_dump && function_name in has_barrier) add_barriers()
  check_stretches()
  after[entry] = "\t.byte 0x0f, 0x1f, 0x80, 0x53, 0x4d, 0x53, 0x48\n" after[entry]
  for (i = 1; i <= count; i++) printf "%s%s%s", before[i], (i in is_dropped ? "" : line[i] "\n"), after[i]
  count = 0
  split("", before); split("", after); split("", is_dropped); split("", role); split("", slot)
}

# The cold part of a function goes on with what is known of the hot one.
function begin_function() {
  split("", is_taken); split("", is_read); split("", is_written); split("", is_expected)
  split("", lowest_taken)
  has_plain_hooks = uses_wide_registers = 0
}

# Gives each line that matters its role: "access", "hook", "call" or "end" of a stretch.
function read_instructions(    i, text, is_in_block, has_code, block, is_first) {
  frame_register = "%rsp"; frame_offset = 8; entry = 1; is_first = 1
  split("", points_to)
  for (i = 2; i <= count; i++) {
    text = line[i]
    if (text ~ /^[ \t]*#APP/) {
      is_in_block = 1; has_code = 0; block = i; role[i] = "end"
    } else if (is_in_block) {
      if (text ~ /^[ \t]*#NO_APP/ || i == count) {
        is_in_block = 0
        if (!has_code) before[block] = before[block] barrier()
      }
      if (text ~ /^[ \t]*([a-zA-Z]|\.byte|[0-9.a-zA-Z_]+:.*[a-z])/) has_code = 1
      if (text ~ /(^|[ \t;])(l?call|jmp[ \t]+\*)/) before[block] = before[block] probe(UNKNOWN, 0, "", "")
    } else if (text ~ /^\t[a-z]/) {
      parse(text)
      if (is_first && mnemonic == "endbr64") entry = i
      is_first = 0
      # Clang pads the call for a thread-local with these, which the GNU assembler warns of.
      if (operands == "" && mnemonic ~ /^(data16|rex64)$/) line[i] = "\t.byte " (mnemonic == "rex64" ? "0x48" : "0x66")
      read_instruction(i)
    } else if (text ~ /^\.L(BB[0-9]+_)?[0-9]+:/) {
      role[i] = "end"
    } else if (text ~ /^\t\.cfi_/) {
      follow_frame(text)
    }
  }
}

# Places in the frame are known by their distance from its top.
function follow_frame(text,    words) {
  split(text, words, /[ \t,]+/)
  if (words[2] == ".cfi_def_cfa_offset") frame_offset = words[3]
  else if (words[2] == ".cfi_adjust_cfa_offset") frame_offset += words[3]
  else if (words[2] == ".cfi_remember_state") remembered[++depth] = frame_register " " frame_offset
  else if (words[2] ~ /^\.cfi_def_cfa(_register)?$/) {
    frame_register = words[3] ~ /6|rbp/ ? "%rbp" : "%rsp"
    if (words[4] != "") frame_offset = words[4]
  } else if (words[2] == ".cfi_escape" && words[3] == "0x10") frame_register = "%rbp"
  else if (words[2] == ".cfi_restore_state") {
    split(remembered[depth--], words, " ")
    frame_register = words[1]; frame_offset = words[2]
  }
}

# Returns the name of a place in the frame, or nothing. A frame with two registers has two parts.
function slot_at(register, offset) {
  if (register == frame_register) return "top " (offset - frame_offset)
  return register == "%rsp" ? "bottom " (offset + 0) : ""
}

function read_instruction(i,    target, place, words) {
  if (mnemonic ~ /^(call|jmp)q?$/) return read_call(i)
  if (mnemonic ~ /^(ret|ud2)/) role[i] = "end"
  if (mnemonic ~ /^f/ || operands ~ /%([yz]?mm|k[0-7])/) uses_wide_registers = 1
  if (memory ~ /__gcov|__llvm_gcov|__profc_/) return
  if (prefix ~ /^lock/ || line[i - 1] ~ /^\tlock$/ || (mnemonic ~ /^xchg/ && memory != "")) {
    # The next pass has the runtime watch it, like inline assembly.
    target = line[i - 1] ~ /^\tlock$/ ? i - 1 : i
    before[target] = before[target] "#APP\n"; after[i] = "#NO_APP\n"
    return
  }
  if ((kind[i] = kind_of_access()) == UNKNOWN) {
    before[i] = before[i] probe(UNKNOWN, 0, "", "")
  } else if (kind[i] != NONE && (is_string_instruction() || !is_never_shared())) {
    role[i] = "access"; size[i] = size_of_access()
    address[i] = is_string_instruction() ? "" : memory
    repeat[i] = prefix line[i - 1] ~ /repn/ ? 2 : prefix ~ /^rep/ || line[i - 1] ~ /^\trep;?$/ ? 1 : 0
    if (address[i] != "" && (place = slot_at(base, displacement)) != "") {
      slot[i] = place
      # An element that can be shared has its hook, like any other scalar.
      is_element[i] = is_indexed
      if (kind[i] != WRITE) is_read[place] = 1
      if (kind[i] != READ) is_written[place] = 1
    }
  }
  if ((target = last_register()) == "" || mnemonic ~ /^(cmp|test|push)/) return
  split(operands, words, ",")
  place = ""
  if (mnemonic ~ /^lea/) place = is_constant_symbol(displacement) ? "constant" : slot_at(base, displacement)
  else if (mnemonic == "movq" && words[1] == "%rsp" && target != "%rbp") place = slot_at("%rsp", 0)
  else if (mnemonic == "movq" && words[1] in points_to) place = points_to[words[1]]
  delete points_to[target]
  if (place == "" || target == "%rsp") return
  points_to[target] = place
  if (place == "constant") return
  is_taken[place] = 1
  split(place, words, " ")
  if (!(words[1] in lowest_taken) || words[2] + 0 < lowest_taken[words[1]]) lowest_taken[words[1]] = words[2] + 0
}

function is_constant_symbol(text) {
  sub(/^[-0-9]+\+/, "", text); sub(/[-+][0-9]+$/, "", text)
  return text in is_constant || text ~ /^(\.L(C|JTI|[0-9])|_ZT[VIST])/
}

function is_never_shared() {
  return memory ~ /^%[fg]s:|@(GOT|got|TLS|tls)/ || is_constant_symbol(displacement) ||
         (base in points_to && points_to[base] == "constant")
}

function read_call(i,    name, words) {
  name = operands
  sub(/^\*/, "", name); sub(/@.*/, "", name)
  is_direct = operands !~ /^\*/ || operands ~ /@GOTPCREL/
  role[i] = mnemonic ~ /^jmp/ ? "end" : "call"
  if (mnemonic ~ /^jmp/ && (!is_direct || name ~ /^\.L/)) return
  if (is_direct && name ~ /^__tsan_/) read_hook(i, name)
  else if (needs_check(name) && line[i - 2] !~ /\$__tls_get_addr/) check_call(i, name)
  split("%rax %rcx %rdx %rsi %rdi %r8 %r9 %r10 %r11", words, " ")
  for (name in words) delete points_to[words[name]]
}

function read_hook(i, name) {
  # A failed exchange writes to a temporary, of which the runtime knows.
  if (name ~ /compare_exchange/ && "%rsi" in points_to) is_expected[points_to["%rsi"]] = 1
  if (name ~ /^__tsan_atomic[0-9]+_store$/ && !is_of_cpp20)
    sub(/__tsan_atomic[0-9]+_store/, "__stressmin" substr(name, 7) "_before_cpp20", line[i])
  # Clang leaves an atomic load in place behind its hook.
  if (!has_dump && match(name, /[0-9]+_load$/)) {
    role[i] = "hook"; kind[i] = READ; size[i] = substr(name, RSTART) / 8; must_stay[i] = 1
  }
  if (name !~ /^__tsan_(unaligned_)?(volatile_)?(read|write|vptr)/) return
  role[i] = "hook"; has_plain_hooks = 1
  kind[i] = name ~ /read_write/ ? MODIFY : name ~ /read/ ? READ : WRITE
  size[i] = name ~ /vptr/ ? 8 : match(name, /[0-9]+$/) ? substr(name, RSTART) + 0 : size_of_range(i)
  must_stay[i] = name ~ /volatile|vptr/
}

function size_of_range(i,    words) {
  while (--i > 0 && !(i in role && role[i] != "access")) {
    if (line[i] !~ /%[er]si$/) continue
    return match(line[i], /^\tmov[lq]\t\$[0-9]+,/) && split(line[i], words, /[$,]/) ? words[2] + 0 : 2 ^ 30
  }
  return 2 ^ 30
}

# The linker rewrites the calls for thread-locals, and the helpers for arithmetic touch no memory.
function needs_check(name) {
  if (operands ~ /@TLS|@tls/) return 0
  if (!is_direct) return 1
  return (!(name in is_defined) || name in is_weak) &&
         name !~ /^(__tls_get_addr|__morestack|_?mcount|__fentry__|__llvm_retpoline.*|__[a-z]+[sdtx][ifc][0-9]?)$/
}

function check_call(i, name) {
  if (operands ~ /^\*/) before[i] = before[i] "\tmovq\t" substr(operands, 2) ", %r11\n"
  else before[i] = before[i] "\tleaq\t" name "@PLT(%rip), %r11\n"
  before[i] = before[i] "\tcall\t*__stressmin_check_call@GOTPCREL(%rip)\n"
  if (!is_direct) sub(/\*.*/, "*%r11", line[i])
}

# In this form the next pass does not count it among the instructions of a back-off loop.
function barrier() {
  return "\t; leaq -128(%rsp), %rsp; call *__stressmin_barrier@GOTPCREL(%rip)\n"
}

# The dump does not say where in the output a barrier is, so it is taken to be everywhere.
function add_barriers(    i) {
  after[entry] = barrier() after[entry]
  for (i = 2; i <= count; i++) {
    if (i in role && role[i] ~ /call|hook/) after[i] = after[i] barrier()
  }
}

function is_above_a_taken_slot(place,    words) {
  split(place, words, " ")
  return words[1] in lowest_taken && words[2] + 0 >= lowest_taken[words[1]] && !(place in is_expected)
}

# A place that the function both writes and reads by name, and never points to, is like a register.
function needs_credit(i) {
  if (!(i in slot)) return 1
  return !is_element[i] && is_above_a_taken_slot(slot[i]) &&
         (slot[i] in is_taken || !(slot[i] in is_read && slot[i] in is_written))
}

function check_stretches(    i, first, has_spent, last_hook) {
  first = 1
  begin_stretch()
  for (i = 2; i <= count; i++) {
    if (!(i in role)) continue
    if (role[i] == "access") {
      if (needs_credit(i)) { spend_credit(i); has_spent = 1 }
      continue
    }
    # A copy has the hooks for its write and its read before either.
    if (!(role[i] == "hook" && kind[i] == READ && last_hook == WRITE && !has_spent)) {
      finish_stretch(first, i)
      first = i
    }
    has_spent = 0
    last_hook = role[i] == "hook" ? kind[i] : NONE
    if (role[i] != "hook") continue
    if (kind[i] != WRITE) read_credit += size[i]
    if (kind[i] != READ) write_credit += size[i]
    keeps_hooks = keeps_hooks || must_stay[i]
  }
  finish_stretch(first, count)
}

function begin_stretch() { read_credit = write_credit = has_debt = has_outer_debt = keeps_hooks = 0 }

function spend_credit(i,    reads, writes, cost) {
  reads = kind[i] != WRITE && kind[i] != FILL
  writes = kind[i] == WRITE || kind[i] == MODIFY || kind[i] == COPY || kind[i] == FILL
  lacks_credit[i] = (reads && read_credit <= 0) || (writes && write_credit <= 0)
  has_debt = has_debt || lacks_credit[i]
  has_outer_debt = has_outer_debt || (lacks_credit[i] && !(i in slot))
  keeps_hooks = keeps_hooks || size[i] == 0
  cost = repeat[i] ? 0 : size[i]
  if (reads) read_credit -= cost
  if (writes) write_credit -= cost
}

# Most debts in the frame are those of private variables, and no reason to change the hooks.
function finish_stretch(first, end,    i, at) {
  keeps_hooks = keeps_hooks || !has_outer_debt
  for (i = first; has_debt && i < end; i++) {
    if (!(i in role)) continue
    if (role[i] == "hook" && !keeps_hooks) is_dropped[i] = 1
    if (role[i] != "access") continue
    if (keeps_hooks ? !(needs_credit(i) && lacks_credit[i]) : i in slot && !is_above_a_taken_slot(slot[i])) continue
    at = line[i - 1] ~ /^\trep[nez]*;?$/ ? i - 1 : i
    before[at] = before[at] probe(size[i] ? kind[i] : UNKNOWN, size[i], repeat[i], size[i] ? address[i] : "")
  }
  begin_stretch()
}

# monitor/binary/probe.hpp has the contract.
function probe(what, how_many, how_often, where,    text) {
  text = "\tleaq\t-128(%rsp), %rsp\n\tpushq\t%rdi\n\tpushq\t$" (what + 256 * how_many + 65536 * how_often + 16777216 * excluded) "\n"
  if (where ~ /\(%rsp/) where = where ~ /^\(/ ? "144" where : "144+" where
  if (where != "") text = text "\tleaq\t" where ", %rdi\n"
  return text "\tcall\t*__stressmin_" (uses_wide_registers || what == UNKNOWN ? "wide_" : "") "probe@GOTPCREL(%rip)\n"
}
