-- Random functions over the whole kernel language, from a grammar of weighted templates.
--
-- In a template, `$I` is a random expression of kind I, `$i` a leaf of that kind, `{x|y}` one of
-- several spellings, and `@` a number that no other template has had; !, ` and \ stand for |, { and
-- }. The kinds are I (integer), F (f64), G (f32), U (u64), B (boolean), N (an index from 1 to 3),
-- V (Triple), R (Record), C (a small constant), H (an integer made of narrow ones), T (a test of
-- those), S (statement), L (block in a loop) and K (block).
local ms = require "moonstride"

local grammar = {}

grammar.PARAMETERS = "a, b, x, y, n, byte, short, s8, s16, r16, m16, m32"
grammar.TYPES = {
  ms.i64, ms.i64, ms.f64, ms.f64, ms.i32, ms.u8, ms.f32, ms.i8, ms.i16, ms.i16, ms.u16, ms.u32,
}

local LEAVES = {
  I = {
    "{a|b|n|byte|i1|i2|narrow}", "{a|b|n|byte|i1|i2|narrow}", "{n|byte|narrow}", "$h", "$C", "$C",
    "{k|minus|large|options.depth|#v|#list|#lookup}", "{v[1]|v[3]|r.count|r.bytes[2]|list[2]}",
    "{255|256|65535|0x7FFFFFFF|0x80000000|0xFFFFFFFF|(-2147483648)|16777217|9007199254740991}",
    "{math.mininteger|math.maxinteger|9007199254740993|0x8000000000000001|63|64|(-64)}",
  },
  F = {
    "{x|y|f1|r.real}", "{x|y|f1}", "{half|options.scale|weights[2]|0.1|2.0|(-2.5)|0.0|(-0.0)}",
    "{1e308|5e-324|0x1p63|(-0x1p63)|9007199254740992.0|math.huge|math.pi|255.5|3.0}",
  },
  G = { "{short|g1|r.short}" },
  U = { "u64({a|b|n|i1|x})" },
  B = { "{on|r.flag|b1|true|false}", "{b1|(a < b)|(n < 0)|(x <= y)|(byte == 255)}" },
  N = { "{1|2|3|k}" },
  V = { "v", "Triple(v)" },
  R = { "r", "Record(r)" },
  H = { "{s8|s16|s16|r16|n}", "{s8|s16|r16|n|a|byte|m16|m32}" },
  T = { "($h {<|>=|==} {0|$h})" },
  C = { "{0|0|1|2|3|4|7|8|31|44|(-1)|(-3)|(-8)}" },
}

local COMPARE = "{<|<=|==|~=|>|>=}"
local CAST = "{i8|u8|i16|u16|i32|u32|i64}"

local RULES = {}

RULES.I = {
  [8] = { "($I {+|-|*} $I)", "$i" },
  [4] = { "($I {&|!|~} $I)", "($B and $I or $I)", CAST .. "($I)", "math.{min|max}($I, $I)" },
  [2] = {
    "($I {<<|>>} {$I|$C|($I & 63)})", "($I {//|%} {($I ! 1)|4|7|(-3)|(-1)|1|256|(byte + 1)})",
    "({-|~} $I)", CAST .. "({$F|$G})", "{v|list|lookup|r.bytes|$V}[$N]", "math.abs($I)",
    "math.min(math.max($I, 0), {44|255|$i})", "bit.{band|bor|bxor|lshift|rshift}($I, $I)",
  },
  [1] = {
    "($B and $I or $B and $I or $I)", "($B and ($B and $I or $B and $I) or $I)",
    "math.max(two($I, $I))", "(two($I, $I))", "{first|checked}($I)", "clamp($I, $C, $I)",
    "math.fmod($I, {($I ! 1)|5|(-1)})", "bit.{tobit|bnot|bswap}($I)", "i64($U)", "u8($B)",
    "bit.{arshift|rol|ror}($I, $I)", "{floor|ceil}({$I|$I / 3|($I & 1023) * 0.3})", "$R.count",
    "(`$I, $I\\)[{1|2}]", "math.abs($I, $I)", "Triple(grid[$I % 2 + 1])[$N]",
    "math.max($I, $I, $I)", "($i {+|-|*|&|~} $i {+|*|&|<<|>>} $C {+|-|!} $i)",
    "{($I {//|%} $I)|{floor|ceil}($F)|($F ! 1)|{v|list|lookup}[$I % 4]"
      .. "|((n ~= 12 or $B) and $I or error('no'))}",
  },
}

-- GPUs have instructions of their own for narrow integers, and optimisers look for these idioms.
local EDGE = "{0|1|(-1)|127|128|(-128)|255|32767|32768|(-32768)|65535|0x7FFFFFFF|(-0x80000000)}"

