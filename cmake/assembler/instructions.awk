# Reads one x86-64 instruction in AT&T syntax, for hooks.awk.

BEGIN {
  # These are the numbers of CompiledProbe::Kind in monitor/binary/probe.hpp.
  READ = 0; WRITE = 1; MODIFY = 2; COPY = 3; FILL = 4; LOAD = 5; COMPARE = 6; SCAN = 7; UNKNOWN = 8
  NONE = -1
  bytes["b"] = 1; bytes["w"] = 2; bytes["l"] = 4; bytes["q"] = 8
  of_string["movs"] = COPY; of_string["stos"] = FILL; of_string["lods"] = LOAD
  of_string["cmps"] = COMPARE; of_string["scas"] = SCAN
}

# Sets `prefix`, `mnemonic`, `operands` and `memory`, which is the operand that is an address.
function parse(text,    start) {
  sub(/[ \t]*#.*/, "", text)
  sub(/^[ \t]+/, "", text)
  prefix = ""
  if (match(text, /^(lock|rep|repn?[ez]|notrack)[ \t;]+/)) {
    prefix = substr(text, 1, RLENGTH)
    text = substr(text, RLENGTH + 1)
  }
  match(text, /^[a-z0-9]*/)
  mnemonic = substr(text, 1, RLENGTH)
  operands = substr(text, RLENGTH + 1)
  gsub(/[ \t]/, "", operands)
  memory = ""
  if (!match(operands, /\((%[a-z0-9]+(,%[a-z0-9]+(,[1248])?)?|,%[a-z0-9]+(,[1248])?)\)/)) return
  for (start = RSTART; start > 1 && substr(operands, start - 1, 1) != ","; start--) continue
  memory = substr(operands, start, RSTART + RLENGTH - start)
  memory_is_last = substr(operands, RSTART + RLENGTH) !~ /,/
  memory_is_alone = memory_is_last && start == 1
  base = substr(operands, RSTART + 1, RLENGTH - 2)
  is_indexed = sub(/,.*/, "", base)
  displacement = substr(operands, start, RSTART - start)
}

function is_string_instruction() {
  return mnemonic ~ /^(movs|stos|lods|cmps|scas)[bwlq]$/
}

# Returns what the instruction does to memory.
function kind_of_access() {
  if (is_string_instruction()) return of_string[substr(mnemonic, 1, 4)]
  # These have no operand that could be turned into an address.
  if (mnemonic ~ /^(v?maskmov(dqu|q)$|xlat|clzero|movdir64b|enqcmd)/ ||
      (memory == "" && mnemonic ~ /^mov/ && operands ~ /(^|,)[-a-zA-Z_.0-9]/))
    return UNKNOWN
  if (memory == "" || mnemonic ~ /^(lea|nop|prefetch|clflush|clwb|ud1|v?movnt)/) return NONE
  if (!memory_is_last || mnemonic ~ /^(cmp|test|bt[wlq]?$)/) return READ
  if (mnemonic ~ /^(v?mov|kmov|v?pextr|v?extract|vcvt|vp?maskmov|vp?scatter|vp?compress|vpmov)/) return WRITE
  if (!memory_is_alone || mnemonic ~ /^(inc|dec|neg|not|s[ah][lr]|r[oc][lr])[bwlq]?$/) return MODIFY
  return mnemonic ~ /^(pop|set|fn?st|fist|fbstp|v?stmxcsr)/ ? WRITE : READ
}

# Returns the number of bytes, or 0 if that is not certain.
function size_of_access(    suffix, registers) {
  suffix = substr(mnemonic, length(mnemonic))
  if (mnemonic ~ /^mov[sz][bwl][wlq]$/) return bytes[substr(mnemonic, 5, 1)]
  if (is_string_instruction() ||
      mnemonic ~ /^(mov|add|sub|and|or|xor|cmp|test|inc|dec|neg|not|adc|sbb|i?mul|i?div|s[ah][lr]|r[oc][lr]|push|pop|crc32)[bwlq]$/)
    return bytes[suffix]
  if (mnemonic ~ /^set/) return 1
  if (mnemonic ~ /^f(ld|n?st)[cs]w$/) return 2
  if (mnemonic ~ /^fi/) return mnemonic ~ /(ll|q)$/ ? 8 : suffix == "l" ? 4 : 2
  if (mnemonic ~ /^f/) return suffix == "t" ? 10 : suffix == "l" ? 8 : suffix == "s" ? 4 : 0
  if (mnemonic ~ /mxcsr$/) return 4
  if (mnemonic ~ /^(bt|k)/ || operands ~ /[{]/) return 0
  registers = substr(operands, 1, index(operands, memory) - 1) substr(operands, index(operands, memory) + length(memory))
  if (mnemonic ~ /^v?cvtu?si2/) return suffix == "q" ? 8 : 4
  if (mnemonic ~ /^v?(cvtt?ss2|movd$|pinsrd|pextrd|insertps|extractps|pbroadcastd)/) return 4
  if (mnemonic ~ /^v?(cvtt?sd2|movq$|mov[lh]p[sd]|pinsrq|pextrq|pbroadcastq)/) return 8
  if (mnemonic ~ /^v?p(insr|extr|broadcast)[bw]$/) return bytes[suffix]
  if (mnemonic !~ /^v?p/ && mnemonic ~ /s[sd]$/) return suffix == "s" ? 4 : 8
  if (mnemonic ~ /^v(insert|extract|broadcast)[fi]128$/) return 16
  if (mnemonic ~ /movddup/ && registers ~ /%xmm/) return 8
  if (mnemonic ~ /cvt|pmov|broadcast|gather|scatter|mask|insert|extract|compress|expand/) return 0
  if (registers ~ /%[xyz]mm/) return registers ~ /%zmm/ ? 64 : registers ~ /%ymm/ ? 32 : 16
  if (registers ~ /%(e[a-z][a-z]|r[0-9]+d)/) return 4
  if (registers ~ /%(r[0-9]+w|[abcd]x|[sd]i|bp)/) return 2
  return registers ~ /%r/ ? 8 : 0
}

# Returns the 64-bit name of the register that is the last operand, if there is one.
function last_register(    name) {
  if (!match(operands, /(^|,)%[a-z0-9]+$/)) return ""
  name = substr(operands, RSTART)
  sub(/^,/, "", name)
  if (name ~ /^%r[0-9]/) sub(/[dwb]$/, "", name)
  sub(/^%e/, "%r", name)
  return name
}
