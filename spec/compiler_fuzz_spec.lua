-- Varies by: runner
-- Damaged sources, fed to the parser and the checker. Each is accepted, or refused with a line and
-- a caret. MOONSTRIDE_TRIALS sets how many are tried, and MOONSTRIDE_SEED which.
local compiler = require "moonstride.compiler"
local grammar = require "spec.differential.grammar"
local ms = require "moonstride"
local parser = require "moonstride.compiler.parser"
local support = require "spec.support"

local seed = tonumber(os.getenv("MOONSTRIDE_SEED")) or 1
local long = os.getenv("MOONSTRIDE_LONG") and 20000
local count = tonumber(os.getenv("MOONSTRIDE_TRIALS")) or long or 500

local SCRAPS = {
  "\0", "\r", "\n", "\255", "\239\187\191", "é", "\\", "'", '"', "[[", "]]", "[==[", "--", "--[[",
  "(", ")", "{", "}", "[", "]", ",", ";", ":", "::", ".", "..", "...", "=", "<const>", "<close>",
  "0x", "1e", "0x.p", "1i", "1LL", "\\u{", "\\z", "\\999", " end ", " do ", " function ", " goto ",
  " return ", " break ", " local ", " if ", " then ", " else ", " until ", " for ", " in ", "!=",
}

-- Operands of every sort, to put where another sort was.
local OPERANDS = {
  "nil", "true", "false", "0", "(-1)", "0.5", "1e999", "(0/0)", "0x8000000000000000", "3ULL", "1i",
  "'text'", "'re'", "{}", "{ 1, 2, 3 }", "{ flag = true }", "({ a, { b } })", "a", "x", "b1",
  "v", "r", "short", "list", "grid", "grid[a]", "lookup", "lookup.shape", "lookup.type",
  "options", "records",
  "records[a]", "Triple", "Triple()", "Record()", "f16", "f16(x)", "u64(a)", "ms.c64(x, y)", "z",
  "ms.bool(a)", "two", "two(a, b)", "nothing()", "error('stop')", "assert(b1)", "math", "math.max",
  "math.type(a)", "math.modf(x)", "ms.ops.add", "print", "missing", "_ENV", "k", "large", "on",
  "(b1 and v or { 1, 2, 3 })", "(b1 and list or grid[1])", "(b1 and {} or {})", "(b1 and nil)",
}

local Bytes = ms.vector(ms.u8, 4)
local NAMES = {
  k = 3, minus = -7, large = 2 ^ 60, half = 0.5, on = true, z = ms.c128(1, 2),
  list = { 5, -2, 9 }, weights = { 0.25, -1.5, 3 }, grid = { { 1, 2, 3 }, { 4, 5, 6 } },
  options = { depth = 2, scale = 1.25 }, records = { { count = 1 }, { count = 2 } },
  lookup = ms.zeros(4, ms.i16), print = print,
  least = math.min, most = math.max, floor = math.floor, ceil = math.ceil, modf = math.modf,
  single = "a", first = "a", checked = "a", below = "a < b", signed_below = "a < b",
  quotient = "a // b", remainder = "a % b", clamp = "math.min(math.max(a, b), c)", two = "b, a + 1",
  nothing = "function() end", unsigned_f64 = ms.f64, Triple = ms.vector(ms.i64, 3), Bytes = Bytes,
  Record = ms.struct {
    { "flag", ms.bool }, { "count", ms.i16 }, { "real", ms.f64 }, { "short", ms.f32 },
    { "bytes", Bytes },
  },
}
for name in ("i8 u8 i16 u16 i32 u32 i64 u64 f16 bf16 f32 f64"):gmatch("%S+") do
  NAMES[name] = ms[name]
end

local KEYWORDS = {}
for word in ("and break do else elseif end for function if local not or repeat return then "
  .. "until while const"):gmatch("%S+") do
  KEYWORDS[word] = true
end

local function damage_bytes(text, random)
  for _ = 1, random(3) do
    local from = random(#text + 1)
    local start = random(#text + 1)
    local insertions = {
      "", SCRAPS[random(#SCRAPS)], string.char(random(0, 255)), text:sub(start, start + random(40)),
      SCRAPS[random(#SCRAPS)]:rep(random(300)),
    }
    text = text:sub(1, from - 1) .. insertions[random(#insertions)] .. text:sub(from + random(0, 4))
  end
  return text
end

-- Mostly leaves the syntax whole, so as to reach the checker.
local function swap_operand(text, random)
  local places = {}
  for first, word, after in text:gmatch("[ ([]()([%w_]+)()") do
    local in_body = first > #("function()" .. grammar.PARAMETERS)
    if in_body and not KEYWORDS[word] then places[#places + 1] = { first, after } end
  end
  local place = places[random(#places)]
  return text:sub(1, place[1] - 1) .. OPERANDS[random(#OPERANDS)] .. text:sub(place[2])
end

local function assert_located(message, text)
  local located = message:find("^%[string .-%]:%d+: .*\n[ \t]*%^")
    or message:find("^fuzz:%d+: .*%^")
  assert(located, ("%s\nfor the source %q"):format(message, text))
end

describe(("a damaged source (seed %d)"):format(seed), function()
  it("is parsed if Lua parses it, and otherwise refused with its line", function()
    local random = support.random(seed)
    local generate, refused = grammar.generator(random, "long"), 0
    for _ = 1, count do
      local text = damage_bytes("return " .. generate(), random)
      local parsed, message = pcall(parser.parse_chunk, { name = "fuzz", text = text })
      if not parsed then
        refused = refused + 1
        assert_located(message, text)
        -- Without pcall, Lua's refusal of deep nesting would reach busted's message handler.
        local _, loaded = pcall(load, text, "=fuzz", "t")
        assert(not loaded, ("%s\nbut Lua accepts %q"):format(message, text))
      end
    end
    assert.is_true(refused > 0 and refused < count)
  end)

  it("is compiled, or refused with its line", function()
    local random = support.random(seed)
    local generate, accepted = grammar.generator(random, "long"), {}
    for trial = 1, count do
      local text = (trial % 8 == 0 and damage_bytes or swap_operand)(generate(), random)
      local compiled, message = pcall(function()
        return compiler.unit():add(compiler.fn(text, NAMES), grammar.TYPES)
      end)
      if compiled then accepted[#accepted + 1] = text else assert_located(message, text) end
    end
    assert.is_true(#accepted > 0 and #accepted < count)

    -- They may loop for ever, so their C is compiled and not run.
    local prelude = support.read_file("kernels/prelude.h")
      .. support.read_file("kernels/prelude_arithmetic.h")
    for first = 1, #accepted, 40 do
      local unit = compiler.unit()
      for index = first, math.min(first + 39, #accepted) do
        unit:add(compiler.fn(accepted[index], NAMES), grammar.TYPES)
      end
      local command = { "cc", "-std=c11", "-fsyntax-only", "-pedantic-errors", "-xc", "-" }
      local result = support.run(command, { stdin = prelude .. unit:finish().source })
      assert(result.status == 0, result.stderr)
    end
  end)
end)