RULES.H = {
  [6] = { CAST .. "($H)", CAST .. "($H {+|-|*} $H)", "$h" },
  [3] = {
    "($H {+|-|*|&|!|~} {$H|$H|$C|" .. EDGE .. "})", "math.{min|max}($H, {$H|" .. EDGE .. "})",
  },
  [2] = {
    "($T and $H or $H)", "math.abs($H)", "({-|~} $H)", "($H {<<|>>} {1|7|8|15|16|31|32|63})",
    "($H {//|%} {2|3|7|256|32768|65536|(-1)|(-128)})", "u8($T)",
  },
  [1] = {
    "math.min(math.max($H, {0|(-128)|(-32768)}), {127|255|32767|65535})", "math.abs($h - $h)",
    "($H {//|%} ($H ! 1))", "math.fmod($H, {3|(-1)|($h ! 1)})", "($H {<<|>>} ($H & {7|15|31}))",
    "bit.{arshift|rol}($H, {$h|8|15|31})", "bit.bswap($H)", "(($H + $H + {0|1}) {>> 1|// 2})",
    "($h * $h + $h * $h + $H)", CAST .. "({f16|f32}($H))", "(($H & 255) ! ($H & 255) << 8)",
  },
}

RULES.T = {
  [4] = { "($H " .. COMPARE .. " {$H|0|" .. EDGE .. "})" },
  [1] = { "($T {and|or|==} $T)", "(not $T)", "math.ult($H, $H)", "($H & {1|128|32768} ~= 0)" },
}

-- Lua 5.4 compiles `x - 0` as `x + 0`, which loses the sign of -0.0. A call keeps it from that.
RULES.F = {
  [6] = { "($F {+|-|*|/} {$F|$F|first($I)})", "$f" },
  [2] = { "($I {+|-|*|/} $F)", "($I / $I)", "($B and $F or $F)", "($F {//|%} {$F|$I})", "f64($G)" },
  [1] = {
    "(- $F)", "math.{abs|sqrt|deg|rad}($F)", "{least|most}($F, $F)", "math.fmod($F, {$F|$I})",
    "(({$F|$I}) ^ 2)", "f64($I)", "unsigned_f64($U)", "weights[$N]", "f64({f16|bf16}({$F|$I|$G}))",
    "($G {+|*} f64($F))", "first($F)", "($I {//|%} $F)",
  },
}

RULES.G = {
  [3] = { "single($G {+|-|*|/} $G)", "f32({$F|$I})", "$g" },
  [1] = {
    "single($G {+|-|*|/} single({$I|0.1|half|1e-40}))", "single(single($I) {-|/} $G)", "(- $G)",
    "single(math.sqrt($G))", "{least|most}($G, $G)", "($B and $G or $G)", "math.abs($G)",
    "single({f16|bf16}($F) * $G)", "single($G % $G)",
  },
}

RULES.U = {
  [2] = { "u64({$I|$F|$G})", "($U {+|-|*|&|!|~} {$U|$I})" },
  [1] = { "{quotient|remainder}($U, {($U ! 1)|7|8})", "($U {<<|>>} $I)", "($B and $U or $U)" },
}

RULES.B = {
  [6] = { "($I " .. COMPARE .. " $I)" },
  [2] = {
    "($F " .. COMPARE .. " {$F|$I})", "($I " .. COMPARE .. " {$F|$G})", "($B {and|or} $B)", "$b",
    "(math.{max(math.min($I, 44), 0)|min(math.max($I, 0), 44)} {==|~=|>=|<} 44)",
  },
  [1] = {
    "(not $B)", "($B {==|~=} $B)", "($G " .. COMPARE .. " {$G|f64($F)})", "math.ult($I, $I)",
    "below($U, $U)", "signed_below(i64($I), $U)", "($V {==|~=} $V)", "(Record($R) == $R)",
    "({u8($F) == 255|u16($G) == 65535|i8($F) == 127})", "($B and $B or $B)",
    "(math.type({$I|$F}) == 'float')",
  },
}

RULES.N = { [2] = { "$I % 3 + 1" }, [1] = { "$n", "math.min(math.max($I, 1), 3)", "($I & 1) + 2" } }

RULES.V = {
  [1] = { "$v", "Triple($I, $I, $I)", "Triple`$I, $I, $I\\", "($B and $V or $V)", "first($V)" },
}

RULES.R = {
  [1] = { "$r", "Record($B, i64($I), $F, $G, r.bytes)", "($B and $R or $R)" },
}

LEAVES.S = {
  "{i1|i2} = $I", "{i1|i2} = $I", "narrow = {u8|i8|i16|i32}($I)", "narrow = $C", "f1 = $F",
  "g1 = $G", "b1 = $B", "v[$N] = $I", "{r.count|r.bytes[$N]} = i64($I)", "r.real = {$F|$I}",
  "r.short, r.flag = f64($F), $B", "i1, i2 = {i2, i1|two($I, $I)|$I, $I, $I}",
  "i1, v[i1 % 3 + 1], f1 = $I, $I, $F", "v[1], v[2] = v[2], v[1]", "v = Triple($V)",
  "r = Record($R)",
}

RULES.S = {
  [14] = { "$s" },
  [2] = {
    "if $B then $K end", "if $B then $K else $K end",
    "for j@ = {1, 3|k, 1, -1|0, $I % 4|2, -3, -2|1, 2.5|1, #v|$I % 3, 4, $N} do "
      .. "i2 = i2 + j@ {+|*} $I $L end",
    "local i1 = $I",
  },
  [1] = {
    "if $B then $K elseif $B then $K elseif $B then $K else $K end",
    "if $B then return $I, $F end", "do $K end", "local {a|b|n} {|<const>} = $I",
    "local t@ if $B then t@ = $I else t@ = $C end i2 = i2 ~ t@",
    "local t@ = {n|narrow|i32($I)|$I} if t@ < 0 then t@ = 0 elseif t@ > 44 then t@ = 44 end "
      .. "b1, i1 = t@ == 44, i1 + t@",
    "for j@ = 1, #v do v[j@] = v[{j@|4 - j@|j@ % 3 + 1|math.max(j@ - 2, 1)}] + $I $L end",
    "for j@ = {0.5, 2|1, 0, -0.25|$I % 3 / 2, 2} do f1 = f1 + j@ $L end",
    "for j@ = {math.maxinteger - ($N), {math.maxinteger|0x1p63|math.huge}"
      .. "|math.mininteger + 2, math.mininteger, -$n|math.maxinteger, {0x1p63|math.huge}, -$n"
      .. "|math.mininteger, {-0x1p64|-0x1p63}|1, a ! 1 << 62, math.maxinteger} do "
      .. "i1 = i1 + j@ + 1 end",
    "for j@ = 1, 2 do j@ = j@ * $I i1 = i1 ~ j@ end",
    "local w@ = 0 while w@ < 3 and $B do w@ = w@ + 1 $L end i2 = i2 + w@",
    "local w@ = 0 repeat w@ = w@ + 1 local done = w@ > 2 or $B $L until done",
    "do local other = $V i1 = i1 + other[$N] $s i2 = i2 + other[$N] end",
    "do local whole, part = modf({$F|$I}) f1 = part i1 = i1 + whole end",
    "do local _, part = math.modf($F) f1 = part end",
    "assert($B or $B or $B, 'failed')",
  },
}

-- Blocks add no depth, and end with any locals that they declare.
local BLOCKS = {
  K = { "$S", "$S $S" },
  L = { "do $S end", "do $S $S end", "if $B then break end do $S end" },
}

local BODIES = {}

BODIES.long = [[
local i1, i2, narrow, f1, g1, b1 = 0, b, byte, 0.5, short, false
local v, r = Triple(a, b, 1), Record(a < 0, n, y, short, Bytes(byte, 1, a, 200))
$S
{$S|$s}
return i1 + 3 * i2 + 5 * v[1] + 7 * v[2] + 11 * v[3] + 13 * r.count + 17 * narrow
  + 19 * r.bytes[1] + 23 * r.bytes[2] + 29 * r.bytes[3] + (r.flag and 31 or 0) + (b1 and 37 or 0)
  + $I, {f1|f1|r.real|f64(g1)|f64(r.short)|$F|$F|f64($G)}]]

-- Short enough that a wrong part is seldom lost in the rest.
BODIES.terse = "return i64($H), {0.0|0.0|f64($H)|f64(f32($H))|f64(u8($T))}"

local CHOICES = {}
for kind, by_weight in pairs(RULES) do
  CHOICES[kind] = {}
  for weight = 1, 20 do
    for _, template in ipairs(by_weight[weight] or {}) do
      for _ = 1, weight do table.insert(CHOICES[kind], template) end
    end
  end
end

local STATEMENT_DEPTH, EXPRESSION_DEPTH = 2, 3

-- Gives a function that makes the text of a new random function at each call. The `style` is "long"
-- or "terse".
function grammar.generator(random, style)
  local whole = ("function(%s)\n%s\nend"):format(grammar.PARAMETERS, BODIES[style])
  local serial = 0
  local function pick(list) return list[random(#list)] end

  local function spell(alternatives)
    local list = {}
    for alternative in (alternatives .. "|"):gmatch("([^|]*)|") do list[#list + 1] = alternative end
    return pick(list)
  end

  local function expand(template, statements, expressions)
    serial = serial + 1
    local text, found = template:gsub("@", serial), 1
    while found > 0 do text, found = text:gsub("{([^{}]*)}", spell) end
    return (text:gsub("%$(%a)", function(letter)
      local kind = letter:upper()
      if BLOCKS[kind] then return expand(pick(BLOCKS[kind]), statements, expressions) end
      local depth = kind == "S" and statements or expressions
      local choices = letter == kind and depth > 0 and CHOICES[kind] or LEAVES[kind]
      if kind == "S" then return expand(pick(choices), depth - 1, random(EXPRESSION_DEPTH)) end
      return expand(pick(choices), statements, depth - 1)
    end))
  end

  return function()
    serial = 0
    local text = expand(whole, STATEMENT_DEPTH, EXPRESSION_DEPTH)
    return (text:gsub("[!`\\]", { ["!"] = "|", ["`"] = "{", ["\\"] = "}" }))
  end
end

return grammar
